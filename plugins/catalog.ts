/**
 * Every built-in plugin, by its path, with the Deno permissions that it needs. The imports are literal, so that the
 * bundler sees them all, and lazy, so that a run evaluates only what it mounts.
 */
import { type BuiltIn, type Catalog, codeFolder, type Permissions } from "../kernel/boot/mod.ts";
import { parseModel } from "./llm/mod.ts";

const HOME = { read: ["$HOME"], write: ["$HOME"] };

export const catalog: Catalog = {
  "acp/server": { load: () => import("./acp/server.ts"), surface: true },
  "agents/idle": { load: () => import("./agents/idle.ts"), optional: true },
  "agents/service": { load: () => import("./agents/service.ts") },
  "approval/service": { load: () => import("./approval/service.ts") },
  "attachments/local": { load: () => import("./attachments/local.ts"), needs: HOME, optional: true },
  "attachments/read_image": { load: () => import("./attachments/read_image.ts"), optional: true },
  "codemode/command": { load: () => import("../codemode/command.ts"), needs: { read: ["$CWD"] }, surface: true },
  "codemode/quickjs": {
    load: () => import("../codemode/quickjs.ts"),
    // Deno asks for this before it starts a worker.
    needs: () => ({ read: [codeFolder()] }),
    optional: true,
  },
  "codemode/tool": { load: () => import("../codemode/tool.ts"), optional: true },
  "commands/service": { load: () => import("./commands/service.ts") },
  "compaction/pruner": { load: () => import("./compaction/pruner.ts"), optional: true },
  "compaction/service": { load: () => import("./compaction/service.ts"), optional: true },
  "context/file_references": { load: () => import("./context/file_references.ts"), optional: true },
  "context/instructions": {
    load: () => import("./context/instructions.ts"),
    needs: { read: ["$HOME", "$CWD"] },
    optional: true,
  },
  "context/repeat_reminder": { load: () => import("./context/repeat_reminder.ts"), optional: true },
  "context/session_references": { load: () => import("./context/session_references.ts"), optional: true },
  "context/time": { load: () => import("./context/time.ts"), optional: true },
  "credentials/store": { load: () => import("./credentials/store.ts"), needs: HOME },
  "doctor/run": { load: () => import("./doctor/run.ts"), surface: true },
  "dynamic/tools": { load: () => import("./dynamic/tools.ts"), needs: { run: true }, confines: true, optional: true },
  "e2b/client": { load: () => import("./e2b/client.ts"), needs: { net: true, env: ["E2B_*"] } },
  "e2b/fs": { load: () => import("./e2b/fs.ts") },
  "e2b/subprocess": { load: () => import("./e2b/subprocess.ts") },
  "feedback/command": { load: () => import("./feedback/command.ts"), optional: true },
  "feedback/local": { load: () => import("./feedback/local.ts"), needs: HOME, optional: true },
  "fs/local": { load: () => import("./fs/local.ts"), needs: { read: ["$CWD"], write: ["$CWD"] } },
  "fs/read_before_edit": { load: () => import("./fs/read_before_edit.ts"), optional: true },
  "fs/tools": { load: () => import("./fs/tools.ts"), optional: true },
  "goal/service": { load: () => import("./goal/service.ts"), optional: true },
  "headless/run": { load: () => import("./headless/run.ts"), surface: true },
  "hmr/watch": { load: () => import("./hmr/watch.ts"), optional: true },
  "home/leftovers": { load: () => import("./home/leftovers.ts"), needs: HOME, optional: true },
  "hooks/bridge": {
    load: () => import("./hooks/bridge.ts"),
    // Not optional: hooks may be somebody's guards, so a run that cannot start them does not start.
    needs: ({ configPath = [] }) => toRunFrom([configPath].flat()),
  },
  "jobs/service": { load: () => import("./jobs/service.ts"), optional: true },
  "llm/deepseek": {
    load: () => import("./llm/deepseek.ts"),
    needs: endpoint("deepseek", "https://api.deepseek.com"),
    optional: true,
  },
  "llm/model_command": { load: () => import("./llm/model_command.ts"), optional: true },
  "llm/openai": {
    load: () => import("./llm/openai.ts"),
    needs: endpoint("openai", "https://api.openai.com"),
    optional: true,
  },
  "llm/retry": { load: () => import("./llm/retry.ts"), optional: true },
  "llm/service": { load: () => import("./llm/service.ts") },
  "loop/agent_loop": { load: () => import("./loop/agent_loop.ts") },
  "loop/budget": { load: () => import("./loop/budget.ts") },
  "lsp/tool": { load: () => import("./lsp/tool.ts"), optional: true },
  "mcp/client": {
    load: () => import("./mcp/client.ts"),
    // What a server needs besides is checked when it starts, so that the others still work.
    needs: ({ files = [] }) => files.length ? { read: files } : {},
  },
  "mcp/server": { load: () => import("./mcp/server.ts"), surface: true },
  "plan/mode": { load: () => import("./plan/mode.ts"), optional: true },
  "presets/service": { load: () => import("./presets/service.ts"), needs: { read: ["$HOME"] }, optional: true },
  "presets/tools": { load: () => import("./presets/tools.ts") },
  "prompt/service": { load: () => import("./prompt/service.ts") },
  "questions/service": { load: () => import("./questions/service.ts"), optional: true },
  "sandbox/backend": {
    load: () => import("./sandbox/backend.ts"),
    needs: { run: true, env: ["PATH"] },
    confines: true,
    optional: true,
  },
  "sandbox/policy": { load: () => import("./sandbox/policy.ts"), needs: { env: ["HOME", "USERPROFILE", "TMPDIR"] } },
  "schedule/reminders": { load: () => import("./schedule/reminders.ts"), optional: true },
  "sdk/server": { load: () => import("./sdk/server.ts"), surface: true },
  "sessions/cli": { load: () => import("./sessions/cli.ts"), surface: true },
  "sessions/commands": { load: () => import("./sessions/commands.ts"), needs: { write: ["$CWD"] }, optional: true },
  "sessions/jsonl": { load: () => import("./sessions/jsonl.ts"), needs: HOME },
  "sessions/query": { load: () => import("./sessions/query.ts"), needs: HOME, optional: true },
  "sessions/replay": { load: () => import("./sessions/replay.ts"), optional: true },
  "sessions/replay_run": { load: () => import("./sessions/replay_run.ts"), surface: true },
  "sessions/service": { load: () => import("./sessions/service.ts") },
  "sessions/titles": { load: () => import("./sessions/titles.ts"), optional: true },
  "sessions/tools": { load: () => import("./sessions/tools.ts"), optional: true },
  "shell/bash": { load: () => import("./shell/bash.ts") },
  "shell/pwsh": { load: () => import("./shell/pwsh.ts") },
  "shell/tool": { load: () => import("./shell/tool.ts"), optional: true },
  "skills/folders": { load: () => import("./skills/folders.ts"), needs: { read: ["$HOME", "$CWD"] }, optional: true },
  "skills/service": { load: () => import("./skills/service.ts"), optional: true },
  "skills/tool": { load: () => import("./skills/tool.ts"), optional: true },
  "spill/results": { load: () => import("./spill/results.ts"), optional: true },
  "spill/store": { load: () => import("./spill/store.ts"), needs: HOME, optional: true },
  "ssh/client": {
    load: () => import("./ssh/client.ts"),
    needs: { run: true, env: true, read: ["/tmp"], write: ["/tmp"] },
  },
  "ssh/fs": { load: () => import("./ssh/fs.ts") },
  "ssh/subprocess": { load: () => import("./ssh/subprocess.ts") },
  "subagent/acp": { load: () => import("./subagent/acp.ts"), needs: { run: true }, optional: true },
  "subagent/service": { load: () => import("./subagent/service.ts"), optional: true },
  "subprocess/local": { load: () => import("./subprocess/local.ts"), needs: { run: true, env: true }, optional: true },
  "terminal/tools": { load: () => import("./terminal/tools.ts"), optional: true },
  "todo/tool": { load: () => import("./todo/tool.ts"), optional: true },
  "tokens/meter": { load: () => import("./tokens/meter.ts"), optional: true },
  "tools/service": { load: () => import("./tools/service.ts") },
  "tui/chat": { load: () => import("./tui/chat.ts"), surface: true },
  "web/app": { load: () => import("./web/app.ts"), needs: HOME },
  "web/server": {
    load: () => import("./web/server.ts"),
    needs: ({ host = "127.0.0.1", port = 3080 }) => ({ net: [port ? `${host}:${port}` : host] }),
    surface: true,
  },
  "web_access/deepseek": { load: () => import("./web_access/deepseek.ts"), optional: true },
  "web_access/exa": { load: () => import("./web_access/exa.ts"), optional: true },
  "web_access/http": { load: () => import("./web_access/http.ts"), optional: true },
  "web_access/service": { load: () => import("./web_access/service.ts"), optional: true },
  "web_access/tools": { load: () => import("./web_access/tools.ts"), optional: true },
  "workflow/tool": { load: () => import("./workflow/tool.ts"), optional: true },
};

/** The provider of the model that the config of the row `agents` chooses. */
export function chosenProvider(agents: Record<string, unknown>): string {
  const { model } = { ...agents, ...agents.override as object } as { model?: unknown };
  return parseModel(typeof model === "string" ? model : "").provider;
}

/** A provider's row needs its own two variables, and its endpoint if it serves the chosen model. */
function endpoint(defaultProvider: string, defaultUrl: string): BuiltIn["needs"] {
  return ({ provider = defaultProvider, baseUrl, apiKeyEnv }, env, other) => {
    const chosen = chosenProvider(other("agents")) === provider;
    const prefix = String(provider).toUpperCase().replaceAll("-", "_");
    const url = URL.parse(baseUrl ?? (env(`${prefix}_BASE_URL`) || defaultUrl));
    return {
      env: [`${prefix}_BASE_URL`, apiKeyEnv ?? `${prefix}_API_KEY`],
      net: chosen && url ? [`${url.hostname}:${url.port || (url.protocol === "http:" ? 80 : 443)}`] : [],
    };
  };
}

function toRunFrom(files: string[]): Permissions {
  return files.length ? { read: files, run: true, env: true } : {};
}
