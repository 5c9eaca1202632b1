/** What the agent changes in the workspace is kept, so that it can be shown and taken back. */
import { TenonError } from "tenon";
import type { Agent, AgentOptions } from "../../core/agents/mod.ts";
import { type Message, textOf } from "../../core/llm/mod.ts";
import type { SessionView } from "../../core/sessions/mod.ts";
import type { Execution, Tool } from "../../core/tools/mod.ts";

/** One session, or whichever ones have worked in a folder. */
export type Target = SessionView | { folder: string };

/** What an undo or a redo did. Paths are from the workspace. */
export interface Restored {
  /** For people: all of the below in words. */
  text: string;
  restored: string[];
  /** With none, it worked in full. */
  left: { path: string; reason: string }[];
}

export interface Diff {
  /** Such as `2 files changed, +10 -3`. Empty if nothing changed. */
  summary: string;
  /** Every file that has changed. */
  files: string[];
  /** In git's format, a file at a time. */
  patches: string[];
  /** What has changed that the patch does not hold. */
  warnings: string[];
  /** The session's turns whose changes stand. */
  turns: number[];
}

export interface DiffOptions {
  /** By default, the whole session. */
  turn?: number;
  /** For reading and not for applying: it is masked, binary files are only named, and files past this many characters left out. */
  maxLength?: number;
  /** Only this file. */
  path?: string;
}

export interface ChangedFile {
  path: string;
  status: "new" | "deleted" | "changed";
  added: number;
  removed: number;
  /** Why it has no lines to show, such as `binary` or `too large`. */
  note?: string;
}

/** What there is to look through, with no patch. */
export interface Review extends Pick<Diff, "summary" | "warnings"> {
  files: ChangedFile[];
  /** Each turn that changed something, oldest first. */
  turns: { turn: number; isUndone: boolean }[];
  /** The turns that an undo and a redo would take next. */
  next: { undo?: number; redo?: number };
}

export const REWIND_LABELS = {
  both: "Files and conversation",
  files: "Only the files",
  conversation: "Only the conversation",
};
export type RewindPart = keyof typeof REWIND_LABELS;

export const REWIND_USAGE = "Use /rewind TURN [both|files|conversation].";

export interface RewindChoice {
  turn: number;
  part: RewindPart;
}

export interface Rewound extends Restored {
  message: Message;
  /** Opens the conversation as it was, if that was asked for. It is a fork, so the present one stays whole. */
  open?: AgentOptions;
}

/** A moment in a turn. */
export interface Savepoint {
  /** Takes back what the agent has changed since. */
  rollBack(): Promise<Restored>;
}

/** `undo`, `redo` and `rewind` fail with `NOTHING_TO_RESTORE`, or with `STILL_WORKING` while the turn goes on. */
export interface Checkpoints {
  /** With a `turn`, it acts only if that turn is next, so that asking twice does no more than asking once. */
  undo(target: Target, turn?: number): Promise<Restored>;
  redo(target: Target, turn?: number): Promise<Restored>;
  diff(target: Target, options?: DiffOptions): Promise<Diff>;
  /** Of the whole session, or of one turn. */
  review(session: SessionView, turn?: number): Promise<Review>;
  /** Goes back to just before the message that began `turn`. */
  rewind(agent: Agent, turn: number, part: RewindPart): Promise<Rewound>;
  /** Until it is disposed, whatever changes in the workspace is the agent's: for work that is no tool call. */
  cover(agent: Agent): Promise<AsyncDisposable>;
  /** Records and logs what the turn has changed so far. For a turn that the loop does not run. */
  settle(agent: Agent): Promise<void>;
  /** From now on this process changes nothing. `diff` gives what its file tools would have. */
  dryRun(agent: Agent): Promise<{ diff(): Promise<Diff> }>;
  savepoint(program: Execution): Promise<Savepoint>;
  /** The files that a program's calls have changed so far, in words. */
  changedBy(program: Execution): Promise<string | undefined>;
}

declare module "tenon" {
  interface Services {
    checkpoints: Checkpoints;
  }
  interface Waterfalls {
    /** A chat lets the person choose where `/rewind` goes. `null` is for none. */
    "checkpoints/pick": (
      about: { agent: Agent; points: readonly RewindPoint[]; signal: AbortSignal },
    ) => RewindChoice | null | undefined;
    /** Whether a chat has taken the person to where `/rewind` led. */
    "checkpoints/rewound": (about: Rewound & { agent: Agent }) => boolean;
  }
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** The turn is about to change something. `checkpoint` names what is kept of that beside the log. */
    "checkpoint/start": { turn: number; checkpoint: string };
    /** What programs, commands and subagents have just changed. `patch` has `count` files, or as many as fit. */
    "checkpoint/changed": { turn: number; summary: string; count: number; patch: string };
    /** All that the turn has changed. */
    "checkpoint/total": { turn: number; summary: string };
    /** What cannot be taken back here. */
    "checkpoint/gap": { text: string };
  }
}

/** These act only through other calls, or change no file. */
const HARMLESS: readonly Tool["kind"][] = ["read", "search", "fetch", "delegate", "manage"];

export function mayChangeFiles({ readOnly, kind }: Tool): boolean {
  return !readOnly && !HARMLESS.includes(kind);
}

export interface RewindPoint {
  turn: number;
  /** Of the turn's start. */
  seq: number;
  message: Message;
  text: string;
}

/** The messages of a person's that began a turn, oldest first. */
export function rewindPoints({ events }: Pick<SessionView, "events">): RewindPoint[] {
  const points: RewindPoint[] = [];
  let start: Pick<RewindPoint, "turn" | "seq"> | undefined;
  for (const { type, seq, data } of events) {
    if (type === "turn/start") start = { turn: data.turn, seq };
    if (type === "step/end") start = undefined;
    if (type !== "user/message" || data.source.kind !== "user" || !start) continue;
    points.push({ ...start, message: data, text: textOf(data.content) });
    start = undefined;
  }
  return points;
}

/** What follows `/rewind`. */
export function parseRewind(input: string): RewindChoice {
  const [, turn, part = "both"] = input.trim().match(/^(\d+)(?:\s+(both|files|conversation))?$/) ?? [];
  if (!turn) throw new TenonError("USAGE", REWIND_USAGE);
  return { turn: Number(turn), part: part as RewindPart };
}
