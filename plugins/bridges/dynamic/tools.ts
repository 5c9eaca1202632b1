import { type Context, didYouMean, TenonError } from "tenon";
import * as z from "zod";
import { KINDS, resolvePath } from "../../../kernel/boot/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/approval/mod.ts";
import { projection } from "../../core/sessions/mod.ts";
import { agentOf, type Execution } from "../../core/tools/mod.ts";
import { DEFAULT_EVENTS, DEFAULT_SERVICES } from "../../policy/confine/mod.ts";
import { Running } from "./_running.ts";
import type { Definition } from "./mod.ts";

export const name = "dynamic/tools";
export const inject = ["app", "tools"] as const;

const EXAMPLE = `import * as z from "zod";
export const inject = ["tools"];
export function apply(ctx) {
  ctx.tools.register({ name: "double", description: "Double a number.", parameters: z.object({ n: z.number() }), execute: ({ n }) => n * 2 });
  ctx.tools.guard((exec) => exec.name === "bash" && /sudo/.test(exec.arguments.command) ? "No sudo" : undefined);
  ctx.on("tools/result", ({ exec, result }) => {});
}`;

const Name = z.string().regex(/^[a-z][\w-]{0,63}$/i);
const Named = z.object({ name: Name });
const list = z.array(z.string().min(1)).optional();

const definitionsOf = projection<Map<string, Definition>>(() => new Map(), (definitions, { type, data }) => {
  if (type === "plugin/defined") definitions.set(data.name, data);
  if (type === "plugin/undefined") definitions.delete(data.name);
  return definitions;
});

export function apply(ctx: Context<typeof inject>): void {
  const running = new WeakMap<Agent, Running>();
  const approved = new WeakSet<Definition>();

  function runningOf(exec: Execution): Running {
    const agent = agentOf(exec);
    return running.get(agent) ?? running.set(agent, new Running(ctx, agent)).get(agent)!;
  }

  async function approve(definition: Definition, exec: Execution): Promise<void> {
    const asked = Object.entries(definition.permissions).filter(([, values]) => values.length);
    if (asked.length === 0 || approved.has(definition)) return;
    for (const kind of KINDS) {
      for (const value of definition.permissions[kind] ?? []) ctx.app.grants?.check(kind, value);
    }
    const wish = asked.map(([kind, values]) => `${kind}: ${values.join(", ")}`).join("; ");
    const { name: toolName, callId, signal } = exec;
    const reason = `The plugin "${definition.name}" asks for ${wish}`;
    const request = { agent: agentOf(exec), toolName, callId, signal, reason, arguments: { ...definition } };
    if ((await ctx.get("approval")?.request(request))?.outcome !== "allowed-once") {
      throw new TenonError("TOOL_DENIED", `${reason}, which was not approved. Define it without permissions.`);
    }
    approved.add(definition);
  }

  function statusOf(definition: Definition, exec: Execution): object {
    const { name, permissions } = definition;
    const [version, error] = [runningOf(exec).versionOf(name), runningOf(exec).failures.get(name)];
    const running = version === definition ? "running" : "running an older version";
    const stopped = error ? "failed" : "stopped";
    return { name, state: version ? running : stopped, permissions, error };
  }

  ctx.tools.register({
    name: "plugin_define",
    description: "Define a plugin for yourself, or a new version of it: a TypeScript module that exports inject and " +
      "apply(ctx). See plugin_inspect for the API. It has no file, network or process access unless you ask for " +
      "permissions, which need approval. Start it with plugin_run.",
    parameters: z.object({
      name: Name,
      code: z.string().max(1_000_000),
      permissions: z.strictObject({ read: list, write: list, net: list, env: list, run: list, services: list })
        .optional(),
    }),
    execute({ name, code, permissions = {} }, exec) {
      const { session, cwd } = agentOf(exec);
      const [read, write] = [permissions.read, permissions.write].map((all) =>
        all?.map((path) => resolvePath(cwd, path))
      );
      session.append("plugin/defined", { name, code, permissions: { ...permissions, read, write } });
      return statusOf(defined(name, exec), exec);
    },
  });
  ctx.tools.register({
    name: "plugin_run",
    description: "Start a plugin that you defined. If it fails, all of it is undone and the old version goes on.",
    parameters: Named,
    async execute({ name }, exec) {
      const definition = defined(name, exec);
      await approve(definition, exec);
      await runningOf(exec).run(definition, exec.signal);
      return statusOf(definition, exec);
    },
  });
  ctx.tools.register({
    name: "plugin_stop",
    description: "Stop a plugin and undo all that it registered.",
    parameters: Named,
    async execute({ name }, exec) {
      await runningOf(exec).stop(name);
      return statusOf(defined(name, exec), exec);
    },
  });
  ctx.tools.register({
    name: "plugin_undefine",
    description: "Stop a plugin and forget it.",
    parameters: Named,
    async execute({ name }, exec) {
      await runningOf(exec).stop(defined(name, exec).name);
      agentOf(exec).session.append("plugin/undefined", { name });
      return { name, state: "undefined" };
    },
  });
  ctx.tools.register({
    name: "plugin_inspect",
    description: "Show your plugins and the services and events that they may use; or one plugin, with its code.",
    parameters: Named.partial(),
    readOnly: true,
    execute: ({ name }, exec) =>
      name ? { ...statusOf(defined(name, exec), exec), code: defined(name, exec).code } : {
        plugins: Array.from(definitionsOf(agentOf(exec).session).values(), (each) => statusOf(each, exec)),
        services: DEFAULT_SERVICES,
        events: DEFAULT_EVENTS.map((family) => `${family}/*`),
        example: EXAMPLE,
      },
  });
}

function defined(name: string, exec: Execution): Definition {
  const definitions = definitionsOf(agentOf(exec).session);
  if (definitions.has(name)) return definitions.get(name)!;
  const hint = didYouMean(name, [...definitions.keys()]) || " Define it with plugin_define.";
  throw new TenonError("UNKNOWN_PLUGIN", `There is no plugin "${name}".${hint}`);
}
