/** Approvals and questions wait here, on the host, so that any page can answer them, now or after a reload. */
import { type Context, TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { ApprovalAnswer } from "../../core/approval/mod.ts";
import { previewOf } from "../../core/conversation/mod.ts";
import type { Answer } from "../../work/questions/mod.ts";
import type { Ask } from "./_wire.ts";

export class Asks {
  #waiting = new Map<string, { agent: Agent; ask: Ask; settle(reply: unknown): void }>();
  #changed: () => void;

  constructor(ctx: Context<[]>, changed: () => void) {
    this.#changed = changed;
    ctx.on("approval/request", async (request) => {
      const { agent, signal, ...about } = request;
      return this.#wait<ApprovalAnswer>(agent, { kind: "approval", ...about, ...await previewOf(request) }, signal);
    });
    ctx.inject(["userQuestions"], ({ userQuestions }) => {
      userQuestions.registerProvider({
        ask: ({ agent, questions, signal }) =>
          this.#wait<Answer[]>(agent, { kind: "questions", id: crypto.randomUUID(), questions }, signal),
      });
    });
  }

  /** By id, since an agent may ask while it is being set up, before anybody can get it. */
  of(sessionId: string): Ask[] {
    return this.#waiting.values().filter(({ agent }) => agent.id === sessionId).map(({ ask }) => ask).toArray();
  }

  /** The first answer stands. */
  answer(id: string, kind: Ask["kind"], reply: ApprovalAnswer | Answer[]): void {
    const waiting = this.#waiting.get(id);
    if (waiting?.ask.kind !== kind) throw new TenonError("NOT_ASKED", "That was answered already, or withdrawn.");
    waiting.settle(reply);
  }

  #wait<Reply>(agent: Agent, ask: Ask, signal: AbortSignal): Promise<Reply> {
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<Reply>();
    const withdraw = () => reject(signal.reason);
    signal.addEventListener("abort", withdraw);
    this.#waiting.set(ask.id, { agent, ask, settle: resolve as (reply: unknown) => void });
    this.#changed();
    return promise.finally(() => {
      signal.removeEventListener("abort", withdraw);
      this.#waiting.delete(ask.id);
      this.#changed();
    });
  }
}
