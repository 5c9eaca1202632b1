/** Tells a model that is going round in a circle. It never blocks a call. */
import type { Context } from "tenon";
import * as z from "zod";
import { canonicalJson, clip } from "../../../lib/text/mod.ts";
import type {} from "../../core/agents/mod.ts";
import { pluginMessage } from "../../core/llm/mod.ts";
import type { Session } from "../../core/sessions/mod.ts";

export const name = "context/repeat_reminder";
export const Config = z.object({
  at: z.array(z.int().min(2)).default([3, 5, 8]).describe("The counts of equal calls in a row that get a reminder"),
  exclude: z.array(z.string()).default(["job_output", "terminal_read"])
    .describe("Tools that neither count nor end a run of equal calls"),
});

export function apply(ctx: Context<[]>, { at, exclude }: z.infer<typeof Config>): void {
  const runs = new WeakMap<Session, { call: string; count: number }>();
  const due = new WeakMap<Session, string>();

  // The log has the model's own calls, those of no tool included, and not a program's, whose loops are meant.
  ctx.on("session/event", ({ session, event: { type, data } }) => {
    if (type === "user/message" && data.source.kind === "user") runs.delete(session);
    if (type === "turn/end") due.delete(session);
    if (type !== "tool/call" || exclude.includes(data.name)) return;
    const call = `${data.name}(${canonical(data.arguments)})`;
    const last = runs.get(session);
    const count = last?.call === call ? last.count + 1 : 1;
    runs.set(session, { call, count });
    if (!at.includes(count)) return;
    const advice = count === Math.min(...at)
      ? `You have made the same ${data.name} call ${count} times in a row. Use the result that you have, or try another way.`
      : `You have now made this call ${count} times in a row: ${clip(call, 500)}\n` +
        "Repeating it is not getting you further. Change your approach, or tell the user what is in the way.";
    due.set(session, advice);
  });

  ctx.on("agent/pre-step", async ({ agent: { session } }, next) => {
    const [entry, advice] = [await next(), due.get(session)];
    due.delete(session);
    if (entry.kind === "reject" || !advice) return entry;
    return { kind: "enter", messages: [pluginMessage(name, advice), ...entry.messages] };
  });
}

/** The same text for the same arguments, whatever their spacing and the order of their keys. */
function canonical(args: string): string {
  try {
    return canonicalJson(JSON.parse(args));
  } catch {
    return args;
  }
}
