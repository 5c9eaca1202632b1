/** Gives each session the settings of the project that it works in. Without any, no more than this file is loaded. */
import { type Context, type Fiber, messageOf } from "tenon";
import * as z from "zod";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/commands/mod.ts";
import type {} from "../../core/doctor/mod.ts";
import { type Location, locationOf } from "../../policy/sandbox/mod.ts";
import type { RulesFile } from "./_load.ts";
import type { FullReview } from "./_review.ts";
import { localFolder, sourcesIn, userLimits } from "./_sources.ts";
import type { Project } from "./mod.ts";

export const name = "project/service";
export const inject = ["app", "agents"] as const;
export const Config = z.strictObject({
  pins: z.record(z.string(), z.record(z.string(), z.record(z.string(), z.string()))).default({})
    .describe("The hashes of the files that are trusted for this run, as --trust sets them"),
});

export function apply(ctx: Context<typeof inject>, { pins }: z.infer<typeof Config>): void {
  const { home, cwd } = ctx.app;
  const reviews = () => import("./_review.ts");
  const store = () => import("./_store.ts");
  const review = async (folder: string): Promise<FullReview> =>
    (await reviews()).review(locationOf(folder), home, pins);
  /** They outlast their session's own scope, for its SessionEnd hooks. */
  const loaded = new Map<Agent, Fiber>();
  const warned = new Set<string>();

  /** A worktree lacks the files that are not committed, and a task is bound by where its batch was started. */
  async function limit(own: Context<[]>, bounding: readonly Location[]): Promise<void> {
    const locations = bounding.flatMap((at) =>
      at.project === at.top ? [at] : [at, { ...at, top: at.project, cwd: at.project + at.cwd.slice(at.top.length) }]
    );
    const sources = locations.flatMap((at) => sourcesIn(at, home)).filter(({ holds }) => holds.includes("limits"));
    const files = new Map<string, RulesFile>(userLimits().map((path) => [path, { path }]));
    for (const source of sources) files.set(source.path, source);
    for (const path of ctx.get("hooks")?.files() ?? []) files.set(path, { ...files.get(path), path, isOwn: true });
    if (files.size) await (await import("./_load.ts")).loadLimits(own, [...files.values()]);
  }

  async function widen(location: Location, agent?: Agent): Promise<FullReview | undefined> {
    if (sourcesIn(location, home).length === 0) return undefined;
    const [found, { loadTrusted }] = await Promise.all([review(location.cwd), import("./_load.ts")]);
    const trusted = found.files.filter(({ status }) => status === "trusted");
    if (trusted.length === 0) return found;
    const apply = (own: Context<["app"]>) => loadTrusted(own, location, trusted, agent);
    const fiber = ctx.plugin({ apply }, undefined, { scope: agent?.ctx.scope });
    if (agent) loaded.set(agent, fiber);
    await fiber;
    return found;
  }

  async function tell(found: FullReview): Promise<void> {
    // The question says the same, and more.
    if (ctx.get("projectQuestion")?.willAsk(found)) return;
    const [{ beyondOwn }, { notesOn }] = await Promise.all([reviews(), import("./_words.ts")]);
    for (const note of notesOn(beyondOwn(ctx, found))) {
      if (!warned.has(note)) ctx.warn(note);
      warned.add(note);
    }
  }

  async function release(agent: Agent): Promise<void> {
    const fiber = loaded.get(agent);
    loaded.delete(agent);
    await fiber?.dispose();
  }

  /** After trust was given or taken back. */
  async function refresh({ project, files }: FullReview): Promise<void> {
    const agents = ctx.agents.list().filter(({ parent }) => !parent);
    for (const agent of agents) {
      const location = locationOf(localFolder(ctx, agent));
      if (location.project !== project) continue;
      await release(agent);
      await widen(location, agent);
    }
    if (project !== locationOf(cwd).project || !files.some(({ source }) => source.holds.includes("patch"))) return;
    // A run such as `tenon trust` ends here, and must start nothing of the patch.
    if (ctx.app.profile === "headless") return;
    // A patch may restart the rows that a turn is using.
    Promise.all(agents.map((agent) => agent.whenIdle())).then(() => ctx.app.reload())
      .catch((error) => ctx.warn(`not reloaded: ${messageOf(error)}`));
  }

  ctx.agents.each(async (own, agent) => {
    if (agent.parent) return;
    const location = locationOf(localFolder(ctx, agent));
    const isTask = ["batch", "code"].includes(agent.session.header.origin!);
    await limit(own, isTask ? [location, locationOf(cwd)] : [location]);
    const found = await widen(location, agent);
    if (found) await tell(found);
  });
  ctx.on("agent/disposed", ({ agent }) => release(agent));

  const confirmed = async (folder: string, digest: string) =>
    (await reviews()).reviewAgain(locationOf(folder), home, digest);
  const project: Project = {
    review,
    async trust(folder, digest) {
      const found = await confirmed(folder, digest);
      await (await store()).saveTrust(home, found);
      await refresh(found);
    },
    decline: async (folder, digest) => (await store()).saveDecline(home, await confirmed(folder, digest)),
    async revoke(folder) {
      const found = await review(folder);
      const wasTrusted = await (await store()).forget(home, found.project);
      await refresh(found);
      return wasTrusted;
    },
    async mount() {
      await limit(ctx, [locationOf(cwd)]);
      await widen(locationOf(cwd));
    },
  };
  ctx.provide("project", project);

  ctx.on("doctor/check", async ({ report }) => {
    const { examine } = await import("./_doctor.ts");
    (await examine(ctx, locationOf(cwd), await review(cwd))).forEach(report);
  });
  ctx.inject(["commands"], ({ commands }) =>
    commands.register({
      name: "trust",
      description: "See and trust this project's hooks, MCP servers and other settings",
      hint: "[revoke]",
      yields: true,
      execute: async (invocation) =>
        (await import("./_asking.ts")).runCommand(ctx, localFolder(ctx, invocation.agent), invocation),
    }));
}
