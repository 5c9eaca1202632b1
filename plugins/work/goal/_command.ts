import { type Context, TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { Goals } from "./mod.ts";

export const name = "goal/command";
export const inject = ["commands", "goals"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.commands.register({
    name: "goal",
    description: "Keep working, round after round, until an objective is met",
    hint: "[<objective>|edit <objective>|pause|resume|clear]",
    execute({ agent, input }) {
      const { goals } = ctx;
      const goal = goals.get(agent);
      const edit = /^edit(?:\s+(.*))?$/s.exec(input);
      if (input === "clear") goals.clear(agent);
      else if (input === "pause" || input === "resume" || edit) {
        if (!goal) throw new TenonError("GOAL_NOT_FOUND", "There is no goal; set one with /goal <objective>.");
        if (edit) goals.edit(agent, goal, { objective: edit[1] ?? "" });
        else goals[input as "pause" | "resume"](agent, goal);
      } else if (input) goals.create(agent, { objective: input });
      return status(goals, agent);
    },
  });
}

function status(goals: Goals, agent: Agent): string {
  const goal = goals.get(agent);
  if (!goal) return "There is no goal. Set one with /goal <objective>.";
  const { objective, phase, blockedReason, roundsStarted, maxGoalRounds } = goal;
  const state = `${phase}${blockedReason ? ` (${blockedReason})` : ""}, ${roundsStarted} of ${maxGoalRounds} rounds`;
  const stopped = phase !== "complete" && !goals.isArmed(agent);
  return `Goal: ${objective}\n${state}.${stopped ? " It is not running; /goal resume goes on." : ""}`;
}
