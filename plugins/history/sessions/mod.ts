/** The definition of `ctx.sessionQuery`: past and present sessions, for people, front ends and tools. */
import type { Block, Usage } from "../../core/llm/mod.ts";
import type { SessionEvent, SessionSummary, SessionView, SurfaceEvent } from "../../core/sessions/mod.ts";

export interface SessionFilter {
  cwd?: string;
  /** Only archived sessions, or only the others. By default both. */
  archived?: boolean;
  /** Also the sessions of subagents. */
  subagents?: boolean;
}

export interface SearchHit extends SessionSummary {
  /** The session's first few matching events, each with up to 240 characters around the match. */
  matches: { seq: number; snippet: string }[];
}

/** A live session beats its stored log. */
export interface SessionQuery {
  /** Newest first. */
  listSessions(filter?: SessionFilter): Promise<SessionSummary[]>;
  /** What the model would see now. */
  readSurface(id: string): Promise<readonly SurfaceEvent[]>;
  /** An event, with up to 50 neighbours on each side. Fails with `EVENT_NOT_FOUND`. */
  readEvent(id: string, seq: number, around?: { before?: number; after?: number }): Promise<SessionEvent[]>;
  /** Finds a literal phrase, in any script and case. Last used first, 20 to a page unless told, 100 at most. */
  searchSessions(
    phrase: string,
    options?: SessionFilter & { limit?: number; offset?: number },
  ): Promise<{ hits: SearchHit[]; more: boolean }>;
  /** Whether any process has it open. Ask seldom: one that opens it in the same instant is refused. */
  isLocked(id: string): boolean;
  /** Like `archive` and `remove`, it fails with `SESSION_LOCKED` if another process has the session open. */
  rename(id: string, title: string): Promise<void>;
  archive(id: string, archived: boolean): Promise<void>;
  /** Deletes a stored session that is not live, and its subagents' sessions. */
  remove(id: string): Promise<void>;
  /** A ZIP of `session.jsonl`, `subagents/<id>/session.jsonl` and `media/`. */
  export(id: string): Promise<ReadableStream<Uint8Array>>;
}

/** How a request ended. */
export interface Outcome {
  ms?: number;
  usage?: Usage;
  reply?: readonly Block[];
  failure?: string;
}

/** A body that went to a server. The outcome of a step is in the log, and is not here unless its body was refused. */
export interface KeptRequest extends Outcome {
  id: string;
  /** How many events the log had. */
  at: number;
  time: number;
  url: string;
  /** As `PROVIDER/ID`. */
  model: string;
  purpose?: string;
}

/** The bodies of requests, byte for byte as they were sent. A fork has those of its source. */
export interface RequestBodies {
  /** Oldest first. */
  list(session: SessionView): Promise<KeptRequest[]>;
  read(session: SessionView, id: string): Promise<string | undefined>;
}

declare module "tenon" {
  interface Services {
    requestBodies: RequestBodies;
    sessionQuery: SessionQuery;
  }
}
