/** Puts a summary in the place of a range of the surface. */
import { messageOf, TenonError } from "tenon";
import { frame } from "../../../lib/text/mod.ts";
import { isTask } from "../../core/agents/mod.ts";
import { pluginMessage, textOf, type Usage } from "../../core/llm/mod.ts";
import { messageIn, projection, type Session, type SessionEvent, type SurfaceEvent } from "../../core/sessions/mod.ts";
import { addUsage } from "../../core/tokens/mod.ts";
import { cutTo } from "./_cut.ts";
import { type Job, summariseInPlace, summariseTranscript } from "./_summarise.ts";
import { SUMMARY } from "./mod.ts";

export interface Replacement extends Omit<Job, "messages" | "onUsage" | "lastResort"> {
  nodes: readonly SurfaceEvent[];
  trigger: "pressure" | "overflow" | "manual";
  retries: number;
}

/** The lock is the process's, so a `compaction/start` that a dead one left behind blocks nothing. */
const busy = new WeakSet<Session>();

/** Throws, leaving the surface as it was, if no try gives a summary that is shorter than the range. */
export async function replaceWithSummary({ nodes, trigger, retries, ...options }: Replacement): Promise<void> {
  const { agent: { session, config }, meter, signal } = options;
  if (busy.has(session)) throw new TenonError("COMPACTION_BUSY", "This session is already being compacted.");
  const tokensBefore = meter.measure(session, config).tokens;
  const messages = nodes.map(messageIn).filter(({ content }) => content.length);
  const size = messages.reduce((sum, message) => sum + meter.estimateMessage(message), 0);
  const range = { start: nodes[0].seq, end: nodes.at(-1)!.seq };
  let usage: Usage | undefined;
  let error: string | undefined;

  async function attempt(tries: number): Promise<void> {
    // Once the provider refuses the conversation, a poor summary is better than a session that cannot go on.
    const lastResort = trigger === "overflow" && tries === retries;
    const job = { ...options, messages, lastResort, onUsage: (used: Usage) => usage = addUsage(usage, used) };
    // A second try is shorter, and has no tools to be tempted by.
    const text =
      await (tries ? summariseTranscript({ ...job, wantedTokens: job.wantedTokens / 2 }) : summariseInPlace(job));
    const message = pluginMessage(SUMMARY, introduce(text) + quoteTask(session, nodes, job.wantedTokens * 3));
    if (meter.estimateMessage(message) >= size) {
      throw new TenonError("BAD_SUMMARY", "The summary was no shorter than the conversation.");
    }
    session.append("compaction/summary", { ...range, text });
    const sourceEventSeqs = nodes.map(({ seq }) => seq);
    session.append("user/message", message, { surfaceOp: { op: "replace", ...range }, sourceEventSeqs });
  }

  session.append("compaction/start", { trigger });
  busy.add(session);
  try {
    for (let tries = 0;; tries++) {
      try {
        return await attempt(tries);
      } catch (cause) {
        if (tries < retries && !signal.aborted) continue;
        error = messageOf(cause);
        throw cause;
      }
    }
  } finally {
    busy.delete(session);
    const tokensAfter = meter.measure(session, config).tokens;
    session.append("compaction/end", { tokensBefore, tokensAfter, usage, error });
  }
}

function introduce(summary: string): string {
  return `The conversation so far, summarized:\n${frame("summary", summary)}`;
}

const lastTask = projection<SessionEvent<"user/message"> | undefined>(
  () => undefined,
  (last, event) => event.type === "user/message" && isTask(event.data) ? event : last,
);

/** Summaries of summaries drift, so the task in hand is carried over in its own words. */
function quoteTask(session: Session, replaced: readonly SurfaceEvent[], length: number): string {
  const task = lastTask(session);
  if (!task || (session.isOnSurface(task.seq) && !replaced.includes(task))) return "";
  return `\n${frame("last_user_message", cutTo(textOf(task.data.content), length))}`;
}
