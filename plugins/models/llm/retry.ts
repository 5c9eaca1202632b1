/**
 * Tries a request again after a failure that may pass. For a step that happens in the loop, so no output is doubled.
 * While any request waits out a rate limit, no other goes to that provider.
 */
import type { Context } from "tenon";
import * as z from "zod";
import { sleep, unlessAborted } from "../../../lib/abort/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type { Failure, Request, RetryPolicy } from "../../core/llm/mod.ts";

export const name = "llm/retry";

const Delay = z.int().min(0).max(3_600_000);
export const Config = z.object({
  maxRetries: z.int().min(0).default(5).describe("For each step, or other request"),
  maxRateLimitRetries: z.int().min(0).optional().describe("In place of maxRetries, under a rate limit; 60 in a batch"),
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
  /** Of a step, by its agent, or of any other request: its retries, and its provider's replies when it last failed. */
  const tries = new WeakMap<Agent | Request, { retry: number; replies: number }>();

  /** Under a rate limit some request of a batch is always unlucky. It starts afresh as long as others get through. */
  function nextTry(who: Agent | Request, provider: string, failure: Failure, policy?: RetryPolicy): Retry {
    const { replies } = trafficOf(provider);
    const isLimited = failure.code === "RATE_LIMIT";
    const last = tries.get(who);
    const retry = !last || (isLimited && replies > last.replies) ? 1 : last.retry + 1;
    tries.set(who, { retry, replies });
    const maxRetries = (isLimited ? config.maxRateLimitRetries : undefined) ?? policy?.maxRetries ?? config.maxRetries;
    return { provider, retry, maxRetries, failure };
  }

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
    if (!hasRetried(agent, turn, step)) tries.delete(agent);
    const about = nextTry(agent, provider, failure, retryPolicy);
    const delayMs = delayOf(about);
    if (delayMs === undefined) return next();
    const retryId = crypto.randomUUID();
    agent.session.append("llm/retry", { turn, step, retryId, ...about, delayMs });
    await wait(about, delayMs, signal);
    agent.session.append("llm/retry-started", { turn, step, retryId, retry: about.retry });
    return { kind: "retry" };
  });

  ctx.on("llm/request-error", async ({ request, failure }, next) => {
    const { provider, signal } = request;
    const about = nextTry(request, provider, failure, ctx.get("llm")?.retryPolicy(provider));
    const delayMs = delayOf(about);
    if (delayMs === undefined) return next();
    await wait(about, delayMs, signal);
    return { kind: "retry" };
  });
}

function hasRetried({ session }: Agent, turn: number, step: number): boolean {
  const last = session.latest("llm/retry")?.data;
  return last?.turn === turn && last.step === step;
}
