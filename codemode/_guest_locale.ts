/** QuickJS knows no locales, so V8 answers. Like `_guest.ts`, the function runs inside QuickJS and must stand alone. */
import type { Ask } from "./_guest.ts";

/** A value as JSON can carry it: `undefined`, `NaN`, a `BigInt` and a date would be lost otherwise. */
export type Tagged =
  | [type: "number" | "bigint" | "date", text: string]
  | [type: "json", value?: unknown]
  | [type: "list", items: Tagged[]]
  | [type: "object", fields: [string, Tagged][]];

export interface Locale {
  Intl: object;
  /** `prototype[method].apply(receiver, args)`, for `localeCompare` and the methods named `toLocale...`. */
  apply(prototype: object, method: string, receiver: unknown, args: unknown[]): unknown;
}

export function locale(ask: Ask): Locale {
  const host = (name: string, ...args: unknown[]) => JSON.parse(ask(name, JSON.stringify(args.map(tag)))!);

  function tag(value: unknown): Tagged {
    if (typeof value === "number") return ["number", Object.is(value, -0) ? "-0" : `${value}`];
    if (typeof value === "bigint") return ["bigint", `${value}`];
    if (typeof value !== "object" || value === null) return value === undefined ? ["json"] : ["json", value];
    if (value instanceof Date) return ["date", `${value.getTime()}`];
    if (value instanceof String) return tag(`${value}`);
    if (Symbol.iterator in value) return ["list", Array.from(value as Iterable<unknown>, tag)];
    if (value.valueOf !== Object.prototype.valueOf && value.valueOf) return tag(value.valueOf());
    if (value.toString !== Object.prototype.toString && value.toString) return tag(value.toString());
    return ["object", Object.entries(value).map(([key, item]) => [key, tag(item)])];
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
    return host("intl", "Collator", locales, options, "compare", a, b);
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
  function formatterClass(kind: string, names: string[]): unknown {
    function Formatter(locales: unknown, options: unknown): object {
      const invoke = (name: string, ...args: unknown[]) => host("intl", kind, locales, options, name, ...args);
      // Two arguments at most, since `list.map(formatter.format)` passes the whole list as a third.
      const bound = Object.fromEntries(
        [...names, "resolvedOptions"].map((name) => [name, (...args: unknown[]) => invoke(name, ...args.slice(0, 2))]),
      );
      if (kind === "Collator") bound.compare = (a, b) => compare(`${a}`, `${b}`, locales, options);
      if (kind === "Segmenter") {
        bound.segment = (text) => {
          const input = `${text}`;
          return invoke("segment", input).map((part: object) => ({ ...part, input }));
        };
      }
      const descriptors = Object.entries(bound).map(([name, value]) => [name, { value }]);
      return Object.create(Formatter.prototype, Object.fromEntries(descriptors));
    }
    return Formatter;
  }

  return {
    Intl: Object.fromEntries(Object.entries(methods).map(([kind, names]) => [kind, formatterClass(kind, names)])),
    apply(prototype, method, receiver, args) {
      if (receiver === undefined || receiver === null) throw new TypeError(`${method} was called on ${receiver}.`);
      if (method === "localeCompare") return compare(`${receiver}`, `${args[0]}`, args[1], args[2]);
      if (prototype === String.prototype) return host("toLocale", method, `${receiver}`, args[0]);
      if ("join" in prototype) {
        const items = receiver as ArrayLike<Date | undefined>;
        const show = (_: unknown, index: number) => items[index]?.toLocaleString(...args as []) ?? "";
        const length = "buffer" in prototype ? [...(prototype as Uint8Array).keys.call(items)].length : items.length;
        return Array.from({ length }, show).join();
      }
      // This throws for a receiver of another type.
      const primitive = prototype.valueOf.call(receiver);
      return host("toLocale", method, prototype === Date.prototype ? receiver : primitive, args[0], args[1]);
    },
  };
}
