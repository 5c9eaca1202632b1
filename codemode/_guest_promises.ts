/**
 * Finds the promises that nothing handles. `await` and `then` both look up a promise's `constructor`, so a watched one
 * gets a getter of that name. Like `_guest.ts`, the function runs inside QuickJS and must stand alone.
 */

export interface Promises {
  /** Gives `value` back. If a promise that `isDropped` rejects, the program fails at once. */
  watch<T>(value: T, isDropped?: boolean): T;
  /** The same for each item of a list. */
  watchEach<T>(list: T, isDropped?: boolean): T;
  /** Watches the promise of a call to a tool. */
  watchCall(promise: Promise<unknown>, tool: string): void;
  isWatched(value: unknown): boolean;
  /** `promise.then`, which the program cannot see or change, and which does not count as handling it. */
  observe<T>(promise: Promise<T>, onValue: (value: T) => void, onError: (error: unknown) => void): void;
  /** The first rejection that is still unhandled. */
  unhandled(): { reason: unknown } | undefined;
  /** The tools whose results nothing took, parted by commas. */
  unawaitedTools(): string;
  /** Whether an async function is still running that nothing awaits. */
  hasStrays(): boolean;
}

interface Watched {
  id: number;
  tool?: string;
  isHandled: boolean;
  isDropped: boolean;
  isPending: boolean;
}

export function promises(fail: (error: unknown) => void, table: <T>() => Record<number, T>): Promises {
  const NativePromise = Promise;
  const { then } = Promise.prototype;
  const { apply, defineProperty, get, getOwnPropertyDescriptor, getPrototypeOf } = Reflect;
  const { isArray } = Array;
  const { create } = Object;
  const states = new WeakMap<object, Watched>();
  const stateOf = states.get.bind(states);
  const remember = states.set.bind(states);
  /** Those that nothing has handled, by id, less the plain promises that were fulfilled. */
  const open = table<Watched>();
  const rejected = table<{ state: Watched; reason: unknown }>();
  let lastId = 0;
  let isObserving = false;

  const TRIPWIRE = {
    __proto__: null,
    configurable: true,
    get(this: object): unknown {
      // With no constructor, `then` uses the built-in one and runs none of the program's code.
      if (isObserving) return undefined;
      const state = stateOf(this);
      if (state) {
        state.isHandled = true;
        delete open[state.id];
      }
      return get(getPrototypeOf(this)!, "constructor", this);
    },
    set(this: object, value: unknown): void {
      const plain = { __proto__: null, value, writable: true, enumerable: true, configurable: true };
      defineProperty(this, "constructor", plain);
    },
  };

  const observe: Promises["observe"] = (promise, onValue, onError) => {
    defineProperty(promise, "constructor", TRIPWIRE);
    isObserving = true;
    try {
      apply(then, promise, [onValue, onError]);
    } finally {
      isObserving = false;
    }
  };

  function begin(promise: Promise<unknown>, tool?: string): Watched {
    const state = { id: ++lastId, tool, isHandled: false, isDropped: false, isPending: true };
    observe(promise, () => {
      state.isPending = false;
      if (!tool || state.isDropped) delete open[state.id];
    }, (reason) => {
      state.isPending = false;
      rejected[state.id] = { state, reason };
      if (state.isDropped && !state.isHandled) fail(reason);
    });
    remember(promise, state);
    return open[state.id] = state;
  }

  function watch<T>(value: T, isDropped?: boolean): T {
    if (typeof value !== "object") return value;
    try {
      if (!(value instanceof NativePromise)) return value;
      const state = stateOf(value) ?? (getOwnPropertyDescriptor(value, "constructor") ? undefined : begin(value));
      if (state && isDropped) state.isDropped = true;
    } catch {
      // It only looks like a promise.
    }
    return value;
  }

  return {
    watch,
    watchEach(list, isDropped) {
      if (!isArray(list)) return watch(list, isDropped);
      for (let index = 0; index < list.length; index++) watch(list[index], isDropped);
      return list;
    },
    watchCall: (promise, tool) => void begin(promise, tool),
    isWatched: (value) =>
      stateOf(value as object) !== undefined &&
      getOwnPropertyDescriptor(value as object, "constructor")?.get === TRIPWIRE.get,
    observe,
    unhandled() {
      for (const id in rejected) {
        if (!rejected[id].state.isHandled) return rejected[id];
        delete rejected[id];
      }
    },
    unawaitedTools() {
      const listed: Record<string, true> = create(null);
      let names = "";
      for (const id in open) {
        const { tool, isDropped } = open[id];
        if (!tool || isDropped || listed[tool]) continue;
        listed[tool] = true;
        names += names ? `, ${tool}` : tool;
      }
      return names;
    },
    hasStrays() {
      for (const id in open) if (open[id].isPending && !open[id].tool) return true;
      return false;
    },
  };
}
