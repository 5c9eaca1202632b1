import type { BuiltIn } from "../../kernel/boot/mod.ts";
import { parseModel } from "../../plugins/llm/mod.ts";
import type { Area } from "./mod.ts";

const HOME = { read: ["$HOME"], write: ["$HOME"] };

export const area: Area = {
  catalog: {
    "doctor/run": { load: () => import("../../plugins/doctor/run.ts"), surface: true },
    "llm/deepseek": {
      load: () => import("../../plugins/llm/deepseek.ts"),
      needs: endpoint("deepseek", "https://api.deepseek.com"),
      optional: true,
    },
    "llm/model_command": { load: () => import("../../plugins/llm/model_command.ts"), optional: true },
    "llm/openai": {
      load: () => import("../../plugins/llm/openai.ts"),
      needs: endpoint("openai", "https://api.openai.com"),
      optional: true,
    },
    "llm/retry": { load: () => import("../../plugins/llm/retry.ts"), optional: true },
    "sessions/jsonl": { load: () => import("../../plugins/sessions/jsonl.ts"), needs: HOME },
    "sessions/cli": { load: () => import("../../plugins/sessions/cli.ts"), surface: true },
    "sessions/commands": {
      load: () => import("../../plugins/sessions/commands.ts"),
      needs: { write: ["$CWD"] },
      optional: true,
    },
    "sessions/query": { load: () => import("../../plugins/sessions/query.ts"), needs: HOME, optional: true },
    "sessions/replay": { load: () => import("../../plugins/sessions/replay.ts"), optional: true },
    "sessions/replay_run": { load: () => import("../../plugins/sessions/replay_run.ts"), surface: true },
    "sessions/titles": { load: () => import("../../plugins/sessions/titles.ts"), optional: true },
    "sessions/tools": { load: () => import("../../plugins/sessions/tools.ts"), optional: true },
  },
  base: [
    { id: "session-store", name: "sessions/jsonl" },
    { id: "session-query", name: "sessions/query" },
    { id: "session-titles", name: "sessions/titles" },
    { id: "session-commands", name: "sessions/commands" },
    { id: "replay", name: "sessions/replay" },
    { id: "llm-deepseek", name: "llm/deepseek" },
    { id: "llm-openai", name: "llm/openai" },
    { id: "retry", name: "llm/retry" },
    { id: "model-command", name: "llm/model_command" },
  ],
  flags: {
    replay: {
      value: "ID|FILE",
      help: "Take the model's replies from a recorded session",
      set: (session) => ({ replay: { session } }),
    },
  },
  commands: {
    sessions: {
      usage: "sessions list|show|search|fork|verify|export|rename|archive|delete",
      help: "Stored sessions",
      profile: "headless",
      surface: { id: "sessions-cli", name: "sessions/cli" },
    },
    replay: {
      usage: "replay ID|FILE",
      help: "Run a recorded session again with no model, and say where it departs",
      profile: "headless",
      surface: { id: "replay-run", name: "sessions/replay_run" },
    },
    doctor: {
      usage: "doctor",
      help: "Check the key, the endpoint, the sandbox and MCP servers",
      profile: "headless",
      surface: { id: "doctor", name: "doctor/run" },
    },
  },
};

/** A provider's row needs its own two variables, and its endpoint if it serves the chosen model. */
function endpoint(defaultProvider: string, defaultUrl: string): BuiltIn["needs"] {
  return ({ provider = defaultProvider, baseUrl, apiKeyEnv }, env, other) => {
    const agents = other("agents");
    const { model = "" } = { ...agents, ...agents.override as object } as { model?: unknown };
    const chosen = parseModel(String(model)).provider === provider;
    const prefix = String(provider).toUpperCase().replaceAll("-", "_");
    const url = URL.parse(baseUrl ?? (env(`${prefix}_BASE_URL`) || defaultUrl));
    return {
      env: [`${prefix}_BASE_URL`, apiKeyEnv ?? `${prefix}_API_KEY`],
      net: chosen && url ? [`${url.hostname}:${url.port || (url.protocol === "http:" ? 80 : 443)}`] : [],
    };
  };
}
