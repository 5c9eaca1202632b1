/** How far a batch has come: a line that is redrawn on a terminal, and the summary at the end. */
import { statusLine } from "../../../kernel/boot/mod.ts";
import { counted } from "../../../lib/text/mod.ts";
import type { Spent } from "../../core/loop/mod.ts";
import { describeCost } from "../../core/tokens/mod.ts";
import type { Report } from "./_task.ts";

export class Progress {
  succeeded = 0;
  failed = 0;
  /** In this run, with the money that has a known price. */
  readonly spent: Required<Spent> = { steps: 0, tokens: 0, usd: 0 };
  isPriced = true;
  readonly #began = performance.now();

  constructor(readonly total: number, readonly doneBefore: number) {}

  get left(): number {
    return this.total - this.doneBefore - this.succeeded - this.failed;
  }

  add({ ending, spent }: Report): void {
    if (ending.ok) this.succeeded++;
    else this.failed++;
    this.spend(spent);
  }

  spend(spent?: Spent): void {
    if (!spent) return;
    this.spent.steps += spent.steps;
    this.spent.tokens += spent.tokens;
    this.spent.usd += spent.usd ?? 0;
    this.isPriced &&= spent.usd !== undefined;
  }

  show(): Disposable | undefined {
    return Deno.stderr.isTerminal() ? statusLine(() => this.#status()) : undefined;
  }

  summary(): string {
    const counts = [
      `${this.succeeded + this.doneBefore} succeeded${
        this.doneBefore ? ` (${this.doneBefore} in an earlier run)` : ""
      }`,
      this.failed && `${this.failed} failed`,
      this.left && `${this.left} unfinished`,
    ].filter(Boolean).join(", ");
    const spending = `${counted(this.spent.tokens, "token")}, ${this.#cost()}, ${duration(this.#seconds)}`;
    return `${counted(this.total, "task")}: ${counts}. ${spending}.`;
  }

  get #seconds(): number {
    return (performance.now() - this.#began) / 1000;
  }

  #status(): string {
    const ended = this.succeeded + this.failed;
    return [
      `${this.total - this.left}/${this.total} done`,
      this.failed && `${this.failed} failed`,
      this.spent.tokens && this.#cost(),
      duration(this.#seconds),
      ended && `about ${duration(this.#seconds / ended * this.left)} left`,
    ].filter(Boolean).join(" · ");
  }

  #cost(): string {
    const { usd } = this.spent;
    return describeCost({ usd: this.isPriced ? usd : undefined, knownUsd: usd, isEstimated: false });
  }
}

function duration(seconds: number): string {
  const minutes = Math.round(seconds / 60);
  if (seconds < 100) return `${Math.round(seconds)} s`;
  return minutes < 100 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
