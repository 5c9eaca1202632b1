/** What a person or a program does to a session. Every front end translates to this, so that none has rules of its own. */
import { type Context, type Json, type JsonSchema, TenonError } from "tenon";
import { type Agent, type AgentOptions, type Outcome, workingFolder } from "../agents/mod.ts";
import type { ApprovalPrompt } from "../approval/mod.ts";
import type { CommandResult } from "../commands/mod.ts";
import type { Message, TextBlock } from "../llm/mod.ts";
import { projection, type SessionView, type TurnEnd } from "../sessions/mod.ts";
import { type Traits, traitsOf } from "../tools/mod.ts";

export { commandIn, isShellRunning, SHELL, shell } from "./_shell.ts";

/** Said where the streamed text of an `assistant/attempt` cannot be taken off the screen. */
export const WITHDRAWN = "The reply above broke off, and is withdrawn.";

/** An image is in base64. */
export type Input = string | readonly (TextBlock | { type: "image"; data: string })[];

export interface Result extends Outcome {
  /** The model's answer, else the command's. */
  text: string;
  /** With a `schema`, and if `ok`: the answer as a value that fits it. */
  value?: Json;
  /** If the input was a command. */
  command?: CommandResult;
  /** How the last turn ended, if there was one. */
  end?: TurnEnd;
}

export interface Conversation {
  /**
   * The live agent of `resume`, else as `agents.create`. It refuses a subagent's session, and a new one in a folder
   * that is not there.
   */
  open(options?: AgentOptions): Promise<Agent>;
  /** Queues a turn or, with `steer`, adds to the next step. It never reads a command. */
  submit(agent: Agent, input: Input, options?: { steer?: boolean }): Promise<Message>;
  /** Runs `line` if it is a slash command. `undefined` means that it is for the model. */
  command(agent: Agent, line: string): Promise<CommandResult | undefined>;
  /**
   * Runs a command or a turn, and waits until the agent has settled or, with `until: "idle"`, though background work
   * goes on. `signal` stops it. With a `schema`, the run fails unless its answer can be made to fit.
   * With `commands: false`, any input is for the model. With `once`, a session that has had its input is not given it
   * again, but told to go on.
   */
  run(
    agent: Agent,
    input: Input,
    options: { signal: AbortSignal; until?: "idle"; schema?: JsonSchema; commands?: boolean; once?: boolean },
  ): Promise<Result>;
  /** Stops the turn and any command. */
  stop(agent: Agent, options?: { keepInbox?: boolean }): void;
}

declare module "tenon" {
  interface Services {
    conversation: Conversation;
  }
}

/** Looked up at each use, so that a front end outlives a reload of any other row. */
export function conversation(ctx: Context<[]>): Conversation {
  const service = ctx.get("conversation");
  if (service) return service;
  throw new TenonError("INVALID_CONFIG", 'A conversation needs the rows "conversation" and "agents"; enable them.');
}

const claimsOf = projection(
  () => ({ "next-turn": [] as Message[], "next-step": [] as Message[], "unheard": [] as Message[] }),
  (state, { type, seq, data }, { header }) => {
    if (type === "turn/start" || type === "step/start") state.unheard = [];
    if (type !== "agent/inbox/spliced" || seq < (header.seedLength ?? 0)) return state;
    const removed = state[data.target].splice(data.start, data.removedCount ?? 0, ...data.inserted);
    if (!data.outcome) state.unheard.push(...removed.filter(({ source }) => source.kind === "user"));
    return state;
  },
);

/**
 * A person's messages that the latest turn took from the inbox, and that no step has begun with: it waits, as for an
 * answer about trust, or it ended first.
 */
export function unheardIn(session: SessionView): readonly Message[] {
  return claimsOf(session).unheard;
}

/** What a person should see of a call before approving it. */
export interface Preview {
  traits: Traits;
  diff?: string;
}

export async function previewOf(request: ApprovalPrompt): Promise<Preview> {
  const { agent, toolName } = request;
  const { diff } = await agent.ctx.waterfall("fs/preview", request, () => ({}));
  return { traits: traitsOf(agent.ctx.get("tools")?.get(toolName, agent)), diff };
}

export interface Start {
  continue?: boolean;
  resume?: string;
  fork?: string;
}

/** What `-c`, `--resume` and `--fork` mean. */
export async function startOptions(
  ctx: Context<["app"]>,
  { continue: last, resume, fork }: Start,
): Promise<AgentOptions> {
  if ([last, resume, fork].filter(Boolean).length > 1) {
    throw new TenonError("USAGE", "Use only one of -c, --resume and --fork.");
  }
  if (fork) return { fork: { id: fork } };
  if (!last) return { resume };
  const id = await ctx.get("sessionStore")?.lastUsed(workingFolder(ctx));
  if (id) return { resume: id };
  throw new TenonError(
    "USAGE",
    `There is no conversation to continue in ${workingFolder(ctx)}; start one without -c. ` +
      "If the folder was moved, find it with tenon sessions list, and use --resume ID.",
  );
}

/** Refuses a working folder that is not there, before a session is tied to it for good. */
export async function checkFolder(ctx: Context<[]>, cwd: string): Promise<void> {
  const fs = ctx.get("fs");
  if (/^([A-Za-z]:)?[\\/]/.test(cwd) && (!fs || (await fs.stat(cwd))?.type === "directory")) return;
  throw new TenonError(
    "INVALID_PARAMS",
    `Cannot work in "${cwd}": cwd must be the absolute path of a folder that exists.`,
  );
}
