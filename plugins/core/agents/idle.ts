/** In a process that lives long, most sessions are idle. They stay open, and are asked to give back what they hold. */
import type { Context } from "tenon";
import * as z from "zod";
import type { Session } from "../sessions/mod.ts";
import { type Agent, currentAgent } from "./mod.ts";

export const name = "agents/idle";
export const inject = ["agents"] as const;
export const Config = z.object({
  afterMs: z.int32().positive().default(20_000).describe("How long nothing must have happened in a session"),
});

export function apply(ctx: Context<typeof inject>, { afterMs }: z.infer<typeof Config>): void {
  const lastUse = new WeakMap<Session, number>();
  ctx.on("session/event", ({ session }) => void lastUse.set(session, performance.now()));

  async function check(agent: Agent): Promise<void> {
    const idleFor = () =>
      agent.status === "idle" ? performance.now() - lastUse.getOrInsert(agent.session, performance.now()) : 0;
    if (idleFor() < afterMs || await agent.ctx.waterfall("agent/has-work", { agent }, () => false)) return;
    if (await currentAgent(ctx, agent.id) !== agent || idleFor() < afterMs) return;
    agent.ctx.emit("agent/dormant", { agent, idleMs: idleFor() });
  }

  ctx.effect(() => {
    const timer = setInterval(() => {
      // It is tried again in a moment, and until then it only holds what it held.
      for (const agent of ctx.agents.list()) if (!agent.parent) check(agent).catch(() => {});
    }, afterMs / 4);
    Deno.unrefTimer(timer);
    return () => clearInterval(timer);
  });
}
