/** A call as a hook expects to see it: under the name, and with the fields, of the other agent's own tool. */
import { isRecord } from "tenon";
import { locate } from "../../../lib/settings/mod.ts";
import type { Arguments } from "../../core/tools/mod.ts";
import type { Dialect } from "./mod.ts";

export interface ForeignCall {
  /** The first is `tool_name`. A matcher may use any of them. */
  names: string[];
  input: Arguments;
  /** The file that it is about, absolute. */
  path?: string;
}

type Translation = [names: string[], input?: (args: Arguments) => Arguments];

const SHELLS: [string, Translation][] = [
  ["bash", [["Bash"], ({ timeoutMs, ...args }) => ({ ...args, timeout: timeoutMs })]],
  // Or a terminal would be a way round every hook on commands.
  ["terminal_send", [["Bash"], ({ text }) => ({ command: text })]],
];

const TRANSLATIONS: Record<Dialect, Map<string, Translation>> = {
  "claude-code": new Map([
    ...SHELLS,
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
    ["subagent", [["Agent", "Task"], (args) => ({ subagent_type: "general-purpose", ...args })]],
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
    ...SHELLS,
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

export function foreignCall(dialect: Dialect, name: string, args: Arguments, cwd: string): ForeignCall {
  const [names, translate = (args: Arguments) => args] = TRANSLATIONS[dialect].get(name) ?? [[]];
  const path = !name.startsWith("mcp__") && typeof args.file_path === "string"
    ? locate(cwd, args.file_path)
    : undefined;
  // Claude Code gives paths in full, and Codex gives them from the working folder.
  const shown = dialect === "codex" && path?.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path;
  return { names: [...names, name], input: translate(path ? { ...args, file_path: shown } : args), path };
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
