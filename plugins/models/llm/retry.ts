/** Tries a step's request again after a failure that may pass. It happens in the loop, so no output is doubled. */
import type { Context } from "tenon";
import * as z from "zod";
import { sleep } from "../../../lib/abort/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";

export const name = "llm/retry";

const Delay = z.int().min(0).max(3_600_000);
export const Config = z.object({
  maxRetries: z.int().min(0).default(5).describe("For each step"),
  initialDelayMs: Delay.default(500).describe("The first wait; each one after it doubles"),
  maxDelayMs: Delay.default(10_000).describe("The longest wait of Tenon's own choosing"),
  maxRetryAfterMs: Delay.default(120_000).describe("A server that asks for a longer wait is given up on"),
});

const PASSING = [
  "RATE_LIMIT",
  "SERVER",
  "TRANSPORT",
  "TIMEOUT",
  "EMPTY_RESPONSE",
  "STREAM_CLOSED",
  "MALFORMED_RESPONSE",
];

export function apply(ctx: Context<[]>, config: z.infer<typeof Config>): void {
  ctx.on("agent/request-error", async ({ agent, turn, step, provider, failure, retryPolicy, signal }, next) => {
    const maxRetries = retryPolicy?.maxRetries ?? config.maxRetries;
    const retry = retriesSoFar(agent, turn, step) + 1;
    if (!PASSING.includes(failure.code) || retry > maxRetries) return next();
    const backoff = config.initialDelayMs * 2 ** Math.min(retry - 1, 30) * (0.9 + Math.random() * 0.2);
    const delayMs = failure.providerRetryAfterMs ?? Math.round(Math.min(backoff, config.maxDelayMs));
    if ((failure.providerRetryAfterMs ?? 0) > config.maxRetryAfterMs) {
      ctx.warn(`not retrying: ${provider} asks for a wait of ${Math.ceil(delayMs / 60_000)} minutes.`);
      return next();
    }
    const retryId = crypto.randomUUID();
    agent.session.append("llm/retry", { turn, step, retryId, provider, retry, maxRetries, delayMs, failure });
    ctx.warn(`retry ${retry} of ${maxRetries} in ${(delayMs / 1000).toFixed(1)} s: ${failure.message}`);
    await sleep(delayMs, signal);
    agent.session.append("llm/retry-started", { turn, step, retryId, retry });
    return { kind: "retry" };
  });
}

function retriesSoFar({ session }: Agent, turn: number, step: number): number {
  const last = session.latest("llm/retry")?.data;
  return last?.turn === turn && last.step === step ? last.retry : 0;
}
