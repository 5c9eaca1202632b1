/** What stderr is told, kept on the host until a person has seen it in some page. */
import type { Context } from "tenon";

const KEPT = 20;

export class Warnings {
  #ctx: Context<["app"]>;
  #changed: () => void;
  #unseen = new Set<string>();
  /** Problems with the layers, which would otherwise stay until they are mended. */
  #dismissed = new Set<string>();

  constructor(ctx: Context<["app"]>, changed: () => void) {
    this.#ctx = ctx;
    this.#changed = changed;
    let retried: string | undefined;
    ctx.on("session/event", ({ event }) => void (event.type === "llm/retry" && (retried = event.data.failure.message)));
    ctx.on("app/reloaded", () => {
      this.#dismissed.clear();
      changed();
    });
    ctx.app.onWarning((message) => {
      // A retry is in the conversation already, and a failed reload is among the problems.
      if ([retried, ...ctx.app.problems()].some((shown) => shown && message.endsWith(shown))) return;
      this.#unseen = new Set([...this.#unseen, message].slice(-KEPT));
      changed();
    });
  }

  list(): string[] {
    const problems = this.#ctx.app.problems().filter((problem) => !this.#dismissed.has(problem));
    return [...new Set([...problems, ...this.#unseen])];
  }

  dismiss(message: string): void {
    if (this.#ctx.app.problems().includes(message)) this.#dismissed.add(message);
    this.seen([message]);
  }

  /** A person has gone on with these in sight. Problems with the layers stay. */
  seen(messages: readonly string[]): void {
    for (const message of messages) this.#unseen.delete(message);
    this.#changed();
  }
}
