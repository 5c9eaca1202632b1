/** The session log: the only truth about a conversation. Everything else is a projection of it. */
import type { Disposer, JsonObject } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import {
  type Block,
  type CallConfig,
  type Failure,
  type Message,
  textOf,
  type ToolSchema,
  type Usage,
} from "../llm/mod.ts";

export { isSurfaceType } from "./_surface.ts";
export { type LoggedRequest, requestsIn, verify } from "./_requests.ts";
export { digestRequest, digestText } from "./_digest.ts";

export const FORMAT_VERSION = 1;

/** An id is safe to use as a file name. */
export const SESSION_ID = /^[\w-][\w.-]{0,127}$/;

/** The first line of a log. */
export interface SessionHeader {
  type: "session";
  version: number;
  id: string;
  createdAt: number;
  cwd: string;
  /** For a fork its source, for a subagent its parent. */
  parentSession?: string;
  /** How many events a fork copied. */
  seedLength?: number;
  /** What started it, unless a person's conversation did: `subagent`, `code`, `mcp`, `batch`. */
  origin?: string;
  delegationDepth: number;
  agentPreset?: string;
}

/** Both count from 1, and `step` restarts each turn. */
export interface Step {
  turn: number;
  step: number;
}

export interface CancelCause {
  kind: "user" | "parent" | "hook" | "disposed";
  message?: string;
}

export type TurnEnd =
  | { kind: "completed" | "max-tokens" | "interrupted" }
  | { kind: "blocked"; message?: string }
  | { kind: "aborted"; reason: CancelCause }
  | { kind: "error"; error: Failure };

/** Everything in a request but its messages. */
export interface RequestHeader {
  config: CallConfig;
  /** The fields of `config` that the adapter filled in. */
  adapterDefaults?: readonly (keyof CallConfig)[];
  system?: string;
  tools?: readonly ToolSchema[];
}

export interface LoggedCall {
  callId: string;
  name: string;
  /** As the model wrote them. */
  arguments: string;
  /** The keys that were taken for another, and for which. */
  renamed?: Readonly<Record<string, string>>;
}

/** Event type to data. A plugin adds its own through `declare module "./mod.ts"`. */
export interface SessionEvents {
  "turn/start": { turn: number };
  "turn/end": { turn: number; reason: TurnEnd };
  "step/start": Step;
  "step/end": Step;
  "user/message": Message;
  "assistant/attempt": Step & { content: readonly Block[]; failure: Failure };
  "assistant/message": Step & { message: Message; usage?: Usage; interrupted?: boolean };
  "tool/call": Step & LoggedCall;
  "tool/result": Step & { message: Message; error?: { name: string; code: string }; meta?: JsonObject };
  "request/header": { header: RequestHeader; reason: "initial" | "resume" | "change" };
  "request/context": { provider: string; model: string; contextWindow?: number };
  /** A person chose these settings for the requests to come. */
  "request/selected": CallConfig;
  /** `digest` is `digestRequest` of what was handed to the model. */
  "request/sent": { digest: string };
  /** Its working folder was gone when it was resumed, and this is the new one. */
  "session/moved": { cwd: string };
  /** The latest wins. */
  "session/title": { title: string };
  /** The latest wins. An archived session is kept, but put out of the way. */
  "session/archived": { archived: boolean };
  "session/end-seed": Record<string, never>;
}

export type EventType = keyof SessionEvents;

/** A replacement takes the place of the nodes from seq `start` to seq `end`, by their position on the surface. */
export type SurfaceOp = "append" | { op: "replace"; start: number; end: number };

export interface Placement {
  surfaceOp?: SurfaceOp;
  sourceEventSeqs?: readonly number[];
}

export type SessionEvent<K extends EventType = EventType> = K extends unknown
  ? Readonly<{ type: K; seq: number; time: number; data: SessionEvents[K] } & Placement>
  : never;

/** The events that put a message before the model. */
export type SurfaceEvent = SessionEvent<"user/message" | "assistant/message" | "tool/result">;

/** A log that can be read but not added to. */
export interface SessionView {
  readonly id: string;
  readonly header: SessionHeader;
  readonly events: readonly SessionEvent[];
  /** The events whose messages the model sees now, in the order that it sees them. */
  readonly surface: readonly SurfaceEvent[];
  isOnSurface(seq: number): boolean;
  latest<K extends EventType>(type: K): SessionEvent<K> | undefined;
  /** The surface's messages. The same frozen array comes back until the surface changes. */
  deriveMessages(): readonly Message[];
}

export interface Session extends SessionView {
  /**
   * Copies, masks, validates, stores and announces an event. Once it returns, killing the process cannot lose the
   * event; if it throws, nothing was logged. A message is appended to the surface unless `placement` says otherwise.
   */
  append<K extends EventType>(type: K, data: SessionEvents[K], placement?: Placement): SessionEvent<K>;
  /** Makes what is logged survive a power cut. */
  sync(): void;
  /** The same, while the rest of the process goes on. */
  flush(): Promise<void>;
  /** Ends the open turn, if any, by default as `interrupted`. Unanswered calls get errors; nothing is run again. */
  closeTurn(reason?: TurnEnd): void;
  /** Lets other processes have the log until the next append, which fails if one of them has changed it. */
  release(): void;
  /** Whether another process has changed or deleted the log since `release`. */
  isOutdated(): boolean;
  /** Gives up the right to write. */
  close(): void;
}

