/** One answer from a model, outside the steps of any turn: as text, or as a value that fits a JSON Schema. */
import { type Context, type Json, type JsonSchema, TenonError } from "tenon";
import { schemaProblem } from "../../../lib/schema/mod.ts";
import { locate, readSettings } from "../../../lib/settings/mod.ts";
import type { Request } from "../llm/mod.ts";

/** The purposes of such requests. Each reply counts as a step toward a budget. */
export const PURPOSES = { tool: "llm", output: "output-schema" } as const;

export type Answer = { text: string } | { value: Json };

declare module "../sessions/mod.ts" {
  interface SessionEvents {
    /** The answer of a run with an output schema. `mended` if it took a further request, the last reply not fitting. */
    "output/value": { value: Json; mended?: true };
  }
}

let loading: Promise<typeof import("./_ask.ts")> | undefined;
const load = () => loading ??= import("./_ask.ts");

/**
 * Asks from the scope of `ctx`, with retries. With a `schema`, an answer that does not fit goes back to the model to be
 * mended, a few times, and then this throws `SCHEMA_MISMATCH`.
 */
export async function ask(ctx: Context<[]>, request: Request & { purpose: string }): Promise<Answer> {
  return (await load()).ask(ctx, request);
}

/** The value that a model's text holds, if it fits. */
export async function valueIn(text: string, schema: JsonSchema): Promise<{ value: Json } | { problems: string }> {
  return (await load()).valueIn(text, schema);
}

/** Refuses a schema before any model is paid for trying to fit it. `what` names it in the error. */
export async function checkSchema(schema: JsonSchema, what: string, code: string): Promise<void> {
  const problem = await schemaProblem(schema);
  if (problem) throw new TenonError(code, `${what} is no usable JSON Schema: ${problem}`);
}

/** The file of `--output-schema`. */
export async function readOutputSchema(cwd: string, file: string): Promise<JsonSchema> {
  if (file.trimStart().startsWith("{")) {
    throw new TenonError("USAGE", "--output-schema takes the name of a file. Save the schema in one.");
  }
  const schema = await readSettings(locate(cwd, file));
  await checkSchema(schema, file, "USAGE");
  return schema;
}
