/** A tool's schemas serve as validation and as the model's documentation. */
import {
  describeIssues,
  isRecord,
  type JsonSchema,
  jsonSchemaOf,
  messageOf,
  type Schema,
  snapshot,
  TenonError,
} from "tenon";
import type { Arguments, Tool, Tools } from "./mod.ts";

type Checked = { value: unknown; problems?: undefined } | { problems: string };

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

export async function parseArguments(tool: Tool, given: unknown): Promise<Arguments> {
  let args = given ?? {};
  try {
    if (typeof args === "string") args = JSON.parse(args.trim() || "{}");
  } catch (error) {
    throw invalid(tool, `they are not valid JSON (${messageOf(error)})`);
  }
  if (!isRecord(args)) throw invalid(tool, "they must be one object");
  let checked = await check(tool.parameters, args);
  if (checked.problems && Object.values(args).includes(null)) {
    // Models write null for "not given".
    checked = await check(
      tool.parameters,
      Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null)),
    );
  }
  if (checked.problems !== undefined) throw invalid(tool, checked.problems);
  return snapshot(checked.value as Arguments);
}

export async function check(schema: Schema | JsonSchema | undefined, value: unknown): Promise<Checked> {
  if (!schema) return { value };
  if (isStandard(schema)) {
    const result = await schema["~standard"].validate(value);
    return result.issues ? { problems: describeIssues(result.issues) } : result;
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
      return valid ? { value } : { problems: problems.join(" ") };
    });
  }
  return validators.get(schema)!(value);
}

function invalid(tool: Tool, problem: string): TenonError {
  const { description, parameters } = describe(tool);
  const { properties, required } = parameters as { properties: object; required?: string[] };
  const keys = Object.keys(properties).map((key) => required?.includes(key) ? key : `${key}?`);
  // The model may have been told only a deferred tool's name.
  const manual = tool.deferred ? `\n${tool.name}: ${description}\nIts JSON Schema: ${JSON.stringify(parameters)}` : "";
  return new TenonError(
    "INVALID_ARGS",
    `Invalid arguments for ${tool.name}: ${problem}. Call it again with {${keys.join(", ")}}.${manual}`,
  );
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
