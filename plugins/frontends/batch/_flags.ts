/** What flags mean where a fleet's batch is started, since the tasks run under their workers' own. */
import { type Context, TenonError } from "tenon";

const SUBMITTERS = /^--(out|fresh|json|queue|worktree|model|ephemeral|max-\w+|timeout)$/;
/** Whoever gave one of these would believe that the tasks were held to it. */
const GUARDS = ["--sandbox", "--hooks"];

/** Refuses or names those that do nothing here. Returns the model of `--model`, which goes with the tasks. */
export function submitterFlags(ctx: Context<["app", "agents"]>): { model?: string } {
  const origins = new Set(ctx.app.rows().flatMap(({ origins }) => origins));
  const idle = [...origins].filter((origin) => origin.startsWith("--") && !SUBMITTERS.test(origin));
  const guard = idle.find((flag) => GUARDS.includes(flag));
  if (guard) throw new TenonError("USAGE", `With a queue, ${guard} would bind no task. Give it to tenon worker.`);
  if (idle.length) ctx.warn(`with a queue, each worker has its own ${idle.join(", ")}; here it does nothing.`);
  const { provider, model } = ctx.agents.defaultConfig();
  return origins.has("--model") ? { model: `${provider}/${model}` } : {};
}
