import assert from "node:assert/strict";
import { isEnabled } from "../../plugins/bridges/mcp/_entries.ts";
import { readOwn } from "../../plugins/bridges/mcp/_files.ts";
import { resolve } from "../../plugins/bridges/mcp/_variables.ts";
import { ROOT, workspace } from "../support/workspace.ts";

async function read(text, name = "mcp.json") {
  using ws = workspace({ [name]: typeof text === "string" ? text : JSON.stringify(text) });
  const written = (await readOwn([`${ws.cwd}/${name}`], {})).filter(({ entry }) => isEnabled(entry));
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
