/** Goals and their driver. A round is an ordinary follow-up, queued when the agent is idle and checked as it enters. */
import { type Context, messageOf, TenonError } from "tenon";
import * as z from "zod";
import { frame } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Message, pluginMessage } from "../../core/llm/mod.ts";
import type { Session } from "../../core/sessions/mod.ts";
import { isLive } from "../jobs/mod.ts";
import { goalOf, record, revise } from "./_changes.ts";
import * as command from "./_command.ts";
import * as tools from "./_tools.ts";
import { FIRST_BLOCKING_ROUND, type Goal, type Goals, ROUND_LIMIT } from "./mod.ts";

export const name = "goal/service";
export const Config = z.object({
  maxGoalRounds: z.int().positive().default(256).describe("Rounds before a goal blocks, unless it sets its own"),
});

const SOURCE = "goal";

export function apply(ctx: Context<[]>, config: z.infer<typeof Config>): void {
  /** `queued` is the id of the one round that may enter. */
  const armed = new WeakMap<Session, { queued?: string }>();
  /** Why a goal blocked, until a person next speaks. */
  const failures = new WeakMap<Session, string>();

  function checkCompletable(agent: Agent): void {
    if (ctx.get("tools")?.get("update_goal", agent)) return;
    throw new TenonError(
      "GOAL_INVALID",
      "This agent lacks update_goal, so it could never end a goal; start a session with --preset standard.",
    );
  }

  function arm(agent: Agent, goal: Goal): Goal {
    disarm(agent);
    armed.set(agent.session, {});
    driveSoon(agent);
    return goal;
  }

  function disarm(agent: Agent): void {
    const queued = armed.get(agent.session)?.queued;
    armed.delete(agent.session);
    failures.delete(agent.session);
    if (queued) agent.discard(queued);
  }

  function stop(agent: Agent, goal: Goal): Goal {
    disarm(agent);
    return goal;
  }

  /** Waits a moment, so that whatever else wakes the agent now goes first. */
  function driveSoon(agent: Agent): void {
    if (!armed.has(agent.session)) return;
    Promise.resolve().then(() => drive(agent)).catch((error) => {
      armed.delete(agent.session);
      failures.set(agent.session, `The goal has stopped: ${messageOf(error)}`);
    }).finally(agent.hold());
  }

  function drive(agent: Agent): void {
    const state = armed.get(agent.session);
    if (!state || agent.status === "running") return;
    // A background child's notice is on its way. Rounds spent waiting for it would be wasted.
    if (ctx.get("jobs")?.list(agent).some((job) => job.awaited && isLive(job))) return;
    if (state.queued) throw new Error("its round was withdrawn before it began. /goal resume goes on.");
    const goal = goalOf(agent)!;
    if (goal.roundsStarted >= goal.maxGoalRounds) return void goals.block(agent, goal, ROUND_LIMIT);
    agent.session.sync();
    state.queued = agent.followup(roundOf(goal)).id;
  }

  const goals: Goals = {
    get: goalOf,
    isArmed: (agent) => armed.has(agent.session),
    create(agent, { objective, maxGoalRounds = config.maxGoalRounds }) {
      if ((goalOf(agent)?.phase ?? "complete") !== "complete") {
        throw new TenonError("GOAL_EXISTS", "There is a goal already; use /goal edit, /goal resume or /goal clear.");
      }
      checkCompletable(agent);
      const id = `goal-${agent.session.events.length}`;
      return arm(
        agent,
        record(agent, { id, revision: 1, objective, phase: "active", roundsStarted: 0, maxGoalRounds }),
      );
    },
    edit(agent, ref, { objective, maxGoalRounds }) {
      const goal = revise(agent, ref, (old) => ({
        objective: objective ?? old.objective,
        maxGoalRounds: maxGoalRounds ?? old.maxGoalRounds,
      }));
      return armed.has(agent.session) ? arm(agent, goal) : goal;
    },
    pause: (agent, ref) => stop(agent, revise(agent, ref, () => ({ phase: "paused", blockedReason: undefined }))),
    resume(agent, ref) {
      checkCompletable(agent);
      return arm(
        agent,
        revise(agent, ref, ({ roundsStarted, maxGoalRounds }) => ({
          phase: "active",
          blockedReason: undefined,
          maxGoalRounds: roundsStarted < maxGoalRounds ? maxGoalRounds : roundsStarted + config.maxGoalRounds,
        })),
      );
    },
    complete: (agent, ref) => stop(agent, revise(agent, ref, () => ({ phase: "complete", blockedReason: undefined }))),
    block(agent, ref, reason) {
      const goal = stop(agent, revise(agent, ref, () => ({ phase: "blocked", blockedReason: reason })));
      const why = reason === ROUND_LIMIT ? `it reached its limit of ${goal.maxGoalRounds} rounds.` : reason;
      failures.set(agent.session, `The goal is blocked: ${why}`);
      return goal;
    },
    clear(agent) {
      disarm(agent);
      if (goalOf(agent)) agent.session.append("goal/change", { goal: null });
    },
    disarm,
  };
  ctx.provide("goals", goals);

  ctx.on("agent/pre-step", async ({ agent, messages }, next) => {
    if (!messages.some(isRound)) return next();
    const entry = await next();
    if (entry.kind === "reject") return entry;
    const state = armed.get(agent.session);
    const round = entry.messages.find(({ id }) => id === state?.queued);
    // A person's input goes first; the round is queued again after it.
    const enters = round && !agent.inbox["next-turn"].some(({ source }) => source.kind === "user");
    if (round) state!.queued = undefined;
    if (enters) record(agent, { ...goalOf(agent)!, roundsStarted: goalOf(agent)!.roundsStarted + 1 });
    // What was injected for the round alone is no reason to ask the model.
    else if (messages.every(isRound)) return { kind: "enter", messages: [] };
    return { kind: "enter", messages: entry.messages.filter((other) => !isRound(other) || enters && other === round) };
  }, { prepend: true });

  ctx.on("agent/status", ({ agent, status }) => status === "idle" && driveSoon(agent));
  ctx.on("job/status", ({ agent }) => driveSoon(agent));
  ctx.on("agent/cancelled", ({ agent, cause }) => {
    if (!armed.has(agent.session)) return;
    disarm(agent);
    if (cause.kind !== "disposed") goals.pause(agent, goalOf(agent)!);
  });
  ctx.on("session/event", ({ session, event }) => {
    if (event.type === "user/message" && event.data.source.kind === "user") failures.delete(session);
    // A cancellation has been dealt with, and the goal may have been resumed since.
    if (event.type === "turn/end" && !["completed", "aborted"].includes(event.data.reason.kind)) armed.delete(session);
  });
  ctx.on("agent/outcome", ({ agent }, next) => {
    const problem = failures.get(agent.session);
    return problem ? { ok: false, problem } : next();
  });
  ctx.plugin(command);
  ctx.plugin(tools);
}

function isRound({ source }: Message): boolean {
  return source.kind === "plugin" && source.plugin === SOURCE;
}

function roundOf({ id, revision, objective, roundsStarted, maxGoalRounds }: Goal): Message {
  const round = roundsStarted + 1;
  const call = (rest: object): string => `update_goal(${JSON.stringify({ goal_id: id, revision, ...rest })})`;
  const lines = [
    frame("goal", objective, { round: `${round} of ${maxGoalRounds}` }),
    "Work toward the user's goal, from the state that things are in now. If work remains when you stop, another " +
    "round follows. Once you have checked that all of it is achieved, write your final answer and, in the same " +
    `reply, call ${call({ action: "complete" })}.`,
    round < FIRST_BLOCKING_ROUND
      ? ""
      : `If it cannot be done without the user, call ${call({ action: "blocked", blocked_reason: "..." })}.`,
  ];
  return pluginMessage(SOURCE, lines.join("\n").trim(), { round, task: true });
}
