/** The definition of `ctx.budgets`, for a front end that runs many tasks. */
import type { Agent } from "../agents/mod.ts";

export interface Limits {
  maxSteps?: number;
  maxTokens?: number;
  maxCost?: number;
  timeoutSeconds?: number;
}

export interface Spent {
  steps: number;
  tokens: number;
  /** Absent if a price is unknown. */
  usd?: number;
}

export interface Budgets {
  /** What the flags, or the row's config, allow. */
  readonly limits: Limits;
  /** From now on all sessions draw on the same steps, tokens and money. `onSpent` hears of each that is refused. */
  share(onSpent: (message: string) => void): void;
  /** Holds a task's agent and its subagents to limits of their own as well. Returns what tells their spending. */
  limit(agent: Agent, limits: Limits): () => Promise<Spent>;
}

declare module "tenon" {
  interface Services {
    budgets: Budgets;
  }
}

/** What each limit is called where it was set. */
export type LimitNames = Record<keyof Limits, string>;

export const FLAGS: LimitNames = {
  maxSteps: "--max-steps",
  maxTokens: "--max-tokens",
  maxCost: "--max-cost",
  timeoutSeconds: "--timeout",
};

export const TASK_KEYS: LimitNames = { ...FLAGS, maxSteps: "maxSteps", maxCost: "maxCost", timeoutSeconds: "timeout" };

/** Which limit is used up, for people, if one is. */
export function usedUp(limits: Limits, { steps, tokens, usd = 0 }: Spent, names = FLAGS): string | undefined {
  const { maxSteps, maxTokens, maxCost } = limits;
  if (maxCost && usd >= maxCost) return `Stopped at the budget of $${maxCost} (${names.maxCost}).`;
  if (maxSteps && steps >= maxSteps) return `Stopped at the budget of ${maxSteps} steps (${names.maxSteps}).`;
  if (maxTokens && tokens >= maxTokens) return `Stopped at the budget of ${maxTokens} tokens (${names.maxTokens}).`;
}

export function timeIsUp(seconds: number, names = FLAGS): string {
  return `Stopped at the budget of ${seconds} s (${names.timeoutSeconds}).`;
}
