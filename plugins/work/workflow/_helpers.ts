/** The globals of a script. This function is sent into the program as its own text, so it must stand alone. */

type Stage = (previous: unknown, item: unknown, index: number) => unknown;

interface Host {
  $agent(request: object): Promise<unknown>;
  /** Ends the run, so that no `catch` can hide a mistake in the script. */
  $misuse(problem: string): Promise<never>;
}

export function helpers(host: Host, args: unknown, maxItems: number): void {
  let current: string | undefined;

  async function settle<T>(
    caller: string,
    items: T[],
    stages: unknown[],
    run: (item: T, index: number) => unknown,
  ): Promise<unknown[]> {
    if (!Array.isArray(items)) return await host.$misuse(`${caller} takes an array.`);
    if (items.length > maxItems) return await host.$misuse(`${caller} takes ${maxItems} items at most.`);
    if (!stages.every((stage) => typeof stage === "function")) {
      return await host.$misuse(`${caller} takes functions, such as () => agent("...").`);
    }
    return await Promise.all(items.map(async (item, index) => {
      try {
        return await run(item, index) ?? null;
      } catch (error) {
        console.log(`Item ${index} of ${caller} failed:`, error);
        return null;
      }
    }));
  }

  Object.assign(globalThis, {
    args,
    log: console.log,
    phase: (title: unknown) => void (current = String(title)),
    agent: (prompt: unknown, options?: object) => host.$agent({ phase: current, ...options, prompt }),
    parallel: (thunks: (() => unknown)[]) => settle("parallel()", thunks, thunks, (thunk) => thunk()),
    pipeline: (items: unknown[], ...stages: Stage[]) =>
      settle("pipeline()", items, stages, async (item, index) => {
        let value = item;
        for (const stage of stages) if ((value = await stage(value, item, index)) === null) break;
        return value;
      }),
  });
}
