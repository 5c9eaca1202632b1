import { type Context, didYouMean, Registry, type Scope, TenonError } from "tenon";
import * as z from "zod";
import { CANCEL_GRACE_MS } from "../../../lib/abort/mod.ts";
import type { Agent } from "../agents/mod.ts";
import type { ToolSchema } from "../llm/mod.ts";
import { Queue } from "./_queue.ts";
import { describe, schemaOf } from "./_schemas.ts";
import { KINDS } from "./_traits.ts";
import { type Guard, RUN_CODE, type Tool, type ToolMode, type Tools } from "./mod.ts";

// Compiling a validator takes longer than most runs spend validating.
z.config({ jitless: true });

export const name = "tools/service";
export const Config = z.object({
  mode: z.enum(["native", "code", "both"]).default("both").describe("How tools are offered to the model"),
  maxParallelToolCalls: z.int().positive().default(16).describe(
    "Calls that overlap, such as reads, llm and parallel commands",
  ),
  cancelGraceMs: z.int32().min(0).default(CANCEL_GRACE_MS)
    .describe("How long a call that was cancelled or timed out is waited for"),
});

type Mask = Parameters<Tools["restrict"]>[0];

/** What one set of tools and masks comes to, worked out once. */
interface Listing {
  byName: Map<string, Tool>;
  sorted: readonly Tool[];
  schemas: Partial<Record<ToolMode, readonly ToolSchema[]>>;
}

export function apply(ctx: Context<[]>, config: z.infer<typeof Config>): void {
  const tools = new Registry<Tool>("tool");
  const guards = new Registry<Guard>("guard");
  const masks = new Registry<Mask>("mask");
  const modes = new Registry<ToolMode>("tool mode");
  const listings = new WeakMap<readonly Tool[], WeakMap<readonly Mask[], Listing>>();

  function listingOf(scope: Scope): Listing {
    const [all, active] = [tools.list(scope), masks.list(scope)];
    if (!listings.has(all)) listings.set(all, new WeakMap());
    let listing = listings.get(all)!.get(active);
    if (!listing) {
      const passes = ({ name }: Tool) =>
        active.every(({ allow, deny }) => (allow?.includes(name) ?? true) && !deny?.includes(name));
      const sorted = all.filter(passes).sort((a, b) => a.name < b.name ? -1 : 1);
      listing = { sorted, byName: new Map(sorted.map((tool) => [tool.name, tool])), schemas: {} };
      listings.get(all)!.set(active, listing);
    }
    return listing;
  }

  function modeOf(scope: Scope): ToolMode {
    return listingOf(scope).byName.has(RUN_CODE) ? modes.get(scope, "mode") ?? config.mode : "native";
  }

  function resolve(scope: Scope, name: string, byModel: boolean): Tool {
    const { byName, sorted } = listingOf(scope);
    const mode = modeOf(scope);
    const tool = name === RUN_CODE && byModel && mode === "native" ? undefined : byName.get(name);
    if (!tool) {
      const others = sorted.filter((other) => other.name !== name);
      const everyday = others.filter((other) => !other.deferred).map((other) => other.name);
      const hint = didYouMean(name, others.map((other) => other.name)) || ` Use one of: ${everyday.join(", ")}.`;
      throw new TenonError("UNKNOWN_TOOL", `There is no tool "${name}".${hint}`);
    }
    if (byModel && mode === "code" && name !== RUN_CODE) {
      const member = /^[a-z_$][\w$]*$/i.test(name) ? `.${name}` : `['${name}']`;
      throw new TenonError(
        "UNKNOWN_TOOL",
        `Call ${name} from a program: ${RUN_CODE}({"code": "return await tools${member}({ ... })"}).`,
      );
    }
    return tool;
  }

  ctx.on("agent/stream", ({ agent, chunk }) => {
    if (chunk.type === "tool-call-delta" && chunk.name) {
      agent.ctx.emit("tools/upcoming", { agent, names: [chunk.name] });
    }
  });

  ctx.provide("tools", (caller): Tools => {
    const scopeOf = (agent?: Agent) => (agent?.ctx ?? caller).scope;
    const queue: Tools["queue"] = (options = {}) => {
      const { parent, agent = parent?.agent, signal = parent?.signal, direct = false } = options;
      const scope = scopeOf(agent);
      return new Queue({
        ctx: agent?.ctx ?? caller,
        limit: config.maxParallelToolCalls,
        graceMs: config.cancelGraceMs,
        resolve: (name) => resolve(scope, name, direct && !options.byUser),
        guards: () => guards.list(scope),
      }, { ...options, agent, signal });
    };
    const execute: Tools["execute"] = (name, args, options) =>
      queue(options).submit({ callId: crypto.randomUUID(), name, arguments: args });
    return {
      register: (tool) => tools.add(caller, checked(tool as Tool).name, tool as Tool),
      guard: (guard) => guards.add(caller, Symbol(), guard),
      restrict: (mask) => masks.add(caller, Symbol(), mask),
      setMode: (mode) => modes.add(caller, "mode", mode),
      mode: (agent) => modeOf(scopeOf(agent)),
      list: (agent) => listingOf(scopeOf(agent)).sorted,
      names: (agent) => [...listingOf(scopeOf(agent)).byName.keys()],
      get: (name, agent) => listingOf(scopeOf(agent)).byName.get(name),
      describe,
      schemas(agent) {
        const { sorted, schemas } = listingOf(scopeOf(agent));
        const mode = modeOf(scopeOf(agent));
        return schemas[mode] ??= sorted.filter((tool) => isOffered(tool, mode)).map(schemaOf);
      },
      queue,
      execute,
      async call(name, args, options) {
        const { error, value } = await execute(name, args, options);
        if (error) throw new TenonError(error.code, error.message);
        return value;
      },
    };
  });
}

