/** When compaction happens: ahead of a step in a nearly full window, after a provider's overflow error, on `/compact`. */
import { type Context, messageOf, TenonError } from "tenon";
import * as z from "zod";
import { type Agent, problemOf } from "../../core/agents/mod.ts";
import type {} from "../../core/commands/mod.ts";
import { LlmError } from "../../core/llm/mod.ts";
import type { SurfaceEvent } from "../../core/sessions/mod.ts";
import { standardMeter, type TokenMeter } from "../../core/tokens/mod.ts";
import { prunePass, type Shares, sharesOf } from "./_pass.ts";
import type { Replacement } from "./_replace.ts";
import type { Compaction, Shrunk } from "./mod.ts";

export const name = "compaction/service";
export const inject = ["llm"] as const;
export const Config = z.object({
  threshold: z.number().min(0.2).max(1).default(0.8).describe("The share of the window at which compaction starts"),
  keep: z.number().min(0).max(0.5).default(0.16).describe("The share of the window that the newest messages keep"),
  maxSummaryTokens: z.int().min(200).default(8192),
  retries: z.int().min(0).default(1).describe("Further tries after a failed, cut-off or overlong summary"),
});

/** Passes in one step. More than one is needed only when a provider does not say how large its window is. */
const MAX_OVERFLOWS = 4;

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const standard = standardMeter(ctx.llm);
  const meter = (): TokenMeter => ctx.get("tokenMeter") ?? standard;
  const measure = (agent: Agent) => meter().measure(agent.session, agent.config);
  /** After a pass that did not get below the threshold: the size to wait for before another. */
  const quietUntil = new WeakMap<Agent, number>();
  const overflows = new WeakMap<Agent, { at: string; count: number }>();

  /** Runs `work` and says what it saved. */
  async function shrinking(agent: Agent, work: () => Promise<void>): Promise<Shrunk | undefined> {
    const before = measure(agent);
    await work();
    const after = measure(agent);
    const shrank = after.breakdown.messages < before.breakdown.messages;
    return shrank ? { tokensBefore: before.tokens, tokensAfter: after.tokens } : undefined;
  }

  type Options = Pick<Replacement, "agent" | "signal" | "trigger" | "focus">;

  async function summarise(nodes: readonly SurfaceEvent[], options: Options): Promise<void> {
    if (nodes.length === 0) return;
    const now = measure(options.agent);
    const { summary: wantedTokens } = sharesOf(now.contextWindow ?? Infinity, now, config);
    const { maxSummaryTokens: maxTokens, retries } = config;
    const { replaceWithSummary } = await import("./_replace.ts");
    await replaceWithSummary({ ...options, nodes, meter: meter(), wantedTokens, maxTokens, retries });
  }

  function pass(shares: Shares, tokens: number, options: Options): Promise<void> {
    const { agent } = options;
    const pruner = ctx.get("toolResultPruner");
    const excess = tokens - shares.threshold;
    return summarise(prunePass({ agent, meter: meter(), pruner, shares, excess }), options);
  }

  async function compactIfNeeded(agent: Agent, signal: AbortSignal, incoming = 0): Promise<Shrunk | undefined> {
    const now = measure(agent);
    if (!now.contextWindow) return undefined;
    const shares = sharesOf(now.contextWindow, now, config);
    const tokens = now.tokens + incoming;
    if (tokens <= shares.threshold) quietUntil.delete(agent);
    if (tokens <= (quietUntil.get(agent) ?? shares.threshold)) return undefined;
    try {
      return await shrinking(agent, () => pass(shares, tokens, { agent, signal, trigger: "pressure" }));
    } finally {
      const left = measure(agent).tokens;
      if (left > shares.threshold) quietUntil.set(agent, left + shares.keep / 2);
      else quietUntil.delete(agent);
    }
  }

  const compaction: Compaction = {
    compactIfNeeded,
    compactNow: (agent, signal, focus) =>
      shrinking(agent, () => summarise([...agent.session.surface], { agent, signal, focus, trigger: "manual" })),
    compactRegion: (agent, range, signal) =>
      shrinking(agent, () => summarise(nodesIn(agent.session.surface, range), { agent, signal, trigger: "manual" })),
  };
  ctx.provide("compaction", compaction);

  // Before `next`, so that injectors see what has left the surface and can put it back in this same step.
  ctx.on("agent/pre-step", async ({ agent, signal, messages }, next) => {
    const incoming = messages.reduce((sum, message) => sum + meter().estimateMessage(message), 0);
    await compactIfNeeded(agent, signal, incoming).catch((error) => {
      // The request may still fit. And if the turn was cancelled, the loop must still log the claimed messages.
      if (!signal.aborted) ctx.warn(`Could not compact the conversation: ${messageOf(error)}`);
    });
    return next();
  });

  ctx.on("agent/request-error", async ({ agent, turn, step, signal, failure }, next) => {
    if (failure.code !== "CONTEXT_WINDOW_EXCEEDED") return next();
    const at = `${turn}.${step}`;
    const last = overflows.get(agent);
    const count = last?.at === at ? last.count + 1 : 1;
    overflows.set(agent, { at, count });

    let problem = "Nothing more can be compacted.";
    if (count <= MAX_OVERFLOWS) {
      // Whatever the meter says, the window is smaller than this request.
      const now = measure(agent);
      const shares = sharesOf(Math.min(now.contextWindow ?? Infinity, now.tokens), now, config);
      const tokens = Math.max(now.tokens, shares.threshold + 1);
      const shrunk = await shrinking(
        agent,
        () =>
          pass(shares, tokens, { agent, signal, trigger: "overflow" }).catch((error) => {
            signal.throwIfAborted();
            problem = `Compaction failed: ${messageOf(error)}`;
          }),
      );
      if (shrunk) return { kind: "retry" };
    }
    const wayOut = "Send a shorter message, offer fewer tools (--preset minimal), or use a model with a larger window.";
    throw new LlmError({ ...failure, message: `${failure.message}\n${problem} ${wayOut}` });
  });

  ctx.inject(["commands"], (ctx) => {
    ctx.commands.register({
      name: "compact",
      description: "Replace the conversation so far with a summary",
      hint: "[what to keep]",
      execute: ({ agent, input, signal }) => compactByHand(compaction, agent, signal, input),
    });
  });
}

