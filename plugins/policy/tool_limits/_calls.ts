/** What the rules say of one call. */
import { admits, commandsIn, plainCommandsIn, stops } from "../../../lib/commands/mod.ts";
import { matchesWildcard } from "../../../lib/wildcard/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Execution, RUN_CODE, textIn, type Tool } from "../../core/tools/mod.ts";
import type {} from "../../machines/fs/mod.ts";
import { isAbout } from "./_names.ts";
import type { ToolLimits, ToolRule } from "./mod.ts";

/** They give no power: a program's calls meet the same rules, and the other takes a workflow's answer. */
const ALWAYS = [RUN_CODE, "submit_result"];

export function rulesAbout({ rules, isReadOnly }: ToolLimits, tool: string): ToolRule[] {
  if (ALWAYS.includes(tool)) return [];
  if (isReadOnly && isAbout("editFiles", tool)) return [{ tool, isAllowed: false }];
  const about = rules.filter((rule) => isAbout(rule.tool, tool));
  // What is typed into a terminal cannot be held to a pattern.
  if (tool.startsWith("terminal_")) {
    return about.map(({ pattern, isAllowed }) => ({ tool, isAllowed: isAllowed && !pattern }));
  }
  // These only look after what another call has started.
  if (/^(job_\w+|send_message|interrupt_agent|list_agents)$/.test(tool)) {
    return about.filter(({ pattern, isAllowed }) => isAllowed || !pattern).map(({ isAllowed }) => ({
      tool,
      isAllowed,
    }));
  }
  return about;
}

export async function permits(rules: readonly ToolRule[], exec: Execution): Promise<boolean> {
  const verdict = (matches: (pattern: string, isAllowed: boolean) => boolean): boolean =>
    rules.findLast(({ pattern, isAllowed }) => !pattern || matches(pattern, isAllowed))?.isAllowed ?? true;
  if (rules.every(({ pattern }) => !pattern)) return verdict(() => false);

  const tool = exec.agent?.ctx.get("tools")?.get(exec.name, exec.agent);
  const script = textIn("command", tool, exec.arguments);
  if (script !== undefined) {
    const commands = plainCommandsIn(script);
    // No pattern allows a line that cannot be taken apart.
    if (!commands) return verdict((pattern, isAllowed) => !isAllowed && stops(pattern, commandsIn(script)));
    return commands.every((command) =>
      verdict((pattern, isAllowed) =>
        isAllowed ? admits(pattern, command) : stops(pattern, commandsIn(command.written.join(" ")))
      )
    );
  }
  const subjects = await subjectsOf(tool, exec);
  // A workflow might start the very agent that a pattern forbids.
  if (subjects.length === 0) return verdict((_, isAllowed) => !isAllowed && tool?.kind === "delegate");
  return verdict((pattern) =>
    subjects.some((subject) => matchesWildcard(pattern.replaceAll("**/", "*").toLowerCase(), subject.toLowerCase()))
  );
}

/** What a call is about, in each way that people write it. */
async function subjectsOf(tool: Tool | undefined, { agent, name, arguments: args }: Execution): Promise<string[]> {
  if (name === "subagent") return [(args.provider || "general-purpose").replaceAll(" ", "-")];
  if (name === "skill") return [args.name.replace(/^\//, "")];
  const url = URL.parse(textIn("url", tool, args) ?? "");
  if (url) return [`domain:${url.hostname}`, url.href];
  const path = textIn("path", tool, args);
  return path && agent ? await spellingsOf(agent, path) : [];
}

async function spellingsOf({ ctx, cwd }: Agent, path: string): Promise<string[]> {
  const fs = ctx.get("fs")!;
  const [real, folder] = await Promise.all([fs.resolve(path, cwd), fs.resolve(cwd)]);
  if (!real.startsWith(`${folder}/`)) return [real];
  return [real, ...["", "/", "./"].map((start) => start + real.slice(folder.length + 1))];
}
