/**
 * Tries a request again after a failure that may pass. For a step that happens in the loop, so no output is doubled.
 * While any request waits out a rate limit, no other goes to that provider.
 */
import type { Context } from "tenon";
import * as z from "zod";
import { sleep, unlessAborted } from "../../../lib/abort/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type { Failure, Request } from "../../core/llm/mod.ts";

export const name = "llm/retry";

const Delay = z.int().min(0).max(3_600_000);
export const Config = z.object({
  maxRetries: z.int().min(0).default(5).describe("For each step, or other request"),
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

interface Retry {
  provider: string;
  failure: Failure;
  /** From 1. */
  retry: number;
  maxRetries: number;
}

/** What all requests to one provider share. */
interface Traffic {
  /** The waits of those that met its rate limit. */
  pauses: Set<Promise<void>>;
  replies: number;
}

export function apply(ctx: Context<[]>, config: z.infer<typeof Config>): void {
  const providers = new Map<string, Traffic>();
  const trafficOf = (provider: string) => providers.getOrInsert(provider, { pauses: new Set(), replies: 0 });
  /** Of a request that is no step: its retries, and its provider's replies when it last failed. */
  const tries = new WeakMap<Request, { retry: number; replies: number }>();

  /** `undefined` to give up. */
  function delayOf({ provider, failure, retry, maxRetries }: Retry): number | undefined {
    if (!PASSING.includes(failure.code) || retry > maxRetries) return undefined;
    const backoff = config.initialDelayMs * 2 ** Math.min(retry - 1, 30) * (0.9 + Math.random() * 0.2);
    const asked = failure.providerRetryAfterMs;
    if (asked === undefined) return Math.round(Math.min(backoff, config.maxDelayMs));
    if (asked <= config.maxRetryAfterMs) return asked;
    ctx.warn(`not retrying: ${provider} asks for a wait of ${Math.ceil(asked / 60_000)} minutes.`);
  }

  async function wait({ provider, failure, retry, maxRetries }: Retry, ms: number, signal?: AbortSignal) {
    const { pauses } = trafficOf(provider);
    const isShared = failure.code === "RATE_LIMIT";
    if (!isShared || pauses.size === 0) {
      ctx.warn(`retry ${retry} of ${maxRetries} in ${(ms / 1000).toFixed(1)} s: ${failure.message}`);
    }
    const pause = sleep(ms, signal);
    if (isShared) pauses.add(pause);
    await pause.finally(() => pauses.delete(pause));
  }

  ctx.on("llm/request", async ({ provider, signal }) => {
    const { pauses } = trafficOf(provider);
    while (pauses.size && !signal?.aborted) {
      const over = Promise.allSettled(pauses);
      // The request itself reports that it was cancelled.
      await (signal ? unlessAborted(over, signal).catch(() => {}) : over);
    }
  });
  ctx.on("llm/usage", ({ request, failed }) => {
    if (!failed) trafficOf(request.provider).replies++;
  });

  ctx.on("agent/request-error", async ({ agent, turn, step, provider, failure, retryPolicy, signal }, next) => {
    const retry = retriesSoFar(agent, turn, step) + 1;
    const about = { provider, retry, maxRetries: retryPolicy?.maxRetries ?? config.maxRetries, failure };
    const delayMs = delayOf(about);
    if (delayMs === undefined) return next();
    const retryId = crypto.randomUUID();
    agent.session.append("llm/retry", { turn, step, retryId, ...about, delayMs });
    await wait(about, delayMs, signal);
    agent.session.append("llm/retry-started", { turn, step, retryId, retry });
    return { kind: "retry" };
  });

  ctx.on("llm/request-error", async ({ request, failure }, next) => {
    const { provider, signal } = request;
    const { replies } = trafficOf(provider);
    const last = tries.get(request);
    // Under a rate limit some request of a batch is always unlucky. It starts afresh as long as others get through.
    const retry = !last || (failure.code === "RATE_LIMIT" && replies > last.replies) ? 1 : last.retry + 1;
    const maxRetries = ctx.get("llm")?.retryPolicy(provider)?.maxRetries ?? config.maxRetries;
    const about = { provider, retry, maxRetries, failure };
    const delayMs = delayOf(about);
    if (delayMs === undefined) return next();
    tries.set(request, { retry, replies });
    await wait(about, delayMs, signal);
    return { kind: "retry" };
  });
}

function retriesSoFar({ session }: Agent, turn: number, step: number): number {
  const last = session.latest("llm/retry")?.data;
  return last?.turn === turn && last.step === step ? last.retry : 0;
}
