/**
 * Agents that work for another. A child has its own session, and its scope lies inside its parent's: the parent's
 * masks, guards and listeners apply to it too.
 */
import type { Disposer } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";

export type StopReason = "completed" | "aborted" | "error" | "max-tokens" | "refusal";

export interface SubagentRequest {
  parent: Agent;
  prompt: string;
  /** A few words for people; by default the start of the prompt. */
  label?: string;
  /** `spawn` (the default) starts with no history, and `fork` with the parent's finished turns. */
  provider?: string;
  /** `[PROVIDER/]ID`; by default the parent's model. */
  model?: string;
  /** The tool call that asked for it, so that front ends can show it there. */
  callId?: string;
  /** Aborting it stops the child. */
  signal?: AbortSignal;
  /** Runs before the child is published. What it registers on `child.ctx` ends with the child. */
  setup?(child: Agent): unknown;
}

export interface SubagentResult {
  /** The id of the child's session. */
  subagentId: string;
  stopReason: StopReason;
  /** Its last text, which is partial unless it completed. */
  output: string;
  /** Why it did not complete. */
  problem?: string;
}

export interface SubagentInfo {
  id: string;
  label: string;
  provider: string;
  callId?: string;
}

/** What makes one kind of child. The service gives every kind its session, its limits and its parent's policy. */
export interface SubagentProvider {
  name: string;
  /** For the model, which chooses between providers by it. */
  description?: string;
  /** The child starts with its parent's finished turns. */
  forks?: boolean;
  /** Runs before the child is published. An agent of another make registers its own loop here. */
  setup?(child: Agent): unknown;
}

export interface AgentFolder {
  /** Absolute, on this machine: a folder of Markdown files that each describe an agent, or one such file. */
  path: string;
  /** What `${CLAUDE_PLUGIN_ROOT}` stands for. */
  pluginRoot?: string;
  /** Goes before each name, as in `namespace:name`. */
  namespace?: string;
}

export interface Subagents {
  registerProvider(provider: SubagentProvider): Disposer;
  providers(agent?: Agent): readonly SubagentProvider[];
  /** Its files come after the project's and the user's own. */
  addFolder(folder: AgentFolder): Disposer;
  folders(agent?: Agent): readonly AgentFolder[];
  /** Runs a child until it settles, then unloads it. Rejects only if it could not start. */
  start(request: SubagentRequest): Promise<SubagentResult>;
  /** Runs a child as a job of its parent, whose notice carries its last message. Needs `ctx.jobs`. */
  startContinuable(request: Omit<SubagentRequest, "signal">): { subagentId: string; jobId: string };
  /** Queues a turn for a direct child. One that has settled is loaded again and runs in the background. */
  followup(parent: Agent, id: string, message: string): Promise<void>;
  /** Tells a running child's parent something ahead of its answer, and wakes it. */
  reportFrom(child: Agent, message: string): void;
  /** Stops a descendant. `false` if it was not running. */
  interrupt(ancestor: Agent, id: string): boolean;
  listChildren(parent: Agent): (SubagentInfo & { status: "running" | StopReason })[];
}

declare module "tenon" {
  interface Services {
    subagents: Subagents;
  }
  interface Events {
    /** Awaited, in the scope of the parent `agent`, before the child has its prompt: a listener may `child.inject`. */
    "subagent/start": SubagentInfo & { agent: Agent; child: Agent };
    /** In the scope of the parent `agent`, once for each start, when the child has been unloaded. */
    "subagent/end": SubagentInfo & SubagentResult & { agent: Agent; child: Agent };
  }
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** In a child's log: what it is. */
    "subagent/descriptor": Pick<SubagentInfo, "label" | "provider">;
    /** In the parent's log, each time that a child is set to work. */
    "subagent/started": SubagentInfo;
    /** In the parent's log. */
    "subagent/ended": { id: string; stopReason: StopReason };
  }
}
