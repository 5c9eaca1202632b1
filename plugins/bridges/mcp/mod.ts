/** MCP servers: their tools become tools named `mcp__SERVER__TOOL`, their prompts commands, their resources mentions. */
import type { Disposer } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { Answer, Question } from "../../work/questions/mod.ts";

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
  /** How to sign in, should the server ask. `false` never does. */
  oauth?: OAuthOptions | false;
}

export interface OAuthOptions {
  /** Of a client that was registered beforehand. Without it, Tenon registers one. */
  clientId?: string;
  clientSecret?: string;
  /** The address of a client ID metadata document, for servers that take one. */
  clientMetadataUrl?: string;
  /** Separated by spaces. By default, what the server asks for. */
  scope?: string;
  /** For a client that was registered with one fixed address on the loopback. */
  callbackPort?: number;
  redirectUri?: string;
}

export type McpServer = (StdioEndpoint | HttpEndpoint) & {
  /** Any text: it is altered where a tool's name needs that. */
  name: string;
  /** By the server's own tool names, in which `*` stands for anything. `deny` wins. */
  tools?: { allow?: readonly string[]; deny?: readonly string[] };
  /** Whether it is told the folders that agents work in. By default, if it is on this machine and names none itself. */
  roots?: boolean;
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

/** Somebody who can be asked, until `signal` aborts. */
export interface Person {
  /** One answer for each question, in order. `withdrawn` takes the questions back. */
  ask(questions: readonly Question[], withdrawn?: AbortSignal): Promise<Answer[]>;
  signal: AbortSignal;
}

export interface LoadOptions {
  /** Only this agent sees the servers, and they end with it. */
  agent?: Agent;
  /** What `${workspaceFolder}`, `${CLAUDE_PROJECT_DIR}` and relative paths mean. By default, the working folder. */
  folder?: string;
  /** What `${CLAUDE_PLUGIN_ROOT}` means. */
  pluginRoot?: string;
}

export interface Mcp {
  /**
   * Mounts the servers of `files` without waiting for them to start, and keeps the agent from writing the files and the
   * scripts that they name. A later entry replaces an earlier one of its name. A name that is already in sight, or that
   * the user's own files disable, is left as it is. A file that cannot be parsed fails with `INVALID_CONFIG`; an entry
   * with a mistake is only a server that does not start.
   */
  load(files: string | readonly string[], options?: LoadOptions): Promise<Disposer>;
  /**
   * Connects to `servers` and resolves once each has listed its tools or failed to. They last as long as the caller.
   * With `agent`, only that agent sees their tools, they end with it, and its folder is their default `cwd`.
   */
  mount(servers: readonly McpServer[], agent?: Agent): Promise<Disposer>;
  /** Resolves once the servers that `agent`, or else the caller, can see have listed their tools or failed to. */
  ready(agent?: Agent): Promise<void>;
  /** The servers that `agent`, or else the caller, can see. */
  status(agent?: Agent): McpStatus[];
  /** Signs in to a server with OAuth, and connects to it anew. Resolves to what to tell the person. */
  login(name: string, person: Person, agent?: Agent): Promise<string>;
  /** Forgets a server's tokens and the answers to its inputs. Resolves to what to tell the person. */
  logout(name: string, agent?: Agent): Promise<string>;
}

declare module "tenon" {
  interface Services {
    mcp: Mcp;
  }
}

/** An entry as it is written, with no variable expanded. */
export interface ServerDescription {
  name: string;
  /** The program and its arguments. An entry has either this or `url`. */
  command?: string[];
  cwd?: string;
  url?: string;
  oauth?: OAuthOptions;
  /** Here and in `headers`, a value that is taken from a named variable reads `${NAME}`. */
  env: Record<string, string>;
  headers: Record<string, string>;
  /** The absolute paths of the files that it reads: its `envFile`, and each `{file:PATH}`. */
  reads: string[];
}

/** What loading `file` for `folder` would start, for a person who is asked to trust it. It may be nothing. */
export async function describeServers(file: string, folder: string): Promise<ServerDescription[]> {
  return (await import("./_variables.ts")).describeServers(file, folder);
}
