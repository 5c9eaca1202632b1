/** Which failures every other task would meet too. */
import type { Context } from "tenon";
import { type Failure, modelSettings } from "../../core/llm/mod.ts";
import type { Task } from "./_task.ts";

const OF_THE_MACHINE = ["SESSION_WRITE_FAILED", "ENOSPC", "EDQUOT"];
const OF_THE_PROVIDER = ["MISSING_CREDENTIAL", "NO_ADAPTER", "CERTIFICATE"];
const OF_THE_MODEL = ["AUTH", "QUOTA"];
/** They have been retried by then, but may still be one request's own, so they count only several in a row. */
const PERHAPS_OF_THE_MODEL = ["TRANSPORT", "RATE_LIMIT"];
const IN_A_ROW = 3;

export type FatalTest = (task: Task, cause: Partial<Failure> | undefined) => boolean;

/** To be asked as each task ends. `models` are those that the other tasks name, with `undefined` for the run's own. */
export function fatalTest(ctx: Context<["agents"]>, models: Iterable<string | undefined>): FatalTest {
  const settingsOf = (name?: string) => ({ ...ctx.agents.defaultConfig(), ...name && modelSettings(name) });
  const others = Array.from(models, settingsOf);
  let inARow = 0;
  return (task, { code = "", status } = {}) => {
    inARow = PERHAPS_OF_THE_MODEL.includes(code) ? inARow + 1 : 0;
    if (!code) return false;
    if (OF_THE_MACHINE.includes(code)) return true;
    const own = settingsOf(task.model);
    if (others.some(({ provider }) => provider !== own.provider)) return false;
    if (OF_THE_PROVIDER.includes(code) || status === 401) return true;
    if (others.some(({ model }) => model !== own.model)) return false;
    // It is how --max-cost refuses a model whose price is unknown.
    const isUnpriced = code === "USAGE" && !task.maxCost;
    return OF_THE_MODEL.includes(code) || status === 404 || isUnpriced || inARow >= IN_A_ROW;
  };
}
