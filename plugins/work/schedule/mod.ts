/** A follow-up in the future. Schedules live in the log, so a closed session's fall due when it is resumed. */
import { projection } from "../../core/sessions/mod.ts";

export interface Schedule {
  id: string;
  prompt: string;
  /** When it is next due, in UTC. */
  scheduledAt: string;
  everySeconds?: number;
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** `schedule` is what stands afterwards: absent after a delete, and after a dispatch unless it repeats. */
    "schedule/change": { operation: "create" | "delete" | "dispatch"; id: string; schedule?: Schedule };
  }
}

/** A session's own schedules, soonest first. A fork inherits none. */
export const schedulesOf = projection<readonly Schedule[]>(() => [], (schedules, { type, seq, data }, { header }) => {
  if (type !== "schedule/change" || seq < (header.seedLength ?? 0)) return schedules;
  return schedules.filter(({ id }) => id !== data.id).concat(data.schedule ?? [])
    .sort((a, b) => Date.parse(a.scheduledAt) - Date.parse(b.scheduledAt));
});
