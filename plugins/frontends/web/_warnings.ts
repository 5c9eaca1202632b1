/** What stderr is told, kept on the host until a person has seen it in some page. */
import { AsyncLocalStorage } from "node:async_hooks";
import type { Context } from "tenon";
import type { Warning } from "./_wire.ts";

const KEPT = 20;

export class Warnings {
  #ctx: Context<["app"]>;
  #changed: () => void;
  #unseen: Warning[] = [];
  #session = new AsyncLocalStorage<string | undefined>();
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
      const session = this.#session.getStore();
      const others = this.#unseen.filter((each) => each.text !== message || each.session !== session);
      this.#unseen = [...others, { text: message, session }].slice(-KEPT);
      changed();
    });
  }

  /** Whatever `work` warns of is about that session, and so is all that it sets going, such as a turn. */
  about<T>(session: string | undefined, work: () => T): T {
    return this.#session.run(session, work);
  }

  list(): Warning[] {
    const problems = new Set(this.#ctx.app.problems()).difference(this.#dismissed);
    return [...Array.from(problems, (text) => ({ text })), ...this.#unseen.filter(({ text }) => !problems.has(text))];
  }

  dismiss(message: string): void {
    if (this.#ctx.app.problems().includes(message)) this.#dismissed.add(message);
    this.seen([message]);
  }

  /** A person has gone on with these in sight. Problems with the layers stay. */
  seen(messages: readonly string[]): void {
    this.#unseen = this.#unseen.filter(({ text }) => !messages.includes(text));
    this.#changed();
  }
}