export type NewSession =
  & Pick<SessionHeader, "cwd">
  & Partial<Pick<SessionHeader, "id" | "parentSession" | "origin" | "delegationDepth" | "agentPreset">>;

export interface Sessions {
  /** Nothing is to be stored, here or in a side store. */
  readonly ephemeral: boolean;
  create(options: NewSession): Session;
  /** Takes over a stored session and repairs it. */
  resume(id: string): Promise<Session>;
  /** Copies a session through the seq `through`, by default its last. The cut may not be inside a turn. */
  fork(id: string, options?: Partial<NewSession> & { through?: number }): Promise<Session>;
  /** Publishes a session: `get` finds it, its events are heard from the caller's scope, and unloading closes it. */
  attach(session: Session): Disposer;
  get(id: string): Session | undefined;
  list(): Session[];
  /** A live session, or a stored one repaired in memory only. */
  read(id: string): Promise<SessionView>;
}

export interface StoredSession {
  header: SessionHeader;
  events: SessionEvent[];
}

export interface SessionWriter {
  /** Hands whole events to the operating system, all or none. */
  write(events: readonly SessionEvent[]): void;
  sync(): void;
  /** As on `Session`. Without it, `sync` stands in. */
  flush?(): Promise<void>;
  /** As on `Session`. Without them, an idle session keeps its lock. */
  release?(): void;
  isOutdated?(): boolean;
  close(): void;
}

export interface SessionSummary {
  id: string;
  title: string;
  cwd: string;
  createdAt: number;
  updatedAt: number;
  /** Of the stored log, in bytes. */
  size: number;
  parentSession?: string;
  origin?: string;
  archived?: boolean;
}

/** Where logs are kept. Without a provider, sessions last as long as the process. */
export interface SessionStore {
  /** Nothing is stored before the first write. Fails with `SESSION_EXISTS`. */
  create(header: SessionHeader): SessionWriter;
  /** Becomes the one writer, or fails with `SESSION_LOCKED`. */
  open(id: string): Promise<StoredSession & { writer: SessionWriter }>;
  /** Fails with `SESSION_NOT_FOUND`. */
  read(id: string): Promise<StoredSession>;
  /** The events of some types, without holding the log in memory. A search uses it for very large logs. */
  scan?(id: string, types: readonly EventType[]): Iterable<SessionEvent>;
  /** Newest first, less those that were opened and never used. */
  list(): Promise<SessionSummary[]>;
  /** The id of the top-level conversation that was last used in `cwd`. */
  lastUsed(cwd: string): Promise<string | undefined>;
  /** Fails with `SESSION_LOCKED` while the session has a writer. */
  remove(id: string): Promise<void>;
  /** The file that holds a session, if it has one. */
  locate(id: string): string | undefined;
}

declare module "tenon" {
  interface Services {
    sessions: Sessions;
    sessionStore: SessionStore;
  }
  interface Events {
    /** Sent once the event is committed. Appending to the same session from a listener throws. */
    "session/event": { session: Session; event: SessionEvent };
    /**
     * Awaited, once a stored log is deleted: the moment to drop what was derived from it. `orphans` gives the matches of
     * a global pattern in its JSON text that no remaining log has, for files that sessions share.
     */
    "session/removed": { id: string; orphans(pattern: RegExp): string[] };
  }
}

export function messageIn(event: SurfaceEvent): Message {
  return event.type === "user/message" ? event.data : event.data.message;
}

/** The first words that a person wrote among `messages`, or the empty string. */
export function titleOf(messages: readonly Message[]): string {
  return oneLine(textOf(messages.find(({ source }) => source.kind === "user")?.content ?? []), 80);
}

/** Whether an event shows that a session was put to use, and not just opened. */
export function isUse(header: SessionHeader, event: SessionEvent): boolean {
  if (event.type === "agent/inbox/spliced") return event.data.inserted.some(({ source }) => source.kind === "user");
  return event.type === (header.origin ? "turn/start" : "user/message");
}

/** Where a session works now. */
export function cwdOf({ header, events }: Pick<SessionView, "header" | "events">): string {
  const move = events.findLast((event) => event.type === "session/moved");
  return move && move.seq >= (header.seedLength ?? 0) ? move.data.cwd : header.cwd;
}

/** State folded from a log. Each call pays only for the events since the last; `step` may change the state in place. */
export function projection<S>(
  initial: (session: SessionView) => S,
  step: (state: S, event: SessionEvent, session: SessionView) => S,
): (session: SessionView) => S {
  const folds = new WeakMap<SessionView, { seen: number; state: S }>();
  return (session) => {
    let fold = folds.get(session);
    if (!fold) folds.set(session, fold = { seen: 0, state: initial(session) });
    while (fold.seen < session.events.length) fold.state = step(fold.state, session.events[fold.seen++], session);
    return fold.state;
  };
}
