/** A tool as the confined process offers it to the host. */
import { type JsonSchema, jsonSchemaOf, type Schema, snapshot, TenonError } from "tenon";
import type { Tool } from "../../core/tools/mod.ts";
import { explained } from "./_advice.ts";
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
