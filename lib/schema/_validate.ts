import { dereference, Validator } from "@cfworker/json-schema";
import { type JsonSchema, messageOf } from "tenon";
import type { Checked } from "./mod.ts";

const LISTED_PROBLEMS = 5;
/** A schema with none of these constrains nothing, and is most likely an example of the value. */
const CONSTRAINTS = ["type", "properties", "items", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"];
const TYPE = { enum: ["object", "array", "string", "number", "integer", "boolean", "null"] };
const SCHEMA = { $ref: "#" };
const SCHEMAS = { type: "array", items: SCHEMA };
const BY_NAME = { type: "object", additionalProperties: SCHEMA };
/** The part of the specification's own schema that people get wrong. */
const META = {
  type: ["object", "boolean"],
  properties: {
    type: { if: { type: "array" }, then: { items: TYPE }, else: TYPE },
    properties: BY_NAME,
    $defs: BY_NAME,
    definitions: BY_NAME,
    items: { if: { type: "array" }, then: SCHEMAS, else: SCHEMA },
    additionalProperties: SCHEMA,
    anyOf: SCHEMAS,
    oneOf: SCHEMAS,
    allOf: SCHEMAS,
    required: { type: "array", items: { type: "string" } },
    enum: { type: "array", minItems: 1 },
    pattern: { type: "string", format: "regex" },
  },
};
/** These only say that something further in is wrong. */
const CONTAINERS = ["properties", "items", "$ref", "if"];

export function validatorOf(schema: JsonSchema, whole: string): (value: unknown) => Checked {
  const draft = String(schema.$schema).includes("draft-04") ? "4" : "2020-12";
  const validator = new Validator(structuredClone(schema), draft, false);
  return (value) => {
    const { valid, errors } = validator.validate(value);
    if (valid) return { value };
    const causes = errors.filter(({ keyword }) => !CONTAINERS.includes(keyword)).slice(0, LISTED_PROBLEMS);
    return {
      problems: causes.map(({ instanceLocation, error }) => `${instanceLocation.slice(2) || whole}: ${error}`).join(
        " ",
      ),
      paths: errors.map(({ instanceLocation }) => decodeURI(instanceLocation).split("/").slice(1)),
    };
  };
}

const checkSchema = new Validator(META as JsonSchema, "2020-12");

export function schemaProblem(schema: JsonSchema): string | undefined {
  if (!CONSTRAINTS.some((key) => key in schema)) {
    return 'it has no "type". Write, for example, {"type": "object", "properties": {"label": {"type": "string"}}}.';
  }
  const innermost = checkSchema.validate(schema).errors.at(-1);
  if (innermost) return `${innermost.instanceLocation.slice(2)}: ${innermost.error}`;
  try {
    const known = dereference(structuredClone(schema));
    const stray = Object.values(known).map(Object).find((part) => part.$ref && !(part.__absolute_ref__ in known));
    return stray && `its $ref "${stray.$ref}" leads nowhere. Only references within the schema are followed.`;
  } catch (error) {
    return messageOf(error);
  }
}
