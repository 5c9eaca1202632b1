/** One task, from its order to its report, in `tenon batch` and `tenon worker` alike. */
import { codeOf, messageOf } from "tenon";
import { type Agent, rootOf } from "../../core/agents/mod.ts";
import type { Failure } from "../../core/llm/mod.ts";
import { TASK_KEYS, timeIsUp } from "../../core/loop/mod.ts";
import type { Session } from "../../core/sessions/mod.ts";
import { resultUsage } from "../../core/tokens/mod.ts";
import type { Claim } from "../../machines/queue/mod.ts";
import { folderOf } from "./_bounds.ts";
import { type Checkout, checkOut } from "./_checkout.ts";
import { type Ctx, openSession, runSession } from "./_session.ts";
import { failure, nameOf, type Order, parseTask, type Report, sessionIdOf, type Task } from "./_task.ts";

/** What any task on the same model would meet. Those that may pass have been retried by then. */
const OF_THE_MODEL = ["AUTH", "QUOTA", "MISSING_CREDENTIAL", "NO_ADAPTER", "CERTIFICATE", "TRANSPORT", "RATE_LIMIT"];
const OF_THE_MACHINE = ["SESSION_WRITE_FAILED", "ENOSPC", "EDQUOT"];

export interface Performer {
  /** Gives every task a checkout, whether or not its order asks. */
  worktree?: boolean;
  /** Whether a failure of this task's model is one that all the others would meet. */
  speaksForAll(task: Task): boolean;
  /** Hears of such a failure. If it throws, the task gets no report, and is left as if it had been interrupted. */
  onFatal(message: string): void;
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
    if (task.ref && !task.repo && !order.worktree && !performer.worktree) {
      throw new Error('"ref" needs "repo" or --worktree.');
    }
    if (task.repo || order.worktree || performer.worktree) {
      const seconds = task.timeout ?? ctx.budgets.limits.timeoutSeconds;
      const late = seconds ? [AbortSignal.timeout(Math.ceil(seconds * 1000))] : [];
      checkout = await checkOut(ctx, order, { name: id, isBounded, signal: AbortSignal.any([signal, ...late]) })
        .catch((error) => Promise.reject(late[0]?.aborted ? new Error(timeIsUp(seconds!, TASK_KEYS)) : error));
    }
    const agent = await openSession(ctx, order, id, checkout?.cwd ?? await folderOf(ctx, task.cwd ?? ".", isBounded));
    ({ report, cause } = await run(ctx, agent, task, signal).finally(agent.dispose));
  } catch (error) {
    // Its last worker is on this machine, and has yet to hear that the task is no longer its own.
    if (codeOf(error) === "SESSION_LOCKED" && isBounded) throw error;
    report = { ending: failure(messageOf(error)) };
    cause = { code: codeOf(error) };
  }
  // Its session and its checkout stay, to go on with.
  if (signal.aborted && !report.ending.ok) return;
  if (cause && isFatal(cause, order.task, performer)) performer.onFatal(report.ending.error!);

  try {
    Object.assign(report.ending, await checkout?.changes());
  } catch (error) {
    Object.assign(report.ending, {
      ok: false,
      error: `Cannot make the patch of ${checkout!.cwd}: ${messageOf(error)}`,
    });
    checkout = undefined;
  }
  report.ending.error &&= ctx.get("secrets")?.mask(report.ending.error) ?? report.ending.error;
  await claim.answer(report);
  performer.onReport?.(order.task, report);
  await checkout?.remove().catch((error) => ctx.warn(`${nameOf(order.task)} left its checkout: ${messageOf(error)}`));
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

function isFatal({ code = "", status }: Partial<Failure>, task: Task, { speaksForAll }: Performer): boolean {
  if (OF_THE_MACHINE.includes(code)) return true;
  // How --max-cost refuses a model whose price is unknown.
  const isUnpriced = code === "USAGE" && !task.maxCost;
  return (OF_THE_MODEL.includes(code) || status === 404 || isUnpriced) && speaksForAll(task);
}
