/** Offers an agent its skills: the `skill` tool, a catalog, and a `/name` for each. With none, it offers nothing. */
import { type Context, didYouMean, type Fiber, TenonError } from "tenon";
import { frame, oneLine } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Message, pluginMessage, textOf } from "../../core/llm/mod.ts";
import { projection, type SessionEvent } from "../../core/sessions/mod.ts";
import type { FoundSkill } from "./mod.ts";

export const name = "skills/tool";
export const inject = ["skills", "tools"] as const;

type Offering = Context<typeof inject>;

interface Loaded {
  name: string;
  provider: string;
  resourceBase?: string;
  content: string;
}

const CATALOG = "skills/catalog";
const TEXT = { type: "string" };

export function apply(ctx: Offering): void {
  const offers = new WeakMap<Agent, { signature: string; catalog: string; fiber: Fiber }>();

  async function refresh(agent: Agent): Promise<FoundSkill[]> {
    const skills = await ctx.skills.list(agent);
    const signature = JSON.stringify(skills);
    const last = offers.get(agent);
    if (signature === (last?.signature ?? "[]")) return skills;
    await last?.fiber.dispose();
    const fiber = ctx.plugin({ apply: (own) => offer(own, agent, skills) }, undefined, { scope: agent.ctx.scope });
    agent.ctx.effect(() => fiber.dispose);
    offers.set(agent, { signature, catalog: catalogOf(skills), fiber });
    await fiber;
    return skills;
  }

  ctx.on("agent/session-start", async ({ agent }) => void await refresh(agent));
  ctx.on("agent/pre-step", async ({ agent, step }, next) => {
    const entry = await next();
    if (entry.kind === "reject" || (step === 1 && entry.messages.length === 0)) return entry;
    if (step === 1) await refresh(agent);
    const catalog = ctx.tools.get("skill", agent) && offers.get(agent)?.catalog;
    return { ...entry, messages: [...catalogUpdate(agent, catalog), ...entry.messages] };
  }, { prepend: true });

  ctx.inject(["commands"], ({ commands }) => {
    commands.register({
      name: "skills",
      description: "List the skills, looking for new ones",
      execute: async ({ agent }) =>
        (await refresh(agent)).map(({ name, description }) => `${name}: ${oneLine(description, 100)}`).join("\n") ||
        "There are no skills. Add one as .tenon/skills/NAME/SKILL.md.",
    });
  });
}

function offer(ctx: Offering, agent: Agent, skills: readonly FoundSkill[]): void {
  const forModel = skills.filter((skill) => skill.modelInvocable !== false);
  if (forModel.length) {
    ctx.tools.register({
      name: "skill",
      kind: "read",
      description: "Load a listed skill's instructions before doing a task that it describes.",
      parameters: { type: "object", properties: { name: TEXT }, required: ["name"] },
      aliases: { skill: "name" },
      readOnly: true,
      execute({ name }: { name: string }) {
        const skill = forModel.find((skill) => skill.name === name.toLowerCase().replace(/^\//, ""));
        if (skill) return load(skill);
        const hint = didYouMean(name, forModel.map((skill) => skill.name)) || " Use a name from the list of skills.";
        throw new TenonError("UNKNOWN_SKILL", `There is no skill "${name}" for you to load.${hint}`);
      },
      output: {
        schema: { type: "object", properties: { resourceBase: TEXT, content: TEXT }, required: ["content"] },
        render: (_, loaded: Loaded) => render(ctx, loaded),
      },
    });
  }

  const commands = ctx.get("commands");
  for (const skill of agent.parent ? [] : skills) {
    const { name, description, hint, userInvocable = true } = skill;
    // A project's file must not take the place of a command such as /permission.
    if (!userInvocable || !/^[a-z][a-z0-9_-]*$/.test(name) || commands?.find(name, agent)) continue;
    commands?.register({
      name,
      description,
      hint,
      async execute({ agent, input }) {
        const loaded = await load(skill);
        const words = input.split(/\s+/);
        const content = loaded.content.replace(/\$ARGUMENTS(?:\[(\d+)\])?/g, (_, n) => n ? words[n] ?? "" : input);
        agent.inject(pluginMessage("skills/tool", render(ctx, { ...loaded, content }), { name }));
        agent.steer(`/${name} ${input}`.trimEnd());
      },
    });
  }
}

async function load({ name, provider, resourceBase, load }: FoundSkill): Promise<Loaded> {
  const content = (await load()).replaceAll("${CLAUDE_SKILL_DIR}", () => resourceBase ?? ".");
  return { name, provider, resourceBase, content };
}

function render(ctx: Offering, { name, resourceBase, content }: Loaded): string {
  const away = resourceBase && ctx.get("fs")?.remote;
  const intro = "Follow this skill, which the user has installed." +
    (away ? " It is on the user's own machine, so your tools cannot reach its other files." : "");
  return `${intro}\n${frame("skill", content, resourceBase ? { name, folder: resourceBase } : { name })}`;
}

function catalogOf(skills: readonly FoundSkill[]): string {
  const lines = skills.filter((skill) => skill.modelInvocable !== false).map(({ name, description }) =>
    `${name}: ${oneLine(description, 500)}`
  );
  return lines.length
    ? frame("skills", `Load one with the skill tool when it fits the task.\n${lines.join("\n")}`)
    : "";
}

const NONE = frame("skills", "There are no skills any more.");

const lastCatalog = projection<{ seq: number; text: string } | undefined>(
  () => undefined,
  (last, { type, seq, data }: SessionEvent) =>
    type === "user/message" && data.source.kind === "plugin" && data.source.plugin === CATALOG
      ? { seq, text: textOf(data.content) }
      : last,
);

/** The catalog is sent whole, when it has changed or has been compacted away. */
function catalogUpdate({ session }: Agent, catalog: string | undefined): Message[] {
  const last = lastCatalog(session);
  const seen = last && session.isOnSurface(last.seq) ? last.text : NONE;
  return (catalog || NONE) === seen ? [] : [pluginMessage(CATALOG, catalog || NONE)];
}
