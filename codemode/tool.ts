/** The `run_code` tool, and the prompt section that declares what its programs can call. */
import { type Context, isRecord, type Json, TenonError } from "tenon";
import * as z from "zod";
import { PROGRAM_TRAITS, RUN_CODE, type Tool, type ToolMode } from "../plugins/core/tools/mod.ts";
import { logAnswers } from "./_answers.ts";
import { describe, promptFor, search } from "./_declarations.ts";
import { announceStreamedCalls } from "./_upcoming.ts";
import { type ProgramOutput, renderOutput, runProgram } from "./mod.ts";

export const name = "codemode/tool";

const needs = ["tools", "systemPrompt", "codeRuntime"] as const;

export function apply(ctx: Context<[]>): void {
  // Without a runtime there is no `run_code`, and every tool is offered natively.
  ctx.inject(needs, offer);
}

function offer(ctx: Context<typeof needs>): void {
  ctx.tools.register({
    name: RUN_CODE,
    ...PROGRAM_TRAITS,
    description: "Run a TypeScript program with top-level await and return. Call tools as " +
      "`await tools.NAME(args)`, many at once with Promise.all; a failed call throws. " +
      "There is no fetch, fs or process. `await transaction(fn)` undoes file changes if fn throws. " +
      "You see only what it logs and returns.",
    parameters: z.object({ code: z.string(), description: z.string().optional() }),
    runsPrograms: true,
    execute: ({ code }, exec) =>
      runProgram(ctx, exec, {
        code,
        helpers: {
          search: (query) => search(ctx.tools.list(exec.agent), textOf(query, "query")),
          describe: (name) => describe(ctx.tools, ctx.tools.list(exec.agent), textOf(name, "name")),
        },
      }),
    output: {
      render: (_, output: ProgramOutput) => renderOutput(output) || "The program logged and returned nothing.",
    },
  });

  logAnswers(ctx);

  const prompts = new WeakMap<readonly Tool[], Partial<Record<ToolMode, string>>>();
  ctx.systemPrompt.section({
    name: "code-mode",
    order: 190,
    text(agent) {
      const [visible, mode] = [ctx.tools.list(agent), ctx.tools.mode(agent)];
      if (mode === "native") return undefined;
      if (!prompts.has(visible)) prompts.set(visible, {});
      return prompts.get(visible)![mode] ??= promptFor(ctx.tools, visible, mode);
    },
  });

  // The runtime starts while the model is still writing the program.
  ctx.on("tools/upcoming", ({ names }) => names.includes(RUN_CODE) && ctx.codeRuntime.warm());
  announceStreamedCalls(ctx);
}

/** Models write `tools.search({query})` as often as `tools.search(query)`. */
function textOf(argument: Json, key: string): string {
  if (isRecord(argument) && Object.keys(argument).some((other) => other !== key)) {
    throw new TenonError("INVALID_ARGS", `Give only the ${key}, as a string.`);
  }
  const text = isRecord(argument) ? argument[key] ?? "" : argument;
  if (typeof text !== "string") throw new TenonError("INVALID_ARGS", `Give the ${key} as a string.`);
  return text;
}
