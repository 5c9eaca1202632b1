/** The rules that people wrote for Claude Code, Cursor's command line and OpenCode. */
import { describeIssues, TenonError } from "tenon";
import * as z from "zod";
import { readSettings } from "../../../lib/settings/mod.ts";
import type { RuleSet } from "../../core/approval/mod.ts";

type Rules = Omit<RuleSet, "origin" | "isForeign">;

const Texts = z.array(z.string()).default([]);
const Action = z.enum(["allow", "ask", "deny"]);
const Actions = z.union([Action, z.record(z.string(), Action)]);
const OpenCodeRule = z.object({ action: z.string(), resource: z.string(), effect: Action });
const Settings = z.object({
  permissions: z.union([z.object({ deny: Texts, ask: Texts, allow: Texts }), z.array(OpenCodeRule)]).nullish(),
  /** Before OpenCode 2. */
  permission: z.union([Action, z.record(z.string(), Actions)]).optional(),
});

type OpenCodeRule = z.infer<typeof OpenCodeRule>;

/** OpenCode's names for what a rule is about. */
const OPENCODE_FORMS = new Map(Object.entries({ bash: "Bash", shell: "Bash", edit: "Edit", read: "Read" }));
const OPENCODE_TOOLS = new Map([
  ...OPENCODE_FORMS,
  ...Object.entries({ webfetch: "WebFetch", websearch: "WebSearch", task: "Agent", subagent: "Agent", skill: "Skill" }),
]);

export async function permissionsIn(file: string): Promise<RuleSet | undefined> {
  const { data, error } = Settings.safeParse(await readSettings(file));
  if (error) throw new TenonError("INVALID_CONFIG", `${file}: ${describeIssues(error.issues)}.`);
  const permissions = data.permissions ?? listOf(data.permission ?? {});
  const rules = Array.isArray(permissions) ? fromOpenCode(permissions) : {
    deny: permissions.deny.map(translated),
    ask: permissions.ask.map(translated),
    allow: permissions.allow.map(translated),
  };
  return Object.values(rules).flat().length ? { ...rules, origin: file, isForeign: true } : undefined;
}

/** Cursor's forms, and what people write for a home folder and a site. */
function translated(rule: string): string {
  return rule
    .replace(/^Shell\(([^:]*)(?::(.*))?\)$/s, (_, program, rest = "*") => `Bash(${program} ${rest})`)
    .replace(/^Mcp\(([\w*-]+)(?::|, *)([\w*-]+)\)$/, "mcp__$1__$2")
    .replace(/^(Read|Edit|Write)\(\$\{?HOME\}?\//, "$1(~/")
    .replace(/^WebFetch\((?:https?:\/\/)?((?:\*\.)?[\w-]+(?:\.[\w-]+)+)(?:\/\**)?\)$/, "WebFetch(domain:$1)");
}

function listOf(permission: NonNullable<z.infer<typeof Settings>["permission"]>): OpenCodeRule[] {
  const entriesOf = <T>(value: string | Record<string, T>) =>
    Object.entries(typeof value === "string" ? { "*": value as T } : value);
  return entriesOf(permission).flatMap(([action, effects]) =>
    entriesOf(effects).map(([resource, effect]) => ({ action, resource, effect }))
  );
}

/**
 * In OpenCode the last rule that matches wins, and here the strictest. So an `allow` makes no exception, and a `*` that
 * has exceptions becomes a question, whose answer can be saved.
 */
function fromOpenCode(list: readonly OpenCodeRule[]): Rules {
  const rules = { deny: [] as string[], ask: [] as string[], passedOver: [] as string[] };
  for (const [index, { action, resource, effect }] of list.entries()) {
    const name = (resource === "*" ? OPENCODE_TOOLS : OPENCODE_FORMS).get(action);
    const hasExceptions = list.slice(index).some((later) => later.action === action && later.effect === "allow");
    if (effect === "allow") {
      const isException = list.slice(0, index).some((rule) => rule.action === action && rule.effect !== "allow");
      if (isException) rules.passedOver.push(`allow ${action} ${resource}`);
    } else if (!name) rules.passedOver.push(`${effect} ${action} ${resource}`);
    else if (resource !== "*") rules[effect].push(translated(`${name}(${resource})`));
    else rules[hasExceptions ? "ask" : effect].push(name);
  }
  return rules;
}
