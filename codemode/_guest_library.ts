/**
 * What models expect of the standard library and QuickJS lacks, or does slowly. Like `_guest.ts`, the function runs
 * inside QuickJS and must stand alone.
 */
import type { Ask } from "./_guest.ts";
import type { Mend } from "./_guest_date.ts";
import type { Locale } from "./_guest_locale.ts";

interface Bridge {
  ask: Ask;
  load(part: string): never;
  log(...values: unknown[]): void;
  watch(dropped: unknown): void;
  define(target: object, key: PropertyKey, value: unknown): void;
}

export function library({ ask, load, log, watch, define }: Bridge): void {
  const [counts, began]: Record<string, number>[] = [Object.create(null), Object.create(null)];
  const { Date } = globalThis;
  const origin = Date.now();
  Object.assign(globalThis, {
    console: {
      ...{ log, info: log, warn: log, error: log, debug: log, trace: log, group: log, groupEnd() {} },
      ...{ table: (rows: unknown) => log(rows), dir: (value: unknown) => log(value) },
      assert: (holds: unknown, ...values: unknown[]) => holds ? undefined : log("Assertion failed:", ...values),
      count: (label = "default") => log(`${label}: ${counts[label] = (counts[label] ?? 0) + 1}`),
      time: (label = "default") => void (began[label] = Date.now()),
      timeEnd: (label = "default") => log(`${label}: ${Date.now() - began[label]} ms`),
    },
    performance: { now: () => Date.now() - origin },
  });
  const lazily = (name: string, get: () => unknown) =>
    Object.defineProperty(globalThis, name, {
      get,
      set: (value) => define(globalThis, name, value),
      configurable: true,
    });
  for (const name of "Intl URL URLSearchParams TextEncoder TextDecoder atob btoa structuredClone".split(" ")) {
    lazily(name, () => load(name === "Intl" ? "locale" : "web")[name]);
  }
  lazily("Date", () => globalThis.Date = (load("date") as Mend)(Date));
  define(Array, "fromAsync", async (items: AsyncIterable<unknown>, map = (item: unknown, _index: number) => item) => {
    const all: unknown[] = [];
    for await (const item of items) all.push(await map(item, all.length));
    return all;
  });

  // The engine's own generator would start from the same state after every reset. This is sfc32.
  let state: number[] | undefined;
  const nextWord = (): number => {
    const [a, b, c, d] = state ??= JSON.parse(ask("seed")!) as number[];
    const word = a + b + d | 0;
    state = [b ^ b >>> 9, c + (c << 3) | 0, (c << 21 | c >>> 11) + word | 0, d + 1 | 0];
    return word >>> 0;
  };
  define(Math, "random", () => nextWord() / 2 ** 32 + (nextWord() >>> 11) / 2 ** 53);

  const { forEach } = Array.prototype;
  const AsyncFunction = (async () => {}).constructor;
  define(Array.prototype, "forEach", function (this: unknown[], visit: () => unknown, self?: unknown) {
    forEach.call(
      this,
      visit instanceof AsyncFunction ? (...args) => watch(Reflect.apply(visit, self, args)) : visit,
      self,
    );
  });
  // To these, any promise would count as true.
  for (const name of ["filter", "find", "findIndex", "findLast", "some", "every", "sort", "toSorted"] as const) {
    const native = Array.prototype[name] as (test: unknown, self: unknown) => unknown;
    define(Array.prototype, name, function (this: unknown[], test: unknown, self?: unknown) {
      if (!(test instanceof AsyncFunction)) return native.call(this, test, self);
      throw new TypeError(`${name} cannot await its callback. Get the results first: await Promise.all(list.map(...))`);
    });
  }

  const localize = ({ prototype }: { prototype: object }, ...names: string[]) => {
    for (const name of names) {
      define(prototype, name, function (this: object, ...args: unknown[]) {
        return (load("locale") as Locale).apply(name, this instanceof Date ? this : this.valueOf(), args);
      });
    }
  };
  localize(String, "localeCompare", "toLocaleLowerCase", "toLocaleUpperCase");
  localize(Date, "toLocaleString", "toLocaleDateString", "toLocaleTimeString");
  for (const type of [Number, BigInt]) localize(type, "toLocaleString");

  for (const key of [Symbol.split, Symbol.match] as const) {
    const native = RegExp.prototype[key] as (text: string, limit?: number) => unknown;
    const { exec } = RegExp.prototype;
    // QuickJS is many times slower than V8 at cutting text by a pattern, so a plain pattern on a long text goes there.
    define(RegExp.prototype, key, function (this: RegExp, text: string, limit?: number) {
      const plain = typeof text === "string" && text.length >= 200 && limit === undefined && this.exec === exec &&
        this.constructor === RegExp && (key === Symbol.split || this.global);
      const joined = plain
        ? ask(key.description!, JSON.stringify([this.source, this.flags, text.length]), text)
        : undefined;
      if (joined === undefined) return native.call(this, text, limit);
      if (key === Symbol.match) this.lastIndex = 0;
      return joined ? joined.slice(1).split("\x01") : null;
    });
  }
}
