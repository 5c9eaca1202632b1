/** Waits that end early, and leave no timer or listener behind. */

/** How long cancelled work may take to stop. It is more than a command gets, and less than a shutdown does. */
export const CANCEL_GRACE_MS = 5000;

/**
 * A timer that returns the function which clears it. It is for the paths of every run: in Deno, the first use of
 * `setTimeout` or `clearTimeout` loads Node's timers, which takes milliseconds. Keep `ms` short, as it is never freed sooner.
 */
export function after(ms: number, then: () => void): () => void {
  const signal = AbortSignal.timeout(ms);
  const fire = () => then();
  signal.addEventListener("abort", fire);
  return () => signal.removeEventListener("abort", fire);
}

/** Waits for `work`, but only until `graceMs` after `signal` aborts; then rejects with its reason, and the work goes on. */
export function unlessAborted<T>(work: T | PromiseLike<T>, signal: AbortSignal, graceMs = 0): Promise<T> {
  let clearGrace: (() => void) | undefined;
  const { promise, resolve, reject } = Promise.withResolvers<T>();
  const giveUp = (): void => void (clearGrace = after(graceMs, () => reject(signal.reason)));
  if (signal.aborted) giveUp();
  else signal.addEventListener("abort", giveUp);
  Promise.resolve(work).then(resolve, reject);
  return promise.finally(() => {
    clearGrace?.();
    signal.removeEventListener("abort", giveUp);
  });
}

/** Waits for `work`, but gives `undefined` once `ms` have passed, and the work goes on. */
export function atMost<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  const { promise: late, resolve } = Promise.withResolvers<undefined>();
  const timer = setTimeout(() => resolve(undefined), ms);
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/** Rejects with the reason of `signal` as soon as that aborts. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  const { promise, resolve } = Promise.withResolvers<unknown>();
  const timer = setTimeout(resolve, ms);
  signal?.addEventListener("abort", resolve);
  await promise;
  clearTimeout(timer);
  signal?.removeEventListener("abort", resolve);
  signal?.throwIfAborted();
}

/** Time is counted in steps this long, and a step that ends this much too late was spent suspended. */
const TICK_MS = 250;

/**
 * A timer for giving up on something that another process does. It leaves out the time that this one was suspended,
 * when it could not have heard the answer, and whatever `excusedMs` has counted. Returns the function that clears it.
 */
export function setDeadline(giveUp: () => void, ms: number, excusedMs: () => number = () => 0): () => void {
  let clear: () => void;
  const wait = (left: number): void => {
    const [step, began, excused] = [Math.min(left, TICK_MS), performance.now(), excusedMs()];
    clear = after(Math.ceil(step), () => {
      const passed = performance.now() - began;
      if (passed > step + TICK_MS || excusedMs() > excused) wait(left);
      else if (left > TICK_MS) wait(Math.max(0, left - passed));
      else giveUp();
    });
  };
  wait(ms);
  return () => clear();
}

const SLICE_MS = 3;
const nextTurn = () => new Promise((resolve) => setImmediate(resolve));

/**
 * A function to await between shares of work. Now and then it lets timers fire and input arrive. Its timer is set
 * ahead, so that nothing waits for it: a new one would take 2 ms, and after `setImmediate` Deno rarely looks for input.
 */
export function pacer(signal?: AbortSignal): () => Promise<void> {
  let since = performance.now();
  let due = sleep(1);
  return async () => {
    if (performance.now() - since > SLICE_MS) {
      await due;
      // What arrived meanwhile is heard two turns after the timer.
      await nextTurn();
      await nextTurn();
      since = performance.now();
      due = sleep(1);
    }
    signal?.throwIfAborted();
  };
}
