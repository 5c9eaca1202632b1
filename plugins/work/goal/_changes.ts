/** The changes that a goal may go through. Each is checked against the log and written to it whole. */
import { TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { Goal, GoalRef } from "./mod.ts";

export function goalOf({ session }: Agent): Goal | undefined {
  return session.latest("goal/change")?.data.goal ?? undefined;
}

export function record(agent: Agent, goal: Goal): Goal {
  if (!goal.objective.trim()) throw new TenonError("GOAL_INVALID", "A goal needs an objective; say what to achieve.");
  return agent.session.append("goal/change", { goal }).data.goal!;
}

/** Makes the next revision, if `ref` is the current one. A complete goal is final. */
export function revise(agent: Agent, ref: GoalRef, changes: (goal: Goal) => Partial<Goal>): Goal {
  const goal = goalOf(agent);
  if (!goal) throw new TenonError("GOAL_NOT_FOUND", "There is no goal; create one first.");
  if (goal.id !== ref.id || goal.revision !== ref.revision) {
    throw new TenonError("GOAL_STALE", `The goal is now ${goal.id}, revision ${goal.revision}; read it with get_goal.`);
  }
  if (goal.phase === "complete") throw new TenonError("GOAL_COMPLETE", "The goal is complete; create a new one.");
  return record(agent, { ...goal, ...changes(goal), revision: goal.revision + 1 });
}
