/** The tools that an agent's file gives it, in any agent's words, as one list of rules of which the last match wins. */
import { isRecord } from "tenon";
import { admits, commandsIn, matchesWildcard, plainCommandsIn, stops } from "../../../lib/commands/mod.ts";
import type { Entry } from "../../../lib/prompt_files/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { type Execution, RUN_CODE, textIn } from "../../core/tools/mod.ts";
import { namesOf } from "./_tool_names.ts";

export interface ToolRule {
  /** As it is written, perhaps with `*`. */
  tool: string;
  /** For a command, a path, a host, a skill or an agent. Without one, the rule is about every call. */
  pattern?: string;
  isAllowed: boolean;
}

/** They give no power: a program's calls meet the same rules, and the other takes a workflow's answer. */
const ALWAYS = [RUN_CODE, "submit_result"];

/** Throws if it cannot tell what is meant, since a guess might give too much. */
export async function toolRulesOf({ place, header, note }: Entry): Promise<ToolRule[]> {
  const rules: ToolRule[] = [];
  const switches = await header.map("tools");
  const listed = switches ? [] : await header.list("tools");
  if (!switches && header.has("tools") && !/^(all|all tools|inherit)$/i.test(listed.join())) {
    rules.push({ tool: "*", isAllowed: false }, ...rulesOf(listed, true));
  }
  const permission = await header.map("permission") ??
    (header.has("permission") ? { "*": await header.text("permission") } : {});
  for (const [tool, value] of [switches ?? {}, permission].flatMap(Object.entries)) {
    for (const [pattern, verdict] of Object.entries(isRecord(value) ? value : { "*": value })) {
      if (![true, false, "allow", "ask", "deny"].includes(verdict as string)) {
        throw new Error(`what it says of ${tool} must be true, false, allow, ask or deny`);
      }
      if (verdict === "ask") note('"ask" refuses, as a subagent can ask nobody');
      rules.push({
        tool,
        pattern: pattern === "*" ? undefined : pattern,
        isAllowed: verdict === true || verdict === "allow",
      });
    }
  }
  rules.push(...rulesOf(await header.list("disallowedTools"), false));
  // To the others, `edit` is every way of changing a file.
  return rules.map((rule) =>
    rule.tool === "edit" && place.dialect !== "claude" ? { ...rule, tool: "editFiles" } : rule
  );
}

/** Such as `Read`, `Bash(git diff:*)` or `Agent(a, b)`. */
function rulesOf(entries: readonly string[], isAllowed: boolean): ToolRule[] {
  return entries.flatMap((entry) => [...entry.matchAll(/([^\s(]+)(?:\(([^)]*)\))?/g)]).flatMap(([, tool, inside]) => {
    if (!inside || inside === "*") return [{ tool, isAllowed }];
    return inside.split(",").map((pattern) => ({ tool, pattern: pattern.trim().replace(/\s*:\*$/, " *"), isAllowed }));
  });
}

/** The mask hides what the child cannot use. The guard also holds patterns, and tools that appear later. */
export function enforce(child: Agent, name: string, rules: readonly ToolRule[]): void {
  if (rules.length === 0) return;
  const tools = child.ctx.get("tools")!;
  const isUsable = (tool: string): boolean => {
    const about = rulesAbout(rules, tool);
    return about.findLast(({ pattern, isAllowed }) => isAllowed || !pattern)?.isAllowed ?? true;
  };
  tools.restrict({ deny: tools.names(child.parent).filter((tool) => !isUsable(tool)) });
  tools.guard(async (exec) => {
    const about = rulesAbout(rules, exec.name);
    if (await permits(about, exec)) return undefined;
    const allowed = about.filter(({ pattern, isAllowed }) => pattern && isAllowed).map(({ pattern }) => pattern);
    return `The agent "${name}" may not make this ${exec.name} call.` +
      (allowed.length ? ` It may for: ${allowed.join(", ")}.` : "");
  });
}

/** The names in rules that are about none of `tools`. */
export function unmatched(rules: readonly ToolRule[], tools: readonly string[]): string[] {
  const known = [...tools, "skill", "lsp", "web_search", "ask_user_question"];
  return rules.map(({ tool }) => tool).filter((tool) => !known.some((name) => isAbout(tool, name)));
}

function rulesAbout(rules: readonly ToolRule[], tool: string): ToolRule[] {
  if (ALWAYS.includes(tool)) return [];
  const about = rules.filter((rule) => isAbout(rule.tool, tool));
  // What is typed into a terminal cannot be held to a pattern, and a job is only as much as the command that began it.
  if (tool.startsWith("terminal_")) {
    return about.map((rule) => ({ ...rule, isAllowed: rule.isAllowed && !rule.pattern, pattern: undefined }));
  }
  if (tool.startsWith("job_")) {
    return about.filter((rule) => rule.isAllowed || !rule.pattern).map((rule) => ({ ...rule, pattern: undefined }));
  }
  return about;
}

function isAbout(written: string, tool: string): boolean {
  return namesOf(tool).some((name) => matchesWildcard(written.toLowerCase(), name));
}

async function permits(rules: readonly ToolRule[], exec: Execution): Promise<boolean> {
  const verdict = (matches: (rule: ToolRule & { pattern: string }) => boolean): boolean =>
    rules.findLast(({ pattern, ...rule }) => !pattern || matches({ ...rule, pattern }))?.isAllowed ?? true;
  if (rules.every(({ pattern }) => !pattern)) return verdict(() => false);

  const tool = exec.agent?.ctx.get("tools")?.get(exec.name, exec.agent);
  const script = textIn("command", tool, exec.arguments);
  if (script !== undefined) {
    const commands = plainCommandsIn(script);
    // No pattern allows a line that cannot be taken apart.
    if (!commands) return verdict(({ pattern, isAllowed }) => !isAllowed && stops(pattern, commandsIn(script)));
    return commands.every((command) =>
      verdict(({ pattern, isAllowed }) =>
        isAllowed ? admits(pattern, command) : stops(pattern, commandsIn(command.written.join(" ")))
      )
    );
  }
  const path = textIn("path", tool, exec.arguments);
  const url = URL.parse(textIn("url", tool, exec.arguments) ?? "");
  const { provider, name } = exec.arguments;
  const subjects = path
    ? await spellingsOf(exec.agent!, path)
    : url
    ? [`domain:${url.hostname}`, url.href]
    : [provider ?? name];
  // A call that shows nothing to match, such as a workflow, might do what a pattern forbids.
  if (typeof subjects[0] !== "string") return verdict(({ isAllowed }) => !isAllowed && tool?.kind === "delegate");
  return verdict(({ pattern }) =>
    subjects.some((subject) => matchesWildcard(pattern.replaceAll("**/", "*").toLowerCase(), subject.toLowerCase()))
  );
}

/** Where a path leads: absolute, and in each way that people write it from the working folder. */
async function spellingsOf({ ctx, cwd }: Agent, path: string): Promise<string[]> {
  const fs = ctx.get("fs")!;
  const [real, folder] = await Promise.all([fs.resolve(path, cwd), fs.resolve(cwd)]);
  if (!real.startsWith(`${folder}/`)) return [real];
  return [real, ...["", "/", "./"].map((start) => start + real.slice(folder.length + 1))];
}
