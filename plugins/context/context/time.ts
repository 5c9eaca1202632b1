/** Tells the model the time. As a message, never in the prompt, so that providers' caches stay warm. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import type {} from "../../core/agents/mod.ts";
import { pluginMessage } from "../../core/llm/mod.ts";
import { projection, type SessionEvent } from "../../core/sessions/mod.ts";
import type {} from "./mod.ts";

export const name = "context/time";
export const Config = z.object({
  timeZone: z.string().optional().describe("An IANA zone, for when no browser has named one; by default the process's"),
  refreshIntervalMs: z.int().min(0).default(60_000).describe("The least time between two messages"),
});

const lastTold = projection<SessionEvent | undefined>(
  () => undefined,
  (last, event) =>
    event.type === "user/message" && event.data.source.kind === "plugin" && event.data.source.plugin === name
      ? event
      : last,
);

export function apply(ctx: Context<[]>, { timeZone, refreshIntervalMs }: z.infer<typeof Config>): void {
  if (timeZone && !timeIn(timeZone)) {
    throw new TenonError("INVALID_CONFIG", `"${timeZone}" is no time zone; use a name such as Europe/Paris.`);
  }
  ctx.on("agent/pre-step", async ({ agent, step }, next) => {
    const entry = await next();
    if (entry.kind === "reject" || (step === 1 && entry.messages.length === 0)) return entry;
    const { session } = agent;
    const last = lastTold(session);
    const elapsed = last ? Date.now() - last.time : 0;
    if (last && session.isOnSurface(last.seq) && elapsed < refreshIntervalMs) return entry;
    const now = timeIn(await agent.ctx.waterfall("context/time-zone", { agent }, () => timeZone)) ?? timeIn(timeZone);
    const since = last ? ` ${Math.round(elapsed / 1000)} s have passed since you were last told.` : "";
    return { kind: "enter", messages: [pluginMessage(name, `The time is ${now}.${since}`), ...entry.messages] };
  });
}

function timeIn(zone?: string): string | undefined {
  try {
    return Temporal.Now.zonedDateTimeISO(zone).toString({ smallestUnit: "second" });
  } catch {
    return undefined;
  }
}
