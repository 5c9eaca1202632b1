/** `transaction(work)`: if `work` throws, what the workspace has been through since it began is taken back. */
import { type Context, type Json, TenonError } from "tenon";
import type { Execution } from "../plugins/core/tools/mod.ts";
import type { Trace } from "./_report.ts";

/** The member of `tools` that the program's half calls. */
export const STEP = "$transaction";

/** It takes back what has changed since it was made, and says what it could not. */
type Savepoint = { rollBack(): Promise<{ text: string; left: readonly unknown[] }> };

/** The host's half. */
export class Transactions {
  /** What rollbacks could not take back. */
  readonly shortfalls: string[] = [];
  #ctx: Context<[]>;
  #exec: Execution;
  #effects: Trace["effects"];
  #open = new Map<Json, { savepoint: Savepoint; firstEffect: number }>();

  constructor(ctx: Context<[]>, exec: Execution, effects: Trace["effects"]) {
    this.#ctx = ctx;
    this.#exec = exec;
    this.#effects = effects;
  }

  async begin(id: Json): Promise<void> {
    const checkpoints = this.#ctx.get("checkpoints");
    if (!checkpoints) throw new TenonError("NO_CHECKPOINTS", 'transaction needs the row "checkpoints"; enable it.');
    this.#open.set(id, { firstEffect: this.#effects.length, savepoint: await checkpoints.savepoint(this.#exec) });
  }

  commit(id: Json): void {
    this.#open.delete(id);
  }

  async rollBack(id: Json): Promise<void> {
    const open = this.#open.get(id);
    if (!open) return;
    this.#open.delete(id);
    const { text, left } = await open.savepoint.rollBack();
    for (const effect of this.#effects.slice(open.firstEffect)) effect.rolledBack = true;
    if (left.length) this.shortfalls.push(text);
  }

  /** The program has ended inside these, as by a timeout. */
  async abandon(): Promise<void> {
    for (const id of [...this.#open.keys()].reverse()) await this.rollBack(id);
  }
}

export function transactionPrelude(): string {
  return `(${transactions})(tools.${STEP})`;
}

/**
 * The program's half. It is sent in as its own text, so it must stand alone. `step` resolves, once all calls before it
 * have ended, to how many the program has made.
 *
 * A rollback takes back all that has changed since, so transactions take turns, unless one is inside another. QuickJS
 * cannot say whose code makes a call. But one is inside if it is written there, or if the other cannot go on without
 * it: the function that this returns is called when the program would otherwise stall.
 */
function transactions(step: (request: { action: string; id?: number }) => Promise<number>): () => boolean {
  type Transaction = { text: string; start(): void };
  const running: Transaction[] = [];
  const waiting: Transaction[] = [];
  let lastId = 0;

  /** After one branch of a `Promise.all` has thrown, the others go on making calls. */
  async function drain(): Promise<void> {
    for (let quiet = 0, calls = -1; quiet < 2;) {
      const before = calls;
      calls = await step({ action: "wait" });
      quiet = calls === before ? quiet + 1 : 0;
    }
  }

  async function run(work: () => unknown): Promise<unknown> {
    const id = ++lastId;
    await step({ action: "begin", id });
    try {
      const value = await work();
      await step({ action: "commit", id });
      return value;
    } catch (error) {
      await drain();
      await step({ action: "roll back", id });
      throw error;
    }
  }

  function admit(index: number): boolean {
    if (index < 0) return false;
    running.push(...waiting.splice(index, 1));
    running.at(-1)!.start();
    return true;
  }

  function admitNext(): void {
    const outer = running.at(-1)?.text;
    admit(waiting.findIndex(({ text }) => outer === undefined || (outer !== text && outer.includes(text))));
  }

  Object.assign(globalThis, {
    transaction(work: () => unknown): Promise<unknown> {
      if (typeof work !== "function") throw new TypeError("Use: await transaction(async () => { ... }).");
      const { promise, resolve } = Promise.withResolvers();
      const end = () => {
        running.splice(running.indexOf(own), 1);
        admitNext();
      };
      const own: Transaction = { text: String(work), start: () => resolve(run(work).finally(end)) };
      waiting.push(own);
      admitNext();
      return promise;
    },
  });

  return () => {
    // One with the same text as a running one is its sibling in a pool, unless there is no other.
    const other = waiting.findLastIndex(({ text }) => running.every((outer) => outer.text !== text));
    return admit(other < 0 ? waiting.length - 1 : other);
  };
}
