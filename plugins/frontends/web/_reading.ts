/** A session as a page reads it. No event tells of what another process writes, so its file is looked at again. */
import type { Context } from "tenon";
import { unlessMissing } from "../../../lib/files/mod.ts";
import { currentAgent } from "../../core/agents/mod.ts";
import type { SessionView } from "../../core/sessions/mod.ts";

export type Log = Pick<SessionView, "header" | "events">;

export interface Reading {
  session: SessionView;
  /** Its log without the made-up end of the turn, while another process runs that turn. */
  running?: Log;
  /** Of its file, when it was read. */
  size?: number;
}

/** It neither locks nor changes the session. */
export async function read(ctx: Context<[]>, id: string): Promise<Reading> {
  await currentAgent(ctx, id);
  const size = sizeOf(ctx, id);
  const session = await ctx.get("sessions")!.read(id);
  const isCutOff = session.latest("turn/end")?.data.reason.kind === "interrupted" && !ctx.get("sessions")!.get(id);
  if (!isCutOff || !ctx.get("sessionQuery")?.isLocked(id)) return { session, size };
  const stored = await ctx.get("sessionStore")!.read(id);
  const edge = stored.events.findLast(({ type }) => type === "turn/start" || type === "turn/end");
  return { session, size, running: edge?.type === "turn/start" ? stored : undefined };
}

/** Whether another process has written to it since, or has ended in the middle of its turn. */
export function isStale(ctx: Context<[]>, { session: { id }, running, size }: Reading): boolean {
  const own = ctx.get("sessions")?.get(id);
  if (own) return own.isOutdated();
  return sizeOf(ctx, id) !== size || Boolean(running && !ctx.get("sessionQuery")?.isLocked(id));
}

function sizeOf(ctx: Context<[]>, id: string): number | undefined {
  const file = ctx.get("sessionStore")?.locate(id);
  return file ? unlessMissing(() => Deno.statSync(file))?.size : undefined;
}
