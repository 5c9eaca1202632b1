/** The hooks of a settings file. */
import { describeIssues, didYouMean, isRecord, TenonError } from "tenon";
import * as z from "zod";
import { resolvePath } from "../../kernel/boot/mod.ts";
import { readSettings } from "../settings/mod.ts";
import { type Dialect, HOOK_EVENTS, type HookEvent } from "./mod.ts";

export interface Hook {
  event: HookEvent;
  dialect: Dialect;
  matcher: RegExp;
  /** A permission rule such as `Bash(git *)`, which narrows the matcher. */
  condition?: { tool: string; pattern?: string };
  command: string;
  /** With these, no shell reads `command`. */
  args?: readonly string[];
  shell: "bash" | "powershell";
  timeoutMs: number;
  /** Nothing waits for it. */
  background: boolean;
  /** What `CLAUDE_PLUGIN_ROOT` stands for. */
  root: string;
}

const RULE = /^([\w*-]+)(?:\((.*)\))?$/s;

const Handler = z.object({
  type: z.string().default("command"),
  command: z.string().trim().optional(),
  args: z.array(z.string()).optional(),
  shell: z.enum(["bash", "powershell"]).default("bash"),
  timeout: z.coerce.number().positive().default(600),
  async: z.boolean().default(false),
  if: z.string().trim().regex(RULE, "expected a rule such as Bash(git *)").optional(),
}).refine(({ type, command }) => type !== "command" || command, 'it needs a "command"');

const Groups = z.array(z.object({ matcher: z.string().nullish(), hooks: z.array(Handler) }));

/** A mistake fails the load, for a hook that silently never ran may be somebody's guard. */
export async function readHooks(
  file: string,
  given: Dialect | undefined,
  warn: (message: string) => void,
): Promise<Hook[]> {
  const invalid = (problem: string) => new TenonError("INVALID_CONFIG", `${file}: ${problem}`);
  const settings = await readSettings(file);
  const events = settings.hooks ?? (HOOK_EVENTS.some((event) => event in settings) ? settings : undefined);
  if (!isRecord(events)) throw invalid('it lists no hooks; expected {"hooks": {"PreToolUse": [...]}}.');
  if (settings.disableAllHooks === true) return [];
  const isCodex = /[\\/]\.?codex[\\/.-]|\.toml$/.test(file) && !/[\\/]\.claude[\\/]/.test(file);
  const dialect = given ?? (isCodex ? "codex" : "claude-code");
  const root = resolvePath(file, /[\\/]hooks[\\/]hooks\.json$/.test(file) ? "../.." : "..");

  const hooks: Hook[] = [];
  for (const [name, value] of Object.entries(events)) {
    const event = HOOK_EVENTS.find((known) => known === name);
    if (!event) {
      const hint = didYouMean(name, HOOK_EVENTS);
      if (hint) throw invalid(`there is no event "${name}".${hint}`);
      if (Array.isArray(value) && value.length) warn(`${file}: Tenon has no ${name} event, so those hooks never run.`);
      continue;
    }
    const { data: groups, error } = Groups.safeParse(value);
    if (error) {
      throw invalid(`${describeIssues(error.issues.map((issue) => ({ ...issue, path: [event, ...issue.path] })))}.`);
    }
    for (const group of groups) {
      const matcher = matcherOf(group.matcher?.trim() ?? "", dialect);
      if (!matcher) throw invalid(`the ${event} matcher "${group.matcher}" is not a regular expression.`);
      for (const { type, command, args, shell, timeout, async, if: rule } of group.hooks) {
        if (type !== "command") {
          warn(`${file}: Tenon runs only command hooks, so the "${type}" hook on ${event} never runs.`);
          continue;
        }
        const [, tool, pattern] = RULE.exec(rule ?? "") ?? [];
        const timeoutMs = Math.min(timeout * 1000, 2 ** 31 - 1);
        const condition = tool ? { tool, pattern } : undefined;
        hooks.push({
          event,
          dialect,
          matcher,
          condition,
          command: command!,
          args,
          shell,
          timeoutMs,
          background: async,
          root,
        });
      }
    }
  }
  return hooks;
}

function matcherOf(text: string, dialect: Dialect): RegExp | undefined {
  if (text === "" || text === "*") return /^/;
  const isList = dialect === "claude-code" && /^[\w\s,|-]+$/.test(text);
  try {
    return isList ? new RegExp(`^(${text.split(/\s*[,|]\s*/).join("|")})$`, "i") : new RegExp(text);
  } catch {
    return undefined;
  }
}
