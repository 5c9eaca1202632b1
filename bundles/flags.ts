/** Each flag as the config keys that it sets. They apply in this order, so `--base-url` knows of `--model`. */
import { TenonError } from "tenon";
import type { FlagTarget, Product } from "../kernel/boot/mod.ts";
import { chosenProvider } from "../plugins/catalog.ts";

export const flags: Product["flags"] = {
  "model": {
    value: "[PROVIDER/]ID",
    help: "Default deepseek/deepseek-flash; tenon models lists those that are ready",
    set: (model, tree) => override(tree, { model }),
  },
  "effort": {
    value: "E",
    help: "Reasoning effort, such as off, low, high or max",
    set: (effort, tree) => override(tree, { effort }),
  },
  "base-url": {
    value: "URL",
    help: "The endpoint of the model's provider",
    set: (baseUrl, tree) => ({ [providerRow(tree)]: { baseUrl } }),
  },
  "api": {
    value: "WIRE",
    choices: ["chat", "responses", "messages"],
    help: "The API that the endpoint speaks; by default the provider's own",
    set: (api, tree) => ({ [providerRow(tree)]: { api } }),
  },
  "context-window": {
    value: "N",
    help: "The model's window, in tokens",
    set: (n, tree) => ({ [providerRow(tree)]: { contextWindow: number("--context-window", n) } }),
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
    set: (_, { frontEnd }) => ({ [frontEnd]: { continue: true } }),
  },
  "resume": {
    value: "ID",
    help: "Go on with that conversation; with tenon code, reuse that run's answers and store",
    set: (resume, { frontEnd }) => ({ [frontEnd]: { resume } }),
  },
  "fork": { value: "ID", help: "Go on with a copy of it", set: (fork, { frontEnd }) => ({ [frontEnd]: { fork } }) },
  "ephemeral": { help: "Store nothing", set: () => ({ sessions: { ephemeral: true } }) },
  "json": {
    help: "Print JSON Lines: the session's events, then the result",
    set: (_, { frontEnd }) => ({ [frontEnd]: { json: true } }),
  },
  "dry-run": {
    help: "With tenon code: print the diff that the program would make, and change nothing",
    set: (_, { frontEnd }) => ({ [frontEnd]: { dryRun: true } }),
  },
  "types": {
    help: "With tenon code: print the declarations of what a program can use, for an editor",
    set: (_, { frontEnd }) => ({ [frontEnd]: { types: true } }),
  },
  "output-schema": {
    value: "FILE",
    help: "Print one JSON value that fits this JSON Schema, or exit 1",
    set: (outputSchema, { frontEnd }) => ({ [frontEnd]: { outputSchema } }),
  },
  "out": {
    value: "FILE",
    help: "With tenon batch: the file of results, in place of stdout",
    set: (out) => ({ batch: { out } }),
  },
  "fresh": {
    help: "With tenon batch: run every task anew, whatever became of it before",
    set: () => ({ batch: { fresh: true } }),
  },
  "jobs": {
    short: "j",
    value: "N",
    help: "With tenon batch or worker: how many tasks run at once; default 8",
    set: (n, { frontEnd }) => ({ [frontEnd]: { jobs: number("--jobs", n) } }),
  },
  "queue": {
    value: "URL",
    help: "With tenon batch or worker: the PostgreSQL that they share; or set TENON_QUEUE",
    replaces: "queue-embedded",
    set(text) {
      const url = URL.parse(text);
      // A bare `#` or `?` in a password would leave part of it where it is not taken for one.
      if (
        url && /^postgres(ql)?:$/.test(url.protocol) && !/@/.test(url.pathname + url.hash) &&
        !/^[^=]*@/.test(url.search)
      ) {
        return { queue: { url: url.href } };
      }
      throw new TenonError(
        "USAGE",
        "--queue and TENON_QUEUE take postgres://USER:PASSWORD@HOST/DATABASE, with the password percent-encoded.",
      );
    },
  },
  "worktree": {
    help: "Work in a new git worktree, on a branch of its own; in a batch, each task in its own checkout",
    // For any other front end, the boot has moved the whole run.
    set: (_, { frontEnd }) => ["batch", "worker"].includes(frontEnd) ? { [frontEnd]: { worktree: true } } : {},
  },
  "append-system-prompt": {
    value: "TEXT",
    help: "Add to the system prompt (repeatable)",
    set(text, tree) {
      const append = [tree.config("system-prompt").append, text].filter(Boolean).join("\n\n");
      return { "system-prompt": { append } };
    },
  },
  "max-steps": {
    value: "N",
    help: "Budget of model replies for each session, or a whole batch",
    set: (n) => ({ budget: { maxSteps: number("--max-steps", n) } }),
  },
  "max-tokens": {
    value: "N",
    help: "Budget of tokens for each session, or a whole batch",
    set: (n) => ({ budget: { maxTokens: number("--max-tokens", n) } }),
  },
  "max-cost": {
    value: "USD",
    help: "Budget of money for each session, or a whole batch; the model's price must be known",
    set: (n) => ({ budget: { maxCost: number("--max-cost", n) } }),
  },
  "timeout": {
    value: "SECONDS",
    help: "Budget of time for each session, or a whole batch",
    set: (n) => ({ budget: { timeoutSeconds: number("--timeout", n) } }),
  },
  preset: {
    value: "NAME",
    help: "The agent's tools and prompts: standard, code, minimal, full, or your own",
    set: (override) => ({ presets: { override } }),
  },
  "sandbox": {
    value: "MODE",
    choices: ["read-only", "workspace-write", "danger-full-access"],
    help: "What tools may touch; default workspace-write",
    set: (override) => ({ sandbox: { override } }),
  },
  "approval": {
    value: "POLICY",
    choices: ["ask", "never"],
    help: "Ask when a call needs approval, or refuse it unasked",
    set: (override) => ({ approval: { override } }),
  },
  "network": {
    list: true,
    help: "Hosts that confined commands and web_fetch may reach without asking; by itself, all",
    set(hosts, tree) {
      const { network } = tree.config("sandbox");
      const listed = Array.isArray(network) ? network : [];
      return { sandbox: { network: hosts === "" || [...listed, ...hosts.split(",")] } };
    },
  },
  "add-dir": {
    value: "DIR",
    help: "One more folder that tools may change (repeatable)",
    set: (folder, tree) => withFile(tree, "sandbox", "addDirs", folder),
  },
  "mcp-config": {
    value: "FILE",
    help: 'MCP servers, in the usual {"mcpServers": {...}} file (repeatable)',
    set: (file, tree) => withFile(tree, "mcp", "files", file),
  },
  "hooks": {
    value: "FILE",
    help: "A Claude Code or Codex hooks file (repeatable)",
    set: (file, tree) => withFile(tree, "hooks", "configPath", file),
  },
  // The project's layer reads this one itself.
  "trust": { help: "Trust this project's files for one run", set: () => ({}) },
  "revoke": { help: "With tenon trust: take the trust back", set: () => ({ trust: { revoke: true } }) },
  "yes": {
    help: "With tenon plugin or trust: show what is asked for, and agree without a question",
    set: (_, { frontEnd }) => ({ [frontEnd]: { yes: true } }),
  },
  "inherit": {
    help: "With tenon plugin: let a package act outside the sandbox, or change rows that it does not own",
    set: (_, { frontEnd }) => ({ [frontEnd]: { inherit: true } }),
  },
  replay: {
    value: "ID|FILE",
    help: "Take the model's replies from a recorded session",
    set: (session) => ({ replay: { session } }),
  },
  "port": {
    value: "N",
    help: "The web app's port; default 3080, and 0 picks one",
    set(text) {
      if (/^\d+$/.test(text) && Number(text) < 65536) return { web: { port: Number(text) } };
      throw new TenonError("USAGE", `--port takes a number from 0 to 65535, not "${text}".`);
    },
  },
  "no-open": { help: "Do not open the web app in a browser", set: () => ({ web: { open: false } }) },
  "trusted-host": {
    value: "HOST",
    help: "Another name by which the web app is reached, as through a proxy; repeatable",
    set: (host, tree) => ({ web: { trustedHosts: [...tree.config("web").trustedHosts as string[] ?? [], host] } }),
  },
};

function override(tree: FlagTarget, settings: object): Record<string, Record<string, unknown>> {
  return { agents: { override: { ...tree.config("agents").override as object, ...settings } } };
}

/** The row that names the provider `x`, else by convention `llm-x`. */
function providerRow(tree: FlagTarget): string {
  const provider = chosenProvider(tree.config("agents"));
  const own = tree.rows().find(({ name, config }) => name?.startsWith("llm/") && Object(config).provider === provider);
  return own?.id ?? `llm-${provider}`;
}

function number(flag: string, text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new TenonError("USAGE", `${flag} takes a number above 0, not "${text}". See tenon --help.`);
}

function withFile(tree: FlagTarget, id: string, key: string, file: string): Record<string, Record<string, unknown>> {
  return { [id]: { [key]: [tree.config(id)[key] ?? [], file].flat() } };
}
