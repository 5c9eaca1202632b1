/** One run of a batch: what is left goes into the queue, and what comes back into the results. */
import { messageOf } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import { timeIsUp, usedUp } from "../../core/loop/mod.ts";
import type { Job } from "../../machines/queue/mod.ts";
import { fatalTest } from "./_fatal.ts";
import { keepLogs, storedLog } from "./_logs.ts";
import { perform, type Performer } from "./_perform.ts";
import type { Progress } from "./_progress.ts";
import type { Results } from "./_results.ts";
import type { Ctx } from "./_session.ts";
import { type Ending, failure, nameOf, type Order, type Report, type Result, sessionIdOf } from "./_task.ts";
import type { Entry, Tasks } from "./_tasks.ts";

export interface Batch {
  id: string;
  run: string;
  tasks: Tasks;
  results: Results;
  progress: Progress;
  slots: number;
  worktree?: boolean;
  /** For the tasks that name none. */
  model?: string;
  onResult(result: Result): void;
}

/** Resolves to why it stopped early, if it did so by itself. */
export async function runBatch(ctx: Ctx, batch: Batch, interrupt: AbortSignal): Promise<string | undefined> {
  const { queue, budgets } = ctx;
  const { tasks, results, progress, worktree } = batch;
  const store = queue.isShared && !ctx.sessions.ephemeral ? ctx.get("sessionStore") : undefined;
  const awaited = new Map<string, Entry>();
  const [drain, abort] = [new AbortController(), new AbortController()];
  let reason: string | undefined;

  /** With `drain`, the tasks that are running may end by themselves. */
  function stop(why: string, how: AbortController): void {
    reason ??= why;
    how.abort();
  }

  async function* jobs(): AsyncIterable<Job<Order>> {
    for (const entry of tasks.entries.values()) {
      if (results.isOk(entry)) continue;
      const key = keyOf(batch, entry);
      const id = await sessionIdOf(key);
      const { patch, base } = results.get(entry) ?? {};
      const log = store?.locate(id) ? await storedLog(ctx, id) : undefined;
      awaited.set(id, entry);
      const task = { model: batch.model, ...tasks.read(entry) };
      yield { id, data: { task, batch: batch.id, key, worktree, earlier: { patch, base, log } } };
    }
  }

  function record(entry: Entry, ending: Ending): void {
    // A try that got no checkout must not lose the changes of the one before.
    const { patch, base } = ending.base ? ending : results.get(entry) ?? {};
    const result: Result = { type: "result", id: entry.id, ...ending, patch, base, digest: entry.digest };
    results.add(entry, result);
    batch.onResult(result);
  }

  async function receive(id: string, answer: Report | Error): Promise<void> {
    const entry = awaited.get(id)!;
    awaited.delete(id);
    const report: Report = answer instanceof Error ? { ending: failure(answer.message) } : answer;
    const { error } = report.ending;
    if (store && report.logs) {
      await keepLogs(store, report.ending.sessionId === id ? id : "", report.logs)
        .catch((error) => ctx.warn(`the log of ${nameOf(entry)} stays on its worker: ${messageOf(error)}`));
    }
    record(entry, report.ending);
    progress.add(report);
    if (error && error !== reason) ctx.warn(`${nameOf(entry)} failed: ${oneLine(error, 300)}`);
    const spent = queue.isShared && progress.left && overBudget(ctx, progress);
    if (spent) stop(spent, abort);
  }

  const { timeoutSeconds } = budgets.limits;
  const timer = timeoutSeconds && setTimeout(() => stop(timeIsUp(timeoutSeconds), abort), timeoutSeconds * 1000);
  budgets.share((message) => stop(message, drain));
  const performer: Performer = {
    isFatal: fatalTest(ctx, tasks.models),
    onFatal: (why) => stop(why, abort),
    onInterrupt: (spent) => progress.spend(spent),
  };
  const working = queue.isShared || queue.work<Order, Report>({
    slots: batch.slots,
    drain: drain.signal,
    perform: (claim) => perform(ctx, claim, performer).catch((error) => stop(messageOf(error), abort)),
  });
  const signal = AbortSignal.any([interrupt, abort.signal]);
  try {
    await Promise.all([queue.submit({ group: batch.id, jobs: jobs(), receive, signal }), working]);
  } catch (error) {
    // The queue could not even be reached.
    if (!awaited.size && !progress.succeeded && !progress.failed) throw error;
    stop(messageOf(error), abort);
  } finally {
    clearTimeout(timer || undefined);
  }
  if (reason) await queue.withdraw(batch.id);
  return reason;
}

export function keyOf({ run }: Pick<Batch, "run">, { digest }: Entry): string {
  return `${run} ${digest}`;
}

/** Workers cannot know what the others have spent, so a fleet's budget is held here, as the results come. */
function overBudget({ budgets: { limits } }: Ctx, { spent, isPriced }: Progress): string | undefined {
  if (limits.maxCost && !isPriced) return "Cannot keep to --max-cost: a worker does not know its model's price.";
  return usedUp(limits, spent);
}
