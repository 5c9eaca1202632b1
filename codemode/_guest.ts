/**
 * The program's side of the bridge. This function is sent into QuickJS as its own text, so it may use nothing from
 * outside itself. It runs in the program's world and guards nothing: the checks are all in `_run.ts`.
 */

/** Takes a `Message` as JSON. */
export type Send = (text: string) => void;
/** Calls one of `SERVICES`. */
export type Ask = (name: string, ...args: string[]) => string | undefined;

export type Message =
  | [kind: "call", id: number, name: string, argument: string]
  | [kind: "timer", id: number, ms: number | null]
  | [kind: "log" | "warn", text: string]
  | [kind: "return", json: string | null]
  | [kind: "throw", name: string, message: string, stack: string];

/** The strings of `rawKeys` follow the JSON, in order. */
export interface Delivery {
  id: number;
  value?: Record<string, unknown>;
  rawKeys?: string[];
  error?: { code: string; message: string };
}

interface Entries {
  start(names: string, prelude: string, program: (watch: (value: unknown) => void) => Promise<unknown>): void;
  deliver(json: string, ...raw: string[]): void;
  /** No call is pending and no job is left. */
  idle(): void;
}

export function guest(sendText: Send, ask: Ask): Entries {
  const { parse, stringify } = JSON;
  const evaluate = eval;
  const OPAQUE = [Map, Set, RegExp];
  const send = (...message: Message) => sendText(stringify(message));
  const define = (target: object, key: PropertyKey, value: unknown) =>
    Object.defineProperty(target, key, { value, writable: true, configurable: true });
  const parts: Record<string, never> = {};
  /** Most programs need few of the larger parts, so each is compiled when first used. */
  const load = (name: string) => parts[name] ??= evaluate(ask("source", name)!)(ask) as never;
  const format = () => load("format") as import("./_guest_format.ts").Format;

  const waiting = new Map<number, (delivery: Delivery) => void>();
  const timers = new Set<number>();
  const unawaited = new Map<object, string>();
  const unread = new Set<ToolCallError>();
  let lastId = 0;
  /** Async functions that are still running, and that nothing awaits. */
  let strays = 0;
  let returned: { json?: string } | undefined;

  class ToolCallError extends Error {
    override name = "ToolCallError";
    constructor(readonly toolName: string, details: { code: string; message: string }, stack?: string) {
      super();
      this.stack = stack;
      unread.add(this);
      for (const key of ["code", "message"] as const) {
        const get = () => (unread.delete(this), details[key]);
        Object.defineProperty(this, key, { get, set: (text) => details[key] = text, enumerable: true });
      }
    }
  }

  // QuickJS tells nobody of dropped promises. But `await` and `then` both look up `constructor`.
  class Call extends Promise<unknown> {}
  Object.defineProperty(Call.prototype, "constructor", {
    get() {
      unawaited.delete(this);
      return Promise;
    },
  });
  define(Promise.prototype, "toJSON", function (this: Promise<unknown>) {
    return format().promiseToJson(this);
  });

  // Either would turn into "[object ...]", which a program then counts, or writes over a file.
  const notText = (prototype: object, problem: string) =>
    define(prototype, Symbol.toPrimitive, () => {
      throw new TypeError(problem);
    });
  notText(Promise.prototype, "A promise is neither text nor a number. Add the missing await.");
  const TOOL_VALUE = notText({}, "A tool's value is an object, not text. Use one of its keys, or JSON.stringify.");

  /** Refuses what JSON would leave out, or turn into `null` or `{}`. */
  function lossless(key: string, value: unknown): unknown {
    if (typeof value === "string") return value;
    const kind = typeof value === "object" ? OPAQUE.find((type) => value instanceof type)?.name : typeof value;
    if (kind === undefined || kind === "boolean" || kind === "undefined" || Number.isFinite(value)) return value;
    const what = kind === "number" ? value : `a ${kind}`;
    throw new TypeError(`A tool takes plain JSON, but ${key ? `"${key}"` : "its argument"} is ${what}.`);
  }

  function call(name: string, argument: unknown = {}, second?: unknown, third?: unknown): Promise<unknown> {
    // `list.map(tools.read)` passes an index and the list as well.
    if (second !== undefined && !(typeof second === "number" && Array.isArray(third))) {
      throw new TypeError(`tools.${name} takes one object. Put every argument in it.`);
    }
    const id = ++lastId;
    const { stack } = new Error();
    send("call", id, name, stringify(argument, lossless));
    const promise = new Call((resolve, reject) =>
      waiting.set(id, ({ value, error }) => error ? reject(new ToolCallError(name, error, stack)) : resolve(value))
    );
    unawaited.set(promise, name);
    return promise;
  }

  function fail(error: unknown): void {
    if (error instanceof Error) send("throw", error.name, error.message + format().cause(error), error.stack ?? "");
    else send("throw", "", `Uncaught ${format().line([error])}`, "");
  }

  /** Takes what a statement threw away: perhaps a promise, or a list of them from `map`. */
  function watch(value: unknown): void {
    if (Array.isArray(value) && value[0] instanceof Promise) return value.forEach(watch);
    if (value instanceof Call) value.catch(fail);
    else if (value instanceof Promise) value.then(() => strays--, fail), strays++;
  }

  const log = (...values: unknown[]) =>
    send("log", values.length === 1 && typeof values[0] === "string" ? values[0] : format().line(values));
  const globals = {
    ToolCallError,
    queueMicrotask: (callback: () => unknown) => void Promise.resolve().then(callback).catch(fail),
    setTimeout(callback: (...args: unknown[]) => unknown, ms?: number, ...args: unknown[]): number {
      const id = ++lastId;
      timers.add(id);
      waiting.set(id, () => (async () => timers.delete(id) && await callback(...args))().catch(fail));
      send("timer", id, Math.min(Number(ms) || 0, 2 ** 31));
      return id;
    },
    clearTimeout(id: number): void {
      if (timers.delete(id) && waiting.delete(id)) send("timer", id, null);
    },
  };
  Object.assign(globalThis, globals);
  const library: typeof import("./_guest_library.ts").library = evaluate(ask("source", "library")!);
  library({ ask, load, log, watch, define });

  return {
    start(json, prelude, program) {
      const names: string[] = parse(json);
      const member = (name: string) => (argument?: unknown, second?: unknown, third?: unknown) =>
        call(name, argument, second, third);
      const tools = new Proxy({}, {
        get: (_, name) => typeof name === "string" && name !== "then" && name !== "toJSON" ? member(name) : undefined,
        has: (_, name) => names.includes(name as string),
        ownKeys: () => names,
        getOwnPropertyDescriptor: (_, name: string) =>
          names.includes(name) ? { value: member(name), enumerable: true, configurable: true } : undefined,
      });
      define(globalThis, "tools", tools);
      if (prelude) evaluate(prelude);
      program(watch).then(async (value) => {
        // With nothing left to wait for, a stray is only the tail of a chain, such as a pool's `finally`.
        if (strays && waiting.size) {
          send(
            "warn",
            "The program ended before an async function that it did not await, so its output may be incomplete. " +
              "Await each call; for a list, await Promise.all(list.map(...)), not forEach.",
          );
        }
        const simple = value === undefined || typeof value === "string" || Number.isFinite(value);
        returned = { json: simple ? stringify(value) : await format().settledJson(value) };
      }).catch(fail);
    },

    deliver(json, ...raw) {
      let next = 0;
      for (const delivery of parse(json) as Delivery[]) {
        for (const key of delivery.rawKeys ?? []) delivery.value![key] = raw[next++];
        if (delivery.value?.constructor === Object) Object.setPrototypeOf(delivery.value, TOOL_VALUE);
        waiting.get(delivery.id)?.(delivery);
        waiting.delete(delivery.id);
      }
    },

    idle() {
      // With a value in hand, a timer is most likely the loser of a race; without one, it is the rest of the program.
      if (!returned || (timers.size && returned.json === undefined)) return;
      if (timers.size) send("warn", `The program returned before ${timers.size} of its timers had fired.`);
      if (unawaited.size) {
        send("warn", `A call to ${[...new Set(unawaited.values())].join(", ")} lacks await, so its result was lost.`);
      }
      for (const { toolName, message } of [...unread].slice(0, 1)) {
        const others = unread.size ? ` ${unread.size} more failed unseen.` : "";
        send("warn", `A call to ${toolName} failed, and the program never looked at why: ${message}${others}`);
      }
      send("return", returned.json ?? null);
    },
  };
}
