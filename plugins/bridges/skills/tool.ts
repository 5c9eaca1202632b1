/** Offers an agent its skills: the `skill` tool, a catalog, and a `/name` for each. With none, it offers nothing. */
import { type Context, didYouMean, type Fiber, TenonError } from "tenon";
import { frame, oneLine } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { isCommandName } from "../../core/commands/mod.ts";
import { type Message, pluginMessage, textOf } from "../../core/llm/mod.ts";
import { projection, type SessionEvent } from "../../core/sessions/mod.ts";
import type { Loaded } from "./_invoke.ts";
import { type FoundSkill, INVOCATION, MAX_DESCRIPTION, slashNameOf } from "./mod.ts";

export const name = "skills/tool";
export const inject = ["skills", "tools"] as const;

type Offering = Context<typeof inject>;

const CATALOG = "skills/catalog";
const MAX_CATALOG = 65_536;
const TEXT = { type: "string" };

export function apply(ctx: Offering): void {
  const offers = new WeakMap<Agent, { signature: string; catalog: string; fiber: Fiber }>();
  const refreshes = new WeakMap<Agent, Promise<unknown>>();

  /** One at a time, or two would register the same tool. */
  function refresh(agent: Agent): Promise<FoundSkill[]> {
    const done = Promise.resolve(refreshes.get(agent)).then(() => reoffer(agent));
    refreshes.set(agent, done.catch(() => {}));
    return done;
  }

  async function reoffer(agent: Agent): Promise<FoundSkill[]> {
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
  // Its file may have been written since the last turn.
  ctx.on("command/missing", async ({ agent }) => void await refresh(agent));
  // A package may have come or gone. An agent that is at work looks again with its next turn.
  ctx.on("app/changed", async () => {
    for (const agent of ctx.get("agents")?.list() ?? []) if (agent.status === "idle") await refresh(agent);
  });
  ctx.on("agent/pre-step", async ({ agent, step, signal }, next) => {
    const entry = await next();
    if (entry.kind === "reject" || (step === 1 && entry.messages.length === 0)) return entry;
    if (step === 1) await refresh(agent);
    const catalog = ctx.tools.get("skill", agent) && offers.get(agent)?.catalog;
    const messages = catalogUpdate(agent, catalog);
    for (const message of entry.messages) {
      const { source } = message;
      const pending = source.kind === "plugin" && source.plugin === INVOCATION && source.data;
      if (pending) {
        messages.push(...await (await import("./_invoke.ts")).carryOut(ctx, agent, message, pending, signal));
      } else messages.push(message);
    }
    return { ...entry, messages };
  }, { prepend: true });

  ctx.inject(["commands"], ({ commands }) => {
    commands.register({
      name: "skills",
      description: "List the skills and your own commands, looking for new ones",
      execute: async ({ agent }) =>
        (await refresh(agent)).map(({ name, description }) => `${name}: ${oneLine(description, 100)}`).join("\n") ||
        "There are no skills. Add one as .tenon/skills/NAME/SKILL.md.",
    });
  });
}

async function offer(ctx: Offering, agent: Agent, skills: readonly FoundSkill[]): Promise<void> {
  const { invocation, load, render } = await import("./_invoke.ts");
  const forModel = skills.filter((skill) => skill.modelInvocable !== false);
  if (forModel.length) {
    ctx.tools.register({
      name: "skill",
      kind: "read",
      description: "Load a listed skill's instructions before doing a task that it describes.",
      parameters: { type: "object", properties: { name: TEXT, args: TEXT }, required: ["name"] },
      aliases: { skill: "name", arguments: "args" },
      readOnly: true,
      execute({ name, args = "" }: { name: string; args?: string }, exec) {
        const skill = forModel.find((skill) => skill.name === name.toLowerCase().replace(/^\//, ""));
        if (skill) return load(ctx, exec.agent ?? agent, skill, args);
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
  const isTaken = (name: string): boolean => commands?.find(name, agent) !== undefined;
  for (const skill of agent.parent ? [] : skills) {
    const name = slashNameOf(skill, isTaken);
    if (skill.userInvocable === false || !isCommandName(name) || isTaken(name)) continue;
    commands?.register({
      name,
      description: oneLine(skill.description, 500),
      hint: skill.hint,
      async execute({ agent, input }) {
        agent.inject(await invocation(ctx, agent, skill, input));
        agent.steer(`/${name} ${input}`.trimEnd());
      },
    });
  }
}

/** Descriptions are whole while they all fit, and else each gets an equal share. */
function catalogOf(skills: readonly FoundSkill[]): string {
  const listed = skills.filter((skill) => skill.modelInvocable !== false);
  if (listed.length === 0) return "";
  const linesOf = (length: number): string =>
    listed.map(({ name, description }) => `${name}: ${oneLine(description, length)}`).join("\n");
  const whole = linesOf(MAX_DESCRIPTION);
  const lines = whole.length <= MAX_CATALOG ? whole : linesOf(Math.max(80, Math.floor(MAX_CATALOG / listed.length)));
  return frame("skills", `Load one with the skill tool when it fits the task.\n${lines}`);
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
