/** JSON Schema as TypeScript. What it cannot say is `unknown`, so the result is always finite and valid. */
import { isRecord, type JsonSchema } from "tenon";
import { oneLine } from "../lib/text/mod.ts";

/** References can make a small schema stand for a huge type. */
const MAX_NODES = 2000;
const MAX_DEPTH = 12;
const PRIMITIVES = new Map(
  Object.entries({ string: "string", number: "number", integer: "number", boolean: "boolean", null: "null" }),
);

/** With `documented`, each property's description comes before it as a comment. */
export function typeOf(root: JsonSchema | undefined, documented = false, unknown = "unknown"): string {
  let nodes = 0;

  function convert(schema: unknown, within: readonly unknown[]): string {
    if (!isRecord(schema) || within.includes(schema) || within.length > MAX_DEPTH || ++nodes > MAX_NODES) {
      return unknown;
    }
    const inner = (part: unknown) => convert(part, [...within, schema]);
    if (typeof schema.$ref === "string") return inner(resolve(root, schema.$ref));
    if ("const" in schema) return JSON.stringify(schema.const);
    if (Array.isArray(schema.enum)) return union(schema.enum.map((value) => JSON.stringify(value)));
    if (Array.isArray(schema.type)) return union(schema.type.map((type) => inner({ ...schema, type })));
    if (!isRecord(schema.properties) || !Object.keys(schema.properties).length) {
      const choices = schema.anyOf ?? schema.oneOf;
      if (Array.isArray(choices)) return union(choices.map(inner));
      if (Array.isArray(schema.allOf)) return schema.allOf.map((part) => grouped(inner(part))).join(" & ") || unknown;
    }
    if (schema.type === "array") {
      const tuple = schema.prefixItems ?? schema.items;
      return Array.isArray(tuple) ? `[${tuple.map(inner).join(", ")}]` : `${grouped(inner(tuple))}[]`;
    }
    if (schema.type !== "object" && !schema.properties) return PRIMITIVES.get(schema.type as string) ?? unknown;

    const required = Array.isArray(schema.required) ? schema.required : [];
    const members = Object.entries(isRecord(schema.properties) ? schema.properties : {}).map(([key, property]) => {
      const about = documented && isRecord(property) ? comment(property.description) : "";
      return `${about && `${about} `}${memberName(key)}${required.includes(key) ? "" : "?"}: ${inner(property)}`;
    });
    if (members.length) return `{${members.join("; ")}}`;
    const open = schema.additionalProperties ?? !schema.properties;
    return open ? `Record<string, ${inner(open)}>` : "{}";
  }

  return convert(root, []);
}

export function memberName(name: string): string {
  return /^[a-z_$][\w$]*$/i.test(name) && name !== "new" ? name : JSON.stringify(name);
}

/** A doc comment that its text cannot close, or nothing. */
export function comment(text: unknown): string {
  return typeof text === "string" && text.trim() ? `/** ${oneLine(text, 4000).replaceAll("*/", "*\\/")} */` : "";
}

function resolve(root: unknown, reference: string): unknown {
  const [base, ...path] = reference.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return base === "#"
    ? path.reduce((node, key) => Object.hasOwn(Object(node), key) && Object(node)[key], root)
    : undefined;
}

function union(types: string[]): string {
  return [...new Set(types)].join(" | ") || "never";
}

function grouped(type: string): string {
  return / [|&] /.test(type) ? `(${type})` : type;
}
