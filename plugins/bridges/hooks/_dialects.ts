/** A call as a hook expects to see it: under the name, and with the fields, of the other agent's own tool. */
import { isRecord } from "tenon";
import { locate } from "../../../lib/settings/mod.ts";
import { type Arguments, textIn, type Traits } from "../../core/tools/mod.ts";
import type { Dialect } from "./mod.ts";

export interface ForeignCall {
  /** The first is `tool_name`. A matcher may use any of them. */
  names: string[];
  input: Arguments;
  /** The file that it is about, absolute. */
  path?: string;
}

type Translation = [names: string[], input?: (args: Arguments) => Arguments];

const BASH: Translation = [["Bash"], ({ timeoutMs, ...args }) => ({ ...args, timeout: timeoutMs })];

const TRANSLATIONS: Record<Dialect, Map<string, Translation>> = {
  "claude-code": new Map([
    ["bash", BASH],
    ["read", [["Read"]]],
    ["read_image", [["Read"]]],
    ["write", [["Write", "apply_patch"]]],
    ["edit", [["Edit", "apply_patch"]]],
    ["glob", [["Glob"]]],
    ["grep", [
      ["Grep"],
      ({ include, ignore_case, context, ...args }) => ({ ...args, glob: include, "-i": ignore_case, "-C": context }),
    ]],
    ["web_fetch", [["WebFetch"]]],
    ["web_search", [["WebSearch"], ({ queries }) => ({ query: queries.join("\n") })]],
    ["todo_write", [["TodoWrite"]]],
    ["subagent", [["Agent", "Task"], (args) => ({ subagent_type: args.provider || "general-purpose", ...args })]],
    ["ask_user_question", [["AskUserQuestion"], ({ questions }) => ({
      questions: questions.map(({ multi_select = false, ...rest }: Arguments) => ({
        ...rest,
        multiSelect: multi_select,
      })),
    })]],
    ["exit_plan_mode", [["ExitPlanMode"]]],
    ["skill", [["Skill"], ({ name }) => ({ skill: name })]],
  ]),
  "codex": new Map([
    ["bash", BASH],
    ["write", [
      ["apply_patch", "Write", "Edit"],
      (args) => patch(`Add File: ${args.file_path}`, marked("+", args.content)),
    ]],
    ["edit", [
      ["apply_patch", "Write", "Edit"],
      (args) =>
        patch(`Update File: ${args.file_path}`, "@@", marked("-", args.old_string), marked("+", args.new_string)),
    ]],
    ["subagent", [["spawn_agent", "Agent"], ({ prompt }) => ({ message: prompt })]],
    ["todo_write", [
      ["update_plan"],
      ({ todos }) => ({ plan: todos.map(({ content, status }: Arguments) => ({ step: content, status })) }),
    ]],
    ["ask_user_question", [["request_user_input"]]],
  ]),
};

/** Every name that a matcher may know Tenon's own tools by. */
export function foreignNames(dialect: Dialect): string[] {
  return [...TRANSLATIONS[dialect]].flatMap(([name, [names]]) => [name, ...names]);
}

/** A tool with no twin goes by what it does, or it would be a way round every hook on commands and changes. */
function byTraits(name: string, tool: Traits | undefined, args: Arguments): Translation {
  const command = textIn("command", tool, args);
  if (command !== undefined) return [["Bash"], () => ({ command })];
  return [tool?.kind === "change" ? [name, "Edit", "Write", "apply_patch"] : []];
}

export function foreignCall(
  dialect: Dialect,
  { name, tool, args }: { name: string; tool?: Traits; args: Arguments },
  cwd: string,
): ForeignCall {
  const [names, translate = (args: Arguments) => args] = TRANSLATIONS[dialect].get(name) ?? byTraits(name, tool, args);
  const given = args[pathKeyOf(name, tool)];
  const path = typeof given === "string" ? locate(cwd, given) : undefined;
  // Claude Code gives paths in full, and Codex gives them from the working folder.
  const shown = dialect === "codex" && path?.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path;
  return { names: [...names, name], input: translate(path ? { ...args, file_path: shown } : args), path };
}

/** A server's `file_path` need not be on this side. */
export function pathKeyOf(name: string, tool?: Traits): string {
  return tool?.roles?.path ?? (name.startsWith("mcp__") ? "" : "file_path");
}

/** `tool_response`: the tool's value, with the fields that hooks are known to read. */
export function foreignResponse(dialect: Dialect, { names: [name], path }: ForeignCall, value: unknown): unknown {
  if (!isRecord(value)) return value;
  if (name === "Bash" && "stdout" in value) {
    return dialect === "codex" ? `${value.stdout}${value.stderr}` : { ...value, interrupted: value.timedOut };
  }
  return path ? { ...value, filePath: path, success: true } : value;
}

function patch(header: string, ...lines: string[]): Arguments {
  return { command: ["*** Begin Patch", `*** ${header}`, ...lines, "*** End Patch\n"].join("\n") };
}

function marked(sign: string, text: string): string {
  return sign + text.replace(/\n$/, "").replaceAll("\n", `\n${sign}`);
}
