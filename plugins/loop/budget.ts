/** Limits on a whole run: every agent of the process draws on the same steps, tokens and time. */
import type { Context } from "tenon";
import * as z from "zod";
import type { Session } from "../sessions/mod.ts";
import { promptTokens } from "../tokens/mod.ts";

export const name = "loop/budget";
export const inject = ["agents"] as const;
export const Config = z.object({
  maxSteps: z.int().positive().optional().describe("Model replies"),
  maxTokens: z.int().positive().optional().describe("Tokens in and out, cached ones included"),
  timeoutSeconds: z.number().positive().max(2_147_483).optional(),
});

export function apply(
  ctx: Context<typeof inject>,
  { maxSteps, maxTokens, timeoutSeconds }: z.infer<typeof Config>,
): void {
  if (!maxSteps && !maxTokens && !timeoutSeconds) return;
  let steps = 0;
  let tokens = 0;
  /** Sessions whose next step is counted and has not begun. */
  const reserved = new WeakSet<Session>();
  /** Set once a budget has stopped something. Spending the last step on the answer is no failure. */
  let exceeded: string | undefined;

  const stopAll = (message: string): void => {
    exceeded ??= message;
    for (const agent of ctx.agents.list()) agent.cancel({ kind: "hook", message });
  };

  ctx.on("llm/usage", ({ usage }) => tokens += promptTokens(usage) + usage.outputTokens);

  ctx.on("agent/pre-step", ({ agent }, next) => {
    if (maxSteps && steps >= maxSteps) exceeded ??= `Stopped at the budget of ${maxSteps} steps (--max-steps).`;
    if (maxTokens && tokens >= maxTokens) exceeded ??= `Stopped at the budget of ${maxTokens} tokens (--max-tokens).`;
    if (exceeded) return { kind: "reject", message: exceeded };
    // Counted before any await, so that agents side by side cannot all take the last step.
    steps++;
    reserved.add(agent.session);
    return next();
  }, { prepend: true });
  ctx.on("session/event", ({ session, event: { type } }) => {
    if (type === "step/start") reserved.delete(session);
    if (type === "turn/end" && reserved.delete(session)) steps--;
  });

  // Work in the background must not outlast the budget either.
  ctx.on("agent/status", ({ agent, status }) => {
    if (exceeded && status === "idle" && !agent.parent) stopAll(exceeded);
  });
  ctx.on("agent/outcome", (_about, next) => exceeded ? { ok: false, problem: exceeded } : next(), { prepend: true });

  if (!timeoutSeconds) return;
  ctx.effect(() => {
    const timer = setTimeout(
      stopAll,
      timeoutSeconds * 1000,
      `Stopped at the budget of ${timeoutSeconds} s (--timeout).`,
    );
    return () => clearTimeout(timer);
  });
}
