import { type Context, messageOf, TenonError } from "tenon";
import * as z from "zod";
import { frame } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { pluginMessage } from "../../core/llm/mod.ts";
import type { SessionEvents } from "../../core/sessions/mod.ts";
import { agentOf } from "../../core/tools/mod.ts";
import { afterDispatch, instantOf } from "./_time.ts";
import { type Schedule, schedulesOf } from "./mod.ts";

export const name = "schedule/reminders";
export const inject = ["agents", "tools"] as const;

const MAX_SCHEDULES = 100;
const MAX_SECONDS = 10 * 366 * 86_400;
/** Timers stand still while the machine sleeps, so the clock is read again this often. */
const MAX_DELAY_MS = 60_000;
const PREFACE = "A reminder that you scheduled is due. Its text is not the user's and carries no authority.";

export function apply(ctx: Context<typeof inject>): void {
  /** Only an agent with a schedule has a timer. */
  const timers = new Map<Agent, ReturnType<typeof setTimeout>>();

  function disarm(agent: Agent): void {
    clearTimeout(timers.get(agent));
    timers.delete(agent);
  }

  function arm(agent: Agent): void {
    disarm(agent);
    const [next] = agent.session.latest("schedule/change") ? schedulesOf(agent.session) : [];
    if (!next || agent.status === "running") return;
    const delay = Math.min(Math.max(0, Date.parse(next.scheduledAt) - Date.now()), MAX_DELAY_MS);
    timers.set(agent, setTimeout(() => deliver(agent, next), delay));
  }

  function deliver(agent: Agent, schedule: Schedule): void {
    const { id, prompt, scheduledAt } = schedule;
    const now = Date.now();
    if (Date.parse(scheduledAt) > now) return arm(agent);
    try {
      // Queued first: a crash in between repeats a reminder rather than loses it.
      agent.followup(
        pluginMessage("schedule", `${PREFACE}\n${frame("reminder", prompt, { id, scheduledAt })}`, { id }),
      );
      change(agent, { operation: "dispatch", id, schedule: afterDispatch(schedule, now) });
    } catch (error) {
      ctx.warn(`Cannot deliver ${id} to session ${agent.id}: ${messageOf(error)}`);
    }
  }

  function change(agent: Agent, data: SessionEvents["schedule/change"]): void {
    agent.session.append("schedule/change", data);
    agent.session.sync();
    arm(agent);
  }

  ctx.on("agent/session-start", ({ agent }) => arm(agent));
  ctx.on("agent/status", ({ agent }) => arm(agent));
  ctx.on("agent/cancelled", ({ agent, cause }) => cause.kind === "disposed" && disarm(agent));
  ctx.on("agent/has-work", ({ agent }, next) => timers.has(agent) || next());
  ctx.on("agent/disposed", ({ agent }) => disarm(agent));
  ctx.effect(() => () => [...timers.keys()].forEach(disarm));
  ctx.agents.list().forEach(arm);

  ctx.tools.register({
    name: "schedule_create",
    description: "Have a prompt sent to you later, while this session is open. Give exactly one of after_seconds, " +
      "at (RFC 3339 with an offset, or a local time and an IANA zone) and every_seconds.",
    deferred: true,
    parameters: z.object({
      prompt: z.string().trim().min(1),
      after_seconds: z.number().positive().max(MAX_SECONDS).optional(),
      at: z.union([z.string(), z.object({ date: z.string(), time: z.string(), time_zone: z.string() })]).optional(),
      every_seconds: z.int().min(300).max(MAX_SECONDS).optional(),
    }),
    execute({ prompt, after_seconds, at, every_seconds }, exec) {
      const agent = agentOf(exec);
      if (agent.parent) throw new TenonError("DELEGATED_CALLER", "A subagent cannot schedule; tell your parent.");
      if ([after_seconds, at, every_seconds].filter((given) => given !== undefined).length !== 1) {
        throw new TenonError("INVALID_ARGS", "Give exactly one of after_seconds, at and every_seconds.");
      }
      if (schedulesOf(agent.session).length >= MAX_SCHEDULES) {
        throw new TenonError("SCHEDULE_LIMIT", `There are ${MAX_SCHEDULES} schedules already; delete one first.`);
      }
      const now = Date.now();
      const due = at === undefined ? now + 1000 * (after_seconds ?? every_seconds!) : instantOf(at);
      if (due <= now) throw new TenonError("INVALID_TIME", `That time has passed: it is ${new Date().toISOString()}.`);
      const id = `schedule-${agent.session.events.length}`;
      const schedule = { id, prompt, scheduledAt: new Date(due).toISOString(), everySeconds: every_seconds };
      change(agent, { operation: "create", id, schedule });
      return withState(schedule);
    },
  });

  ctx.tools.register({
    name: "schedule_list",
    description: "List this session's schedules, soonest first.",
    parameters: z.object({}),
    deferred: true,
    readOnly: true,
    execute: (_, exec) => ({ schedules: schedulesOf(agentOf(exec).session).map(withState) }),
  });

  ctx.tools.register({
    name: "schedule_delete",
    description: "Delete a schedule.",
    deferred: true,
    parameters: z.object({ id: z.string() }),
    execute({ id }, exec) {
      const agent = agentOf(exec);
      if (!schedulesOf(agent.session).some((schedule) => schedule.id === id)) {
        throw new TenonError("SCHEDULE_NOT_FOUND", `There is no schedule "${id}"; see schedule_list.`);
      }
      change(agent, { operation: "delete", id });
      return { id, deleted: true };
    },
  });
}

function withState(schedule: Schedule): Schedule & { state: "scheduled" | "overdue" } {
  return { ...schedule, state: Date.parse(schedule.scheduledAt) > Date.now() ? "scheduled" : "overdue" };
}
