/** How each harness is started, and what its tools are called. */
import { existsSync, globSync } from "node:fs";
import { environment, TENON } from "../support/tenon.ts";

const PEERS = Deno.env.get("TENON_PEERS");
const WINDOW = 100_000_000;
const WIRE_FLAGS = {
  responses: ["--model", "openai/mock", "--api", "responses"],
  messages: ["--model", "anthropic/mock"],
};

export const HOW_TO_ADD_PEERS =
  `To time pi and Codex as well, install them outside the checkout, with a current Node on the PATH:
  npm install --prefix DIR @earendil-works/pi-coding-agent@latest @openai/codex
  TENON_PEERS=DIR deno task bench`;

export const tenon = {
  name: "Tenon",
  version: [TENON, "--version"],
  start: (ws, model, { resume, flags = [], api }) => ({
    argv: [TENON, "--context-window", `${WINDOW}`, ...WIRE_FLAGS[api] ?? [], ...flags, ...resume ? ["-c"] : [], "go"],
    env: { ...environment(ws, model), OPENAI_BASE_URL: model.url, ANTHROPIC_BASE_URL: model.url },
  }),
  read: (path) => ({ name: "read", args: { file_path: path } }),
  write: (path, content) => ({ name: "write", args: { file_path: path, content } }),
  bash: (command) => ({ name: "bash", args: { command } }),
  program: (code) => ({ name: "run_code", args: { code } }),
  readInProgram: "(await tools.read({ file_path: path })).text",
  writeInProgram: "tools.write({ file_path: path, content })",
  bashInProgram: "tools.bash({ command, parallel: true })",
};

const piScript = `${PEERS}/node_modules/.bin/pi`;
const pi = {
  name: "pi",
  wire: "messages",
  version: [piScript, "--version"],
  start(ws, model, { resume, programs, api }) {
    const mock = {
      baseUrl: api === "messages" ? new URL(model.url).origin : model.url,
      api: api === "messages" ? "anthropic-messages" : "openai-completions",
      apiKey: "mock",
      models: [{ id: "mock", contextWindow: WINDOW, maxTokens: 32000 }],
    };
    ws.write(`${ws.user}/.pi/agent/models.json`, JSON.stringify({ providers: { mock } }));
    ws.write(
      `${ws.user}/.pi/agent/settings.json`,
      JSON.stringify({ enableInstallTelemetry: false, compaction: { enabled: false } }),
    );
    return {
      argv: [
        piScript,
        "--model",
        "mock/mock",
        ...programs ? ["--tools", "+codemode"] : [],
        ...resume ? ["-c"] : [],
        "-p",
        "go",
      ],
      env: {
        HOME: ws.user,
        PATH: Deno.env.get("PATH"),
        PI_OFFLINE: "1",
        PI_SKIP_VERSION_CHECK: "1",
        PI_TELEMETRY: "0",
      },
    };
  },
  read: (path) => ({ name: "read", args: { path } }),
  write: (path, content) => ({ name: "write", args: { path, content } }),
  bash: tenon.bash,
  program: (code) => ({ name: "codemode", args: { code } }),
  readInProgram: "(await tools.read({ path }))",
  writeInProgram: "tools.write({ path, content })",
  bashInProgram: "tools.bash({ command })",
};

const [codexBinary] = PEERS ? globSync(`${PEERS}/node_modules/@openai/codex-*/vendor/*/*/codex`) : [];
const codex = {
  name: "Codex",
  wire: "responses",
  version: [codexBinary, "--version"],
  start(ws, model, { resume }) {
    ws.write(
      `${ws.user}/.codex/config.toml`,
      [
        'model = "mock"',
        'model_provider = "mock"',
        `model_context_window = ${WINDOW}`,
        "check_for_update_on_startup = false",
        'web_search = "disabled"',
        "analytics.enabled = false",
        "feedback.enabled = false",
        'otel.metrics_exporter = "none"',
        "features = { plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, daemon_updates = false }",
        `model_providers.mock = { name = "mock", base_url = "${model.url}", wire_api = "responses", env_key = "MOCK_API_KEY" }`,
      ].join("\n"),
    );
    return {
      argv: [codexBinary, "exec", ...resume ? ["resume", "--last"] : [], "go"],
      env: { HOME: ws.user, PATH: Deno.env.get("PATH"), MOCK_API_KEY: "mock" },
    };
  },
  read: (path) => codex.bash(`cat ${path}`),
  bash: (cmd) => ({ name: "exec_command", args: { cmd } }),
};

export const floor = {
  ...pi,
  name: "Floor",
  start: (ws, model, { resume }) => ({
    argv: [
      ...[Deno.execPath(), "run", "-A", "--no-config", `${import.meta.dirname}/floor.ts`],
      ...[model.url, `${ws.root}/log`, ...resume ? ["resume"] : []],
    ],
    env: { ...environment(ws), DENO_DIR: `${ws.user}/deno`, DENO_NO_UPDATE_CHECK: "1", DENO_DISABLE_NODE_SHIM: "1" },
  }),
  program: (code) => ({ name: "program", args: { code } }),
};

export const peers = [...PEERS && existsSync(piScript) ? [pi] : [], ...codexBinary ? [codex] : []];

/** The same harness on another wire than Chat Completions. */
export function speaking(harness, api) {
  return { ...harness, api, start: (ws, model, options) => harness.start(ws, model, { ...options, api }) };
}
