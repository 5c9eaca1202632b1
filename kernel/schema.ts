import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { didYouMean, TenonError } from "./errors.ts";
import { isRecord } from "./json.ts";

/** Any Standard Schema: zod, valibot, arktype. */
export type Schema<T = unknown> = StandardSchemaV1<unknown, T>;
export type JsonSchema = { readonly [keyword: string]: unknown };

/** Validates a plugin's config and fills its defaults. A key that the schema would drop is an error. */
export function parseConfig<T>(schema: Schema<T>, config: unknown): T {
  const result = schema["~standard"].validate(config);
  if (result instanceof Promise) throw new TenonError("INVALID_CONFIG", "Config must be a synchronous schema.");
  const mayHaveStrays = result.issues || hasDroppedKey(config, result.value);
  const problems = mayHaveStrays ? strayKeys(config, jsonSchemaOf(schema, "input"), "") : [];
  if (problems.length === 0 && !result.issues) return result.value;
  throw new TenonError("INVALID_CONFIG", `Invalid config: ${problems.join(" ") || describeIssues(result.issues!)}`);
}

/** One line: `path: problem; path: problem`. */
export function describeIssues(issues: readonly StandardSchemaV1.Issue[]): string {
  return issues.map(({ path = [], message }) => {
    const keys = path.map((segment) => String(typeof segment === "object" ? segment.key : segment));
    return keys.length ? `${keys.join(".")}: ${message}` : message;
  }).join("; ");
}

/** The JSON Schema of what a schema takes or gives, if its library can say. */
export function jsonSchemaOf(schema: Schema, side: "input" | "output"): JsonSchema | undefined {
  const { jsonSchema } = schema["~standard"] as Partial<StandardJSONSchemaV1.Props>;
  return jsonSchema?.[side]({ target: "draft-07", libraryOptions: { unrepresentable: "any" } });
}

function hasDroppedKey(input: unknown, output: unknown): boolean {
  if (typeof input !== "object" || typeof output !== "object" || !input || !output) return false;
  return Object.entries(input).some(([key, item]) => !(key in output) || hasDroppedKey(item, Reflect.get(output, key)));
}

function strayKeys(value: unknown, schema: unknown, path: string): string[] {
  if (!isRecord(schema)) return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => strayKeys(item, schema.items, `${path}${index}.`));
  if (!isRecord(value)) return [];
  const { properties, additionalProperties } = schema;
  return Object.entries(value).flatMap(([key, item]) => {
    if (isRecord(properties) && Object.hasOwn(properties, key)) {
      return strayKeys(item, properties[key], `${path}${key}.`);
    }
    if (additionalProperties || !isRecord(properties)) return strayKeys(item, additionalProperties, `${path}${key}.`);
    const known = Object.keys(properties);
    return [`unknown key "${path}${key}".${didYouMean(key, known) || ` Valid keys: ${known.join(", ")}.`}`];
  });
}
