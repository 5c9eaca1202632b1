/** Tells a model that is going round in a circle. It never blocks a call. */
import { type Context, isRecord } from "tenon";
import * as z from "zod";
import type { Agent } from "../agents/mod.ts";
import { pluginMessage } from "../llm/mod.ts";
import { clip } from "../text/mod.ts";
import type {} from "../tools/mod.ts";

export const name = "context/repeat_reminder";
export const Config = z.object({
  at: z.array(z.int().min(2)).default([3, 5, 8]).describe("The counts of equal calls in a row that get a reminder"),
  exclude: z.array(z.string()).default(["job_output", "terminal_read"])
    .describe("Tools that neither count nor end a run of equal calls"),
});

export function apply(ctx: Context<[]>, { at, exclude }: z.infer<typeof Config>): void {
  const runs = new WeakMap<Agent, { call: string; count: number }>();

  ctx.on("session/event", ({ session, event }) => {
    if (event.type !== "user/message" || event.data.source.kind !== "user") return;
    const agent = ctx.get("agents")?.get(session.id);
    if (agent) runs.delete(agent);
  });

  // A loop in a program is meant, so only the model's own calls count.
  ctx.on("tools/result", ({ exec: { agent, direct, parent, name: tool, arguments: args } }) => {
    if (!agent || !direct || parent || exclude.includes(tool)) return;
    const call = `${tool}(${JSON.stringify(args, sortKeys)})`;
    const last = runs.get(agent);
    const count = last?.call === call ? last.count + 1 : 1;
    runs.set(agent, { call, count });
    if (!at.includes(count)) return;
    const advice = count === Math.min(...at)
      ? `You have made the same ${tool} call ${count} times in a row. Use the result that you have, or try another way.`
      : `You have now made this call ${count} times in a row: ${clip(call, 500)}\n` +
        "Repeating it is not getting you further. Change your approach, or tell the user what is in the way.";
    agent.inject(pluginMessage(name, advice));
  });
}

function sortKeys(_key: string, value: unknown): unknown {
  return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1)) : value;
}
