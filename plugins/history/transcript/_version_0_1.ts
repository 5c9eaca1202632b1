/** Logs from Tenon 0.1.0 do not say what a tool is, that a command failed, nor what was answered. */
import { type Content, textOf } from "../../core/llm/mod.ts";
import type { Traits } from "../../core/tools/mod.ts";
import type { Answer } from "../../work/questions/mod.ts";

const path = "file_path";
export const TRAITS = new Map<string, Traits>([
  ["read", { kind: "read", roles: { path } }],
  ["read_image", { kind: "read", roles: { path } }],
  ["skill", { kind: "read" }],
  ["glob", { kind: "search", roles: { title: "pattern" } }],
  ["grep", { kind: "search", roles: { title: "pattern" } }],
  ["web_fetch", { kind: "fetch", roles: { url: "url" } }],
  ["web_search", { kind: "fetch" }],
  ["write", { kind: "change", roles: { path, newText: "content" } }],
  ["edit", { kind: "change", roles: { path, oldText: "old_string", newText: "new_string" } }],
  ["bash", { kind: "run", roles: { command: "command" } }],
  ["run_code", { kind: "delegate", roles: { program: "code" } }],
  ["workflow", { kind: "delegate", roles: { program: "script" } }],
  ["subagent", { kind: "delegate" }],
  ["todo_write", { kind: "manage", roles: { checklist: "todos" } }],
  ["exit_plan_mode", { kind: "manage", roles: { markdown: "plan" } }],
  ["ask_user_question", { kind: "manage", roles: { questions: "questions" } }],
]);

export function failureIn(content: readonly Content[]): string | undefined {
  return /^\[(exit code: \d+|killed by \w+)\]$/m.exec(textOf(content))?.[1].replace(":", "");
}

export function answersIn({ answers = [] }: { answers?: readonly Answer[] }): string[][] {
  return answers.map(({ selected, custom }) => [selected, custom ?? []].flat());
}
