/** What the tests of batches and of workers share. */
import assert from "node:assert/strict";
import { call } from "./model.ts";

export const BATCH = ["batch", "tasks.jsonl", "--out", "results.jsonl"];

export const jsonl = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
export const parsed = (text) => text.split("\n").filter(Boolean).map((line) => JSON.parse(line));
export const resultsIn = (ws) => parsed(ws.read("results.jsonl"));
export const prompts = (count) => Array.from({ length: count }, (_, n) => ({ prompt: `task ${n + 1}` }));

/** The prompt of a request, which the tests start with "task" or "run". */
export const promptOf = ({ messages }) =>
  messages.find(({ role, content }) => role === "user" && /^(task|run) /.test(content)).content;
export const toolResultOf = ({ messages }) => messages.findLast(({ role }) => role === "tool")?.content;

/** A model that runs the command of a prompt `run COMMAND` and answers with its output, and repeats any other. */
export function obey(request) {
  const prompt = promptOf(request);
  if (!prompt.startsWith("run ")) return `did ${prompt}`;
  return toolResultOf(request) ?? call("bash", { command: prompt.slice(4) });
}

export function git(cwd, ...args) {
  const settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const { success, stdout, stderr } = new Deno.Command("git", { args: [...settings, ...args], cwd }).outputSync();
  assert.ok(success, new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout).trim();
}

export function commitAll(cwd) {
  git(cwd, "init", "-q", "-b", "main");
  git(cwd, "add", "-A");
  git(cwd, "commit", "-qm", "A commit");
  return git(cwd, "rev-parse", "HEAD");
}
