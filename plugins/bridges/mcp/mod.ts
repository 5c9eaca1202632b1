/** MCP servers, whose tools become ordinary tools named `mcp__SERVER__TOOL`. */
import type { Disposer } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";

/** A process on this machine, even when the agent's files and commands are on another. */
export interface StdioEndpoint {
  transport: "stdio";
  command: string;
  args?: readonly string[];
  /** Set on top of Tenon's own environment, from which secrets have been dropped. */
  env?: Readonly<Record<string, string>>;
  cwd?: string;
}

/** `sse` is the HTTP transport of servers that predate streamable HTTP. */
export interface HttpEndpoint {
  transport: "streamable-http" | "sse";
  url: string;
  headers?: Readonly<Record<string, string>>;
}

export type McpServer = (StdioEndpoint | HttpEndpoint) & {
  /** Any text: it is altered where a tool's name needs that. */
  name: string;
  /** By the server's own tool names, in which `*` stands for anything. `deny` wins. */
  tools?: { allow?: readonly string[]; deny?: readonly string[] };
  /** For one call. */
  timeoutMs?: number;
  startupTimeoutMs?: number;
  /** The first wait before reconnecting, which then doubles. */
  reconnectDelayMs?: number;
  /** Makes a failure to start an error rather than a warning. */
  failOnStartupError?: boolean;
  /** Why it must not be started, such as a variable that is not set. It is reported like any failure to start. */
  unusable?: string;
};

export interface McpStatus {
  name: string;
  state: "connecting" | "connected" | "failed";
  /** The names that its tools are registered under. */
  tools: readonly string[];
  /** Why it is not connected. */
  problem?: string;
}

export interface Mcp {
  /**
   * Connects to `servers` and resolves once each has listed its tools or failed to. They last as long as the caller.
   * With `agent`, only that agent sees their tools, they end with it, and its folder is their default `cwd`.
   */
  mount(servers: readonly McpServer[], agent?: Agent): Promise<Disposer>;
  /** Resolves once the servers that `agent`, or else the caller, can see have listed their tools or failed to. */
  ready(agent?: Agent): Promise<void>;
  /** The servers that `agent`, or else the caller, can see. */
  status(agent?: Agent): McpStatus[];
}

declare module "tenon" {
  interface Services {
    mcp: Mcp;
  }
}
