/** Limits on a session's work. It and all its subagents draw on the same steps, tokens and time. */
import type { Context } from "tenon";
import * as z from "zod";
import { type Agent, rootOf } from "../agents/mod.ts";
import type { Session } from "../sessions/mod.ts";
import { promptTokens } from "../tokens/mod.ts";

export const name = "loop/budget";
export const inject = ["agents"] as const;
export const Config = z.object({
  maxSteps: z.int().positive().optional().describe("Model replies"),
  maxTokens: z.int().positive().optional().describe("Tokens in and out, cached ones included"),
  timeoutSeconds: z.number().positive().max(2_147_483).optional().describe("Time at work; idle time does not count"),
});

interface Spent {
  steps: number;
  tokens: number;
  ms: number;
  isClockRunning: boolean;
  /** Set once a budget has stopped something. Spending the last step on the answer is no failure. */
  exceeded?: string;
}

export function apply(
  ctx: Context<typeof inject>,
  { maxSteps, maxTokens, timeoutSeconds }: z.infer<typeof Config>,
): void {
  if (!maxSteps && !maxTokens && !timeoutSeconds) return;
  const families = new WeakMap<Agent, Spent>();
  /** Sessions whose next step is counted and has not begun. */
  const reserved = new WeakMap<Session, Spent>();
  const spentBy = (agent: Agent): Spent =>
    families.getOrInsertComputed(rootOf(agent), () => ({ steps: 0, tokens: 0, ms: 0, isClockRunning: false }));

  function stopFamily(root: Agent, message: string): void {
    spentBy(root).exceeded ??= message;
    for (const agent of ctx.agents.list()) if (rootOf(agent) === root) agent.cancel({ kind: "hook", message });
  }

  async function runClock(root: Agent, seconds: number): Promise<void> {
    const spent = spentBy(root);
    const began = performance.now();
    const message = `Stopped at the budget of ${seconds} s (--timeout).`;
    const stopClock = ctx.effect(() => {
      const timer = setTimeout(stopFamily, Math.max(0, seconds * 1000 - spent.ms), root, message);
      return () => clearTimeout(timer);
    });
    spent.isClockRunning = true;
    try {
      do await root.whenSettled(); while (root.status === "running");
    } finally {
      spent.isClockRunning = false;
      spent.ms += performance.now() - began;
      await stopClock();
    }
  }

  ctx.on("llm/usage", ({ request, usage }) => {
    const agent = ctx.agents.get(request.sessionId ?? "");
    // A request that names no session may be for any of them.
    const payers = agent ? [agent] : ctx.agents.list().filter(({ parent }) => !parent);
    for (const payer of payers) spentBy(payer).tokens += promptTokens(usage) + usage.outputTokens;
  });

  ctx.on("agent/pre-step", ({ agent }, next) => {
    const spent = spentBy(agent);
    if (maxSteps && spent.steps >= maxSteps) {
      spent.exceeded ??= `Stopped at the budget of ${maxSteps} steps (--max-steps).`;
    }
    if (maxTokens && spent.tokens >= maxTokens) {
      spent.exceeded ??= `Stopped at the budget of ${maxTokens} tokens (--max-tokens).`;
    }
    if (spent.exceeded) return { kind: "reject", message: spent.exceeded };
    // Counted before any await, so that agents side by side cannot all take the last step.
    spent.steps++;
    reserved.set(agent.session, spent);
    return next();
  }, { prepend: true });
  ctx.on("session/event", ({ session, event: { type } }) => {
    const spent = reserved.get(session);
    if (spent && type === "turn/end") spent.steps--;
    if (type === "step/start" || type === "turn/end") reserved.delete(session);
  });

  ctx.on("agent/status", ({ agent, status }) => {
    if (agent.parent) return;
    const { exceeded, isClockRunning } = spentBy(agent);
    // Work in the background must not outlast the budget either.
    if (exceeded && status === "idle") stopFamily(agent, exceeded);
    if (timeoutSeconds && !exceeded && !isClockRunning && status === "running") return runClock(agent, timeoutSeconds);
  });
  ctx.on("agent/outcome", ({ agent }, next) => {
    const { exceeded } = spentBy(agent);
    return exceeded ? { ok: false, problem: exceeded } : next();
  }, { prepend: true });
}
