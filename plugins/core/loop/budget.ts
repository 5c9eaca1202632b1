/** Limits on a session's work. It and all its subagents draw on the same steps, tokens, money and time. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { type Agent, type Agents, rootOf } from "../agents/mod.ts";
import { PURPOSES } from "../answers/mod.ts";
import type { AboutModel, Chunk } from "../llm/mod.ts";
import type { Session } from "../sessions/mod.ts";
import { Ledger, promptTokens } from "../tokens/mod.ts";
import { FLAGS, type LimitNames, type Limits, TASK_KEYS, timeIsUp, usedUp } from "./mod.ts";

export const name = "loop/budget";
export const inject = ["agents"] as const;
export const Config = z.object({
  maxSteps: z.int().positive().optional().describe("Model replies"),
  maxTokens: z.int().positive().optional().describe("Tokens in and out, cached ones included"),
  maxCost: z.number().positive().optional().describe("US dollars; a model with no known price is then refused"),
  timeoutSeconds: z.number().positive().max(2_147_483).optional().describe("Time at work; idle time does not count"),
});

/** What has been drawn on a budget, by one family or by all. */
class Account {
  steps = 0;
  tokens = 0;
  ledger = new Ledger();
}

/** An agent and its subagents. */
interface Family {
  account: Account;
  ms: number;
  isClockRunning: boolean;
  /** Set once a budget has stopped something. Spending the last step on the answer is no failure. */
  exceeded?: string;
}

interface Budget {
  limits: Limits;
  names: LimitNames;
  /** For a family that is new. */
  account(): Account;
  onSpent?(message: string): void;
}

export function apply(ctx: Context<typeof inject>, limits: z.infer<typeof Config>): void {
  const budget: Budget = { limits, names: FLAGS, account: () => new Account() };
  if (Object.values(limits).some(Boolean)) enforce(ctx, ctx.agents, budget);

  ctx.provide("budgets", {
    limits,
    share(onSpent) {
      const shared = new Account();
      budget.account = () => shared;
      budget.onSpent = onSpent;
    },
    limit(agent, limits) {
      const account = new Account();
      enforce(agent.ctx, ctx.agents, { limits, names: TASK_KEYS, account: () => account });
      return async () => {
        const { usd } = await account.ledger.bill(ctx.get("llm"));
        return { steps: account.steps, tokens: account.tokens, usd };
      };
    },
  });
}

