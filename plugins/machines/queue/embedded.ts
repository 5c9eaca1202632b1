/** A queue within one process, for one submission. It stores nothing: a job is read when a slot is free for it. */
import type { Context } from "tenon";
import type { Queue, Submission, Work } from "./mod.ts";

export const name = "queue/embedded";

export function apply(ctx: Context<[]>): void {
  const submitted = Promise.withResolvers<Submission<unknown, unknown>>();
  const worked = Promise.withResolvers<void>();

  async function work({ slots, perform, drain }: Work<unknown, unknown>): Promise<void> {
    const { jobs, receive, signal } = await submitted.promise;
    const waiting = jobs[Symbol.asyncIterator]();
    async function fillSlot(): Promise<void> {
      while (true) {
        const { done, value: job } = await waiting.next();
        if (done || drain.aborted || signal.aborted) return;
        await perform({ ...job, signal, answer: (answer) => receive(job.id, answer).then(() => true) });
      }
    }
    await Promise.all(Array.from({ length: slots }, fillSlot)).finally(worked.resolve);
  }

  ctx.provide("queue", {
    isShared: false,
    submit(submission) {
      submitted.resolve(submission);
      return worked.promise;
    },
    work: work as Queue["work"],
    withdraw: () => Promise.resolve(),
  });
}
