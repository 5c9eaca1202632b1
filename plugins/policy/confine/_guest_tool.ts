/** A tool as the confined process offers it to the host. */
import { type JsonSchema, jsonSchemaOf, messageOf, type Schema, snapshot, TenonError } from "tenon";
import { resolvePath } from "../../../kernel/boot/mod.ts";
import type { Tool } from "../../core/tools/mod.ts";
import { inAnyProject } from "./_advice.ts";
import { plainPartsOf } from "./_plain_parts.ts";
import type { RemoteSchema, RemoteTool } from "./_services.ts";

export function remoteTool(tool: Tool): RemoteTool {
  const { name, output } = tool;
  if (typeof tool.execute !== "function") {
    throw new TenonError("INVALID_TOOL", `Cannot register the tool "${name}": it needs an execute function.`);
  }
  const { json, validate } = remoteSchema(tool.parameters ?? {}, "input");
  return {
    ...plainPartsOf(tool),
    preview: tool.preview?.bind(tool),
    parameters: {
      json,
      async validate(args) {
        const result = await validate(args);
        return result.issues ? result : { ...result, overlaps: tool.isConcurrencySafe?.(result.value) };
      },
    },
    output: output?.schema && remoteSchema(output.schema, "output"),
    async execute(exec) {
      try {
        const value = snapshot(await tool.execute(exec.arguments, exec) ?? null);
        return { value, content: exec.direct ? output?.render?.(exec.arguments, value) : undefined };
      } catch (error) {
        throw explained(error);
      }
    },
  };
}

/** Even a plain JSON Schema is checked here, since its patterns can take for ever. */
function remoteSchema(schema: Schema | JsonSchema, side: "input" | "output"): RemoteSchema {
  if ("~standard" in schema) {
    const standard = schema as Schema;
    return {
      json: jsonSchemaOf(standard, side),
      validate: async (value) => await standard["~standard"].validate(value),
    };
  }
  return {
    json: schema,
    async validate(value) {
      if (Object.keys(schema).length === 0) return { value };
      const { Validator } = await import("@cfworker/json-schema");
      const { valid, errors } = new Validator(structuredClone(schema), "2020-12", false).validate(value);
      const issues = errors.slice(-5).map(({ instanceLocation, error }) => (
        { message: error, path: instanceLocation.split("/").slice(1) }
      ));
      return valid ? { value } : { issues };
    },
  };
}

/** Turns Deno's advice to add a flag into the line that the row lacks. */
export function explained(error: unknown): unknown {
  const [, kind, given] = /Requires (\w+) access(?: to "(.*?)")?/.exec(messageOf(error)) ?? [];
  if (!kind) return error;
  // In a row, a relative path would start at the patch file.
  const path = given && (kind === "read" || kind === "write") && resolvePath(Deno.cwd(), given);
  const value = path || given;
  const line = ["read", "write", "net", "env", "run"].includes(kind)
    ? `add ${kind}: ${value === undefined ? "true" : `[${value}]`} to its permissions`
    : 'if you trust it, write "permissions: inherit"';
  return new TenonError(
    "PERMISSION_DENIED",
    `The plugin has no ${kind} access${value ? ` to ${value}` : ""}; ${line}.${
      path ? inAnyProject(path, Deno.cwd()) : ""
    }`,
  );
}
