import type { Json, JsonObject } from "tenon";
import { asSentence } from "../../../lib/text/mod.ts";
import { SUMMARY } from "../../context/compaction/mod.ts";
import { problemOf } from "../../core/agents/mod.ts";
import type { ApprovalOutcome } from "../../core/approval/mod.ts";
import type { CommandResult } from "../../core/commands/mod.ts";
import type { Content, Message } from "../../core/llm/mod.ts";
import {
  projection,
  type SessionEvent,
  type SessionEvents,
  type SessionView,
  type TurnEnd,
} from "../../core/sessions/mod.ts";
import { PROGRAM_TRAITS, RUN_CODE, type Traits } from "../../core/tools/mod.ts";
import type {} from "../../execution/checkpoints/mod.ts";
import { callOf, traitsIn } from "./mod.ts";

/** How many of a program's calls, and of its edits, are kept besides their counts. */
const RECENT = 50;

/** A call that ends with its program has not failed. */
const STOPPED: unknown[] = ["ABORTED", "ABORTED_BEFORE_DISPATCH"];
const CUT_OFF = "Stopped, because Tenon or this session was closed.";

export interface InnerCall {
  name: string;
  traits: Traits;
  arguments: Json;
  diff?: string;
  error?: string;
}

export interface Call {
  callId: string;
  name: string;
  traits: Traits;
  arguments: JsonObject;
  /** Absent while it runs. */
  result?: { content: readonly Content[]; isError: boolean; code?: string; meta?: JsonObject };
  approval?: "pending" | ApprovalOutcome;
  /** The calls that a program has made so far. */
  inner?: { counts: Readonly<Record<string, number>>; failed: number; recent: readonly InnerCall[] };
  /** The latest of those that changed a file, unless a checkpoint tells what really changed. */
  edits?: readonly InnerCall[];
  /** How many there were in all. */
  editCount?: number;
  /** The subagents that it set to work. `status` is `running`, or why one stopped. */
  children?: readonly { id: string; label: string; status: string }[];
}

/** `seq` is that of the event that began it. */
export type Entry =
  & { seq: number }
  & (
    /** `turn` is set on the message that began one, which a rewind can go back to. */
    | { kind: "user"; message: Message; turn?: number }
    | { kind: "context"; message: Message }
    /** `turnEnd` is set on a turn's last answer: the seq to fork through. */
    | { kind: "answer"; message: Message; turnEnd?: number }
    | { kind: "call" } & Call
    | { kind: "command"; name: string; input: string; result?: CommandResult }
    | { kind: "summary"; text: string }
    | { kind: "changes" } & SessionEvents["checkpoint/changed"]
    | { kind: "total" } & SessionEvents["checkpoint/total"]
    /** `end` is set where it says why a turn did not complete. */
    | { kind: "notice"; text: string; isError: boolean; end?: TurnEnd }
  );

export interface Transcript {
  /** It grows in place. An entry that changes is replaced by a new object. */
  readonly entries: readonly Entry[];
}

/** Compaction takes nothing out of it: people keep what the model has lost. */
export const transcriptOf: (session: SessionView) => Transcript = projection(
  () => new Fold(),
  (fold, event, session) => (fold.add(event, session), fold),
);

class Fold implements Transcript {
  readonly entries: Entry[] = [];
  /** Where the entry is that later events will name by this key. */
  #places = new Map<string, number>();
  #hasCheckpoint = false;
  /** The turn whose first step has yet to end or to get a person's message. */
  #opening?: number;

