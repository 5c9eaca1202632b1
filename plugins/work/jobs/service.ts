import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { clip, frame, latestFrame, oneLine } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Message, pluginMessage } from "../../core/llm/mod.ts";
import { Run, TAIL_LENGTH } from "./_job.ts";
import * as tools from "./_tools.ts";
import { isLive, type Job, type Jobs, type JobSpec } from "./mod.ts";

export const name = "jobs/service";
export const Config = z.object({
  maxLive: z.int().positive().default(10).describe("Running jobs for each agent"),
  maxUnread: z.int().positive().default(2 ** 25).describe("Characters of a job's unread output that are kept"),
  maxWakes: z.int().min(0).default(3).describe("Times that commands may wake an agent between a person's messages"),
});

const MAX_KEPT = 100;
const NOTICE_LENGTH = 20_000;

/** An agent has one of these only once it has started a job. */
interface Table {
  runs: Map<string, Run>;
  started: number;
  wakes: number;
}

export function apply(ctx: Context<[]>, config: z.infer<typeof Config>): void {
  const tables = new Map<string, Table>();
  const runsOf = (id: string): Run[] => [...tables.get(id)?.runs.values() ?? []];
  const killAll = (id: string): Promise<unknown> => Promise.all(runsOf(id).map((run) => run.kill()));

  function tableOf(owner: Agent): Table {
    if (!tables.has(owner.id)) {
      owner.ctx.effect(() => () => killAll(owner.id).then(() => tables.delete(owner.id)));
      tables.set(owner.id, { runs: new Map(), started: 0, wakes: 0 });
    }
    return tables.get(owner.id)!;
  }

  function start(spec: JobSpec): Job {
    const { owner } = spec;
    const table = tableOf(owner);
    const ended = runsOf(owner.id).filter(({ job }) => !isLive(job));
    if (table.runs.size - ended.length >= config.maxLive) {
      throw new TenonError(
        "JOB_LIMIT",
        `${config.maxLive} jobs are running already; wait for one with job_output, or stop one with job_kill.`,
      );
    }
    for (const { job } of ended.slice(0, -MAX_KEPT)) table.runs.delete(job.id);

    const release = spec.awaited ? owner.hold() : undefined;
    const run = new Run(`${spec.kind}-${++table.started}`, spec, config.maxUnread, (run) => {
      if (!isLive(run.job)) {
        const isNews = run.job.status !== "killed" || run.isStoppedByUser;
        if (isNews && run.waiters.size === 0) notify(owner, table, run);
        for (const waiter of run.waiters) waiter();
        release?.();
      }
      owner.ctx.emit("job/status", { agent: owner, job: run.job });
    });
    run.turn = openTurn(owner);
    table.runs.set(run.job.id, run);
    owner.ctx.emit("job/status", { agent: owner, job: run.job });
    return run.job;
  }

  function notify(owner: Agent, table: Table, run: Run): void {
    // A session that only runs programs has no model to tell.
    if (!owner.session.latest("request/header")) return;
    // Steering a busy agent also covers the moment at which its turn is ending, where injecting would strand the notice.
    const wakes = !run.isStoppedByUser &&
      (owner.status === "running" || run.job.awaited || table.wakes++ < config.maxWakes);
    try {
      run.noticeId = (wakes ? owner.steer(noticeOf(run)) : owner.inject(noticeOf(run))).id;
    } catch (error) {
      ctx.warn(`Cannot tell session ${owner.id} that ${run.job.id} has ended: ${error}`);
    }
  }

  function find(owner: Agent, id: string): Run {
    const run = tables.get(owner.id)?.runs.get(id);
    if (run) return run;
    const known = runsOf(owner.id).map(({ job }) => job.id).join(", ") || "none; jobs do not outlive Tenon's process";
    throw new TenonError("JOB_NOT_FOUND", `There is no job "${id}". Your jobs: ${known}.`);
  }

  const wait: Jobs["wait"] = async (owner, id, { timeoutMs, signal } = {}) => {
    const run = find(owner, id);
    signal?.throwIfAborted();
    if (!isLive(run.job)) return run.job;
    const { promise, resolve } = Promise.withResolvers<void>();
    const stop = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
      run.waiters.delete(stop);
      resolve();
    };
    const timer = timeoutMs === undefined ? undefined : setTimeout(stop, timeoutMs);
    signal?.addEventListener("abort", stop);
    run.waiters.add(stop);
    await promise;
    signal?.throwIfAborted();
    return run.job;
  };

  ctx.effect(() => () => Promise.all([...tables.keys()].map(killAll)));
  ctx.on("agent/cancelled", ({ agent, cause }) => {
    if (cause.kind === "disposed" || cause.kind === "parent") return killAll(agent.id);
    // Between turns, what there is to stop is what the agent is waiting for.
    const turn = openTurn(agent);
    const stopped = runsOf(agent.id).filter((run) => run.turn === turn || (!turn && run.job.awaited));
    return Promise.all(stopped.map((run) => run.kill()));
  });
  ctx.on("agent/has-work", ({ agent }, next) => runsOf(agent.id).some(({ job }) => isLive(job)) || next());
  ctx.on("session/event", ({ session, event }) => {
    const table = event.type === "user/message" && event.data.source.kind === "user" && tables.get(session.id);
    if (table) table.wakes = 0;
  });

  ctx.provide("jobs", (caller): Jobs => ({
    start,
    get: (owner, id) => find(owner, id).job,
    list: (owner) => runsOf(owner.id).map(({ job }) => job),
    read(owner, id) {
      const run = find(owner, id);
      if (run.noticeId) owner.discard(run.noticeId);
      return run.read();
    },
    async kill(owner, id, reason) {
      const run = find(owner, id);
      await run.kill(reason);
      return run.job;
    },
    async stop(owner, id) {
      const run = find(owner, id);
      run.isStoppedByUser ||= run.job.status === "running";
      await run.kill("The user stopped it.");
      return run.job;
    },
    tail(owner, id) {
      const { tail } = find(owner, id);
      const start = Math.max(0, tail.length - TAIL_LENGTH);
      return latestFrame(ctx.get("secrets")?.masker().mask(tail, start) ?? tail.slice(start));
    },
    wait,
    onJobDone: (listener) => caller.on("job/status", ({ agent, job }) => isLive(job) || listener(job, agent)),
  }));
  ctx.plugin(tools);
}

function openTurn({ session }: Agent): number | undefined {
  const turn = session.latest("turn/start")?.data.turn;
  return turn === session.latest("turn/end")?.data.turn ? undefined : turn;
}

function noticeOf(run: Run): Message {
  const { id, label, status, detail, awaited } = run.job;
  const unread = awaited ? run.unread : "";
  const about = { id, label: oneLine(label, 200), status, ...detail && { detail: oneLine(detail, 500) } };
  const whole = awaited && unread.length <= NOTICE_LENGTH;
  const text = `A background job has ended.${whole ? "" : ` Read its output with job_output({"job_id": "${id}"}).`}`;
  return pluginMessage("jobs", `${text}\n${frame("job", clip(unread, NOTICE_LENGTH), about)}`, about);
}
