/**
 * QuickJS turns a local time into an instant by the offset of the wrong hour, which shows near a change of the clocks.
 * Like `_guest.ts`, the function runs inside QuickJS and must stand alone.
 */
import type { Ask } from "./_guest.ts";

export type Mend = (native: DateConstructor) => DateConstructor;

export function date(ask: Ask): Mend {
  return (Native) => {
    const DAY = 86_400_000;
    const { prototype, parse, UTC } = Native;
    const { getTime, setTime } = prototype;
    const offsetAt = (time: number) => new Native(time).getTimezoneOffset() * 60_000;

    /** A time that the clocks skip, or show twice, is read by the offset from before the change. */
    function instantOf(wall: number): number {
      const [before, after] = [offsetAt(wall - DAY), offsetAt(wall + DAY)];
      const isAfter = before !== after && offsetAt(wall + before) !== before && offsetAt(wall + after) === after;
      return wall + (isAfter ? after : before);
    }

    for (const part of ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"] as const) {
      const setUtc = prototype[`setUTC${part}`];
      prototype[`set${part}`] = function (this: Date, ...args: unknown[]): number {
        const time = getTime.call(this);
        return setTime.call(this, instantOf(Reflect.apply(setUtc, new Native(time - offsetAt(time)), args)));
      };
    }

    const timeOf = (text: string) => /^[\d-]{10}T[\d:.]+Z$/.test(text) ? parse(text) : Number(ask("date", text));
    Native.parse = (text) => timeOf(`${text}`);
    return prototype.constructor = new Proxy(Native, {
      construct(_, args, target): Date {
        if (args.length > 1) args = [instantOf(Reflect.apply(UTC, Native, args))];
        else if (typeof args[0] === "string") args = [timeOf(args[0])];
        return Reflect.construct(Native, args, target);
      },
    });
  };
}