  add(event: SessionEvent, session: SessionView): void {
    if (event.surfaceOp && event.surfaceOp !== "append") return;
    const { type, seq, data } = event;
    const notice = (text: string, isError = false) => this.#push({ kind: "notice", seq, text, isError });
    switch (type) {
      case "user/message":
        if (data.source.kind === "plugin" && data.source.plugin === SUMMARY) return;
        if (data.source.kind !== "user") return this.#push({ kind: "context", seq, message: data });
        this.#push({ kind: "user", seq, message: data, turn: this.#opening });
        return this.#opening = undefined;
      case "step/end":
        return this.#opening = undefined;
      case "assistant/message":
        if (!data.message.content.some((block) => "text" in block && block.text.trim())) return;
        return this.#push({ kind: "answer", seq, message: data.message }, `answer ${data.turn}`);
      case "turn/end": {
        this.#amend<"answer">(`answer ${data.turn}`, () => ({ turnEnd: seq }));
        const [end, text] = [data.reason, problemOf(data.reason)];
        if (!text) return;
        if (wasCutOff(end)) return this.#push({ kind: "notice", seq, text: CUT_OFF, isError: false, end });
        return this.#push({ kind: "notice", seq, text, isError: end.kind !== "aborted", end });
      }
      case "turn/start":
        this.#opening = data.turn;
        return void (this.#hasCheckpoint = false);
      case "checkpoint/start":
        return void (this.#hasCheckpoint = true);
      case "session/end-seed":
        return this.entries.forEach((entry, place) => this.entries[place] = ended(entry));
      case "checkpoint/changed":
        return this.#push({ kind: "changes", seq, ...data });
      case "checkpoint/total":
        return this.#push({ kind: "total", seq, ...data });
      case "checkpoint/gap":
        return notice(data.text);
      case "approval/decided":
        if (data.rules) {
          const where = data.lasting === "allowed-project" ? "project" : "session";
          notice(`Allowed in this ${where}: ${data.rules.join("; ")}. /rules takes that back.`);
        }
        return this.#addToCall(event, session);
      case "session/moved":
        return notice(`Its folder was gone, so the session goes on in ${data.cwd}.`);
      case "llm/retry":
        return notice(`${asSentence(data.failure.message)} Retry ${data.retry} of ${data.maxRetries}.`);
      case "compaction/summary":
        return this.#push({ kind: "summary", seq, text: data.text });
      case "compaction/end":
        return data.error ? notice(`Compaction failed: ${data.error}`, true) : undefined;
      case "command/run":
        return this.#push({ kind: "command", seq, ...data }, `command ${data.name}`);
      case "command/done":
        return this.#amend<"command">(`command ${data.name}`, () => ({ result: data }));
      default:
        return this.#addToCall(event, session);
    }
  }

  #addToCall({ type, seq, data }: SessionEvent, { events }: SessionView): void {
    // A program's calls have ids that extend its own.
    const keyOf = (callId = "") => `call ${callId.replace(/:code:\d+.*$/, "")}`;
    const begin = (call: Call) => this.#push({ kind: "call", seq, ...call }, keyOf(call.callId));
    const follow = (id: string, callId?: string) => this.#places.set(id, this.#places.get(keyOf(callId)) ?? -1);
    switch (type) {
      case "tool/call":
        return begin(callOf(data));
      case "code/start":
        return begin({ callId: data.callId, name: RUN_CODE, traits: PROGRAM_TRAITS, arguments: { code: data.code } });
      case "tool/result": {
        const [block] = data.message.content;
        if (block.type !== "tool-result") return;
        const result = {
          content: block.content,
          isError: Boolean(block.isError),
          ...data.error && { code: data.error.code },
          meta: data.meta,
        };
        return this.#amend(keyOf(block.toolCallId), () => ({ result }));
      }
      case "code/end": {
        const content = [{ type: "text", text: data.text } as const];
        return this.#amend(
          keyOf(data.callId),
          () => ({ result: { content, isError: Boolean(data.error), code: data.error?.code } }),
        );
      }
      case "tool/code-dispatch":
        return this.#amend(
          keyOf(data.parentCallId),
          ({ inner = { counts: {}, failed: 0, recent: [] }, edits = [], editCount = 0 }) => {
            const { name, error, failure, diff } = data;
            const counts = {
              ...inner.counts,
              [name]: (Object.hasOwn(inner.counts, name) ? inner.counts[name] : 0) + 1,
            };
            const whole = events[data.argumentsSeq ?? seq].data as typeof data;
            const call = {
              name,
              traits: traitsIn(data),
              diff,
              error: error?.message ?? failure,
              // Large ones are read from the disk, and most are never shown.
              get arguments() {
                return whole.arguments;
              },
            };
            const add = (calls: readonly InnerCall[]) => [...calls.slice(1 - RECENT), call];
            return {
              inner: {
                counts,
                failed: inner.failed +
                  Number((data.isError && !STOPPED.includes(error?.code)) || failure !== undefined),
                recent: add(inner.recent),
              },
              ...!data.isError && call.traits.kind === "change" && !this.#hasCheckpoint &&
                { edits: add(edits), editCount: editCount + 1 },
            };
          },
        );
      case "approval/asked":
        follow(data.id, data.callId);
        return this.#amend(data.id, () => ({ approval: "pending" }));
      case "approval/decided":
        return this.#amend(data.id, () => ({ approval: data.outcome }));
      case "subagent/started":
        if (data.callId) follow(data.id, data.callId);
        return this.#amend(data.id, ({ children = [] }) => ({
          children: [...children.filter(({ id }) => id !== data.id), { ...data, status: "running" }],
        }));
      case "subagent/ended":
        return this.#amend(data.id, ({ children = [] }) => ({
          children: children.map((child) => child.id === data.id ? { ...child, status: data.stopReason } : child),
        }));
    }
  }

  #push(entry: Entry, key?: string): void {
    if (key) this.#places.set(key, this.entries.length);
    this.entries.push(entry);
  }

  #amend<K extends Entry["kind"] = "call">(key: string, change: (entry: Of<K>) => Partial<Of<K>>): void {
    const place = this.#places.get(key) ?? -1;
    if (place >= 0) this.entries[place] = { ...this.entries[place], ...change(this.entries[place] as Of<K>) };
  }
}

type Of<K> = Extract<Entry, { kind: K }>;

function wasCutOff(end: TurnEnd): boolean {
  return end.kind === "interrupted" || (end.kind === "aborted" && end.reason.kind === "disposed");
}

/** The entry once the process that logged it has gone, and with it whatever was still at work. */
export function ended(entry: Entry): Entry {
  if (entry.kind === "command" && !entry.result) return { ...entry, result: { ok: true, text: CUT_OFF } };
  if (entry.kind !== "call" || !entry.children?.some(({ status }) => status === "running")) return entry;
  const children = entry.children.map((child) => child.status === "running" ? { ...child, status: "aborted" } : child);
  return { ...entry, children };
}
