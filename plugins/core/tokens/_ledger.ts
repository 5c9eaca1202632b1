/** What requests came to. They are priced only when someone asks, since prices may be slow to load. */
import type { Llm, Spending, Usage } from "../llm/mod.ts";

export type Counts = Required<Omit<Usage, "estimated" | "costUsd">>;

export interface Cost {
  usage: Counts;
  /** In US dollars. Absent if the price of any request is unknown. */
  usd?: number;
  /** What the requests with a price came to. */
  knownUsd: number;
  /** A server gave no counts for some request, so they are Tenon's own. */
  isEstimated: boolean;
}

export interface Bill extends Cost {
  /** For people: `$0.42`, `~$0.42` if estimated, `$0.42 + unknown` or `cost unknown`. */
  text: string;
  /** By `PROVIDER/ID`. */
  models: Record<string, Cost>;
}

export const NO_TOKENS: Counts = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  reasoningTokens: 0,
};
const FREE: Cost = { usage: NO_TOKENS, usd: 0, knownUsd: 0, isEstimated: false };

export class Ledger {
  #unpriced: Spending[] = [];
  #models = new Map<string, Cost>();
  #pricing: Promise<void> = Promise.resolve();

  add(spending: Spending): void {
    this.#unpriced.push(spending);
  }

  /** Everything that was added before the call. Without `llm`, no price is known. */
  async bill(llm: Pick<Llm, "costOf"> | undefined): Promise<Bill> {
    this.#pricing = this.#pricing.then(async () => {
      for (const spending of this.#unpriced.splice(0)) {
        const { provider, model, usage } = spending;
        const usd = await llm?.costOf(spending).catch(() => undefined);
        const cost = { usage: addUsage(undefined, usage), usd, knownUsd: usd ?? 0, isEstimated: !!usage.estimated };
        const name = `${provider}/${model}`;
        this.#models.set(name, addCost(this.#models.get(name) ?? FREE, cost));
      }
    });
    await this.#pricing;
    const total = this.#models.values().reduce(addCost, FREE);
    return { ...total, text: describeCost(total), models: Object.fromEntries(this.#models) };
  }
}

export function addUsage(a: Usage | undefined, b: Usage): Counts {
  const sum = (key: keyof Counts) => (a?.[key] ?? 0) + (b[key] ?? 0);
  return {
    inputTokens: sum("inputTokens"),
    outputTokens: sum("outputTokens"),
    cacheReadTokens: sum("cacheReadTokens"),
    cacheWriteTokens: sum("cacheWriteTokens"),
    reasoningTokens: sum("reasoningTokens"),
  };
}

export function describeCost({ usd, knownUsd, isEstimated }: Omit<Cost, "usage">): string {
  if (usd === undefined && !knownUsd) return "cost unknown";
  // Two figures of a small amount, so that none reads as nothing.
  const decimals = knownUsd ? Math.min(Math.max(2, 1 - Math.floor(Math.log10(knownUsd))), 10) : 2;
  return `${isEstimated ? "~" : ""}$${knownUsd.toFixed(decimals)}${usd === undefined ? " + unknown" : ""}`;
}

function addCost(a: Cost, b: Cost): Cost {
  // Rounded, so that a sum has no tail of binary digits.
  const knownUsd = Number((a.knownUsd + b.knownUsd).toFixed(12));
  return {
    usage: addUsage(a.usage, b.usage),
    usd: a.usd === undefined || b.usd === undefined ? undefined : knownUsd,
    knownUsd,
    isEstimated: a.isEstimated || b.isEstimated,
  };
}
