/** QuickJS knows no locales, so V8 answers. Like `_guest.ts`, the function runs inside QuickJS and must stand alone. */
import type { Ask } from "./_guest.ts";

/** A value as JSON can carry it: `NaN`, a `BigInt` and a date would be lost otherwise. */
export type Tagged = [type: "number" | "bigint" | "date", text: string] | [type: "json", value: unknown];

export interface Locale {
  Intl: object;
  /** `receiver[method](...args)`, for `localeCompare` and the methods named `toLocale...`. */
  apply(method: string, receiver: unknown, args: unknown[]): unknown;
}

export function locale(ask: Ask): Locale {
  const host = (name: string, ...args: unknown[]) => JSON.parse(ask(name, JSON.stringify(args))!);

  function tag(value: unknown): Tagged {
    if (typeof value === "number") return ["number", String(value)];
    if (typeof value === "bigint") return ["bigint", String(value)];
    if (value instanceof Date) return ["date", String(value.getTime())];
    return ["json", typeof value === "object" && value && Symbol.iterator in value ? [...value as []] : value];
  }

  /** The default order of printable ASCII, case aside. The end of a text comes first. */
  const ranks = new Map<string | undefined, number>([[undefined, -1]]);
  [..." _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"].forEach((char, rank) =>
    ranks.set(char, rank).set(char.toUpperCase(), rank)
  );

  function compare(a: string, b: string, locales: unknown, options: unknown): number {
    if (a === b) return 0;
    if (locales === undefined && options === undefined) {
      // A sort asks so often that the plain cases are worth settling here.
      let index = 0;
      while (a[index] === b[index]) index++;
      const difference = ranks.get(a[index])! - ranks.get(b[index])!;
      if (difference) return Math.sign(difference);
    }
    return host("intl", "Collator", locales, options, "compare", ["json", a], ["json", b]);
  }

  const methods = {
    Collator: [],
    DateTimeFormat: ["format", "formatToParts", "formatRange"],
    DisplayNames: ["of"],
    ListFormat: ["format", "formatToParts"],
    NumberFormat: ["format", "formatToParts", "formatRange"],
    PluralRules: ["select"],
    RelativeTimeFormat: ["format", "formatToParts"],
    Segmenter: ["segment"],
  };
  const Intl = Object.fromEntries(
    Object.entries(methods).map(([kind, names]) => [kind, function (locales: unknown, options: unknown): object {
      // Two arguments at most, since `list.map(formatter.format)` passes the whole list as a third.
      const bound = [...names, "resolvedOptions"].map((name) => [
        name,
        (...args: unknown[]) => host("intl", kind, locales, options, name, ...args.slice(0, 2).map(tag)),
      ]);
      if (kind === "Collator") bound.push(["compare", (a, b) => compare(`${a}`, `${b}`, locales, options)]);
      return Object.fromEntries(bound);
    }]),
  );

  return {
    Intl,
    apply: (method, receiver, args) =>
      method === "localeCompare"
        ? compare(`${receiver}`, `${args[0]}`, args[1], args[2])
        : host("toLocale", method, tag(receiver), args[0], args[1]),
  };
}
