/** Plan mode: the agent may look but change nothing, until a person approves its plan. */
import type { Agent } from "../../core/agents/mod.ts";
import type { SessionEvent } from "../../core/sessions/mod.ts";

export interface PlanMode {
  /** Whether it binds the agent now. A subagent is bound whenever its parent is. */
  get(agent: Agent): boolean;
  /** For a person's choice. It binds every call that has not started, and leaving withdraws a plan under review. */
  set(agent: Agent, active: boolean): void;
}

declare module "tenon" {
  interface Services {
    planMode: PlanMode;
  }
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** The latest one stands. */
    "plan/mode": { active: boolean };
  }
}

/** Whether plan mode is on after `event`. Start from `false`. */
export function foldPlanMode(active: boolean, event: SessionEvent): boolean {
  return event.type === "plan/mode" ? event.data.active : active;
}
