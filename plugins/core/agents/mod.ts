/** An agent is a session with an inbox, a scope of its own, and at most one turn running. */
import type { Context, Disposer } from "tenon";
import type { CallConfig, Chunk, Failure, Message, RetryPolicy } from "../llm/mod.ts";
import type { CancelCause, NewSession, Session, SessionView, Step, TurnEnd } from "../sessions/mod.ts";

export { inboxOf } from "./_inbox.ts";

export type Queue = "next-turn" | "next-step";

export interface Agent {
  /** Its session's id. */
  readonly id: string;
  readonly session: Session;
  readonly cwd: string;
  readonly parent?: Agent;
  /** What is registered here is for this agent alone and ends with it. Events about it are dispatched from here. */
  readonly ctx: Context<["sessions"]>;
  readonly status: "idle" | "running";
  readonly inbox: Readonly<Record<Queue, readonly Message[]>>;
  /** The model settings of its next request, before any listener has changed them. */
  readonly config: CallConfig;

  /** Changes `config`. Naming a provider or a model resets the settings that are not given. */
  configure(settings: Partial<CallConfig>): void;
  /** Queues a turn, and wakes the agent. Text is taken as a person's. */
  followup(message: Message | string): Message;
  /** Adds to the next step, and wakes the agent. */
  steer(message: Message | string): Message;
  /** Adds to the next step, whenever that comes. */
  inject(message: Message): Message;
  /** Drops a message that is still queued. */
  discard(messageId: string): boolean;
  /** Aborts the running turn, never a later one, and empties the inbox unless told to keep it. It never throws. */
  cancel(cause: CancelCause, options?: { keepInbox?: boolean }): void;
  /** Runs `driver` as a turn of its own, in place of the loop, ahead of any queued turn. */
  run(driver: Driver): Promise<TurnEnd>;
  /** Resolves when no turn is running or about to. */
  whenIdle(): Promise<void>;
  /** Says that work elsewhere, such as a background child, will come back to this agent. Returns its release. */
  hold(): () => void;
  /** Resolves, once the agent is idle and nothing holds it, to how its work ended. */
  whenSettled(): Promise<Outcome>;
  /** Cancels, waits for the turn to close, undoes its scope, and closes its session. */
  dispose(): Promise<void>;
}

export interface Turn {
  readonly agent: Agent;
  readonly turn: number;
  readonly signal: AbortSignal;
  /** Takes everything from `next-step`, then, the first time, one message from `next-turn`. */
  claim(): Message[];
}

/** Does the work of one turn. `turn/start` and `turn/end` are logged around it, however it ends. */
export type Driver = (turn: Turn) => Promise<TurnEnd>;

/** `problem` is for people, and absent when all went well. */
export interface Outcome {
  ok: boolean;
  problem?: string;
}

export interface AgentOptions extends Partial<NewSession> {
  /** The id of a stored session to go on with. It moves to `cwd` only if its own folder is gone. */
  resume?: string;
  /** The session to start from a copy of. */
  fork?: { id: string; through?: number };
  parent?: Agent;
  config?: Partial<CallConfig>;
  /** Runs before the agent is published. If it throws, there is no agent. */
  setup?(agent: Agent): unknown;
}

export interface Agents {
  /** The agent belongs to the caller, or to its `parent`, and is disposed with it. */
  create(options?: AgentOptions): Promise<Agent>;
  get(id: string): Agent | undefined;
  list(): Agent[];
  /** The model settings that a new agent starts with, or one that goes on with `session`. */
  defaultConfig(session?: SessionView): CallConfig;
  /** Makes `driver` the loop of the agents in the caller's scope. */
  registerLoop(driver: Driver): Disposer;
  /**
   * Runs `apply` as a child plugin in the scope of each agent that the caller can see, now and later. It is awaited
   * before a new agent is published, and undone when the agent or the caller goes. If it throws, there is no agent.
   */
  each(apply: (ctx: Context, agent: Agent) => void | Promise<void>): Disposer;
}

export type PreStep = { kind: "enter"; messages: readonly Message[] } | { kind: "reject"; message?: string };
export type StepInfo = Step & { agent: Agent; signal: AbortSignal };

