/** The `llm` tool: one request to a model, for programs that have a question about each of many items. */
import type { Context } from "tenon";
import * as z from "zod";
import { withSettings } from "../../core/agents/mod.ts";
import { ask, checkSchema, PURPOSES } from "../../core/answers/mod.ts";
import { modelSettings, pluginMessage } from "../../core/llm/mod.ts";
import { agentOf } from "../../core/tools/mod.ts";

export const name = "ask/tool";
export const inject = ["tools", "llm"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.tools.register({
    name: "llm",
    kind: "delegate",
    roles: { title: "prompt" },
    description: "Ask a model one question, with no tools or history. It sees only prompt and system. " +
      "Resolves to {text}, or with a JSON Schema to {value}, which fits it. Calls overlap, so use Promise.all.",
    parameters: z.object({
      prompt: z.string().refine((text) => text.trim(), "must not be blank"),
      schema: z.record(z.string(), z.unknown()).optional(),
      system: z.string().optional(),
      model: z.string().optional().describe("[PROVIDER/]ID; by default the session's"),
    }),
    deferred: true,
    readOnly: true,
    async execute({ model, ...question }, exec) {
      const agent = agentOf(exec);
      // A program has the true values of secrets, and this request is not built from the masked log.
      const { prompt, system, schema } = ctx.get("secrets")?.mask(question) ?? question;
      if (schema) await checkSchema(schema, "The schema", "INVALID_ARGS");
      return ask(agent.ctx, {
        ...withSettings(agent.config, model ? modelSettings(model) : {}),
        messages: [pluginMessage(name, prompt)],
        system,
        schema,
        signal: exec.signal,
        sessionId: agent.id,
        purpose: PURPOSES.tool,
      });
    },
    output: { schema: { type: "object", properties: { text: { type: "string" }, value: {} } } },
  });

  // A key in the environment is no choice of that provider. In a person's own program, naming it is.
  ctx.on("tools/pre-execute", ({ name, agent, arguments: { model } }, next) => {
    if (name !== "llm" || !model || !agent || (!agent.parent && agent.session.header.origin === "code")) return next();
    const { provider } = withSettings(agent.config, modelSettings(model));
    if (provider === agent.config.provider) return next();
    return { kind: "ask", reason: `it sends its prompt to ${provider}, which is not this session's provider` };
  });
}
