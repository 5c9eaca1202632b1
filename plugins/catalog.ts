/** Every built-in plugin, with what a boot must know of it before it is loaded. Most need no line here. */
import { type BuiltIn, type Catalog, codeFolder, type NeedsFor, type Permissions } from "../kernel/boot/mod.ts";
import { parseModel } from "./core/llm/mod.ts";
import { loaders } from "./index.ts";
import { knownAs, variablesOf } from "./models/llm/mod.ts";

type Name = keyof typeof loaders;

const HOME = { read: ["$HOME"], write: ["$HOME"] };

/** The Deno permissions that a built-in uses itself. */
const NEEDS: Partial<Record<Name, BuiltIn["needs"]>> = {
  "attachments/local": HOME,
  "batch/run": ({ out = [] }) => ({ read: ["$HOME", "$CWD", out].flat(), write: ["$HOME", out].flat() }),
  "batch/worker": HOME,
  "checkpoints/service": { read: ["$HOME", "$CWD"], write: ["$HOME"] },
  "codemode/command": ({ outputSchema = [] }) => ({ read: ["$CWD", outputSchema].flat() }),
  // Deno asks for this before it starts a worker.
  "codemode/quickjs": () => ({ read: [codeFolder()] }),
  "context/instructions": { read: ["$HOME", "$CWD"] },
  "credentials/store": HOME,
  "dynamic/tools": { run: true },
  "e2b/client": { net: true, env: ["E2B_*"] },
  "feedback/local": HOME,
  "fs/local": { read: ["$CWD"], write: ["$CWD"] },
  "headless/run": ({ outputSchema }) => outputSchema ? { read: [outputSchema] } : {},
  "home/leftovers": HOME,
  "hooks/bridge": ({ configPath = [] }) => toRunFrom([configPath].flat()),
  "llm/built_in": (_config, env, other) => {
    const provider = chosenProvider(other("agents"));
    return endpoint(provider)(other(`llm-${provider}`), env, other, "");
  },
  "llm/deepseek": endpoint("deepseek"),
  "llm/openai": endpoint("openai"),
  "llm/provider": endpoint(),
  // What a server needs besides is checked when it starts, so that the others still work.
  "mcp/client": ({ files = [] }) => files.length ? { read: files } : {},
  "packages/cli": { read: true, write: ["$HOME", "$CWD"], net: true, run: true, env: true },
  "project/cli": HOME,
  "project/service": { read: ["$HOME", "$CWD"], env: ["HOME", "USERPROFILE"] },
  "presets/service": { read: ["$HOME"] },
  // Its driver looks for settings in many variables.
  "queue/postgres": ({ url = "" }) => {
    const { hostname, port } = new URL(url);
    return { net: [`${hostname}:${port || 5432}`], env: ["PG*", "USER", "TENON_QUEUE"] };
  },
  "sandbox/backend": { run: true, env: ["PATH"] },
  "sandbox/policy": { env: ["HOME", "USERPROFILE", "TMPDIR"] },
  "secrets/mask": { read: ["$CWD"] },
  "sessions/bodies": HOME,
  "sessions/commands": { write: ["$CWD"] },
  "sessions/jsonl": HOME,
  "sessions/query": HOME,
  "skills/folders": { read: ["$HOME", "$CWD"] },
  "spill/store": HOME,
  "ssh/client": { run: true, env: true, read: ["/tmp"], write: ["/tmp"] },
  "subagent/acp": { run: true },
  "subagent/folders": { read: ["$HOME", "$CWD"] },
  "subprocess/local": { run: true, env: true },
  "web/app": HOME,
  "web/server": ({ host = "127.0.0.1", port = 3080 }) => ({ net: [port ? `${host}:${port}` : host] }),
};

/**
 * A run that lacks a permission for one of these does not start; hooks, for one, may be somebody's guards. Any other
 * built-in is just left out.
 */
const ESSENTIAL: Name[] = [
  "agents/service",
  "approval/service",
  "commands/service",
  "conversation/service",
  "credentials/store",
  "e2b/client",
  "e2b/fs",
  "e2b/subprocess",
  "fs/local",
  "hooks/bridge",
  "llm/service",
  "loop/agent_loop",
  "loop/budget",
  "mcp/client",
  "presets/tools",
  "project/service",
  "prompt/service",
  "queue/embedded",
  "queue/postgres",
  "sandbox/policy",
  "secrets/mask",
  "sessions/jsonl",
  "sessions/service",
  "shell/bash",
  "shell/pwsh",
  "ssh/client",
  "ssh/fs",
  "ssh/subprocess",
  "tools/service",
  "web/app",
];

const FRONT_ENDS: Name[] = [
  "acp/server",
  "batch/run",
  "batch/worker",
  "checkpoints/cli",
  "codemode/command",
  "doctor/run",
  "headless/run",
  "llm/list",
  "mcp/server",
  "packages/cli",
  "project/cli",
  "sdk/server",
  "sessions/cli",
  "sessions/replay_run",
  "tui/chat",
  "web/server",
];

/** They start processes only inside a sandbox. */
const CONFINING: Name[] = ["dynamic/tools", "sandbox/backend"];

export const catalog: Catalog = Object.fromEntries(
  (Object.keys(loaders) as Name[]).map((name) => [name, {
    load: loaders[name],
    needs: NEEDS[name],
    optional: !ESSENTIAL.includes(name) && !FRONT_ENDS.includes(name),
    confines: CONFINING.includes(name),
    frontEnd: FRONT_ENDS.includes(name),
  }]),
);

/** The provider of the model that the config of the row `agents` chooses. */
export function chosenProvider(agents: Record<string, unknown>): string {
  const { model } = { ...agents, ...agents.override as object } as { model?: unknown };
  return parseModel(typeof model === "string" ? model : "").provider;
}

/** A provider's row needs its own two variables, and its endpoint if it serves the chosen model. */
function endpoint(defaultProvider?: string): NeedsFor {
  return (config, env, other, id) => {
    const provider = String(config.provider ?? defaultProvider ?? id.replace(/^llm-/, ""));
    const chosen = chosenProvider(other("agents")) === provider;
    const variables = variablesOf(provider);
    const url = URL.parse(config.baseUrl ?? (env(variables.baseUrl) || (knownAs(provider).baseUrl ?? "")));
    return {
      env: [variables.baseUrl, config.apiKeyEnv ?? variables.key],
      net: chosen && url ? [`${url.hostname}:${url.port || (url.protocol === "http:" ? 80 : 443)}`] : [],
    };
  };
}

function toRunFrom(files: string[]): Permissions {
  return files.length ? { read: files, run: true, env: true } : {};
}
