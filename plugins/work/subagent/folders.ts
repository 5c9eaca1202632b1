/** Agents that people describe in files. Each is a provider of subagents, with its own prompt and tools. */
import type { Context, Fiber } from "tenon";
import * as z from "zod";
import { within } from "../../../kernel/boot/mod.ts";
import { exists, OPENCODE_SETTINGS, type Place, projectPlaces, userPlaces } from "../../../lib/places/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../core/doctor/mod.ts";
import type { AgentFiles, Host } from "./_files.ts";
import type {} from "./mod.ts";

export const name = "subagent/folders";
export const Config = z.object({
  userHome: z.union([z.string(), z.literal(false)]).default("~").describe(
    "Where other agents keep your own agents; false to read none",
  ),
});

const IN_PROJECT = [".tenon", ".claude", ".codex", ".cursor", ".github", ".opencode"].map((folder) =>
  `${folder}/agents`
)
  .concat(".opencode/agent", ".github/chatmodes", OPENCODE_SETTINGS.project);
const USERS_OWN = [".claude", ".codex", ".cursor", ".copilot", ".config/opencode"].map((folder) => `${folder}/agents`)
  .concat(".config/opencode/agent", OPENCODE_SETTINGS.user);

export function apply(ctx: Context<[]>, config: z.infer<typeof Config>): void {
  // Disabling the row `subagent` removes the whole feature.
  ctx.inject(["app", "subagents", "tools"], (own) => serve(own, config));
}

function serve(ctx: Host, { userHome }: z.infer<typeof Config>): void {
  const { home } = ctx.app;
  const offers = new WeakMap<Agent, { signature: string; fiber: Fiber }>();
  let loading: Promise<AgentFiles> | undefined;
  const files = () => loading ??= import("./_files.ts").then(({ AgentFiles }) => new AgentFiles(ctx));

  function placesFor(agent?: Agent): Place[] {
    const cwd = agent && !ctx.get("subprocess")?.remote ? agent.cwd : ctx.app.cwd;
    const placeAt = (path: string): Place => ({
      path,
      kind: "agents",
      dialect: "claude",
      isInHome: within(home, path),
    });
    return [
      ...projectPlaces(cwd, { agents: IN_PROJECT }),
      ...[placeAt(`${home}/agents`)].filter(exists),
      ...userPlaces(userHome, "agents", USERS_OWN),
      ...ctx.subagents.folders(agent).map((folder) => ({
        ...placeAt(folder.path),
        ...folder,
        root: folder.pluginRoot,
      })),
    ];
  }

  /** A child has its parent's, as its scope lies inside. */
  async function refresh(agent: Agent): Promise<void> {
    if (agent.parent) return;
    const places = placesFor(agent);
    const providers = places.length ? await (await files()).providers(places, agent) : [];
    const signature = JSON.stringify(providers);
    const last = offers.get(agent);
    if (signature === (last?.signature ?? "[]")) return;
    await last?.fiber.dispose();
    const offer = (own: Context): void => providers.forEach((provider) => own.subagents.registerProvider(provider));
    const fiber = ctx.plugin({ inject: ["subagents"], apply: offer }, undefined, { scope: agent.ctx.scope });
    agent.ctx.effect(() => fiber.dispose);
    offers.set(agent, { signature, fiber });
    await fiber;
  }

  ctx.on("agent/session-start", ({ agent }) => refresh(agent));
  ctx.on("agent/pre-step", async ({ agent, step }, next) => {
    if (step === 1) await refresh(agent);
    return next();
  });
  ctx.on("doctor/check", async (checkup) => (await files()).check(placesFor(), checkup));
}
