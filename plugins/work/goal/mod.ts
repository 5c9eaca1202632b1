/** A goal keeps an agent going, round after round, until it is complete or blocked. */
import type { Agent } from "../../core/agents/mod.ts";
import type { SessionEvent } from "../../core/sessions/mod.ts";

/** The `blockedReason` of a goal that has used all its rounds. */
export const ROUND_LIMIT = "round-limit";
/** The model may not give up by itself before this round. */
export const FIRST_BLOCKING_ROUND = 3;

export interface Goal {
  id: string;
  /** Goes up with each edit and each change of phase. */
  revision: number;
  objective: string;
  phase: "active" | "paused" | "blocked" | "complete";
  roundsStarted: number;
  maxGoalRounds: number;
  blockedReason?: string;
}

/** The goal as a caller last saw it. A change that names another is refused with `GOAL_STALE`. */
export type GoalRef = Pick<Goal, "id" | "revision">;

export interface Goals {
  get(agent: Agent): Goal | undefined;
  /** Whether rounds start by themselves. This is in memory only: a resumed or forked session is never armed. */
  isArmed(agent: Agent): boolean;
  /** Arms it. A session has one goal, so any earlier one must be complete or cleared. */
  create(agent: Agent, goal: { objective: string; maxGoalRounds?: number }): Goal;
  edit(agent: Agent, ref: GoalRef, changes: { objective?: string; maxGoalRounds?: number }): Goal;
  pause(agent: Agent, ref: GoalRef): Goal;
  /** Arms it. One that has used all its rounds gets more. */
  resume(agent: Agent, ref: GoalRef): Goal;
  complete(agent: Agent, ref: GoalRef): Goal;
  block(agent: Agent, ref: GoalRef, reason: string): Goal;
  clear(agent: Agent): void;
  /** Starts no more rounds and leaves the phase as it is. */
  disarm(agent: Agent): void;
}

declare module "tenon" {
  interface Services {
    goals: Goals;
  }
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** The whole goal after a change, the start of a round included; `null` once cleared. */
    "goal/change": { goal: Goal | null };
  }
}

/** The goal after `event`. Start from `undefined`. */
export function foldGoal(goal: Goal | undefined, event: SessionEvent): Goal | undefined {
  return event.type === "goal/change" ? event.data.goal ?? undefined : goal;
}