declare module "tenon" {
  interface Services {
    agents: Agents;
  }
  interface Events {
    /** Each listener is awaited, before anything else is set up: the moment to put the agent's scope inside a preset's. */
    "agent/setup": { agent: Agent };
    /** Each listener is awaited, once the agent is published and before `create` resolves. */
    "agent/session-start": { agent: Agent; source: "startup" | "resume" | "fork" };
    "agent/status": { agent: Agent; status: Agent["status"] };
    "agent/cancelled": { agent: Agent; cause: CancelCause };
    "agent/error": { agent: Agent; error: Failure };
    "agent/disposed": { agent: Agent };
    /** Sent again and again while nothing happens in a session: give back whatever can be had again when needed. */
    "agent/dormant": { agent: Agent; idleMs: number };
    /** The reply as it arrives. Chunks are not logged. */
    "agent/stream": Step & { agent: Agent; chunk: Chunk };
    /** Serial, when a turn is about to end. A listener that calls `steer` keeps it going. */
    "agent/turn-stopping": { agent: Agent; turn: number; signal: AbortSignal };
    /** Awaited, once a task's checkout at `path`, in which agents worked at `cwd`, is gone: drop what was kept for it. */
    "folder/removed": { path: string; cwd: string };
  }
  interface Waterfalls {
    /** The real paths of files that Tenon itself writes while agents work, so that no change to them is an agent's. */
    "folder/ignored": (about: { root: string }) => readonly string[];
    /** Decides which messages enter a step. With none, and no tool result to answer, the turn ends. */
    "agent/pre-step": (step: StepInfo & { messages: readonly Message[] }) => PreStep;
    "agent/request": (step: StepInfo) => CallConfig;
    /** `retry` repeats the request in the same step; no decision fails the turn. */
    "agent/request-error": (
      step: StepInfo & { provider: string; failure: Failure; retryPolicy?: RetryPolicy },
    ) => { kind: "retry" } | undefined;
    /** Whether an idle agent still has work of its own coming, such as a job, and so is not dormant. */
    "agent/has-work": (about: { agent: Agent }) => boolean;
    /** How the agent's work ended; by default, how its last turn did. */
    "agent/outcome": (about: { agent: Agent }) => Outcome;
  }
}

declare module "../sessions/mod.ts" {
  interface SessionEvents {
    /** A claim has no `outcome`. */
    "agent/inbox/spliced": {
      target: Queue;
      start: number;
      removedCount?: number;
      inserted: readonly Message[];
      outcome?: "canceled";
    };
  }
}

/** The live agent of that id. If another process took its idle session further, it is closed, to be resumed afresh. */
export async function currentAgent(ctx: Context<[]>, id: string): Promise<Agent | undefined> {
  const agent = ctx.get("agents")?.get(id);
  if (!agent?.session.isOutdated()) return agent;
  await agent.dispose();
}

/** Where a new session works, which is on another machine when its files are. */
export function workingFolder(ctx: Context<["app"]>): string {
  return ctx.get("fs")?.cwd ?? ctx.app.cwd;
}

/** One model's effort or output cap may be invalid for another, so a switch of model drops them. */
export function withSettings(config: CallConfig, settings: Partial<CallConfig>): CallConfig {
  const given = Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
  const { provider, model } = config;
  const switching = (given.provider ?? provider) !== provider || (given.model ?? model) !== model;
  return { ...switching ? { provider, model } : config, ...given };
}

/** The agent at the top of its family. */
export function rootOf(agent: Agent): Agent {
  return agent.parent ? rootOf(agent.parent) : agent;
}

/** Whether a message says what the agent is to do: a person's, or a plugin's whose source has the data `task: true`. */
export function isTask({ source }: Message): boolean {
  return source.kind === "user" || (source.kind === "plugin" && source.data?.task === true);
}

/** Why a turn did not complete, for people. */
export function problemOf(reason: TurnEnd): string | undefined {
  switch (reason.kind) {
    case "completed":
      return undefined;
    case "error":
      return reason.error.message;
    case "blocked":
      return reason.message ?? "A plugin blocked the turn.";
    case "aborted":
      return reason.reason.message ?? "The turn was cancelled.";
    case "max-tokens":
      return "The reply was cut off at the model's output limit.";
    case "interrupted":
      return "The turn was interrupted.";
  }
}
