import { messageOf, TenonError } from "tenon";
import type { Schedule } from "./mod.ts";

export type At = string | { date: string; time: string; time_zone: string };

/** Epoch milliseconds. A local time that the clocks skip is refused; of one that they repeat, the earlier is meant. */
export function instantOf(at: At): number {
  try {
    if (typeof at === "string") return Temporal.Instant.from(at).epochMilliseconds;
    const local = Temporal.PlainDate.from(at.date).toPlainDateTime(at.time);
    const zoned = local.toZonedDateTime(at.time_zone, { disambiguation: "earlier" });
    if (!zoned.toPlainDateTime().equals(local)) throw new Error("the clocks skip that time");
    return zoned.epochMilliseconds;
  } catch (cause) {
    throw new TenonError(
      "INVALID_TIME",
      `Cannot schedule at ${JSON.stringify(at)} (${messageOf(cause)}). ` +
        'Give a time such as "2030-01-31T09:00:00+01:00" ' +
        'or {"date": "2030-01-31", "time": "09:00", "time_zone": "Europe/Paris"}.',
      { cause },
    );
  }
}

/** What is left of a schedule that is dispatched at `now`. It keeps its rhythm, and missed times collapse into one. */
export function afterDispatch(schedule: Schedule, now: number): Schedule | undefined {
  if (!schedule.everySeconds) return undefined;
  const period = schedule.everySeconds * 1000;
  const late = (now - Date.parse(schedule.scheduledAt)) % period;
  return { ...schedule, scheduledAt: new Date(now - late + period).toISOString() };
}
