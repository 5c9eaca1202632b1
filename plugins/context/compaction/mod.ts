/** Keeps a conversation inside the model's window by logging replacements. Nothing is ever deleted from the log. */
import type { Agent } from "../../core/agents/mod.ts";
import type { Usage } from "../../core/llm/mod.ts";
import type { Session, SurfaceEvent } from "../../core/sessions/mod.ts";

/** `source.plugin` of the message that stands for what was compacted. */
export const SUMMARY = "compaction/summary";

/** Estimates of the whole request. */
export interface Shrunk {
  tokensBefore: number;
  tokensAfter: number;
}

/** Each resolves to `undefined` if it changed nothing. Call them inside a turn, between steps; see `agent.run`. */
export interface Compaction {
  /** Only if the window is nearly full. */
  compactIfNeeded(agent: Agent, signal: AbortSignal): Promise<Shrunk | undefined>;
  /** Summarises the whole conversation. `focus` tells the summariser what matters. */
  compactNow(agent: Agent, signal: AbortSignal, focus?: string): Promise<Shrunk | undefined>;
  /** Summarises the surface from seq `start` to seq `end`, which may not part a call from its result. */
  compactRegion(agent: Agent, range: { start: number; end: number }, signal: AbortSignal): Promise<Shrunk | undefined>;
}

export interface ToolResultPruner {
  /** Replaces each long result among `nodes` with its head and tail. */
  prune(session: Session, nodes: readonly SurfaceEvent[]): void;
  /** The same with a limit of the caller's, and for injected context too. What a person wrote is never cut. */
  squeeze(session: Session, nodes: readonly SurfaceEvent[], maxChars: number): void;
}

declare module "tenon" {
  interface Services {
    compaction: Compaction;
    toolResultPruner: ToolResultPruner;
  }
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** The message at `seq` is about to be replaced by its head and tail. */
    "compaction/prune": { seq: number; removedChars: number };
    "compaction/start": { trigger: "pressure" | "overflow" | "manual" };
    /** What the model wrote for the surface from seq `start` to seq `end`. The replacement follows. */
    "compaction/summary": { start: number; end: number; text: string };
    /** Without `error`, the replacement was made. `usage` covers every try. */
    "compaction/end": Shrunk & { usage?: Usage; error?: string };
  }
}
