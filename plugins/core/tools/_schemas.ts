/** A tool's schemas serve as validation and as the model's documentation. */
import { describeIssues, type JsonSchema, jsonSchemaOf, type Schema, snapshot } from "tenon";
import type { Tool, Tools } from "./mod.ts";

/** The keys that lead to a part of a value. */
export type Path = readonly string[];
type Checked = { value: unknown; problems?: undefined } | { problems: string; paths: Path[] };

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
  if (!validators.has(schema)) {
    const { Validator } = await import("@cfworker/json-schema");
    const validator = new Validator(structuredClone(schema), "2020-12", false);
    validators.set(schema, (value) => {
      const { valid, errors } = validator.validate(value);
      const causes = errors.filter(({ keyword }) => keyword !== "properties" && keyword !== "items").slice(0, 5);
      const problems = causes.map(({ instanceLocation, error }) =>
        `${instanceLocation.slice(2) || "arguments"}: ${error}`
      );
      const paths = errors.map(({ instanceLocation }) => decodeURI(instanceLocation).split("/").slice(1));
      return valid ? { value } : { problems: problems.join(" "), paths };
    });
  }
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
