import type { FlagTarget } from "../../kernel/boot/mod.ts";
import { TenonError } from "tenon";
import { parseModel } from "../../plugins/llm/mod.ts";
import type { Area } from "./mod.ts";

export const area: Area = {
  catalog: {
    "agents/service": { load: () => import("../../plugins/agents/service.ts") },
    "commands/service": { load: () => import("../../plugins/commands/service.ts") },
    "credentials/store": {
      load: () => import("../../plugins/credentials/store.ts"),
      needs: { read: ["$HOME"], write: ["$HOME"] },
    },
    "headless/run": { load: () => import("../../plugins/headless/run.ts"), surface: true },
    "llm/service": { load: () => import("../../plugins/llm/service.ts") },
    "loop/agent_loop": { load: () => import("../../plugins/loop/agent_loop.ts") },
    "loop/budget": { load: () => import("../../plugins/loop/budget.ts") },
    "prompt/service": { load: () => import("../../plugins/prompt/service.ts") },
    "sessions/service": { load: () => import("../../plugins/sessions/service.ts") },
    "tools/service": { load: () => import("../../plugins/tools/service.ts") },
  },
  base: [
    { id: "sessions", name: "sessions/service" },
    { id: "llm", name: "llm/service" },
    { id: "tools", name: "tools/service" },
    { id: "agents", name: "agents/service" },
    { id: "system-prompt", name: "prompt/service" },
    { id: "agent-loop", name: "loop/agent_loop" },
    { id: "budget", name: "loop/budget" },
    { id: "commands", name: "commands/service" },
    { id: "credentials", name: "credentials/store" },
  ],
  bundles: { headless: [{ insert: [{ id: "headless", name: "headless/run" }] }] },
  profiles: { headless: ["base", "headless"] },
  flags: {
    "model": {
      value: "[PROVIDER/]ID",
      help: "Default deepseek/deepseek-v4-flash; openai/ID is any compatible server",
      set: (model, tree) => override(tree, { model }),
    },
    "effort": {
      value: "E",
      help: "Reasoning effort; for DeepSeek off, low, high or max",
      set: (effort, tree) => override(tree, { effort }),
    },
    "base-url": {
      value: "URL",
      help: "The endpoint of the model's provider",
      set: (baseUrl, tree) => ({ [providerRow(tree)]: { baseUrl } }),
    },
    "context-window": {
      value: "N",
      help: "The model's window, in tokens",
      set: (n, tree) => ({ [providerRow(tree)]: { contextWindow: number(n) } }),
    },
    "tools": {
      value: "MODE",
      choices: ["native", "code", "both"],
      help: "How tools are offered; default both",
      set: (mode) => ({ tools: { mode } }),
    },
    "continue": {
      short: "c",
      help: "Go on with this folder's last conversation",
      set: (_, { surface }) => ({ [surface]: { continue: true } }),
    },
    "resume": {
      value: "ID",
      help: "Go on with that conversation",
      set: (resume, { surface }) => ({ [surface]: { resume } }),
    },
    "fork": { value: "ID", help: "Go on with a copy of it", set: (fork, { surface }) => ({ [surface]: { fork } }) },
    "ephemeral": { help: "Store nothing", set: () => ({ sessions: { ephemeral: true } }) },
    "json": {
      help: "Print JSON Lines: the session's events, then the result",
      set: (_, { surface }) => ({ [surface]: { json: true } }),
    },
    "max-steps": {
      value: "N",
      help: "Budget of model replies for the whole run",
      set: (n) => ({ budget: { maxSteps: number(n) } }),
    },
    "max-tokens": {
      value: "N",
      help: "Budget of tokens for the whole run",
      set: (n) => ({ budget: { maxTokens: number(n) } }),
    },
    "timeout": {
      value: "SECONDS",
      help: "Budget of time for the whole run",
      set: (n) => ({ budget: { timeoutSeconds: number(n) } }),
    },
  },
};

function override(tree: FlagTarget, settings: object): Record<string, Record<string, unknown>> {
  return { agents: { override: { ...tree.config("agents").override as object, ...settings } } };
}

/** By convention the row of the provider `x` is `llm-x`. */
function providerRow(tree: FlagTarget): string {
  const agents = tree.config("agents");
  const { model } = { ...agents, ...agents.override as object } as { model?: unknown };
  return `llm-${parseModel(typeof model === "string" ? model : "").provider}`;
}

function number(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new TenonError("USAGE", `Expected a number above 0, not "${text}". See tenon --help.`);
}