/** Holds the agents in the scope of `ctx` to a budget. */
function enforce(ctx: Context<[]>, agents: Agents, budget: Budget): void {
  const { limits, names } = budget;
  const { maxCost, timeoutSeconds } = limits;
  const families = new WeakMap<Agent, Family>();
  /** Sessions whose next step is counted and has not begun. */
  const reserved = new WeakMap<Session, Account>();
  const familyOf = (agent: Agent): Family =>
    families.getOrInsertComputed(rootOf(agent), () => ({ account: budget.account(), ms: 0, isClockRunning: false }));

  function stopFamily(root: Agent, message: string): void {
    familyOf(root).exceeded ??= message;
    for (const agent of agents.list()) if (rootOf(agent) === root) agent.cancel({ kind: "hook", message });
  }

  async function runClock(root: Agent, seconds: number): Promise<void> {
    const family = familyOf(root);
    const began = performance.now();
    const message = timeIsUp(seconds, names);
    const stopClock = ctx.effect(() => {
      const timer = setTimeout(stopFamily, Math.max(0, seconds * 1000 - family.ms), root, message);
      return () => clearTimeout(timer);
    });
    family.isClockRunning = true;
    try {
      do await root.whenSettled(); while (root.status === "running");
    } finally {
      family.isClockRunning = false;
      family.ms += performance.now() - began;
      await stopClock();
    }
  }

  ctx.on("llm/usage", ({ request, usage }) => {
    const agent = agents.get(request.sessionId ?? "");
    // A request that names no session may be for any of them.
    const payers = agent ? [agent] : agents.list().filter(({ parent }) => !parent);
    for (const account of new Set(payers.map((payer) => familyOf(payer).account))) {
      account.tokens += promptTokens(usage) + usage.outputTokens;
      account.ledger.add({ provider: request.provider, model: request.model, usage, time: Date.now() });
    }
  });

  if (maxCost) {
    // A program's session may never ask a model, and a subagent's is refused at its request.
    ctx.on(
      "agent/session-start",
      ({ agent }) =>
        agent.session.header.origin
          ? undefined
          : demandPrice(agent.ctx, { ...agent.config, sessionId: agent.id }, names),
    );
    ctx.on("llm/request", (request) => demandPrice(agents.get(request.sessionId ?? "")?.ctx ?? ctx, request, names));
  }

  /** Counts a step, unless a budget has run out. Then it says which. */
  async function reserveStep(agent: Agent): Promise<string | undefined> {
    const family = familyOf(agent);
    const { account } = family;
    const usd = maxCost && (await account.ledger.bill(agent.ctx.get("llm"))).knownUsd;
    family.exceeded ??= usedUp(limits, { steps: account.steps, tokens: account.tokens, usd }, names);
    // Counted with no await since the check, so that agents side by side cannot all take the last step.
    if (family.exceeded) budget.onSpent?.(family.exceeded);
    else account.steps++;
    return family.exceeded;
  }

  ctx.on("agent/pre-step", async ({ agent }, next) => {
    const message = await reserveStep(agent);
    if (message) return { kind: "reject", message };
    reserved.set(agent.session, familyOf(agent).account);
    return next();
  }, { prepend: true });
  ctx.on("llm/stream", async ({ purpose, sessionId = "" }, next) => {
    const agent = Object.values<unknown>(PURPOSES).includes(purpose) && agents.get(sessionId);
    if (!agent) return next();
    const message = await reserveStep(agent);
    if (message) throw new TenonError("BUDGET_EXCEEDED", message);
    return refundingFailure(await next(), familyOf(agent).account);
  }, { prepend: true });
  ctx.on("session/event", ({ session, event: { type } }) => {
    const account = reserved.get(session);
    if (account && type === "turn/end") account.steps--;
    if (type === "step/start" || type === "turn/end") reserved.delete(session);
  });

  ctx.on("agent/status", ({ agent, status }) => {
    if (agent.parent) return;
    const { exceeded, isClockRunning } = familyOf(agent);
    // Work in the background must not outlast the budget either.
    if (exceeded && status === "idle") stopFamily(agent, exceeded);
    if (timeoutSeconds && !exceeded && !isClockRunning && status === "running") return runClock(agent, timeoutSeconds);
  });
  ctx.on("agent/outcome", ({ agent }, next) => {
    const { exceeded } = familyOf(agent);
    return exceeded ? { ok: false, problem: exceeded } : next();
  }, { prepend: true });
}

/** Steps are replies, so a try that fails is none. */
async function* refundingFailure(stream: AsyncIterable<Chunk>, account: Account): AsyncIterable<Chunk> {
  for await (const chunk of stream) {
    if (chunk.type === "finish" && "failure" in chunk.reason) account.steps--;
    yield chunk;
  }
}

/** A budget of money would never run out on a model whose price is unknown. */
async function demandPrice(ctx: Context<[]>, about: AboutModel, names: LimitNames): Promise<void> {
  const { provider, model, sessionId, signal } = about;
  const llm = ctx.get("llm");
  if (!llm?.providers().includes(provider)) return;
  await llm.prepare({ provider, model, sessionId, signal, wantsPrice: true });
  const usage = { inputTokens: 1, outputTokens: 1 };
  if (signal?.aborted || await llm.costOf({ provider, model, usage, time: Date.now() }) !== undefined) return;
  throw new TenonError(
    "USAGE",
    `Cannot keep to ${names.maxCost}: the price of ${provider}/${model} is unknown. ` +
      `Set price in the row "llm-${provider}", or use --max-tokens.`,
  );
}
