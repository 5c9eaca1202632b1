/** What every profile starts from. The order is for readers: rows start as the services that they inject arrive. */
import type { Row } from "../kernel/boot/mod.ts";
import { KNOWN } from "../plugins/models/llm/mod.ts";

export const base: readonly Row[] = [
  // The spine
  { id: "sessions", name: "sessions/service" },
  { id: "llm", name: "llm/service" },
  { id: "tools", name: "tools/service" },
  { id: "agents", name: "agents/service" },
  { id: "system-prompt", name: "prompt/service" },
  { id: "agent-loop", name: "loop/agent_loop" },
  { id: "budget", name: "loop/budget" },
  { id: "commands", name: "commands/service" },
  { id: "conversation", name: "conversation/service" },
  { id: "credentials", name: "credentials/store" },
  { id: "leftovers", name: "home/leftovers" },

  // Files
  { id: "fs", name: "fs/local" },
  { id: "tool-fs", name: "fs/tools" },
  { id: "read-before-edit", name: "fs/read_before_edit" },
  { id: "checkpoints", name: "checkpoints/service" },

  // Commands and policy
  { id: "approval", name: "approval/service" },
  { id: "secrets", name: "secrets/mask" },
  { id: "sandbox", name: "sandbox/policy" },
  { id: "sandbox-backend", name: "sandbox/backend" },
  { id: "subprocess", name: "subprocess/local" },
  { id: "shell-bash", name: "shell/bash", when: { os: ["linux", "darwin"] } },
  { id: "shell-pwsh", name: "shell/pwsh", when: { os: ["windows"] } },
  { id: "tool-bash", name: "shell/tool" },
  { id: "lsp", name: "lsp/tool" },

  // Code mode and the web
  { id: "code-runtime", name: "codemode/quickjs" },
  { id: "tool-code", name: "codemode/tool" },
  { id: "tool-llm", name: "ask/tool" },
  { id: "web-access", name: "web_access/service" },
  { id: "web-fetch", name: "web_access/http" },
  { id: "web-search-deepseek", name: "web_access/deepseek" },
  { id: "web-search-exa", name: "web_access/exa" },
  { id: "tool-web", name: "web_access/tools" },
  { id: "tool-workflow", name: "workflow/tool" },

  // Presets
  { id: "presets", name: "presets/service" },

  // Models and stored sessions
  { id: "session-store", name: "sessions/jsonl" },
  { id: "session-query", name: "sessions/query" },
  { id: "session-titles", name: "sessions/titles" },
  { id: "session-commands", name: "sessions/commands" },
  { id: "replay", name: "sessions/replay" },
  { id: "providers", name: "llm/built_in" },
  ...Object.keys(KNOWN).map((provider) => ({
    id: `llm-${provider}`,
    name: provider === "deepseek" || provider === "openai" ? `llm/${provider}` : "llm/provider",
    standby: true,
  })),
  { id: "retry", name: "llm/retry" },
  { id: "model-command", name: "llm/model_command" },

  // The context window
  { id: "token-meter", name: "tokens/meter" },
  { id: "cost", name: "tokens/cost" },
  { id: "context-command", name: "tokens/context_command" },
  { id: "compaction", name: "compaction/service" },
  { id: "tool-result-pruner", name: "compaction/pruner" },
  { id: "spill", name: "spill/store" },
  { id: "spill-results", name: "spill/results" },
  { id: "attachments", name: "attachments/local" },
  { id: "tool-read-image", name: "attachments/read_image" },
  { id: "environment", name: "context/environment" },
  { id: "instructions", name: "context/instructions" },
  { id: "file-references", name: "context/file_references" },
  { id: "session-references", name: "context/session_references" },
  { id: "time", name: "context/time", disabled: true },
  { id: "repeat-reminder", name: "context/repeat_reminder" },
  { id: "message-feedback", name: "feedback/local" },
  { id: "command-feedback", name: "feedback/command" },

  // Bridges
  { id: "mcp", name: "mcp/client" },
  { id: "hooks", name: "hooks/bridge" },
  { id: "project", name: "project/service" },
  {
    id: "skills",
    group: true,
    config: [
      { id: "skill-registry", name: "skills/service" },
      { id: "skill-folders", name: "skills/folders" },
      { id: "tool-skill", name: "skills/tool" },
    ],
  },

  // Long work
  { id: "jobs", name: "jobs/service" },
  { id: "todo", name: "todo/tool" },
  { id: "questions", name: "questions/service" },
  { id: "plan", name: "plan/mode" },
  { id: "goal", name: "goal/service" },
  { id: "subagent", name: "subagent/service" },
  { id: "agent-folders", name: "subagent/folders" },
];
