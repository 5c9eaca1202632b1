/** A session whose turns are programs that no model wrote: that of `tenon code`, or of a task with `code`. */
import { type Context, type Json, type JsonSchema, TenonError } from "tenon";
import { validatorOf } from "../lib/schema/mod.ts";
import { type Agent, problemOf } from "../plugins/core/agents/mod.ts";
import { RUN_CODE } from "../plugins/core/tools/mod.ts";
import { Answers } from "./_answers.ts";
import { type ProgramOutput, renderOutput, splitFailure } from "./_report.ts";

type Ctx = Context<["tools"]>;

/** Failures that every request to a model would meet. */
const HOPELESS = ["AUTH", "QUOTA", "MISSING_CREDENTIAL", "NO_ADAPTER", "HTTP_404"];

export interface Ending {
  /** The logs and the value together. */
  text: string;
  logs?: readonly string[];
  value?: Json;
  problem?: string;
}

/** Gives it the answers of its earlier runs, or with `once` all their results, and keeps it from taking steps. */
export function readyForPrograms(ctx: Ctx, agent: Agent, { once = false }: { once?: boolean } = {}): void {
  const { ctx: own, session } = agent;
  // A job's notice may wake the agent, but this session takes no steps.
  own.on("agent/pre-step", (step, next) => step.agent === agent ? { kind: "reject" } : next(), { prepend: true });
  const answers = new Answers(session.events);
  own.on("tools/execute", async (exec, next) => {
    if (exec.agent !== agent) return next();
    return answers.take(ctx, exec) ?? await (once ? answers.once(ctx, exec, next) : next());
  }, { prepend: true });
  // With no step, no request's header would tell a later run which model this one used.
  const isLogged = JSON.stringify(session.latest("request/selected")?.data) === JSON.stringify(agent.config);
  const stop = own.on("llm/request", () => {
    if (!isLogged) session.append("request/selected", agent.config);
    stop();
  });
}

export async function performProgram(ctx: Ctx, agent: Agent, code: string, args: string[]): Promise<Ending> {
  const { session } = agent;
  let ending: Ending = { text: "" };
  const end = await agent.run(async ({ turn, signal }) => {
    const callId = turn === 1 ? "program" : `program-${turn}`;
    session.append("code/start", { callId, code, args: args.length ? args : undefined });
    // A program that catches the failures of single rows would otherwise send them all, and succeed.
    const hopeless = new AbortController();
    const stopWatching = agent.ctx.on("tools/result", ({ exec, result: { error } }) => {
      const isOwnModels = exec.name === "llm" && !exec.arguments.model;
      if (isOwnModels && error && HOPELESS.includes(error.code)) {
        hopeless.abort(new TenonError(error.code, error.message));
      }
    });
    const queue = ctx.tools.queue({ agent, signal: AbortSignal.any([signal, hopeless.signal]) });
    // Not a direct call, so the value is whole: nothing clips or spills it.
    const result = await queue.submit({ callId, name: RUN_CODE, arguments: { code } }).finally(stopWatching);
    await ctx.get("checkpoints")?.settle(agent);
    if (!result.error) {
      const { warnings = [], ...output } = result.value as ProgramOutput;
      for (const warning of warnings) ctx.warn(warning);
      ending = { ...output, text: renderOutput(output) };
      session.append("code/end", { callId, text: ending.text });
      return { kind: "completed" };
    }
    const { problem, logs } = splitFailure(result.error.message, result.meta?.problemLength as number | undefined);
    const cause = hopeless.signal.reason ?? { code: result.error.code, message: problem };
    const error = { code: cause.code, message: cause.message };
    ending = { text: logs };
    session.append("code/end", { callId, text: logs, error });
    return { kind: "error", error };
  });
  // A program that catches the error of a budget has still run out of it.
  const outcome = await agent.ctx.waterfall("agent/outcome", { agent }, () => ({ ok: true }));
  return { ...ending, problem: problemOf(end) ?? outcome.problem };
}

export async function misfitOf(value: Json | undefined, schema: JsonSchema, name: string): Promise<string | undefined> {
  if (value === undefined) return `${name} needs a value, and the program returned none.`;
  const { problems } = (await validatorOf(schema, "the value"))(value);
  return problems && `The program's value does not fit ${name}: ${problems}`;
}
