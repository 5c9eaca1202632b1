import assert from "node:assert/strict";
import { readOwn } from "../../plugins/bridges/mcp/_files.ts";
import { resolve } from "../../plugins/bridges/mcp/_variables.ts";
import { ROOT, workspace } from "../support/workspace.ts";

async function read(text, name = "mcp.json", beside = {}) {
  using ws = workspace({ ...beside, [name]: typeof text === "string" ? text : JSON.stringify(text) });
  const written = (await readOwn([`${ws.cwd}/${name}`], {})).filter(({ entry }) => !entry.disabled);
  return JSON.parse(JSON.stringify(written.map((each) => resolve(each, { folder: "/project" }).server)));
}

const entry = { command: "npx", args: ["-y", "a server"], env: { PORT: "80" } };
const clean = [{ name: "s", transport: "stdio", ...entry, cwd: "/project", tools: { deny: [] } }];

Deno.test("a BOM, CRLF, comments and trailing commas change nothing", async () => {
  const text = `\ufeff// mine\r\n{"mcpServers": { /* one */\r\n"s": ${JSON.stringify(entry)},\r\n},}`;
  assert.deepEqual(await read(text), clean);
});

Deno.test("other programs' layouts and keys give the same server", async () => {
  for (
    const file of [
      { s: entry },
      { servers: { s: { type: "stdio", ...entry, cwd: "${workspaceFolder}" } }, inputs: [] },
      { mcp: { servers: { s: entry, off: { command: "x", disabled: true } } } },
      {
        mcpServers: { s: { command: 'npx -y "a server"', env: { PORT: 80 }, autoApprove: [], comment: "", url: null } },
      },
      {
        mcp: { s: { type: "local", command: ["npx", ...entry.args], environment: entry.env }, off: { enabled: false } },
      },
      { mcpServers: { s: { ...entry, env: { PORT: "${TENON_TEST_UNSET:-80}" } } } },
    ]
  ) assert.deepEqual(await read(file), clean);
  const toml = 'model = "x"\n[mcp_servers.s]\ncommand = "npx"\nargs = ["-y", "a server"]\nenv = { PORT = "80" }\n';
  assert.deepEqual(await read(toml, "config.toml"), clean);
});

Deno.test("variables expand, and one that is not set stops only its server", async () => {
  const [set, unset] = await read({
    a: { url: "http://h", headers: { X: "${env:PATH}" } },
    b: { url: "http://h/${TENON_TEST_UNSET}" },
  });
  assert.deepEqual([set.headers, set.unusable], [{ X: Deno.env.get("PATH") }, undefined]);
  assert.match(unset.unusable, /TENON_TEST_UNSET/);
  const [own] = await read({ s: { command: "proxy", args: ["Authorization:${AUTH}", "${1}"], env: { AUTH: "x" } } });
  assert.deepEqual([own.args, own.unusable], [["Authorization:${AUTH}", "${1}"], undefined]);
});

Deno.test("OpenCode's variables, an envFile and a plugin's root are filled in, and a missing file is named", async () => {
  const env = { A: "{env:PATH}", B: "{file:./key}", C: "the entry's" };
  const [s, missing, editors] = await read(
    {
      s: { command: "${CLAUDE_PLUGIN_ROOT}/run", env, envFile: "${CLAUDE_PLUGIN_ROOT}/my vars" },
      missing: { command: "x", envFile: ".env" },
      editors: { command: "${config:python.path}" },
    },
    "plugin/.mcp.json",
    { "plugin/key": "peg\n", "plugin/my vars": '\ufeffD="a b" # why\r\nexport E=é\rC=lost\r\n' },
  );
  assert.match(s.command, /\/plugin\/run$/);
  assert.deepEqual(s.env, { A: Deno.env.get("PATH"), B: "peg", C: "the entry's", D: "a b", E: "é" });
  assert.match(missing.unusable, /cannot read \/project\/\.env/);
  assert.match(editors.unusable, /only VS Code/);
});

Deno.test("each program's way of writing OAuth and timeouts is read", async () => {
  const url = "https://h";
  const servers = await read({
    mcp: {
      timeout: { startup: 1, execution: 2 },
      servers: {
        claude: { url, oauth: { clientId: "id", scopes: "a b" } },
        cursor: { url, auth: { CLIENT_ID: "id", scopes: ["a", "b"] } },
        codex: { url, oauth: { client_id: "id" }, scopes: ["a", "b"] },
        off: { url, oauth: false },
      },
    },
  });
  const oauth = { clientId: "id", scope: "a b" };
  assert.deepEqual(servers.map((server) => server.oauth), [oauth, oauth, oauth, false]);
  assert.deepEqual([servers[0].startupTimeoutMs, servers[0].timeoutMs], [1, 2]);
});

Deno.test("a mistake names the file and the line or key, and quotes no value", async () => {
  await assert.rejects(
    read('{\n"mcpServers": {\n"s": {"env": {"K": "hush" "L": 1}}}}'),
    /mcp\.json:3: invalid JSON: comma expected\.$/,
  );
  await assert.rejects(
    read('a = 1\nb = hush"', "c.toml"),
    (error) => /c\.toml:2: /.test(error.message) && !/hush/.test(error.message),
  );
  await assert.rejects(read({ mcpServers: { s: { ...entry, excludeTool: ["x"] } } }), /Did you mean "excludeTools"/);
  await assert.rejects(read({ mcpServers: { s: { command: "x", args: "-y" } } }), /server "s": args: .*array/);
  await assert.rejects(read({ mcpServers: { s: {} } }), /either "command" or "url"/);
  await assert.rejects(read({ mcpServer: { s: entry } }), /lists no servers/);
});

Deno.test("the row itself imports none of the SDK", async () => {
  const { stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["info", "--json", "plugins/bridges/mcp/client.ts"],
    cwd: ROOT,
  }).output();
  const { roots, modules } = JSON.parse(new TextDecoder().decode(stdout));
  const loaded = new Set(roots);
  for (const specifier of loaded) {
    for (const { code, isDynamic } of modules.find((module) => module.specifier === specifier)?.dependencies ?? []) {
      if (code && !isDynamic) loaded.add(code.specifier);
    }
  }
  assert(loaded.size > 5);
  assert.deepEqual([...loaded].filter((specifier) => /modelcontextprotocol|jsonc/.test(specifier)), []);
});
