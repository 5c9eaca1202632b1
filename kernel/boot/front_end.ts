type Main = (signal: AbortSignal) => Promise<number>;

/** The program that `app.run` names. A reload may replace it without ending the process. */
export class FrontEnd {
  #started = Promise.withResolvers<AbortSignal>();
  #exit = Promise.withResolvers<number>();
  #count = 0;

  /** Runs `main` once the tree is up. Returns what stops it. */
  add(main: Main): () => Promise<void> | undefined {
    const unload = new AbortController();
    const unlessUnloaded = <T>(settle: (value: T) => void) => (value: T) =>
      void (unload.signal.aborted || settle(value));
    let running: Promise<void> | undefined;
    this.#count++;
    this.#started.promise.then((signal) => {
      if (unload.signal.aborted) return;
      running = Promise.try(main, AbortSignal.any([signal, unload.signal]))
        .then(unlessUnloaded(this.#exit.resolve), unlessUnloaded(this.#exit.reject));
    });
    return () => {
      this.#count--;
      unload.abort();
      return running;
    };
  }

  /** Resolves to the exit code. `undefined` if there is no front end. */
  start(signal: AbortSignal): Promise<number> | undefined {
    this.#started.resolve(signal);
    // A reload may have taken the front end away, and a signal must still end the run.
    signal.addEventListener("abort", () => this.#count || this.#exit.resolve(1));
    return this.#count ? this.#exit.promise : undefined;
  }
}
