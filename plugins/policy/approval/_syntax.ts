/** From a rule's text to what it is about. Tenon's forms and Claude Code's end up the same. */
import { didYouMean, TenonError } from "tenon";
import { isHostPattern } from "../../../lib/hosts/mod.ts";
import type { Effect, SavedRule } from "../../core/approval/mod.ts";
import { parsePath, type PathPattern } from "./_paths.ts";

export interface Rule {
  effect: Effect;
  text: string;
  origin: string;
  /** Patterns for the names of tools. */
  tools?: readonly string[];
  command?: string;
  path?: PathPattern & { access: "read" | "write" };
  host?: string;
  skill?: string;
  /** The provider of a subagent. */
  agent?: string;
  /** If it was saved from an approval. */
  saved?: SavedRule;
  /** If it was written for another agent. */
  isForeign?: boolean;
}

type Target = Omit<Rule, "effect" | "text" | "origin" | "saved" | "isForeign">;

/** Claude Code's names for tools. */
const TOOLS = new Map(Object.entries({
  Bash: ["bash", "terminal_open", "terminal_send"],
  PowerShell: ["bash", "terminal_open", "terminal_send"],
  Read: ["read", "read_image", "glob", "grep", "lsp"],
  Edit: ["edit", "write"],
  MultiEdit: ["edit"],
  NotebookEdit: ["edit"],
  Write: ["write"],
  Glob: ["glob"],
  Grep: ["grep"],
  LSP: ["lsp"],
  WebFetch: ["web_fetch"],
  WebSearch: ["web_search"],
  Agent: ["subagent", "workflow"],
  Task: ["subagent", "workflow"],
  Skill: ["skill"],
  TodoWrite: ["todo_write"],
  AskUserQuestion: ["ask_user_question"],
  ExitPlanMode: ["exit_plan_mode"],
}));

const command = (pattern: string): Target => ({ command: pattern.replace(/(?<!\s)\s*:\*$/, " *") });
const read = (pattern: string): Target => ({ path: { ...parsePath(pattern), access: "read" } });
const write = (pattern: string): Target => ({ path: { ...parsePath(pattern), access: "write" } });
const subagent = (type: string): Target => type === "general-purpose" ? { tools: TOOLS.get("Agent") } : { agent: type };

/** The names that take a pattern in brackets. Each throws the problem with a pattern that it cannot take. */
const FORMS: Record<string, (pattern: string) => Target> = {
  Bash: command,
  PowerShell: command,
  Read: read,
  Glob: read,
  Grep: read,
  Edit: write,
  Write: write,
  MultiEdit: write,
  NotebookEdit: write,
  Network: host,
  WebFetch(pattern) {
    if (!pattern.startsWith("domain:")) throw new Error("write it as WebFetch(domain:example.com)");
    return host(pattern.slice("domain:".length).trim());
  },
  Agent: subagent,
  Task: subagent,
  Skill: (pattern) => ({ skill: pattern.replace(/[ :]\*$/, "") }),
};

/** Fails with `INVALID_CONFIG`. */
export function parseRule(effect: Effect, text: string, origin: string): Rule {
  try {
    return { effect, text, origin, ...targetOf(text.trim(), effect) };
  } catch (cause) {
    const message = `Cannot use the ${effect} rule "${text}" of ${origin}: ${(cause as Error).message}.`;
    throw new TenonError("INVALID_CONFIG", message.replace(/\?\.$/, "?"), { cause });
  }
}

function targetOf(text: string, effect: Effect): Target {
  if (!text) throw new Error("it is empty");
  const [, name, rest] = /^([\w*-]+)\s*\((.*)$/s.exec(text) ?? [];
  if (!name) return bare(text, effect);
  const form = Object.keys(FORMS).find((known) => known.toLowerCase() === name.replaceAll("_", "").toLowerCase());
  if (!form) {
    const hint = didYouMean(name, Object.keys(FORMS)) ||
      " Only Bash, Read, Edit, Network, WebFetch, Agent and Skill do";
    throw new Error(`${name} takes no pattern in brackets.${hint}`);
  }
  if (!rest.endsWith(")")) throw new Error('it must end with ")". In a YAML list, put each rule in quotes');
  const pattern = rest.slice(0, -1).trim();
  if (!pattern) throw new Error(`its brackets are empty; for every call, write ${form} or ${form}(*)`);
  const isWholeTool = pattern === "*" && TOOLS.has(form) && ![read, write].includes(FORMS[form]);
  return isWholeTool ? { tools: TOOLS.get(form) } : FORMS[form](pattern);
}

/** Whether a rule that cannot be parsed is an exception, is empty, or is about a tool that only another agent has. */
export function stopsNothing(text: string): boolean {
  const [, name, pattern] = /^\s*([\w-]+)\((.*)\)\s*$/s.exec(text) ?? [];
  if (!name) return text.trim() === "";
  if (Object.hasOwn(FORMS, name)) return pattern.startsWith("!");
  return !TOOLS.has(name) && /^[A-Z]/.test(name) && !didYouMean(name, Object.keys(FORMS));
}

/** A tool's name, or a command with any arguments. One word may be either, and allows only the tool. */
function bare(text: string, effect: Effect): Target {
  // A plugin's tool may have that very name.
  if (TOOLS.has(text)) return { tools: [...TOOLS.get(text)!, ...effect === "allow" ? [] : [text]] };
  if (text === "Network") return { host: "*" };
  if (/^mcp__\S+$/.test(text)) return { tools: text.split("__").length === 2 ? [text, `${text}__*`] : [text] };
  const anyArguments = `${text.replace(/(?<!\s)\s+\*$/, "")} *`;
  if (!/^[\w*-]+$/.test(text)) return { command: anyArguments };
  return { tools: [text], command: effect === "allow" ? undefined : anyArguments };
}

function host(pattern: string): Target {
  if (pattern === "*" || isHostPattern(pattern)) return { host: pattern };
  throw new Error("a host is written as example.com, example.com:8080 or *.example.com, with no scheme or path");
}

export function nameOf({ effect, text, origin }: Rule): string {
  return `${effect} rule "${text}" of ${origin}`;
}

/** For the model, which would otherwise ask for a wider sandbox. */
export function deniedBy(rule: Rule): string {
  return `the ${nameOf(rule)} forbids it, and no approval lifts that. Do not work around it.`;
}
