/** One pass of compaction: what to cut, cheapest first, until the request fits. */
import type { Agent } from "../../core/agents/mod.ts";
import { messageIn, type Session, type SurfaceEvent } from "../../core/sessions/mod.ts";
import type { Measurement, TokenMeter } from "../../core/tokens/mod.ts";
import type { ToolResultPruner } from "./mod.ts";

/** A result is never squeezed below this. */
const MIN_CHARS = 400;

/** A window divided up, in tokens. */
export interface Shares {
  /** Compaction starts above this. */
  threshold: number;
  /** The newest messages that stay as they are. */
  keep: number;
  summary: number;
  /** The most that the messages which the model has yet to read may take. */
  unread: number;
}

export function sharesOf(
  window: number,
  { breakdown }: Measurement,
  config: { threshold: number; keep: number; maxSummaryTokens: number },
): Shares {
  // In a small window the prompt and the tools take most of the room, and only the rest can be shared out.
  const fixed = breakdown.system + breakdown.tools;
  const room = Math.max(window - fixed, 256);
  const threshold = Math.max(window * config.threshold, fixed + room * (config.threshold - 0.1));
  const summary = Math.min(config.maxSummaryTokens / 2, Math.max(100, room / 10));
  const keep = Math.min(window * config.keep, (threshold - fixed) / 4);
  return { threshold, keep, summary, unread: threshold - fixed - summary };
}

export interface Pass {
  agent: Agent;
  meter: TokenMeter;
  pruner?: ToolResultPruner;
  shares: Shares;
  /** How many tokens must go. */
  excess: number;
}

/** Prunes, and returns the nodes that must still be summarised, if any. */
export function prunePass({ agent: { session }, meter, pruner, shares, excess }: Pass): SurfaceEvent[] {
  const sizeOf = (nodes: readonly SurfaceEvent[]) =>
    nodes.reduce((sum, node) => sum + meter.estimateMessage(messageIn(node)), 0);
  const goal = meter.measure(session).breakdown.messages - excess;
  const firstUnread = unreadFrom(session);
  const unread = () => session.surface.slice(firstUnread);

  pruner?.prune(session, session.surface.slice(0, firstUnread));
  // What the model asked for and has not seen is cut only if no summary of the rest could make room for it.
  if (sizeOf(unread()) > shares.unread) pruner?.prune(session, unread());
  if (pruner && sizeOf(unread()) > shares.unread) {
    const cuttable = unread().filter((node) => node.type !== "assistant/message" && sizeOf([node]) > MIN_CHARS / 4);
    const tokensEach = shares.unread / 2 / cuttable.length;
    for (const node of cuttable) {
      const charsPerToken = JSON.stringify(messageIn(node).content).length / sizeOf([node]);
      pruner.squeeze(session, [node], Math.max(MIN_CHARS, tokensEach * Math.min(4, charsPerToken)));
    }
  }
  if (meter.measure(session).breakdown.messages <= goal) return [];

  const { surface } = session;
  // A huge call cannot be cut, but it can be summarised. A person's new message is only ever sent whole.
  const onlyWork = unread().every((node) => messageIn(node).source.kind !== "user");
  if (onlyWork && surface[firstUnread]?.type === "assistant/message" && sizeOf(unread()) > shares.unread) {
    return [...surface];
  }
  let cut = firstUnread;
  for (let index = cut - 1, kept = sizeOf(unread()); index > 0; index--) {
    kept += sizeOf([surface[index]]);
    if (kept > shares.keep) break;
    if (surface[index].type !== "tool/result") cut = index;
  }
  return surface.slice(0, cut);
}

/** The surface position of this turn's last reply, whose results follow it, or else of the turn's first message. */
function unreadFrom(session: Session): number {
  const { surface } = session;
  const turnStart = session.latest("turn/start")?.seq ?? Infinity;
  const reply = session.latest("assistant/message");
  if (reply && reply.seq > turnStart && session.isOnSurface(reply.seq)) return surface.lastIndexOf(reply);
  // Of replacements, only a shortened message of this turn is still unread.
  const isNew = ({ seq, surfaceOp, sourceEventSeqs: cited }: SurfaceEvent): boolean =>
    surfaceOp === "append" ? seq > turnStart : cited!.length === 1 && isNew(session.events[cited![0]] as SurfaceEvent);
  return surface.findLastIndex((node) => !isNew(node)) + 1;
}
