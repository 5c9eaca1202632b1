/** The host's half of each service that a confined plugin uses. */
import { type Context, type Disposer, type JsonSchema, type Schema, TenonError } from "tenon";
import type { Confinement } from "../../../kernel/boot/mod.ts";
import type {} from "../../core/commands/mod.ts";
import type { Content } from "../../core/llm/mod.ts";
import type { Section } from "../../core/prompt/mod.ts";
import type { Execution, Tool } from "../../core/tools/mod.ts";
import type { Any } from "./_channel.ts";
import { checkedFs } from "./_fs.ts";
import { untilAborted } from "./_handles.ts";
import { type PlainParts, plainPartsOf } from "./_plain_parts.ts";
import type { Child } from "./_process.ts";

/** A tool as it crosses. All its code, validation included, runs on the far side. */
export interface RemoteTool extends PlainParts {
  preview?: Tool["preview"];
  parameters?: RemoteSchema;
  output?: RemoteSchema;
  execute(exec: Execution): Promise<{ value: unknown; content?: string | readonly Content[] }>;
}

export interface RemoteSchema {
  json?: JsonSchema;
  validate(value: unknown): Promise<Any>;
}

/** What every confined plugin may register. */
export const REGISTRATIONS: Record<string, (ctx: Context, what: Any, child: Child) => Disposer> = {
  "tools.register": (ctx, tool) => ctx.tools.register(toolOf(tool)),
  "tools.guard": (ctx, guard) => ctx.tools.guard((exec) => untilAborted(guard(exec), exec.signal)),
  "tools.restrict": (ctx, { allow, deny }) =>
    ctx.tools.restrict({ allow: allow && [...allow], deny: deny && [...deny] }),
  "systemPrompt.section": (ctx, section, child) => ctx.systemPrompt.section(whileAlive(section, child)),
  "systemPrompt.context": (ctx, fact, child) => ctx.systemPrompt.context(whileAlive(fact, child) as Any),
  "commands.register"(ctx, { name, description, hint, execute }) {
    // From a nearer scope it would take the place of what a person means to run, such as /permission.
    const taken = ctx.commands.find(name);
    if (taken && !taken.yields) throw new TenonError("DUPLICATE_COMMAND", `There is already a command /${name}.`);
    return ctx.commands.register({
      name,
      description: String(description),
      hint: hint && String(hint),
      execute: async (invocation) => String(await untilAborted(execute(invocation), invocation.signal) ?? ""),
    });
  },
};

/** These only look. */
const QUERIES = ["tools.names", "tools.mode", "commands.list"];
/** These take callbacks that must answer at once, stream, or hold live objects. */
const HOST_ONLY = [
  "agents.registerLoop",
  "agents.each",
  "llm.registerAdapter",
  "systemPrompt.variable",
  "app.run",
  "fs.stream",
];

/** Calls the methods of services for one plugin. */
export function callerFor(
  confinement: Confinement,
): (ctx: Context, service: string, method: string, args: unknown[]) => unknown {
  const { name, permissions } = confinement;
  const files = checkedFs(confinement);
  return (ctx, service, method, args) => {
    const member = `${service}.${method}`;
    if (HOST_ONLY.includes(member)) throw cannotCross(name, `use ctx.${member}`);
    if (service === "fs") return files(ctx, method, args);
    if (!QUERIES.includes(member) && !permissions.services?.includes(service)) {
      throw notGranted(name, `ctx.${member}`, service);
    }
    const target: Any = ctx.get(service as "app");
    if (typeof target?.[method] !== "function" || method in Object.prototype) {
      throw new TenonError("UNKNOWN_METHOD", `There is no method ctx.${member}.`);
    }
    return target[method](...args);
  };
}

export function notGranted(plugin: string, what: string, service: string): TenonError {
  return new TenonError(
    "PERMISSION_DENIED",
    `"${plugin}" may not use ${what}; add services: [${service}] to its permissions. ` +
      'To provide a service, a loop or a model, it needs "permissions: inherit".',
  );
}

export function cannotCross(plugin: string, action: string): TenonError {
  return new TenonError(
    "CANNOT_CONFINE",
    `"${plugin}" cannot ${action} from a process of its own; if you trust it, write "permissions: inherit".`,
  );
}

/** The host asks two things of a tool with no time to wait, so their answers come ahead, with other replies. */
function toolOf(remote: RemoteTool): Tool {
  const { readOnly, parameters, output, execute, preview } = remote;
  const renderings = new WeakMap<object, { json: string; content: string | readonly Content[] }>();
  const overlapping = new Map<string, boolean>();
  const noteOverlap = ({ value, overlaps }: Any) => {
    if (overlapping.size > 1000) overlapping.clear();
    if (overlaps !== undefined) overlapping.set(JSON.stringify(value), overlaps === true);
  };
  return {
    ...plainPartsOf(remote),
    preview,
    parameters: parameters && schemaOf(parameters, noteOverlap),
    isConcurrencySafe: (args) => overlapping.get(JSON.stringify(args)) ?? readOnly === true,
    async execute(args, exec) {
      const { value, content } = await untilAborted(execute(exec), exec.signal);
      if (content !== undefined) renderings.set(args, { json: JSON.stringify(value), content });
      return value;
    },
    output: {
      schema: output && schemaOf(output),
      render(args, value) {
        // A listener may have replaced the value, to redact it, and the old rendering would undo that.
        const [json, made] = [JSON.stringify(value), renderings.get(args)];
        return made?.json === json ? made.content : typeof value === "string" ? value : json;
      },
    },
  };
}

function schemaOf({ json, validate }: RemoteSchema, onResult?: (result: unknown) => void): Schema<Any> {
  const standard = {
    version: 1 as const,
    vendor: "tenon",
    jsonSchema: { input: () => json, output: () => json },
    async validate(value: unknown) {
      const result = await validate(value);
      onResult?.(result);
      return result;
    },
  };
  return { "~standard": standard };
}

/** Text that a dead process would have computed is left out, so that requests go on. */
function whileAlive({ name, order, complete, text }: Section, { channel }: Child): Section {
  if (typeof text !== "function") return { name, order, complete, text: String(text) };
  return { name, order, complete, text: async (agent) => channel.isOpen ? String(await text(agent) ?? "") : "" };
}
