// Written by `deno task reference`; add a file to a plugin's folder, not a line here.
// Every definition, so that a plugin checked alone sees all services and events.
import type {} from "../kernel/boot/mod.ts";
import type {} from "../codemode/mod.ts";
import type {} from "./bridges/dynamic/mod.ts";
import type {} from "./bridges/hooks/mod.ts";
import type {} from "./bridges/mcp/mod.ts";
import type {} from "./bridges/packages/mod.ts";
import type {} from "./bridges/project/mod.ts";
import type {} from "./bridges/settings/mod.ts";
import type {} from "./bridges/skills/mod.ts";
import type {} from "./bridges/web_access/mod.ts";
import type {} from "./context/attachments/mod.ts";
import type {} from "./context/compaction/mod.ts";
import type {} from "./context/context/mod.ts";
import type {} from "./context/spill/mod.ts";
import type {} from "./core/agents/mod.ts";
import type {} from "./core/answers/mod.ts";
import type {} from "./core/approval/mod.ts";
import type {} from "./core/commands/mod.ts";
import type {} from "./core/conversation/mod.ts";
import type {} from "./core/credentials/mod.ts";
import type {} from "./core/doctor/mod.ts";
import type {} from "./core/hmr/mod.ts";
import type {} from "./core/home/mod.ts";
import type {} from "./core/llm/mod.ts";
import type {} from "./core/loop/mod.ts";
import type {} from "./core/presets/mod.ts";
import type {} from "./core/prompt/mod.ts";
import type {} from "./core/sessions/mod.ts";
import type {} from "./core/tokens/mod.ts";
import type {} from "./core/tools/mod.ts";
import type {} from "./execution/checkpoints/mod.ts";
import type {} from "./execution/shell/mod.ts";
import type {} from "./frontends/batch/mod.ts";
import type {} from "./frontends/web/mod.ts";
import type {} from "./history/feedback/mod.ts";
import type {} from "./history/sessions/mod.ts";
import type {} from "./history/transcript/mod.ts";
import type {} from "./machines/e2b/mod.ts";
import type {} from "./machines/fs/mod.ts";
import type {} from "./machines/queue/mod.ts";
import type {} from "./machines/remote/mod.ts";
import type {} from "./machines/ssh/mod.ts";
import type {} from "./machines/subprocess/mod.ts";
import type {} from "./models/chat/mod.ts";
import type {} from "./models/llm/mod.ts";
import type {} from "./models/messages/mod.ts";
import type {} from "./models/responses/mod.ts";
import type {} from "./models/wire/mod.ts";
import type {} from "./policy/confine/mod.ts";
import type {} from "./policy/sandbox/mod.ts";
import type {} from "./policy/secrets/mod.ts";
import type {} from "./policy/tool_limits/mod.ts";
import type {} from "./work/goal/mod.ts";
import type {} from "./work/jobs/mod.ts";
import type {} from "./work/plan/mod.ts";
import type {} from "./work/questions/mod.ts";
import type {} from "./work/schedule/mod.ts";
import type {} from "./work/subagent/mod.ts";
import type {} from "./work/todo/mod.ts";
import type {} from "./work/workflow/mod.ts";

