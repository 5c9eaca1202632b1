/**
 * The program's side of the bridge. This function is sent into QuickJS as its own text, so it may use nothing from
 * outside itself. It runs in the program's world and guards nothing: the checks are all in `_run.ts`. A program may
 * change any built-in, so what is needed is taken first, and tables have no prototype.
 */
import type { Format } from "./_guest_format.ts";
import type { Modules } from "./_guest_modules.ts";
import type { Promises } from "./_guest_promises.ts";

/** Takes a `Message` as JSON. A call's argument is JSON already, and goes beside it. */
export type Send = (text: string, argument?: string) => void;
/** Calls one of `SERVICES`. */
export type Ask = (name: string, ...args: string[]) => string | undefined;

export type Message =
  | [kind: "call", id: number, name: string]
  | [kind: "timer", id: number, ms: number | null]
  | [kind: "log" | "log-error" | "warn", text: string]
  | [kind: "return", json: string | null]
  | [kind: "throw", name: string, message: string, stack: string];

/** The strings of `rawKeys` follow the JSON, in order. */
export interface Delivery {
  id: number;
  value: Record<string, unknown> | null;
  rawKeys: string[];
  error: { code: string; message: string } | null;
}

/** What the parts that add to the standard library are given. */
export interface Bridge {
  ask: Ask;
  /** Evaluates another part, once. */
  load(part: string): never;
  log(...values: unknown[]): void;
  logError(...values: unknown[]): void;
  promises: Promises;
  define(target: object, key: PropertyKey, value: unknown): void;
  /** Puts `call` in the way of a built-in function, which keeps its name, its length and its place. */
  // deno-lint-ignore no-explicit-any
  wrap(target: any, key: PropertyKey, call: (native: any, self: any, args: any[]) => unknown): void;
}

type Require = (specifier: string, names?: string[]) => unknown;
type Program = (watch: Promises["watch"], watchEach: Promises["watchEach"], require: Require) => Promise<unknown>;

interface Entries {
  start(names: string, cwd: string, prelude: string, program: Program): void;
  deliver(json: string, ...raw: string[]): void;
  /** No call is pending and no job is left. */
  idle(): void;
}

