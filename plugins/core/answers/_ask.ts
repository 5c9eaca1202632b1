import { type Context, isRecord, type Json, type JsonSchema, messageOf, TenonError } from "tenon";
import { validatorOf } from "../../../lib/schema/mod.ts";
import { oneLine } from "../../../lib/text/mod.ts";
import { demandOf, LlmError, type Message, pluginMessage, type Request, textOf } from "../llm/mod.ts";
import type { Answer } from "./mod.ts";

/** The first answer, and two tries at mending it. */
const MAX_ANSWERS = 3;
const FENCED = /^```(?:json)?[ \t]*\r?\n([^]*?)^```/gim;

export async function ask(ctx: Context<[]>, request: Request): Promise<Answer> {
  const { provider, model, schema } = request;
  if (!schema) return { text: textOf((await reply(ctx, request)).content) };

  const sent = schema.type === "object" ? schema : wrapped(schema);
  // Some servers only constrain the tokens, and some ignore the schema, so the model is told of it as well.
  const system = [request.system, demandOf(sent)].filter(Boolean).join("\n\n");
  let { messages } = request;
  for (let count = 1;; count++) {
    const answer = await reply(ctx, { ...request, system, messages, schema: sent });
    const text = textOf(answer.content);
    const found = await valueIn(text, schema, sent !== schema);
    if ("value" in found) return found;
    if (count === MAX_ANSWERS) {
      throw new TenonError(
        "SCHEMA_MISMATCH",
        `In ${count} tries, ${provider}/${model} gave no answer that fits the schema. ${found.problems} ` +
          `Its last was: ${oneLine(text, 200)}`,
      );
    }
    const correction = `That does not fit the schema. ${found.problems} Answer again, with only the JSON.`;
    messages = [...request.messages, answer, pluginMessage("answers", correction)];
  }
}

export async function valueIn(
  text: string,
  schema: JsonSchema,
  isWrapped = false,
): Promise<{ value: Json } | { problems: string }> {
  const fenced = [...text.matchAll(FENCED)];
  let value: Json;
  try {
    // With several blocks, which one is the answer would be a guess.
    value = JSON.parse(fenced.length === 1 ? fenced[0][1] : text);
  } catch (error) {
    return { problems: `It is not JSON (${messageOf(error)}).` };
  }
  if (isWrapped && isRecord(value) && Object.keys(value).join() === "value") value = value.value as Json;
  const { problems } = (await validatorOf(schema, "The value"))(value);
  return problems === undefined ? { value } : { problems };
}

/** A whole reply. Throws if no listener wants another try. */
async function reply(ctx: Context<[]>, wanted: Request): Promise<Message> {
  const llm = ctx.get("llm");
  if (!llm) throw new TenonError("INVALID_CONFIG", 'Asking a model needs the row "llm"; enable it.');
  await llm.prepare(wanted);
  const { provider, model } = wanted;
  const defaults = llm.resolveModel(provider, model);
  const { maxTokens = defaults.maxTokens, reasoningEffort = defaults.reasoningEffort } = wanted;
  const request = { ...wanted, maxTokens, reasoningEffort };
  while (true) {
    const { content, finish } = await llm.generate(request);
    if (finish.kind === "max-tokens") {
      throw new TenonError("MAX_TOKENS", "The answer was cut off at the model's output limit. Ask for less at once.");
    }
    if (!("failure" in finish)) {
      return { id: crypto.randomUUID(), role: "assistant", content, source: { kind: "model", provider, model } };
    }
    request.signal?.throwIfAborted();
    const { failure } = finish;
    const decision = await ctx.waterfall("llm/request-error", { request, failure }, () => undefined);
    if (decision?.kind !== "retry") throw new LlmError(failure);
  }
}

/** Servers enforce only the schema of an object, so any other becomes its one property. */
function wrapped({ $schema: _, $id: __, ...schema }: JsonSchema): JsonSchema {
  const moved = (key: string, value: unknown) =>
    key === "$ref" && typeof value === "string" ? value.replace(/^#(?=$|\/(?!\$defs\/))/, "#/properties/value") : value;
  const { $defs, ...value } = JSON.parse(JSON.stringify(schema), moved);
  return { type: "object", properties: { value }, required: ["value"], additionalProperties: false, $defs };
}
