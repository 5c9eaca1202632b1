/** What the tests of batches and of workers share. */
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