export function guest(sendText: Send, askHost: Ask): Entries {
  const { parse, stringify } = JSON;
  const { assign, create, defineProperty, getPrototypeOf, setPrototypeOf, prototype: PLAIN } = Object;
  const { Array: { isArray }, Error, Map, Number: { isFinite }, Promise, RegExp, Set, TypeError } = globalThis;
  const { apply } = Reflect;
  const evaluate = eval;
  const bare = <T extends object>(fields: T): T => assign(create(null), fields);
  const define: Bridge["define"] = (target, key, value) =>
    defineProperty(target, key, bare({ value, writable: true, configurable: true }));

  function encode(message: Message): string {
    let items = stringify(message[0]);
    for (let index = 1; index < message.length; index++) items += `,${stringify(message[index]) ?? null}`;
    return `[${items}]`;
  }
  const send = (...message: Message) => sendText(encode(message));

  /** The host's errors arrive as plain ones that have only its name. */
  const kinds: Record<string, ErrorConstructor> = bare({ RangeError, SyntaxError, TypeError, URIError });
  function ask(...args: Parameters<Ask>): ReturnType<Ask> {
    try {
      return apply(askHost, undefined, args);
    } catch (error) {
      const { name, message } = error as Error;
      throw kinds[name] ? new kinds[name](message) : error;
    }
  }
  const source = (name: string) => evaluate(ask("source", name)!);
  const parts: Record<string, never> = create(null);
  /** Most programs need few of the larger parts, so each is compiled when first used. */
  const load = (name: string) => parts[name] ??= source(name)(ask) as never;
  const format = () => load("format") as Format;

  /**
   * Each has a prototype of its own. QuickJS shares one layout among objects of the same prototype and keys, and would
   * copy all of it for each new key.
   */
  const table = <T>(): Record<number, T> => create(create(null));
  const promises: Promises = source("promises")(fail, table);
  const waiting = table<(delivery: Delivery) => void>();
  const timers = table<true>();
  const unread = table<ToolCallError>();
  let lastId = 0;
  let unstall: unknown;
  let returned: { json: string | undefined } | undefined;

  function count(entries: object): number {
    let size = 0;
    for (const _ in entries) size++;
    return size;
  }

  class ToolCallError extends Error {
    override name = "ToolCallError";
    constructor(readonly toolName: string, details: { code: string; message: string }, stack?: string) {
      super();
      this.stack = stack;
      const id = ++lastId;
      unread[id] = this;
      const noting = (key: keyof typeof details) =>
        bare({
          get: () => (delete unread[id], details[key]),
          set: (text: string) => details[key] = text,
          enumerable: true,
        });
      defineProperty(this, "code", noting("code"));
      defineProperty(this, "message", noting("message"));
    }
  }

  define(Promise.prototype, "toJSON", function (this: Promise<unknown>) {
    return format().promiseToJson(this);
  });

  // Either would turn into "[object ...]", which a program then counts, or writes over a file.
  function notText<T extends object>(prototype: T, problem: string): T {
    define(prototype, Symbol.toPrimitive, () => {
      throw new TypeError(problem);
    });
    return prototype;
  }
  notText(Promise.prototype, "A promise is neither text nor a number. Add the missing await.");
  const TOOL_VALUE = notText({}, "A tool's value is an object, not text. Use one of its keys, or JSON.stringify.");

  /** Refuses what JSON would leave out, or turn into `null` or `{}`. */
  function lossless(key: string, value: unknown): unknown {
    const type = typeof value;
    if (type === "string" || type === "boolean" || type === "undefined" || isFinite(value)) return value;
    const isOpaque = value instanceof Map || value instanceof Set || value instanceof RegExp;
    if (type === "object" && !isOpaque) return value;
    const what = type === "number" ? value : `a ${isOpaque ? value.constructor.name : type}`;
    throw new TypeError(`A tool takes plain JSON, but ${key ? `"${key}"` : "its argument"} is ${what}.`);
  }

  function call(name: string, argument: unknown = {}, second?: unknown, third?: unknown): Promise<unknown> {
    // `list.map(tools.read)` passes an index and the list as well.
    if (second !== undefined && !(typeof second === "number" && isArray(third))) {
      throw new TypeError(`tools.${name} takes one object. Put every argument in it.`);
    }
    const id = ++lastId;
    const { stack } = new Error();
    sendText(encode(["call", id, name]), stringify(argument, lossless) ?? "null");
    const promise = new Promise((resolve, reject) => {
      waiting[id] = ({ value, error }) => error ? reject(new ToolCallError(name, error, stack)) : resolve(value);
    });
    promises.watchCall(promise, name);
    return promise;
  }

  function fail(error: unknown): void {
    if (error instanceof Error) {
      send("throw", `${error.name}`, error.message + format().cause(error), error.stack ?? "");
    } else send("throw", "", `Uncaught ${format().line([error])}`, "");
  }

  async function finish(value: unknown): Promise<void> {
    // With nothing left to wait for, a stray is only the tail of a chain, such as a pool's `finally`.
    if (count(waiting) && promises.hasStrays()) {
      send(
        "warn",
        "The program ended before an async function that it did not await, so its output may be incomplete. " +
          "Await each call; for a list, await Promise.all(list.map(...)), not forEach.",
      );
    }
    const simple = value === undefined || typeof value === "string" || isFinite(value);
    returned = { json: simple ? stringify(value) : await format().settledJson(value) };
  }

  /** Nothing can handle what a callback of the runtime throws. */
  const detach = (work: () => unknown) => promises.observe((async () => await work())(), () => {}, fail);
  const logAs = (kind: "log" | "log-error") => (...values: unknown[]) =>
    send(kind, values.length === 1 && typeof values[0] === "string" ? values[0] : format().line(values));
  assign(globalThis, {
    ToolCallError,
    queueMicrotask: (callback: () => unknown) =>
      detach(async () => {
        await undefined;
        return callback();
      }),
    setTimeout(callback: (...args: unknown[]) => unknown, ms?: number, ...args: unknown[]): number {
      const id = ++lastId;
      timers[id] = true;
      waiting[id] = () => {
        delete timers[id];
        detach(() => apply(callback, undefined, args));
      };
      send("timer", id, Math.min(Number(ms) || 0, 2 ** 31));
      return id;
    },
    clearTimeout(id: number): void {
      if (!timers[id]) return;
      delete timers[id];
      delete waiting[id];
      send("timer", +id, null);
    },
  });
  const wrap: Bridge["wrap"] = (target, key, apply) => define(target, key, new Proxy(target[key], bare({ apply })));
  const bridge: Bridge = { ask, load, log: logAs("log"), logError: logAs("log-error"), promises, define, wrap };
  source("library")(bridge);
  source("repairs")(bridge);

  return {
    start(json, cwd, prelude, program) {
      const names: string[] = parse(json);
      const member = (name: string) => (argument?: unknown, second?: unknown, third?: unknown) =>
        call(name, argument, second, third);
      const traps: ProxyHandler<object> = {
        get: (_, name) => typeof name === "string" && name !== "then" && name !== "toJSON" ? member(name) : undefined,
        has: (_, name) => names.includes(name as string),
        ownKeys: () => names,
        getOwnPropertyDescriptor: (_, name: string) =>
          names.includes(name) ? bare({ value: member(name), enumerable: true, configurable: true }) : undefined,
      };
      define(globalThis, "tools", new Proxy({}, bare(traps)));
      if (prelude) unstall = evaluate(prelude);
      const require: Require = (specifier, names) => (load("modules") as Modules).load(specifier, cwd, names);
      define(require, "later", (specifier: string) => new Promise((resolve) => resolve(require(specifier))));
      const ending = program(promises.watch, promises.watchEach, require);
      promises.observe(ending, (value) => promises.observe(finish(value), () => {}, fail), fail);
    },

    deliver(json, ...raw) {
      const deliveries: Delivery[] = parse(json);
      for (let index = 0, next = 0; index < deliveries.length; index++) {
        const { id, value, rawKeys } = deliveries[index];
        for (let at = 0; at < rawKeys.length; at++) value![rawKeys[at]] = raw[next++];
        if (value && getPrototypeOf(value) === PLAIN) setPrototypeOf(value, TOOL_VALUE);
        waiting[id]?.(deliveries[index]);
        delete waiting[id];
      }
    },

    idle() {
      // With a value in hand, a timer is most likely the loser of a race; without one, it is the rest of the program.
      const timerCount = count(timers);
      if (timerCount && returned?.json === undefined) return;
      if (typeof unstall === "function" && unstall() === true) return;
      const rejection = promises.unhandled();
      if (rejection) {
        send("warn", "Nothing handled the promise that failed. Await it, or give it a catch.");
        return fail(rejection.reason);
      }
      if (!returned) return;
      if (timerCount) send("warn", `The program returned before ${timerCount} of its timers had fired.`);
      const unawaited = promises.unawaitedTools();
      if (unawaited) send("warn", `A call to ${unawaited} lacks await, so its result was lost.`);
      for (const id in unread) {
        const { toolName, message } = unread[id];
        const others = count(unread) ? ` ${count(unread)} more failed unseen.` : "";
        send("warn", `A call to ${toolName} failed, and the program never looked at why: ${message}${others}`);
        break;
      }
      send("return", returned.json ?? null);
    },
  };
}
