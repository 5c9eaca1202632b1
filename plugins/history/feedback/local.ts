/** Ratings in Tenon's home, one small file for each session that has any. */
import { type Context, TenonError } from "tenon";
import { ignoreMissing, lockFile, replaceFile } from "../../../lib/files/mod.ts";
import { byteLength } from "../../../lib/text/mod.ts";
import { type Feedback, feedbackFile, type Written } from "./mod.ts";

export const name = "feedback/local";
export const inject = ["app", "sessions"] as const;

const MAX_NOTE_BYTES = 8192;

export function apply(ctx: Context<typeof inject>): void {
  const { home } = ctx.app;

  async function list(sessionId: string): Promise<Feedback[]> {
    if (!/^[\w-][\w.-]*$/.test(sessionId)) throw invalid(`"${sessionId}" is no session id`);
    try {
      return JSON.parse(await Deno.readTextFile(feedbackFile(home, sessionId)));
    } catch (cause) {
      if (cause instanceof Deno.errors.NotFound) return [];
      const problem = `Cannot read ${feedbackFile(home, sessionId)}; mend or delete it.`;
      throw new TenonError("FEEDBACK_UNREADABLE", problem, { cause });
    }
  }

  /** Compares and swaps under a lock that other processes share. */
  async function swap<T extends Feedback | undefined>(
    sessionId: string,
    messageId: string,
    ifVersion: string | null,
    item: T,
  ): Promise<Written<T>> {
    await Deno.mkdir(`${home}/feedback`, { recursive: true, mode: 0o700 });
    using _lock = await lockFile(`${home}/feedback/.lock`);
    const items = await list(sessionId);
    const current = items.find((other) => other.messageId === messageId);
    if ((current?.version ?? null) !== ifVersion) return { ok: false, error: "version-conflict", current };
    const changed = [...items.filter((other) => other !== current), ...item ? [item] : []];
    await replaceFile(feedbackFile(home, sessionId), JSON.stringify(changed));
    return { ok: true, item };
  }

  ctx.on("session/removed", ({ id }) => Deno.remove(feedbackFile(home, id)).catch(ignoreMissing));

  ctx.provide("messageFeedback", {
    list,
    async put(sessionId, { messageId, rating, note }, ifVersion) {
      if (rating !== "positive" && rating !== "negative") throw invalid('a rating is "positive" or "negative"');
      if (note !== undefined && (typeof note !== "string" || byteLength(note) > MAX_NOTE_BYTES)) {
        throw invalid(`a note is text of up to ${MAX_NOTE_BYTES} bytes`);
      }
      const { events } = await ctx.sessions.read(sessionId);
      if (!events.some((event) => event.type === "assistant/message" && event.data.message.id === messageId)) {
        throw invalid(`session ${sessionId} has no answer "${messageId}"`);
      }
      ctx.sessions.get(sessionId)?.sync();
      const item = { messageId, rating, ...note && { note }, version: crypto.randomUUID() };
      return swap(sessionId, messageId, ifVersion, item);
    },
    delete: (sessionId, messageId, ifVersion) => swap(sessionId, messageId, ifVersion, undefined),
  });
}

function invalid(problem: string): TenonError {
  return new TenonError("INVALID_FEEDBACK", `Invalid feedback: ${problem}.`);
}