function isOffered({ name, deferred }: Tool, mode: ToolMode): boolean {
  return mode === "both" ? !deferred : (name === RUN_CODE) === (mode === "code");
}

/** A tool that providers would reject must fail here, where the error can name it, and not in every request. */
function checked(tool: Tool): Tool {
  const refuse = (problem: string): never => {
    throw new TenonError("INVALID_TOOL", `Cannot register the tool "${tool.name}": ${problem}.`);
  };
  if (typeof tool.name !== "string" || !/^[\w-]{1,64}$/.test(tool.name)) {
    refuse('a name is 1 to 64 letters, digits, "_" or "-"');
  }
  if (tool.name === RUN_CODE && !tool.runsPrograms) refuse("that name is reserved");
  if (typeof tool.description !== "string") refuse("it needs a description");
  if (typeof tool.execute !== "function") refuse("it needs an execute function");
  if (tool.timeoutMs! > 2 ** 31 - 1) refuse("timeoutMs can be 2147483647 at most");
  if (tool.kind !== undefined && !KINDS.includes(tool.kind)) refuse(`its kind must be one of ${KINDS.join(", ")}`);
  if (tool.kind === "change" && tool.readOnly) refuse("one that changes files cannot be readOnly");
  // Rules and hooks would never see the argument.
  const keys = tool.roles ? keysOf(tool) : [];
  const stray = Object.values(tool.roles ?? {}).find((key) => key && keys.length && !keys.includes(key));
  if (stray) refuse(`its roles name "${stray}", which is none of its arguments`);
  const type = (tool.parameters as { type?: unknown } | undefined)?.type;
  if (typeof type === "string" && !["object", "pipe"].includes(type)) refuse("its parameters must be an object");
  return tool;
}

/** zod's own list spares a start the making of every JSON Schema. */
function keysOf(tool: Tool): string[] {
  return Object.keys(Object(tool.parameters).shape ?? describe(tool).parameters.properties);
}
