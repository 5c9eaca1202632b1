/** The model's side of goals. Starting or widening unattended work takes a person; ending it does not. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import type { Agent } from "../../core/agents/mod.ts";
import { projection } from "../../core/sessions/mod.ts";
import { agentOf } from "../../core/tools/mod.ts";
import { FIRST_BLOCKING_ROUND, type Goal } from "./mod.ts";

export const name = "goal/tools";
export const inject = ["tools", "goals"] as const;

const personSpokeThisTurn = projection(
  () => false,
  (spoke, { type, data }) => type !== "turn/start" && (spoke || type === "user/message" && data.source.kind === "user"),
);

export function apply(ctx: Context<typeof inject>): void {
  const { goals } = ctx;
  const rounds = z.int().positive().optional();
  const view = (agent: Agent): { goal: Goal | null; activation?: string } => {
    const goal = goals.get(agent);
    return goal ? { goal, activation: goals.isArmed(agent) ? "armed" : "disarmed" } : { goal: null };
  };

  ctx.tools.register({
    name: "get_goal",
    description: "Read this session's goal.",
    parameters: z.object({}),
    deferred: true,
    readOnly: true,
    execute: (_, exec) => view(agentOf(exec)),
  });

  ctx.tools.register({
    name: "create_goal",
    description: "Keep working on an objective, turn after turn, until it is met. Only when the user asks for that.",
    deferred: true,
    parameters: z.object({ objective: z.string(), max_goal_rounds: rounds }),
    execute({ objective, max_goal_rounds }, exec) {
      const agent = agentOf(exec);
      if (!isAttended(agent)) throw needsPerson("create");
      goals.create(agent, { objective, maxGoalRounds: max_goal_rounds });
      return view(agent);
    },
  });

  ctx.tools.register({
    name: "update_goal",
    kind: "manage",
    description: "Mark the goal complete or blocked; or, when the user asks, edit, pause or resume it.",
    deferred: true,
    parameters: z.object({
      goal_id: z.string(),
      revision: z.int(),
      action: z.enum(["edit", "pause", "resume", "complete", "blocked"]),
      objective: z.string().optional(),
      max_goal_rounds: rounds,
      blocked_reason: z.string().trim().optional(),
    }),
    execute({ goal_id, revision, action, objective, max_goal_rounds, blocked_reason }, exec) {
      const agent = agentOf(exec);
      const ref = { id: goal_id, revision };
      const unattended = !isAttended(agent);
      if (unattended && !(goals.isArmed(agent) && (action === "complete" || action === "blocked"))) {
        throw needsPerson(action === "blocked" ? "block" : action);
      }
      if (action === "edit") goals.edit(agent, ref, { objective, maxGoalRounds: max_goal_rounds });
      else if (action !== "blocked") goals[action](agent, ref);
      else if (!blocked_reason) throw new TenonError("INVALID_ARGS", "Say what blocks the goal in blocked_reason.");
      else if (unattended && goals.get(agent)!.roundsStarted < FIRST_BLOCKING_ROUND) {
        throw new TenonError("GOAL_TOO_EARLY", `Try another way; you may give up from round ${FIRST_BLOCKING_ROUND}.`);
      } else goals.block(agent, ref, blocked_reason);
      if (unattended) exec.concludeTurn();
      return view(agent);
    },
  });
}

function isAttended(agent: Agent): boolean {
  return !agent.parent && personSpokeThisTurn(agent.session);
}

function needsPerson(verb: string): TenonError {
  return new TenonError("GOAL_NEEDS_USER", `You may ${verb} this goal only in a turn in which the user has spoken.`);
}
