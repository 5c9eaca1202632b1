/** The workflow engine, and the `workflow` tool. */
import type { Context, Json } from "tenon";
import * as z from "zod";
import { renderOutput } from "../../../codemode/mod.ts";
import { clip } from "../../../lib/text/mod.ts";
import type { WorkflowEngine } from "./mod.ts";

export const name = "workflow/tool";
export const Config = z.object({
  maxAgents: z.int().positive().default(1000).describe("In one run"),
  maxItems: z.int().positive().default(4096).describe("In one call of parallel or pipeline"),
  concurrency: z.int().positive().default(8).describe("Agents at work at once"),
});

const SHOWN_CHARS = 50_000;
const DESCRIPTION = `Direct many subagents from a script: a program like run_code's, with these globals.
agent(prompt, {schema?, label?, phase?, provider?, model?}) resolves to the agent's final text, or with a JSON Schema \
to a value that fits it, or to null if it failed. An agent sees only its prompt.
parallel([() => agent(...), ...]) resolves to the results, with null for each that threw.
pipeline(items, ...stages) takes each item through stages (previous, item, index) without waiting for the others; \
null or a throw ends that item with null.
phase(title) groups the agents that follow, log(...) notes something, and args holds the call's args.`;

export function apply(ctx: Context<[]>, caps: z.infer<typeof Config>): void {
  ctx.inject(["tools", "codeRuntime", "subagents"], (ctx) => {
    const engine: WorkflowEngine = {
      start: async (request, exec) => (await import("./_run.ts")).run(ctx, request, exec, caps),
    };
    ctx.provide("workflowEngine", engine);
    ctx.tools.register({
      name: "workflow",
      kind: "delegate",
      roles: { program: "script" },
      description: DESCRIPTION,
      parameters: z.object({
        script: z.string(),
        meta: z.object({
          name: z.string().default("workflow"),
          description: z.string().default(""),
          whenToUse: z.string().optional(),
          phases: z.array(z.string()).optional(),
        }).prefault({}),
        args: z.unknown().optional(),
      }),
      deferred: true,
      execute: ({ script, meta, args }, exec) => engine.start({ script, meta, args: args as Json }, exec),
      output: {
        schema: {
          type: "object",
          properties: {
            runId: { type: "string" },
            agentsStarted: { type: "integer" },
            agentsFailed: { type: "integer" },
            result: {},
            logs: { type: "array", items: { type: "string" } },
          },
          required: ["runId", "agentsStarted", "agentsFailed", "result", "logs"],
        },
        render({ meta }, { agentsStarted, agentsFailed, result, logs }) {
          const text = renderOutput({
            logs: logs.length ? [clip(logs.join("\n"), SHOWN_CHARS / 5)] : [],
            value: result,
          });
          const cut = text.length > SHOWN_CHARS ? `\n[Cut at ${SHOWN_CHARS} characters.]` : "";
          const failed = agentsFailed ? `, of which ${agentsFailed} failed` : "";
          return `Workflow "${meta.name}" ran ${agentsStarted} agents${failed}.\n${clip(text, SHOWN_CHARS)}${cut}`;
        },
      },
    });
  });
}
