/** From what a server lists to what providers accept. */
import { isRecord, type JsonSchema, messageOf, snapshot } from "tenon";
import { clip, sha256 } from "../../../lib/text/mod.ts";
import { matchesWildcard } from "../../../lib/wildcard/mod.ts";
import type { McpServer } from "./mod.ts";

export interface Listed {
  name: string;
  /** The server's own name for it. */
  rawName: string;
  description: string;
  parameters: JsonSchema;
  /** Of its `structuredContent`. */
  output?: JsonSchema;
  readOnly: boolean;
}

/** The tools that pass the server's filter. A malformed one is left out, with a warning. */
export async function usableTools(
  server: McpServer,
  entries: readonly unknown[],
  warn: (problem: string) => void,
): Promise<Listed[]> {
  const { allow = ["*"], deny = [] } = server.tools ?? {};
  const names = entries.filter(isRecord).map(({ name }) => String(name));
  for (const pattern of [...server.tools?.allow ?? [], ...deny]) {
    if (entries.length && !names.some((name) => matchesWildcard(pattern, name))) {
      warn(`its filter "${pattern}" matches no tool; use the server's own names, without mcp__.`);
    }
  }
  const plain = /^[ -~]{1,32}$/.test(server.name);
  const prefix = `mcp__${plain ? safe(server.name) : await hashed(server.name, 32, [server.name])}__`;
  const tools: Listed[] = [];
  for (const entry of entries) {
    const { name: rawName, description, title, inputSchema, outputSchema, annotations, execution } = isRecord(entry)
      ? entry
      : {} as Record<string, unknown>;
    try {
      if (typeof rawName !== "string" || !rawName) throw new Error("it has no name");
      const full = prefix + rawName;
      const name = /^[\w-]{1,64}$/.test(full) ? full : await hashed(full, 64, [server.name, rawName]);
      const isNamedBy = (pattern: string) => matchesWildcard(pattern, rawName);
      if (!allow.some(isNamedBy) || deny.some(isNamedBy)) continue;
      if (isRecord(execution) && execution.taskSupport === "required") continue;
      const input = inputSchema ?? {};
      if (!isRecord(input) || (input.type ?? "object") !== "object") {
        throw new Error("its inputSchema is not of an object");
      }
      tools.push({
        name,
        rawName,
        description: clip(String(description ?? title ?? ""), 8000),
        parameters: repair(snapshot({ ...input, type: "object" })) as JsonSchema,
        output: isRecord(outputSchema) ? repair(snapshot(outputSchema)) as JsonSchema : undefined,
        readOnly: isRecord(annotations) && annotations.readOnlyHint === true,
      });
    } catch (error) {
      warn(`left out the tool ${clip(JSON.stringify(rawName ?? ""), 100)}: ${messageOf(error)}.`);
    }
  }
  return tools;
}

function safe(name: string): string {
  return name.replace(/[^\w-]/g, "_");
}

/** `name` made safe and cut to `length`, kept apart from its look-alikes by a hash of `originals`. */
async function hashed(name: string, length: number, originals: string[]): Promise<string> {
  const digest = await sha256(JSON.stringify(originals));
  return `${safe(name).slice(0, length - 13)}_${digest.slice(0, 12)}`;
}

const HOLDS_NAMED = ["properties", "$defs", "definitions"];
const HOLDS_SCHEMAS = ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"];

/** Fills the gaps that providers reject, and drops what would make every call fail validation here. */
function repair(given: unknown): unknown {
  if (Array.isArray(given)) return given.map(repair);
  if (!isRecord(given)) return given;
  const schema = { ...given };
  for (const key of HOLDS_SCHEMAS) if (key in schema) schema[key] = repair(schema[key]);
  for (const key of HOLDS_NAMED) {
    const named = schema[key];
    if (!isRecord(named)) delete schema[key];
    else schema[key] = Object.fromEntries(Object.entries(named).map(([name, each]) => [name, repair(each)]));
  }
  const types = [schema.type].flat();
  if (types.includes("object")) schema.properties ??= {};
  if (types.includes("array")) schema.items ??= {};
  if (!Array.isArray(schema.required)) delete schema.required;
  for (const key of ["exclusiveMinimum", "exclusiveMaximum"]) if (typeof schema[key] !== "number") delete schema[key];
  try {
    new RegExp(String(schema.pattern), "u");
  } catch {
    delete schema.pattern; // Written for another language. The server still checks it.
  }
  return schema;
}
