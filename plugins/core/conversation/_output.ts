/** A run whose answer must fit a JSON Schema. */
import type { Json, JsonSchema } from "tenon";
import { frame } from "../../../lib/text/mod.ts";
import { type Agent, type Outcome, problemOf } from "../agents/mod.ts";
import { ask, PURPOSES, valueIn } from "../answers/mod.ts";
import { pluginMessage, transcribe } from "../llm/mod.ts";

export function announceSchema(agent: Agent, schema: JsonSchema): void {
  const text = "Do this task as usual. Then make your final answer only a JSON value that fits this JSON Schema: ";
  agent.inject(pluginMessage("conversation", text + JSON.stringify(schema)));
}

/**
 * The value in the agent's answer. If there is none that fits, the model is asked for it, with the history and no
 * tools, since only then can a server enforce the schema. That is a turn, so that it can be stopped like any other.
 */
export async function fitAnswer(agent: Agent, text: string, schema: JsonSchema): Promise<Outcome & { value?: Json }> {
  const { session } = agent;
  const found = await valueIn(text, schema);
  if ("value" in found) return { ok: true, value: session.append("output/value", found).data.value };

  const demand = `Your final answer does not fit the schema. ${found.problems} Give it again, as only the JSON.`;
  const history = frame("conversation", session.deriveMessages().map(transcribe).join("\n\n"));
  let mended: Json | undefined;
  const end = await agent.run(async ({ signal }) => {
    const { value } = await ask(agent.ctx, {
      ...agent.config,
      system: session.latest("request/header")?.data.header.system,
      messages: [pluginMessage("conversation", `${history}\n\n${demand}`)],
      schema: agent.ctx.get("secrets")?.mask(schema) ?? schema,
      signal,
      sessionId: agent.id,
      purpose: PURPOSES.output,
    }) as { value: Json };
    session.append("output/value", { value, mended: true });
    mended = value;
    return { kind: "completed" };
  });
  const problem = problemOf(end);
  return problem ? { ok: false, problem } : { ok: true, value: mended };
}
