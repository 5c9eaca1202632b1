/** One task, from its order to its report, in `tenon batch` and `tenon worker` alike. */
import { codeOf, messageOf } from "tenon";
import { type Agent, rootOf } from "../../core/agents/mod.ts";
import type { Failure } from "../../core/llm/mod.ts";
import { FLAGS, type Spent, TASK_KEYS, timeIsUp } from "../../core/loop/mod.ts";
import type { Session } from "../../core/sessions/mod.ts";
import { resultUsage } from "../../core/tokens/mod.ts";
import type { Claim } from "../../machines/queue/mod.ts";
import { folderOf } from "./_bounds.ts";
import { type Checkout, checkOut } from "./_checkout.ts";
import type { FatalTest } from "./_fatal.ts";
import { type Ctx, openSession, runSession } from "./_session.ts";
import { type Ending, failure, nameOf, type Order, parseTask, type Report, sessionIdOf, type Task } from "./_task.ts";

export interface Performer {
  /** Gives every task a checkout, whether or not its order asks. */
  worktree?: boolean;
  isFatal: FatalTest;
  /** Hears of a fatal failure. If it throws, the task gets no report, and is left as if it had been interrupted. */
  onFatal(message: string): void;
  /** A task stopped short, and gets no report. */
  onInterrupt?(spent?: Spent): void;
  onReport?(task: Task, report: Report): void;
}

export async function perform(ctx: Ctx, claim: Claim<Order, Report>, performer: Performer): Promise<void> {
  const { data: order, signal } = claim;
  const isBounded = ctx.queue.isShared;
  let checkout: Checkout | undefined;
  let report: Report;
  let cause: Partial<Failure> | undefined;
  try {
    const task = parseTask(order.task);
    const id = await sessionIdOf(order.key);
    const isIsolated = task.repo || order.worktree || performer.worktree || order.earlier?.patch;
    if (isIsolated) checkout = await checkOutInTime(ctx, order, signal);
    const agent = await openSession(ctx, order, id, checkout?.cwd ?? await folderOf(ctx, task.cwd ?? ".", isBounded));
    // Its session would speak of changes that no patch holds.
    if (checkout?.isBlank && agent.session.latest("turn/start")) {
      await agent.dispose();
      await checkout.remove();
      checkout = undefined;
      throw new Error(
        "The checkout in which this task was begun is gone. To run it afresh, change its line or its id.",
      );
    }
    ({ report, cause } = await run(ctx, agent, task, signal).finally(agent.dispose));
  } catch (error) {
    // Its last worker is on this machine, and has yet to hear that the task is no longer its own.
    if (codeOf(error) === "SESSION_LOCKED" && isBounded) throw error;
    report = { ending: failure(messageOf(error)) };
    cause = { code: codeOf(error) };
  }
  // Its session and its checkout stay, to go on with.
  if (signal.aborted && !report.ending.ok) return performer.onInterrupt?.(report.spent);
  if (performer.isFatal(order.task, cause)) performer.onFatal(report.ending.error!);

  try {
    Object.assign(report.ending, await checkout?.changes());
  } catch (error) {
    Object.assign(report.ending, {
      ok: false,
      error: `Cannot make the patch of ${checkout!.cwd}: ${messageOf(error)}`,
    });
    checkout = undefined;
  }
  if (isBounded) report.ending = masked(ctx, report.ending);
  // It was withdrawn meanwhile, so its checkout has the only copy of its changes.
  if (!await claim.answer(report)) return;
  performer.onReport?.(order.task, report);
  await checkout?.remove().catch((error) => ctx.warn(`${nameOf(order.task)} left its checkout: ${messageOf(error)}`));
}

/** A clone may hang as well as a model. */
async function checkOutInTime(ctx: Ctx, order: Order, signal: AbortSignal): Promise<Checkout> {
  const { timeout } = order.task;
  const seconds = Math.min(timeout ?? Infinity, ctx.budgets.limits.timeoutSeconds ?? Infinity);
  if (seconds === Infinity) return await checkOut(ctx, order, signal);
  const late = AbortSignal.timeout(Math.ceil(seconds * 1000));
  try {
    return await checkOut(ctx, order, AbortSignal.any([signal, late]));
  } catch (error) {
    throw late.aborted ? new Error(timeIsUp(seconds, seconds === timeout ? TASK_KEYS : FLAGS)) : error;
  }
}

async function run(
  ctx: Ctx,
  agent: Agent,
  task: Task,
  signal: AbortSignal,
): Promise<{ report: Report; cause?: Failure }> {
  const { maxSteps, maxCost, timeout } = task;
  const spentSoFar = ctx.budgets.limit(agent, { maxSteps, maxCost, timeoutSeconds: timeout });
  const sessions = new Set<Session>([agent.session]);
  agent.ctx.on(
    "agent/session-start",
    (child) => void (rootOf(child.agent) === agent && sessions.add(child.agent.session)),
  );

  const { ok, text, value, problem, end } = await runSession(ctx, agent, task, signal);
  const bill = await ctx.get("costs")?.of(agent.session);
  const ending = { ok, sessionId: agent.id, text, value, usage: bill && resultUsage(bill), error: problem };
  const spent = await spentSoFar();
  await agent.dispose();
  const logs = ctx.queue.isShared
    ? [...sessions].map(({ header, events }) => ({ header, events: [...events] }))
    : undefined;
  return { report: { ending, spent, logs }, cause: end?.kind === "error" ? end.error : undefined };
}

/** A program sees a worker's secrets as they are. A patch is left whole, or it would not apply. */
function masked(ctx: Ctx, ending: Ending): Ending {
  const { text, value, error } = ending;
  return { ...ending, ...ctx.get("secrets")?.mask({ text, value, error }, { everything: true }) };
}
