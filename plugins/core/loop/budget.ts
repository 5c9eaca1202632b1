/** Limits on a session's work. It and all its subagents draw on the same steps, tokens, money and time. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { type Agent, rootOf } from "../agents/mod.ts";
import { PURPOSES } from "../answers/mod.ts";
import type { AboutModel, Chunk } from "../llm/mod.ts";
import type { Session } from "../sessions/mod.ts";
import { Ledger, promptTokens } from "../tokens/mod.ts";

export const name = "loop/budget";
export const inject = ["agents"] as const;
export const Config = z.object({
  maxSteps: z.int().positive().optional().describe("Model replies"),
  maxTokens: z.int().positive().optional().describe("Tokens in and out, cached ones included"),
  maxCost: z.number().positive().optional().describe("US dollars; a model with no known price is then refused"),
  timeoutSeconds: z.number().positive().max(2_147_483).optional().describe("Time at work; idle time does not count"),
});

interface Spent {
  steps: number;
  tokens: number;
  ledger: Ledger;
  ms: number;
  isClockRunning: boolean;
  /** Set once a budget has stopped something. Spending the last step on the answer is no failure. */
  exceeded?: string;
}

export function apply(
  ctx: Context<typeof inject>,
  { maxSteps, maxTokens, maxCost, timeoutSeconds }: z.infer<typeof Config>,
): void {
  if (!maxSteps && !maxTokens && !maxCost && !timeoutSeconds) return;
  const families = new WeakMap<Agent, Spent>();
  /** Sessions whose next step is counted and has not begun. */
  const reserved = new WeakMap<Session, Spent>();
  const spentBy = (agent: Agent): Spent =>
    families.getOrInsertComputed(
      rootOf(agent),
      () => ({ steps: 0, tokens: 0, ledger: new Ledger(), ms: 0, isClockRunning: false }),
    );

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
    for (const spent of payers.map(spentBy)) {
      spent.tokens += promptTokens(usage) + usage.outputTokens;
      if (maxCost) spent.ledger.add({ provider: request.provider, model: request.model, usage, time: Date.now() });
    }
  });

  if (maxCost) {
    // A program's session may never ask a model, and a subagent's is refused at its request.
    ctx.on(
      "agent/session-start",
      ({ agent }) =>
        agent.session.header.origin ? undefined : demandPrice(agent.ctx, { ...agent.config, sessionId: agent.id }),
    );
    ctx.on("llm/request", (request) => demandPrice(ctx.agents.get(request.sessionId ?? "")?.ctx ?? ctx, request));
  }

  /** Counts a step, unless a budget has run out. Then it says which. */
  async function reserveStep(agent: Agent): Promise<string | undefined> {
    const spent = spentBy(agent);
    if (maxCost && (await spent.ledger.bill(agent.ctx.get("llm"))).knownUsd >= maxCost) {
      spent.exceeded ??= `Stopped at the budget of $${maxCost} (--max-cost).`;
    }
    if (maxSteps && spent.steps >= maxSteps) {
      spent.exceeded ??= `Stopped at the budget of ${maxSteps} steps (--max-steps).`;
    }
    if (maxTokens && spent.tokens >= maxTokens) {
      spent.exceeded ??= `Stopped at the budget of ${maxTokens} tokens (--max-tokens).`;
    }
    // Counted with no await since the check, so that agents side by side cannot all take the last step.
    if (!spent.exceeded) spent.steps++;
    return spent.exceeded;
  }

  ctx.on("agent/pre-step", async ({ agent }, next) => {
    const message = await reserveStep(agent);
    if (message) return { kind: "reject", message };
    reserved.set(agent.session, spentBy(agent));
    return next();
  }, { prepend: true });
  ctx.on("llm/stream", async ({ purpose, sessionId = "" }, next) => {
    const agent = Object.values<unknown>(PURPOSES).includes(purpose) && ctx.agents.get(sessionId);
    if (!agent) return next();
    const message = await reserveStep(agent);
    if (message) throw new TenonError("BUDGET_EXCEEDED", message);
    return refundingFailure(await next(), spentBy(agent));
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

/** Steps are replies, so a try that fails is none. */
async function* refundingFailure(stream: AsyncIterable<Chunk>, spent: Spent): AsyncIterable<Chunk> {
  for await (const chunk of stream) {
    if (chunk.type === "finish" && "failure" in chunk.reason) spent.steps--;
    yield chunk;
  }
}

/** A budget of money would never run out on a model whose price is unknown. */
async function demandPrice(ctx: Context<[]>, { provider, model, sessionId, signal }: AboutModel): Promise<void> {
  const llm = ctx.get("llm");
  if (!llm?.providers().includes(provider)) return;
  await llm.prepare({ provider, model, sessionId, signal, wantsPrice: true });
  const usage = { inputTokens: 1, outputTokens: 1 };
  if (signal?.aborted || await llm.costOf({ provider, model, usage, time: Date.now() }) !== undefined) return;
  throw new TenonError(
    "USAGE",
    `Cannot keep to --max-cost: the price of ${provider}/${model} is unknown. ` +
      `Set price in the row "llm-${provider}", or use --max-tokens.`,
  );
}
