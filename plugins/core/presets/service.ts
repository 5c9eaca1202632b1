import { type Context, didYouMean, type Disposer, type Fiber, messageOf, Scope, TenonError } from "tenon";
import * as z from "zod";
import type { Subtree } from "../../../kernel/boot/mod.ts";
import { unlessMissing } from "../../../lib/files/mod.ts";
import type { Agent } from "../agents/mod.ts";
import type {} from "../commands/mod.ts";
import type { Preset } from "./mod.ts";

export const name = "presets/service";
export const inject = ["app"] as const;
export const Config = z.object({
  default: z.string().default("standard").describe("The preset of new sessions"),
  override: z.string().optional().describe("The preset of new and resumed sessions, as --preset sets it"),
});

/** The rows of each are the bundle `preset/<id>`. `standard` has none: it is what `base` registers for everyone. */
const BUILT_IN: Record<string, string> = {
  standard: "The everyday tools",
  code: "The same tools, through programs alone",
  minimal: "Only read, write, edit and bash",
  full: "Adds terminals, session search and plugins that the agent writes",
};
const ID = /^[a-z0-9][a-z0-9-]*$/;

/** One version of a preset. An edit makes another, and agents keep the one that they joined. */
interface Mounted {
  plugin: Subtree;
  scope: Scope;
  fiber: Fiber;
  users: number;
}

/** It outlives a restart of this plugin, which must find the agents' old scopes in order to replace them. */
const presetScopes = new WeakSet<Scope>();

export async function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): Promise<void> {
  const folder = `${ctx.app.home}/presets`;
  const latest = new Map<string, Mounted>();
  const memberships = new WeakMap<Agent, Disposer>();

  function ids(): string[] {
    const entries = unlessMissing(() => [...Deno.readDirSync(folder)]) ?? [];
    const own = entries.map(({ name }) => name).filter((name) => ID.test(name));
    return [...new Set([...Object.keys(BUILT_IN), ...own.sort()])];
  }

  function sourceOf(id: string): string {
    if (Object.hasOwn(BUILT_IN, id)) return `preset/${id}`;
    const file = `${folder}/${id}/tenon.patch.yml`;
    if (ids().includes(id)) return file;
    const hint = didYouMean(id, ids()) || ` Use one of ${ids().join(", ")}, or create ${file}.`;
    throw new TenonError("INVALID_CONFIG", `There is no preset "${id}".${hint}`);
  }

  async function describe(id: string): Promise<Preset> {
    if (Object.hasOwn(BUILT_IN, id)) return { id, description: BUILT_IN[id] };
    const problem = await ctx.app.subtree(sourceOf(id)).then(() => undefined, messageOf);
    return { id, description: `${folder}/${id}`, problem };
  }

  /** If the preset cannot be mounted, the agent keeps the one that it had. */
  async function join(agent: Agent, id: string): Promise<void> {
    const next = id === "standard" ? undefined : await use(agent, id);
    const left = memberships.get(agent);
    if (!next && !left) return;
    const outermost = agent.ctx.scope.chain().findLast((scope) => scope.parent && !presetScopes.has(scope))!;
    outermost.parent = next?.scope ?? ctx.scope;
    if (next) memberships.set(agent, next.release);
    await left?.();
  }

  async function use(agent: Agent, id: string): Promise<{ scope: Scope; release: Disposer }> {
    const plugin = await ctx.app.subtree(sourceOf(id));
    const old = latest.get(id);
    let mounted = old!;
    if (old?.plugin.version !== plugin.version || old.fiber.state === "FAILED" || old.plugin.hasCrashed()) {
      const scope = new Scope(ctx.scope);
      presetScopes.add(scope);
      const fiber = ctx.plugin(plugin, undefined, { name: `preset ${id}`, scope, sealed: true });
      latest.set(id, mounted = { plugin, scope, fiber, users: 0 });
    }
    const unloadIfUnused = (each: Mounted) => each.users || latest.get(id) === each || each.fiber.dispose();
    mounted.users++;
    const leave: Disposer = ctx.effect(() => () => void release());
    const release: Disposer = agent.ctx.effect(() => () => {
      mounted.users--;
      leave();
      return unloadIfUnused(mounted);
    });
    if (old) await unloadIfUnused(old);
    await mounted.fiber.ready();
    return { scope: mounted.scope, release };
  }

  async function select(agent: Agent, id: string): Promise<void> {
    if (agent.parent || agent.session.latest("turn/start")) {
      throw new TenonError("USAGE", `This session has begun, so it keeps its preset; start a new one for "${id}".`);
    }
    await join(agent, id);
    if (id !== presetOf(agent)) agent.session.append("agent-preset/selected", { preset: id });
  }

  ctx.on("agent/setup", async ({ agent }) => {
    const { session, parent } = agent;
    const isNew = !session.latest("turn/start");
    const chosen = isNew && session.header.agentPreset ? loggedIn(agent) : config.override;
    const id = parent ? presetOf(parent) : chosen ?? loggedIn(agent) ?? (isNew ? config.default : "standard");
    // A child's scope lies inside its parent's, and so inside the same version of the preset.
    if (!parent || !agent.ctx.scope.chain().includes(parent.ctx.scope)) await join(agent, id);
    if (id !== presetOf(agent)) session.append("agent-preset/selected", { preset: id });
  });

  ctx.provide("agentPresets", { of: presetOf, select, list: () => Promise.all(ids().map(describe)) });
  ctx.inject(["commands"], ({ commands }) => {
    commands.register({
      name: "preset",
      description: "Show the agent's preset, or choose another before the first message",
      hint: "[NAME]",
      async execute({ agent, input }) {
        if (input.trim()) await select(agent, input.trim());
        return `Preset: ${presetOf(agent)}. There are ${ids().join(", ")}.`;
      },
    });
  });

  sourceOf(config.override ?? config.default);
  for (const agent of ctx.get("agents")?.list() ?? []) if (!agent.parent) await join(agent, presetOf(agent));
}

function loggedIn({ session }: Agent): string | undefined {
  return session.latest("agent-preset/selected")?.data.preset ?? session.header.agentPreset;
}

function presetOf(agent: Agent): string {
  return loggedIn(agent) ?? "standard";
}