/** The imports are literal, so that the bundler sees them all, and lazy, so that a run evaluates only what it mounts. */
export const loaders = {
  "codemode/command": () => import("../codemode/command.ts"),
  "codemode/quickjs": () => import("../codemode/quickjs.ts"),
  "codemode/tool": () => import("../codemode/tool.ts"),
  "dynamic/tools": () => import("./bridges/dynamic/tools.ts"),
  "hooks/bridge": () => import("./bridges/hooks/bridge.ts"),
  "mcp/client": () => import("./bridges/mcp/client.ts"),
  "mcp/server": () => import("./bridges/mcp/server.ts"),
  "packages/claude": () => import("./bridges/packages/claude.ts"),
  "packages/cli": () => import("./bridges/packages/cli.ts"),
  "packages/doctor": () => import("./bridges/packages/doctor.ts"),
  "project/cli": () => import("./bridges/project/cli.ts"),
  "project/question": () => import("./bridges/project/question.ts"),
  "project/service": () => import("./bridges/project/service.ts"),
  "skills/folders": () => import("./bridges/skills/folders.ts"),
  "skills/service": () => import("./bridges/skills/service.ts"),
  "skills/tool": () => import("./bridges/skills/tool.ts"),
  "web_access/deepseek": () => import("./bridges/web_access/deepseek.ts"),
  "web_access/exa": () => import("./bridges/web_access/exa.ts"),
  "web_access/http": () => import("./bridges/web_access/http.ts"),
  "web_access/service": () => import("./bridges/web_access/service.ts"),
  "web_access/tools": () => import("./bridges/web_access/tools.ts"),
  "attachments/local": () => import("./context/attachments/local.ts"),
  "attachments/read_image": () => import("./context/attachments/read_image.ts"),
  "compaction/pruner": () => import("./context/compaction/pruner.ts"),
  "compaction/service": () => import("./context/compaction/service.ts"),
  "context/environment": () => import("./context/context/environment.ts"),
  "context/file_references": () => import("./context/context/file_references.ts"),
  "context/instructions": () => import("./context/context/instructions.ts"),
  "context/repeat_reminder": () => import("./context/context/repeat_reminder.ts"),
  "context/session_references": () => import("./context/context/session_references.ts"),
  "context/time": () => import("./context/context/time.ts"),
  "spill/results": () => import("./context/spill/results.ts"),
  "spill/store": () => import("./context/spill/store.ts"),
  "agents/idle": () => import("./core/agents/idle.ts"),
  "agents/service": () => import("./core/agents/service.ts"),
  "commands/service": () => import("./core/commands/service.ts"),
  "conversation/service": () => import("./core/conversation/service.ts"),
  "credentials/store": () => import("./core/credentials/store.ts"),
  "doctor/run": () => import("./core/doctor/run.ts"),
  "hmr/watch": () => import("./core/hmr/watch.ts"),
  "home/leftovers": () => import("./core/home/leftovers.ts"),
  "llm/service": () => import("./core/llm/service.ts"),
  "loop/agent_loop": () => import("./core/loop/agent_loop.ts"),
  "loop/budget": () => import("./core/loop/budget.ts"),
  "presets/service": () => import("./core/presets/service.ts"),
  "presets/tools": () => import("./core/presets/tools.ts"),
  "prompt/service": () => import("./core/prompt/service.ts"),
  "sessions/service": () => import("./core/sessions/service.ts"),
  "tokens/context_command": () => import("./core/tokens/context_command.ts"),
  "tokens/cost": () => import("./core/tokens/cost.ts"),
  "tokens/meter": () => import("./core/tokens/meter.ts"),
  "tools/service": () => import("./core/tools/service.ts"),
  "checkpoints/cli": () => import("./execution/checkpoints/cli.ts"),
  "checkpoints/service": () => import("./execution/checkpoints/service.ts"),
  "fs/read_before_edit": () => import("./execution/fs/read_before_edit.ts"),
  "fs/tools": () => import("./execution/fs/tools.ts"),
  "lsp/tool": () => import("./execution/lsp/tool.ts"),
  "shell/bash": () => import("./execution/shell/bash.ts"),
  "shell/pwsh": () => import("./execution/shell/pwsh.ts"),
  "shell/tool": () => import("./execution/shell/tool.ts"),
  "terminal/tools": () => import("./execution/terminal/tools.ts"),
  "acp/server": () => import("./frontends/acp/server.ts"),
  "batch/run": () => import("./frontends/batch/run.ts"),
  "batch/worker": () => import("./frontends/batch/worker.ts"),
  "headless/run": () => import("./frontends/headless/run.ts"),
  "sdk/server": () => import("./frontends/sdk/server.ts"),
  "tui/chat": () => import("./frontends/tui/chat.ts"),
  "web/app": () => import("./frontends/web/app.ts"),
  "web/server": () => import("./frontends/web/server.ts"),
  "feedback/command": () => import("./history/feedback/command.ts"),
  "feedback/local": () => import("./history/feedback/local.ts"),
  "sessions/bodies": () => import("./history/sessions/bodies.ts"),
  "sessions/cli": () => import("./history/sessions/cli.ts"),
  "sessions/commands": () => import("./history/sessions/commands.ts"),
  "sessions/jsonl": () => import("./history/sessions/jsonl.ts"),
  "sessions/query": () => import("./history/sessions/query.ts"),
  "sessions/replay": () => import("./history/sessions/replay.ts"),
  "sessions/replay_run": () => import("./history/sessions/replay_run.ts"),
  "sessions/titles": () => import("./history/sessions/titles.ts"),
  "sessions/tools": () => import("./history/sessions/tools.ts"),
  "e2b/client": () => import("./machines/e2b/client.ts"),
  "e2b/fs": () => import("./machines/e2b/fs.ts"),
  "e2b/subprocess": () => import("./machines/e2b/subprocess.ts"),
  "fs/local": () => import("./machines/fs/local.ts"),
  "queue/embedded": () => import("./machines/queue/embedded.ts"),
  "queue/postgres": () => import("./machines/queue/postgres.ts"),
  "ssh/client": () => import("./machines/ssh/client.ts"),
  "ssh/fs": () => import("./machines/ssh/fs.ts"),
  "ssh/subprocess": () => import("./machines/ssh/subprocess.ts"),
  "subprocess/local": () => import("./machines/subprocess/local.ts"),
  "llm/built_in": () => import("./models/llm/built_in.ts"),
  "llm/deepseek": () => import("./models/llm/deepseek.ts"),
  "llm/list": () => import("./models/llm/list.ts"),
  "llm/model_command": () => import("./models/llm/model_command.ts"),
  "llm/openai": () => import("./models/llm/openai.ts"),
  "llm/provider": () => import("./models/llm/provider.ts"),
  "llm/retry": () => import("./models/llm/retry.ts"),
  "approval/service": () => import("./policy/approval/service.ts"),
  "sandbox/backend": () => import("./policy/sandbox/backend.ts"),
  "sandbox/policy": () => import("./policy/sandbox/policy.ts"),
  "secrets/mask": () => import("./policy/secrets/mask.ts"),
  "ask/tool": () => import("./work/ask/tool.ts"),
  "goal/service": () => import("./work/goal/service.ts"),
  "jobs/service": () => import("./work/jobs/service.ts"),
  "plan/mode": () => import("./work/plan/mode.ts"),
  "questions/service": () => import("./work/questions/service.ts"),
  "schedule/reminders": () => import("./work/schedule/reminders.ts"),
  "subagent/acp": () => import("./work/subagent/acp.ts"),
  "subagent/folders": () => import("./work/subagent/folders.ts"),
  "subagent/service": () => import("./work/subagent/service.ts"),
  "todo/tool": () => import("./work/todo/tool.ts"),
  "workflow/tool": () => import("./work/workflow/tool.ts"),
};
