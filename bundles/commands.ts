/** What the first argument chooses: a profile, and for a one-off job the row that runs in place of its front end. */
import type { Command, Product } from "../kernel/boot/mod.ts";
import { askAboutProject } from "../plugins/bridges/project/mod.ts";

export const defaults: Product["defaults"] = {
  bare: { usage: "", help: "Chat in the terminal", profile: "terminal", prepare: askAboutProject },
  task: { usage: '"task"', help: "Run one task and print the answer; piped input is added to it", profile: "headless" },
};

/** What `tenon batch` and `tenon worker` have in common. */
const QUEUED = {
  profile: "headless",
  operations: [
    {
      insert: [{ id: "queue-embedded", name: "queue/embedded" }, {
        id: "queue",
        name: "queue/postgres",
        standby: true,
      }],
    },
    { id: "retry", config: { maxRateLimitRetries: 60 } },
  ],
  variables: { queue: "TENON_QUEUE" },
  ownsWorktrees: true,
} satisfies Partial<Command>;

export const commands: Product["commands"] = {
  web: { usage: "web", help: "Chat in the browser", profile: "web" },
  code: {
    usage: "code FILE [ARG...]",
    help: "Run a code-mode program; - reads it from stdin, and its own flags go after --",
    profile: "headless",
    frontEnd: { id: "code", name: "codemode/command" },
  },
  batch: {
    ...QUEUED,
    usage: "batch FILE",
    help: "Run the tasks of a JSON Lines file; the same command again finishes what is left",
    frontEnd: { id: "batch", name: "batch/run" },
  },
  worker: {
    ...QUEUED,
    usage: "worker",
    help: "Do the tasks that tenon batch puts in a --queue",
    frontEnd: { id: "worker", name: "batch/worker" },
    drains: true,
  },
  undo: checkpointCommand("undo", "Take back what the latest turn or program changed in this folder"),
  redo: checkpointCommand("redo", "Take back an undo"),
  diff: checkpointCommand("diff", "Print a session's changes as a patch"),
  sessions: {
    usage: "sessions list|show|search|fork|verify|export|rename|archive|delete",
    help: "Stored sessions",
    profile: "headless",
    frontEnd: { id: "sessions-cli", name: "sessions/cli" },
  },
  replay: {
    usage: "replay ID|FILE",
    help: "Run a recorded session again with no model, and say where it departs",
    profile: "headless",
    frontEnd: { id: "replay-run", name: "sessions/replay_run" },
  },
  models: {
    usage: "models",
    help: "List the providers that are ready, and their models with window and price",
    profile: "headless",
    frontEnd: { id: "models", name: "llm/list" },
  },
  doctor: {
    usage: "doctor",
    help: "Check the key, the endpoint, the sandbox and MCP servers",
    profile: "headless",
    frontEnd: { id: "doctor", name: "doctor/run" },
  },
  trust: {
    usage: "trust [--revoke]",
    help: "Show and trust this project's patch, hooks, MCP servers and allow rules, as they are now",
    profile: "headless",
    frontEnd: { id: "trust", name: "project/cli" },
    standsAlone: true,
  },
  plugin: {
    usage: "plugin add|list|update|remove|new|types",
    help: "Install a bundle or a Claude Code plugin from a folder, git or npm:NAME; or start your own",
    profile: "headless",
    frontEnd: { id: "plugin-cli", name: "packages/cli" },
    standsAlone: true,
  },
  sdk: { usage: "sdk", help: "Serve JSON-RPC on stdio, for programs", profile: "sdk" },
  "sdk-minimal": {
    usage: "sdk-minimal",
    help: "The same with only read, write, edit and bash",
    profile: "sdk-minimal",
  },
  acp: { usage: "acp", help: "Serve the Agent Client Protocol on stdio, for editors", profile: "acp" },
  mcp: {
    usage: "mcp [login|logout SERVER]",
    help: "Offer run_code to an MCP host, on stdio; or sign in to an MCP server",
    profile: "mcp",
  },
};

function checkpointCommand(action: string, help: string): Command {
  const frontEnd = { id: "checkpoints-cli", name: "checkpoints/cli", config: { action } };
  return { usage: `${action} [ID]`, help, profile: "headless", frontEnd };
}
