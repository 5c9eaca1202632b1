/** The hooks of a settings file. */
import { describeIssues, didYouMean, isRecord, TenonError } from "tenon";
import * as z from "zod";
import { resolvePath } from "../../../kernel/boot/mod.ts";
import { readSettings } from "../../../lib/settings/mod.ts";
import { type Dialect, HOOK_EVENTS, type HookEvent, type HookOptions } from "./mod.ts";

export interface Hook {
  event: HookEvent;
  dialect: Dialect;
  /** Where it is from, for messages. */
  file: string;
  matcher: RegExp;
  matcherText: string;
  /** A permission rule such as `Bash(git *)`, which narrows the matcher. */
  condition?: { tool: string; pattern?: string };
  command: string;
  /** With these, no shell reads `command`. */
  args?: readonly string[];
  shell: "bash" | "powershell";
  timeoutMs: number;
  /** Nothing waits for it. */
  background: boolean;
  /** If it cannot start, times out or crashes, that counts as a block. */
  blocksOnFailure: boolean;
  /** Its type, if that is one that Tenon cannot run. */
  unsupported?: string;
  /** What `CLAUDE_PLUGIN_ROOT` stands for. */
  root: string;
  /** Where it runs, if not in the session's folder. */
  folder?: string;
}

const RULE = /^([\w*-]+)(?:\((.*)\))?$/s;

/** Claude Code's events that have no counterpart here. Any other name that is near a known one is a slip. */
const FOREIGN_EVENTS = (
  "Setup PostToolBatch UserPromptExpansion StopFailure Interrupt PostCompact PreModelSwitch PostModelSwitch " +
  "PermissionDenied TeammateIdle TaskCreated TaskCompleted Elicitation ElicitationResult ConfigChange WorktreeCreate " +
  "WorktreeRemove InstructionsLoaded CwdChanged FileChanged DirectoryAdded MessageDisplay PreSkillShellCommand"
).split(" ");
/** Keys that only label a hook. */
const LABELS = ["statusMessage", "description", "name", "id", "comment"];

const OnFailure = z.enum(["continue", "block"]).optional();

const Handler = z.looseObject({
  type: z.string().default("command"),
  command: z.string().trim().optional(),
  args: z.array(z.string()).optional(),
  shell: z.enum(["bash", "powershell"]).default("bash"),
  timeout: z.coerce.number().positive().default(600),
  async: z.boolean().default(false),
  onFailure: OnFailure,
  if: z.string().trim().regex(RULE, "expected a rule such as Bash(git *)").optional(),
}).refine(({ type, command }) => type !== "command" || command, 'it needs a "command"');

const Group = z.looseObject({ matcher: z.string().nullish(), onFailure: OnFailure, hooks: z.array(Handler) });

/** A mistake fails the load, for a hook that silently never ran may be somebody's guard. */
export async function readHooks(
  file: string,
  options: HookOptions,
  warn: (message: string) => void,
): Promise<Hook[]> {
  const invalid = (problem: string) => new TenonError("INVALID_CONFIG", `${file}: ${problem}`);
  const settings = await readSettings(file);
  const events = settings.hooks ?? (HOOK_EVENTS.some((event) => event in settings) ? settings : undefined);
  if (events === undefined && "permissions" in settings) return [];
  if (!isRecord(events)) throw invalid('it lists no hooks; expected {"hooks": {"PreToolUse": [...]}}.');
  if (settings.disableAllHooks === true) return [];
  const isCodex = /[\\/]\.?codex[\\/.-]|\.toml$/.test(file) && !/[\\/]\.claude[\\/]/.test(file);
  const dialect = options.dialect ?? (isCodex ? "codex" : "claude-code");
  const root = options.pluginRoot ?? resolvePath(file, /[\\/]hooks[\\/]hooks\.json$/.test(file) ? "../.." : "..");

  function warnOfStrayKeys(given: object, shape: object): void {
    const known = Object.keys(shape);
    for (const key of Object.keys(given).filter((key) => ![...known, ...LABELS].includes(key) && /^[a-z]/i.test(key))) {
      warn(`${file}: Tenon does not act on a hook's "${key}".${didYouMean(key, known)}`);
    }
  }

  const hooks: Hook[] = [];
  for (const [name, value] of Object.entries(events)) {
    const event = HOOK_EVENTS.find((known) => known === name);
    if (!event) {
      const hint = !FOREIGN_EVENTS.includes(name) && didYouMean(name, HOOK_EVENTS);
      if (hint) throw invalid(`there is no event "${name}".${hint}`);
      if (Array.isArray(value) && value.length) warn(`${file}: Tenon has no ${name} event, so those hooks never run.`);
      continue;
    }
    const { data: groups, error } = z.array(Group).safeParse(value);
    if (error) {
      throw invalid(`${describeIssues(error.issues.map((issue) => ({ ...issue, path: [event, ...issue.path] })))}.`);
    }
    for (const group of groups) {
      const matcherText = group.matcher?.trim() ?? "";
      const matcher = matcherOf(matcherText, dialect);
      if (!matcher) throw invalid(`the ${event} matcher "${group.matcher}" is not a regular expression.`);
      warnOfStrayKeys(group, Group.shape);
      for (const handler of group.hooks) {
        const { type, command = type, args, shell, timeout, async, onFailure = group.onFailure } = handler;
        // To block these is to make the agent go on, which a broken hook must not do for ever.
        const blocksOnFailure = onFailure === "block" && event !== "Stop" && event !== "SubagentStop";
        if (type === "command") warnOfStrayKeys(handler, Handler.shape);
        else {
          const effect = blocksOnFailure ? "always fails, and so blocks" : "never runs";
          warn(`${file}: Tenon runs only command hooks, so the "${type}" hook on ${event} ${effect}.`);
          if (!blocksOnFailure) continue;
        }
        const [, tool, pattern] = RULE.exec(handler.if ?? "") ?? [];
        hooks.push({
          event,
          dialect,
          file,
          matcher,
          matcherText,
          condition: tool ? { tool, pattern } : undefined,
          command,
          args,
          shell,
          timeoutMs: Math.min(timeout * 1000, 2 ** 31 - 1),
          background: async,
          blocksOnFailure,
          unsupported: type === "command" ? undefined : type,
          root,
          folder: options.folder,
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
