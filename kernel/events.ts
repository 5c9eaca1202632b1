import { TenonError } from "./errors.ts";
import type { Scope } from "./scope.ts";

export interface Listener {
  /** The name of the plugin that registered it. */
  owner: string;
  // deno-lint-ignore no-explicit-any
  callback: (...args: any[]) => unknown;
}

type Ranked = Listener & { rank: number };

/** Listeners by scope and event. Lists are replaced, never changed, so whoever holds one holds a snapshot. */
export class Listeners {
  #scopes = new WeakMap<Scope, Map<string, readonly Ranked[]>>();
  #count = 0;

  add(scope: Scope, event: string, listener: Listener, prepend: boolean): () => void {
    const events = this.#scopes.get(scope) ?? new Map<string, readonly Ranked[]>();
    const ranked = { ...listener, rank: ++this.#count * (prepend ? -1 : 1) };
    this.#scopes.set(scope, events.set(event, merge(events.get(event) ?? [], [ranked])));
    return () => events.set(event, events.get(event)!.filter((other) => other !== ranked));
  }

  /** Those of `scope` and its ancestors, in registration order. */
  of(scope: Scope, event: string): readonly Listener[] {
    let found: readonly Ranked[] = [];
    for (let layer: Scope | undefined = scope; layer; layer = layer.parent) {
      const own = this.#scopes.get(layer)?.get(event);
      if (own?.length) found = found.length ? merge(found, own) : own;
    }
    return found;
  }
}

function merge(some: readonly Ranked[], more: readonly Ranked[]): Ranked[] {
  return [...some, ...more].sort((a, b) => a.rank - b.rank);
}

/** Runs listeners as middleware, the first outermost, around `fallback`. */
export function cascade<T>(
  event: string,
  listeners: readonly Listener[],
  args: readonly unknown[],
  fallback: () => T | Promise<T>,
): Promise<T> {
  const from = async (index: number): Promise<T> => {
    if (index === listeners.length) return fallback();
    let rest: Promise<T> | undefined;
    const decision = await listeners[index].callback(...args, () => {
      rest = from(index + 1);
      rest.catch(() => {}); // A listener that drops this promise must not cause an unhandled rejection.
      return rest;
    });
    if (decision !== undefined) return decision as T;
    if (rest) return rest;
    throw new TenonError(
      "NO_DECISION",
      `"${listeners[index].owner}" listens to ${event} but neither returned a decision nor called next().`,
    );
  };
  return from(0);
}
