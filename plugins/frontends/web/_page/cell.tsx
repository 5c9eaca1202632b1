import { useLayoutEffect, useReducer } from "preact/hooks";

/** A value that plugins share and views follow. */
export class Cell<T> {
  #value: T;
  #listeners = new Set<() => void>();

  constructor(value: T) {
    this.#value = value;
  }

  get value(): T {
    return this.#value;
  }

  /** Tells the listeners even of the same value, which may have changed in place. */
  set(value: T): void {
    this.#value = value;
    for (const listener of [...this.#listeners]) listener();
  }

  watch(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** A hook: the value, and a new render whenever it is set. */
  use(): T {
    const [, redraw] = useReducer((count: number) => count + 1, 0);
    useLayoutEffect(() => this.watch(() => redraw(undefined)), [this]);
    return this.#value;
  }
}
