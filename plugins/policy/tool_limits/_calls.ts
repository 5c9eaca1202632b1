/** What the rules say of one call. */
import { admits, commandsIn, plainCommandsIn, stops } from "../../../lib/commands/mod.ts";
import { globMatcher } from "../../../lib/glob/mod.ts";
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
  const path = textIn("path", tool, exec.arguments);
  if (path && exec.agent) return verdict(await pathTest(exec.agent, path));
  const subjects = subjectsOf(tool, exec);
  // A workflow might start the very agent that a pattern forbids.
  if (subjects.length === 0) return verdict((_, isAllowed) => !isAllowed && tool?.kind === "delegate");
  return verdict((pattern) => subjects.some((subject) => isLike(pattern, subject)));
}

/** As OpenCode reads a pattern: `*` crosses folders. */
function isLike(pattern: string, subject: string): boolean {
  return matchesWildcard(pattern.replaceAll("**/", "*").toLowerCase(), subject.toLowerCase());
}

/** What a call is about, in each way that people write it. */
function subjectsOf(tool: Tool | undefined, { name, arguments: args }: Execution): string[] {
  if (name === "subagent") return [(args.provider || "general-purpose").replaceAll(" ", "-")];
  if (name === "skill") return [args.name.replace(/^\//, "")];
  const url = URL.parse(textIn("url", tool, args) ?? "");
  return url ? [`domain:${url.hostname}`, url.href] : [];
}

/** Whether a pattern is about the path, as OpenCode reads it or as a rule is read. */
async function pathTest({ ctx, cwd }: Agent, path: string): Promise<(pattern: string, isAllowed: boolean) => boolean> {
  const fs = ctx.get("fs")!;
  const [real, folder] = await Promise.all([fs.resolve(path, cwd), fs.resolve(cwd)]);
  // A run may have no leave to look at the home folder, and then no path is in it.
  const home = await fs.resolve("~").catch(() => "~");
  const inside = (top: string) => real.startsWith(`${top}/`) ? [real.slice(top.length + 1)] : [];
  const spellings = [
    real,
    `/${real}`,
    ...inside(home).map((rest) => `~/${rest}`),
    ...inside(folder).flatMap((rest) => [rest, `/${rest}`, `./${rest}`]),
  ];
  return (pattern, isAllowed) => {
    const glob = pattern.replace(/\/$/, "");
    const [matches, matchesAbove] = [glob, `${glob}/**`].map(globMatcher);
    // A name on its own is refused at any depth.
    const names = isAllowed ? [] : inside(folder).flatMap((rest) => rest.split("/"));
    return names.some(matches) ||
      spellings.some((each) => isLike(pattern, each) || matches(each) || matchesAbove(each));
  };
}
