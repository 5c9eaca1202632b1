/** A tool's schemas serve as validation and as the model's documentation. */
import { describeIssues, type JsonSchema, jsonSchemaOf, type Schema, snapshot } from "tenon";
import { type Checked, validatorOf } from "../../../lib/schema/mod.ts";
import type { Tool, Tools } from "./mod.ts";

const descriptions = new WeakMap<Tool, ReturnType<Tools["describe"]>>();
const validators = new WeakMap<JsonSchema, (value: unknown) => Checked>();

export const describe: Tools["describe"] = (tool) => {
  if (!descriptions.has(tool)) {
    const { name, description } = tool;
    const parameters = { type: "object", properties: {}, ...toJsonSchema(tool.parameters, "input") };
    descriptions.set(
      tool,
      snapshot({ name, description, parameters, output: toJsonSchema(tool.output?.schema, "output") }),
    );
  }
  return descriptions.get(tool)!;
};

/** What a request needs of a tool. */
export function schemaOf(tool: Tool): ReturnType<Tools["schemas"]>[number] {
  const { name, description, parameters } = describe(tool);
  return { name, description, parameters };
}

export async function check(schema: Schema | JsonSchema | undefined, value: unknown): Promise<Checked> {
  if (!schema) return { value };
  if (isStandard(schema)) {
    const result = await schema["~standard"].validate(value);
    if (!result.issues) return result;
    const paths = result.issues.map(({ path = [] }) => path.map((step) => String(Object(step).key ?? step)));
    return { problems: describeIssues(result.issues), paths };
  }
  if (!validators.has(schema)) validators.set(schema, await validatorOf(schema, "arguments"));
  return validators.get(schema)!(value);
}

function isStandard(schema: Schema | JsonSchema): schema is Schema {
  return "~standard" in schema;
}

function toJsonSchema(schema: Schema | JsonSchema | undefined, side: "input" | "output"): JsonSchema | undefined {
  const converted = schema && isStandard(schema) ? jsonSchemaOf(schema, side) : schema;
  // The dialect and the bounds that only restate "an integer" would cost tokens in every request.
  const isNoise = (key: string, value: unknown) =>
    (key === "$schema" && typeof value === "string") ||
    (typeof value === "number" && Math.abs(value) === Number.MAX_SAFE_INTEGER);
  return converted && JSON.parse(JSON.stringify(converted, (key, value) => isNoise(key, value) ? undefined : value));
}
