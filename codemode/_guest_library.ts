/**
 * What models expect of the standard library and QuickJS lacks, and the checks that keep a missing `await` from giving a
 * wrong answer. Like `_guest.ts`, the function runs inside QuickJS and must stand alone.
 */
import type { Locale } from "./_guest_locale.ts";
import type { Bridge } from "./_guest.ts";

export function library({ load, log, logError, promises, define, wrap }: Bridge): void {
  const { apply, construct } = Reflect;
  const { now } = Date;
  const [counts, began]: Record<string, number>[] = [Object.create(null), Object.create(null)];
  const origin = now();
  Object.assign(globalThis, {
    console: {
      ...{ log, info: log, warn: logError, error: logError, debug: log, trace: logError, group: log, groupEnd() {} },
      ...{ table: (rows: unknown) => log(rows), dir: (value: unknown) => log(value) },
      assert: (holds: unknown, ...values: unknown[]) => holds ? undefined : logError("Assertion failed:", ...values),
      count: (label = "default") => log(`${label}: ${counts[label] = (counts[label] ?? 0) + 1}`),
      time: (label = "default") => void (began[label] = now()),
      timeEnd: (label = "default") => log(`${label}: ${now() - began[label]} ms`),
    },
    performance: { now: () => now() - origin },
  });
  const lazily = (part: string, names: string) => {
    for (const name of names.split(" ")) {
      Object.defineProperty(globalThis, name, {
        get: () => load(part)[name],
        set: (value) => define(globalThis, name, value),
        configurable: true,
      });
    }
  };
  lazily("locale", "Intl");
  lazily("web", "URL URLSearchParams TextEncoder TextDecoder atob btoa");
  lazily("clone", "structuredClone");
  lazily("modules", "crypto");

  const NativeArray = Array;
  const { fromAsync } = {
    fromAsync(this: unknown, items: unknown, ...rest: unknown[]): Promise<unknown> {
      const make = (...length: number[]) => construct(isConstructor(this) ? this : NativeArray, length);
      return (load("fromAsync") as (...args: unknown[]) => Promise<unknown>)(make, items, rest[0], rest[1]);
    },
  };
  define(Array, "fromAsync", fromAsync);

  function isConstructor(value: unknown): value is ArrayConstructor {
    try {
      return Boolean(construct(new Proxy(value as ArrayConstructor, { construct: () => [] }), []));
    } catch {
      return false;
    }
  }

  const TypedArray = Object.getPrototypeOf(Int8Array);
  const localize = ({ prototype }: { prototype: object }, names: string) => {
    for (const name of names.split(" ")) {
      wrap(prototype, name, (_, self, args) => (load("locale") as Locale).apply(prototype, name, self, args));
    }
  };
  define(BigInt.prototype, "toLocaleString", { toLocaleString() {} }.toLocaleString);
  localize(String, "localeCompare toLocaleLowerCase toLocaleUpperCase");
  localize(Date, "toLocaleString toLocaleDateString toLocaleTimeString");
  for (const type of [Number, BigInt, Array, TypedArray]) localize(type, "toLocaleString");

  const AsyncFunction = (async () => {}).constructor;
  for (const { prototype } of [Array, Map, Set]) {
    wrap(prototype, "forEach", (native, self, args) => {
      const visit = args.length && args[0];
      if (!(visit instanceof AsyncFunction)) return apply(native, self, args);
      return apply(native, self, [(...each: unknown[]) => promises.watch(apply(visit as never, args[1], each), true)]);
    });
  }
  // To these, any promise would count as true.
  for (const name of "filter find findIndex findLast findLastIndex some every sort toSorted".split(" ")) {
    wrap(Array.prototype, name, (native, self, args) => {
      if (!(args.length && args[0] instanceof AsyncFunction)) return apply(native, self, args);
      throw new TypeError(`${name} cannot await its callback. Get the results first: await Promise.all(list.map(...))`);
    });
  }
  // Passing a promise through this does not handle it.
  const NativePromise = Promise;
  wrap(Promise, "resolve", (native, self, args) => {
    const isOwn = args.length && promises.isWatched(args[0]) && Reflect.getPrototypeOf(args[0]) === self?.prototype;
    return isOwn && self === NativePromise ? args[0] : apply(native, self, args);
  });
  wrap(Promise, "withResolvers", (native, self, args) => {
    const resolvers: PromiseWithResolvers<unknown> = apply(native, self, args);
    promises.watch(resolvers.promise);
    return resolvers;
  });
}

/** The body of `Array.fromAsync`, which few programs use. `make` makes the array. */
export function fromAsync(): unknown {
  type Items = AsyncIterable<unknown> & Iterable<unknown> & ArrayLike<unknown>;
  type Mapper = (item: unknown, index: number) => unknown;
  return async (make: (...length: number[]) => unknown[], items: Items, map?: Mapper, self?: unknown) => {
    if (map !== undefined && typeof map !== "function") throw new TypeError("The mapping is not a function.");
    const asyncIterator = items[Symbol.asyncIterator];
    const iterator = asyncIterator ?? items[Symbol.iterator];
    const length = iterator == null ? Math.max(0, Math.trunc(+items.length) || 0) : undefined;
    const all = length === undefined ? make() : make(length);
    let index = 0;
    const add = (value: unknown) =>
      Object.defineProperty(all, index++, { value, writable: true, enumerable: true, configurable: true });
    if (length === undefined) {
      const iterable = { [asyncIterator == null ? Symbol.iterator : Symbol.asyncIterator]: () => iterator.call(items) };
      for await (const item of iterable as unknown as Items) add(map ? await map.call(self, item, index) : item);
    } else {
      while (index < length) {
        const item = await items[index];
        add(map ? await map.call(self, item, index) : item);
      }
    }
    all.length = index;
    return all;
  };
}
