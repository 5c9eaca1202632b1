/** The rules that people wrote for Claude Code, Cursor's command line and OpenCode. */
import { describeIssues, TenonError } from "tenon";
import * as z from "zod";
import { readSettings } from "../../../lib/settings/mod.ts";
import type { RuleSet } from "../../core/approval/mod.ts";

type Rules = Omit<RuleSet, "origin" | "isForeign">;

const Texts = z.array(z.string()).default([]);
const Action = z.enum(["allow", "ask", "deny"]);
const Actions = z.union([Action, z.record(z.string(), Action)]);
const Settings = z.object({
  permissions: z.object({ deny: Texts, ask: Texts, allow: Texts }).optional(),
  permission: z.union([Action, z.record(z.string(), Actions)]).optional(),
});

/** OpenCode's names for what a rule is about. */
const OPENCODE_FORMS: Record<string, string> = { bash: "Bash", edit: "Edit", read: "Read" };
const OPENCODE_TOOLS: Record<string, string> = {
  ...OPENCODE_FORMS,
  webfetch: "WebFetch",
  websearch: "WebSearch",
  task: "Agent",
  skill: "Skill",
};

export async function permissionsIn(file: string): Promise<RuleSet | undefined> {
  const { data, error } = Settings.safeParse(await readSettings(file));
  if (error) throw new TenonError("INVALID_CONFIG", `${file}: ${describeIssues(error.issues)}.`);
  const { permissions, permission } = data;
  const rules = permission ? fromOpenCode(permission) : permissions && fromLists(permissions);
  const isEmpty = !rules || Object.values(rules).flat().length === 0;
  return isEmpty ? undefined : { ...rules, origin: file, isForeign: true };
}

/** Cursor's `Shell(git)` is Claude Code's `Bash(git *)`. */
function fromLists({ deny, ask, allow }: Record<"deny" | "ask" | "allow", string[]>): Rules {
  const translate = (rule: string) =>
    rule.replace(/^Shell\(([^:]*)(?::(.*))?\)$/s, (_, program, rest = "*") => `Bash(${program} ${rest})`);
  return { deny: deny.map(translate), ask: ask.map(translate), allow: allow.map(translate) };
}

/**
 * In OpenCode the last pattern that matches wins, and here the strictest. So an `allow` makes no exception, and a `*`
 * that has exceptions becomes a question, whose answer can be saved.
 */
function fromOpenCode(permission: NonNullable<z.infer<typeof Settings>["permission"]>): Rules {
  const rules = { deny: [] as string[], ask: [] as string[], passedOver: [] as string[] };
  for (const [tool, actions] of Object.entries(typeof permission === "string" ? { "*": permission } : permission)) {
    const patterns = Object.entries(typeof actions === "string" ? { "*": actions } : actions);
    for (const [index, [pattern, action]] of patterns.entries()) {
      if (action === "allow") continue;
      const name = (pattern === "*" ? OPENCODE_TOOLS : OPENCODE_FORMS)[tool];
      const hasExceptions = pattern === "*" && patterns.slice(index).some(([, later]) => later === "allow");
      if (name && !hasExceptions) rules[action].push(pattern === "*" ? name : `${name}(${pattern})`);
      else if (name) rules.ask.push(name);
      else rules.passedOver.push(`${action} for ${tool} ${pattern}`);
    }
  }
  return rules;
}
