/** Loading a skill for the model, and carrying out a person's `/name`. */
import type { Context, Fiber, JsonObject } from "tenon";
import { projectFolders } from "../../../lib/places/mod.ts";
import { withoutCode } from "../../../lib/prompt_files/mod.ts";
import { frame } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Message, pluginMessage, textOf } from "../../core/llm/mod.ts";
import type { ToolLimits } from "../../policy/tool_limits/mod.ts";
import { fill, type Filled } from "./_template.ts";
import { type FoundSkill, INVOCATION } from "./mod.ts";

type Offering = Context<["skills", "tools"]>;

export interface Loaded {
  name: string;
  provider: string;
  resourceBase?: string;
  content: string;
}

/** What is left to do when the turn starts. It is queued with the skill's text, so it lasts as long as that. */
type Pending = {
  name: string;
  commands?: string[];
  /** The part of the text that may mention files. */
  mentions?: string;
  /** The folders that those files must lie in, unless the skill is the user's own. */
  roots?: string[];
  subagent?: string;
  limits?: ToolLimits;
};

const RUN_THEM = "Its !`commands` that have no output here have not been run. Run them with bash first.";

/** For the `skill` tool, which runs nothing: what the skill would run, the model is asked to. */
export async function load(ctx: Offering, agent: Agent, skill: FoundSkill, input: string): Promise<Loaded> {
  const { name, provider, resourceBase, subagent, limits } = skill;
  if (limits) await limitTurn(agent, name, limits);
  const { text, commands, hasOtherCommands, usesInput } = await filled(ctx, agent, skill, input);
  const parts = [
    text,
    input && !usesInput && `ARGUMENTS: ${input}`,
    (commands.length > 0 || hasOtherCommands) && RUN_THEM,
    subagent && !agent.parent && `Give all of the above to a subagent, with the provider "${subagent}".`,
  ];
  return { name, provider, resourceBase, content: parts.filter(Boolean).join("\n\n") };
}

export function render(ctx: Offering, { name, resourceBase, content }: Omit<Loaded, "provider">): string {
  const away = resourceBase && ctx.get("fs")?.remote;
  const intro = "Follow this skill, which the user has installed." +
    (away ? " It is on the user's own machine, so your tools cannot reach its other files." : "");
  return `${intro}\n${frame("skill", content, resourceBase ? { name, folder: resourceBase } : { name })}`;
}

/** The message that goes ahead of a person's `/name input`. */
export async function invocation(ctx: Offering, agent: Agent, skill: FoundSkill, input: string): Promise<Message> {
  const { name, root, subagent, limits } = skill;
  const { text, commands, hasOtherCommands, usesInput } = await filled(ctx, agent, skill, input);
  // A subagent does not see what the person typed.
  const parts = [text, subagent && input && !usesInput && `ARGUMENTS: ${input}`, hasOtherCommands && RUN_THEM];
  const mentions = withoutCode(text).split("\n").filter((line) => /(?<!\S)@\S/.test(line)).join("\n");
  const pending: Pending = {
    name,
    ...commands.length && { commands },
    ...mentions && { mentions },
    ...mentions && root && { roots: [root, projectOf(ctx, agent)] },
    ...subagent && { subagent },
    ...limits && { limits },
  };
  return pluginMessage(INVOCATION, render(ctx, { ...skill, content: parts.filter(Boolean).join("\n\n") }), pending);
}

/**
 * What enters the step for an invocation. It is all done by real calls inside the turn, so that rules, hooks, the
 * sandbox and undo apply as they do to the model's own.
 */
export async function carryOut(
  ctx: Offering,
  agent: Agent,
  message: Message,
  data: JsonObject,
  signal: AbortSignal,
): Promise<Message[]> {
  const { name, commands = [], mentions, roots, subagent, limits } = data as Pending;
  const call = async (tool: string, args: object, about: Record<string, string>): Promise<Message[]> => {
    const result = await ctx.tools.execute(tool, args, { agent, signal, direct: true, byUser: true });
    if (result.error && !signal.aborted) ctx.warn(`/${name}: ${result.error.message}`);
    const text = frame("output", textOf(result.content), about);
    return [pluginMessage("skills/output", text, { name, ...about }), ...result.additionalContexts];
  };

  const messages = [message];
  for (const command of commands) messages.push(...await call("bash", { command }, { command }));
  if (mentions) messages.push(...await ctx.get("fileReferences")?.attach(agent, mentions, { roots, signal }) ?? []);
  if (limits) await limitTurn(agent, name, limits);
  if (!subagent) return messages;

  const prompt = messages.map(({ content }) => textOf(content)).join("\n\n");
  const answer = await call("subagent", { prompt, description: `/${name}`, provider: subagent }, { subagent });
  return [
    pluginMessage("skills/output", `/${name} was given to a subagent. Tell the user what came of it.`, { name }),
    ...answer,
  ];
}

async function limitTurn(agent: Agent, name: string, limits: ToolLimits): Promise<void> {
  const { enforce } = await import("../../policy/tool_limits/mod.ts");
  const fiber: Fiber = agent.ctx.plugin({
    apply(own: Context<[]>) {
      enforce(own, `Until this turn ends, /${name}`, limits);
      own.on("session/event", ({ session, event }) => {
        if (session === agent.session && event.type === "turn/end") return fiber.dispose();
      });
    },
  });
  await fiber;
}

async function filled(ctx: Offering, agent: Agent, skill: FoundSkill, input: string): Promise<Filled> {
  const project = projectOf(ctx, agent);
  return fill(skill, await skill.load(), input, {
    CLAUDE_SKILL_DIR: skill.resourceBase ?? ".",
    CLAUDE_PROJECT_DIR: project,
    CLAUDE_PLUGIN_ROOT: skill.pluginRoot,
    CLAUDE_SESSION_ID: agent.id,
    CLAUDE_EFFORT: agent.config.reasoningEffort ?? "default",
    ...skill.dialect === "copilot" && { workspaceFolder: project, workspaceFolderBasename: project.split("/").at(-1) },
  });
}

function projectOf(ctx: Offering, { cwd }: Agent): string {
  return ctx.get("fs")?.remote ? cwd : projectFolders(cwd).at(-1)!;
}
