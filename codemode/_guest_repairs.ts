/**
 * The built-ins that QuickJS gets wrong, or does slowly. Like `_guest.ts`, the function runs inside QuickJS and must
 * stand alone.
 */
import type { Bridge } from "./_guest.ts";

export function repairs({ ask, define, wrap }: Bridge): void {
  const { apply, construct } = Reflect;
  const { parse, stringify } = JSON;

  // It leaves the sign on a value that fits its word.
  const { BigInt } = globalThis;
  wrap(BigInt, "asUintN", (native, self, args) => {
    const bits = +args[0];
    const value: bigint = apply(native, self, [bits, args[1]]);
    return value < 0n ? value + (1n << BigInt(Math.trunc(bits))) : value;
  });

  // Its generator would start from the same state after every reset. This is sfc32.
  let state: Record<"a" | "b" | "c" | "d", number> | undefined;
  const nextWord = (): number => {
    const { a, b, c, d } = state ??= parse(ask("seed")!) as NonNullable<typeof state>;
    const word = a + b + d | 0;
    state = { a: b ^ b >>> 9, b: c + (c << 3) | 0, c: (c << 21 | c >>> 11) + word | 0, d: d + 1 | 0 };
    return word >>> 0;
  };
  define(Math, "random", { random: () => nextWord() / 2 ** 32 + (nextWord() >>> 11) / 2 ** 53 }.random);

  // It turns a local time into an instant by the offset of the wrong hour, parses fewer forms and names no zone.
  const NativeDate = Date;
  const { parse: parseDate, prototype: { getTime, setTime } } = Date;
  const timeOf = (text: string) => /^[\d-]{10}T[\d:.]+Z$/.test(text) ? parseDate(text) : +ask("parseDate", text)!;
  function numbers(args: number[], most: number): string {
    let list = "";
    for (let index = 0; index < args.length && index < most; index++) list += `${index ? "," : ""}${+args[index]}`;
    return list;
  }
  for (const part of "FullYear Month Date Hours Minutes Seconds Milliseconds".split(" ")) {
    wrap(Date.prototype, `set${part}`, ({ length }, self, args) => {
      const time: number = apply(getTime, self, []);
      const result = +ask("setDate", part, `${time}`, numbers(args.length ? args : [NaN], length))!;
      return time !== time && part !== "FullYear" ? result : apply(setTime, self, [result]);
    });
  }
  for (const name of ["toString", "toTimeString"]) {
    wrap(Date.prototype, name, (_, self) => ask("showDate", name, `${apply(getTime, self, [])}`));
  }
  wrap(Date, "parse", (_native, _self, args) => timeOf(`${args[0]}`));
  const traps = {
    __proto__: null,
    construct(_: unknown, args: number[], target: DateConstructor): Date {
      if (args.length > 1) return construct(NativeDate, [+ask("localDate", numbers(args, 7))!], target);
      return construct(NativeDate, args.length && typeof args[0] === "string" ? [timeOf(args[0])] : args, target);
    },
  };
  define(globalThis, "Date", new Proxy(NativeDate, traps));
  define(Date.prototype, "constructor", Date);

  // It has none of these, and `undefined` would pass for a group that did not match.
  for (
    const name of "$1 $2 $3 $4 $5 $6 $7 $8 $9 $_ $& $+ $` $' input lastMatch lastParen leftContext rightContext".split(
      " ",
    )
  ) {
    Object.defineProperty(RegExp, name, {
      get() {
        throw new TypeError(`RegExp.${name} is not available. Use the result of match or exec.`);
      },
      configurable: true,
    });
  }

  // It is many times slower than V8 at cutting text by a pattern, so a plain pattern on a long text goes there.
  const { prototype: PATTERN, prototype: { exec } } = RegExp;
  for (const key of [Symbol.split, Symbol.match]) {
    wrap(PATTERN, key, (native, pattern: RegExp, args) => {
      const text = args.length && args[0];
      const plain = typeof text === "string" && text.length >= 200 && (args.length < 2 || args[1] === undefined) &&
        pattern?.exec === exec && pattern.constructor === RegExp && (key === Symbol.split || pattern.global);
      const details = plain && `[${stringify(pattern.source)},"${pattern.flags}",${text.length}]`;
      const joined = details ? ask(key.description!, details, text) : undefined;
      if (joined === undefined) return apply(native, pattern, args);
      if (key === Symbol.match) pattern.lastIndex = 0;
      return joined ? joined.slice(1).split("\x01") : null;
    });
  }
}
