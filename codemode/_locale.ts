/** The thread's half of `_guest_locale.ts`. */
import type { Tagged } from "./_guest_locale.ts";

/** Not the machine's, so that a program gives the same answer everywhere. */
const DEFAULT_LOCALE = "en-US";

/** A sort asks the same collator again and again, and making one is slow. */
let last: { key: string; formatter: object } | undefined;

/** Makes a service of a function whose arguments come tagged. */
export function untagging(service: (...args: never[]) => unknown): (...args: Tagged[]) => unknown {
  return (...args) => service(...args.map(untag) as never[]);
}

/** `new Intl[kind](locales, options)[method](...args)` */
export function intl(kind: string, locales: unknown, options: unknown, method: string, ...args: unknown[]): unknown {
  const key = JSON.stringify([kind, locales, options], (_, value) => typeof value === "object" ? value : `${value}`);
  if (last?.key !== key) last = { key, formatter: new (own(Intl, kind))(orDefault(locales), options) };
  const { formatter } = last;
  const result = own(Object.getPrototypeOf(formatter), method, formatter).apply(formatter, args);
  // Each segment would repeat the whole text.
  return method === "segment" ? Array.from(result, (part: object) => ({ ...part, input: undefined })) : result;
}

/** `receiver[method](locales, options)` */
export function toLocale(method: string, receiver: unknown, locales: unknown, options: unknown): unknown {
  if (!method.startsWith("toLocale")) throw new TypeError("No such method.");
  return Object(receiver)[method](orDefault(locales), options);
}

/** The name comes from the program, which may not reach what every object inherits. */
// deno-lint-ignore no-explicit-any
function own(holder: object, name: string, receiver = holder): any {
  if (!Object.hasOwn(holder, name) || name === "constructor") throw new TypeError("No such method.");
  return Reflect.get(holder, name, receiver);
}

function orDefault(locales: unknown): unknown[] {
  return [locales ?? [], DEFAULT_LOCALE].flat();
}

function untag([type, value]: Tagged): unknown {
  if (type === "json") return value;
  if (type === "list") return value.map(untag);
  if (type === "object") return Object.fromEntries(value.map(([key, item]) => [key, untag(item)]));
  return type === "bigint" ? BigInt(value) : type === "date" ? new Date(Number(value)) : Number(value);
}
