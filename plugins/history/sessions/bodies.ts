/**
 * Keeps each request's body beside the log. The log says what the model was to see. Only the body shows what was left
 * out for a server, and what a summary or an `llm` call asked.
 */
import { type Context, messageOf } from "tenon";
import * as z from "zod";
import { unlessMissing } from "../../../lib/files/mod.ts";
import type { Block, Chunk, Request } from "../../core/llm/mod.ts";
import type { SessionView } from "../../core/sessions/mod.ts";
import type { Posted } from "../../models/llm/mod.ts";
import { type Body, bodyOf, type BodyRecord, differenceOf, lineOf, recordsIn, requestsOf } from "./_bodies.ts";
import { bodiesBeside } from "./_file.ts";
import type { Outcome } from "./mod.ts";

export const name = "sessions/bodies";
export const inject = ["sessions"] as const;
export const Config = z.strictObject({
  maxBytes: z.int().positive().default(32 * 1024 * 1024)
    .describe("Of one session's file. A full one is begun again, and a larger body is not kept"),
});

export function apply(ctx: Context<typeof inject>, { maxBytes }: z.infer<typeof Config>): void {
  const lastSteps = new WeakMap<SessionView, Body>();
  /** The body that each request is waiting on. */
  const pending = new WeakMap<Request, { session: SessionView; id: string; time: number }>();
  let hasWarned = false;

  function fileOf({ id }: SessionView): string | undefined {
    const log = ctx.get("sessionStore")?.locate(id);
    return log && bodiesBeside(log);
  }

  /** A request goes out whether or not it can be kept. `alone` is the record for a file that has none before it. */
  function keep(session: SessionView, record: BodyRecord, alone?: () => BodyRecord): boolean {
    try {
      const file = fileOf(session)!;
      let line = lineOf(record);
      const isFull = (unlessMissing(() => Deno.statSync(file))?.size ?? 0) + line.length > maxBytes;
      if (isFull) {
        if (!alone) return false;
        line = lineOf(alone());
        if (line.length > maxBytes) return false;
        lastSteps.delete(session);
      }
      Deno.writeFileSync(file, line, { append: !isFull, mode: 0o600 });
      return true;
    } catch (error) {
      if (!hasWarned) ctx.warn(`Cannot keep a request for the trajectory: ${messageOf(error)}`);
      hasWarned = true;
      return false;
    }
  }

  const mask = <T>(data: T): T => ctx.get("secrets")?.mask(data) ?? data;

  function begin({ request, url, bytes, headLength, refusal }: Posted): void {
    if (refusal) end(request, { failure: refusal.message });
    const session = ctx.sessions.get(request.sessionId ?? "");
    if (!session || ctx.sessions.ephemeral || !fileOf(session)) return;
    // The history is masked already. The head has the fields of the provider's row too.
    const head = mask(new TextDecoder().decode(bytes.subarray(0, headLength)));
    const body = { head, history: bytes.slice(headLength) };
    const { provider, model, purpose } = request;
    const sent = { id: crypto.randomUUID(), at: session.events.length, time: Date.now(), url, purpose };
    const after = (last?: Body): BodyRecord => ({
      type: "sent",
      ...sent,
      model: `${provider}/${model}`,
      ...differenceOf(body, last),
    });
    if (!keep(session, after(lastSteps.get(session)), after)) return;
    pending.set(request, { session, id: sent.id, time: sent.time });
    if (!purpose) lastSteps.set(session, body);
  }

  function end(request: Request, outcome: Outcome): void {
    const { session, id, time } = pending.get(request) ?? {};
    pending.delete(request);
    if (session) keep(session, { type: "ended", id: id!, ms: Date.now() - time!, ...mask(outcome) });
  }

  async function* watch(request: Request, stream: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    const outcome: Outcome & { reply: Block[] } = { reply: [] };
    for await (const chunk of stream) {
      if (chunk.type === "block-end") outcome.reply.push(chunk.block);
      else if (chunk.type === "usage") outcome.usage = chunk.usage;
      else if (chunk.type === "finish" && "failure" in chunk.reason) outcome.failure = chunk.reason.failure.message;
      yield chunk;
    }
    end(request, outcome);
  }

  async function recordsOf(session: SessionView): Promise<BodyRecord[]> {
    const { parentSession, seedLength = 0 } = session.header;
    const source = seedLength ? await ctx.sessions.read(parentSession!).catch(() => undefined) : undefined;
    const inherited = source ? await recordsOf(source) : [];
    const file = fileOf(session);
    return inherited.filter((record) => record.type === "ended" || record.at < seedLength)
      .concat(file ? recordsIn(file) : []);
  }

  ctx.on("llm/posted", begin);
  ctx.on("llm/stream", async (request, next) => request.purpose ? watch(request, await next()) : next());
  // Another process may now go on with the session, and add to the file.
  ctx.on("agent/dormant", ({ agent }) => void lastSteps.delete(agent.session));
  ctx.provide("requestBodies", {
    list: async (session) => requestsOf(await recordsOf(session)),
    read: async (session, id) => bodyOf(await recordsOf(session), id),
  });
}