async function compactByHand(
  compaction: Compaction,
  agent: Agent,
  signal: AbortSignal,
  focus: string,
): Promise<string> {
  if (agent.status !== "idle") {
    throw new TenonError("AGENT_BUSY", "Cannot compact while a turn is running; wait for it, or stop it first.");
  }
  let shrunk: Shrunk | undefined;
  if (agent.session.surface.length > 1) {
    const problem = problemOf(
      await agent.run(async (turn) => {
        shrunk = await compaction.compactNow(agent, AbortSignal.any([signal, turn.signal]), focus);
        return { kind: "completed" };
      }),
    );
    if (problem) throw new TenonError("COMPACTION_FAILED", `Nothing was compacted. ${problem}`);
  }
  if (!shrunk) return "There is nothing to compact.";
  return `Compacted from about ${shrunk.tokensBefore} to ${shrunk.tokensAfter} tokens.`;
}

function nodesIn(surface: readonly SurfaceEvent[], { start, end }: { start: number; end: number }): SurfaceEvent[] {
  const [first, last] = [start, end].map((edge) => surface.findIndex(({ seq }) => seq === edge));
  if (first >= 0 && last >= first && [first, last + 1].every((index) => surface[index]?.type !== "tool/result")) {
    return surface.slice(first, last + 1);
  }
  throw new TenonError(
    "INVALID_RANGE",
    `Cannot compact seq ${start} to ${end}: both must be on the surface, in order, and part no call from its result.`,
  );
}
