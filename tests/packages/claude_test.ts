/** Claude Code plugins as packages. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { scripted } from "../mcp/servers.ts";
import { boot, until } from "../support/boot.ts";
import { serveModel } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";
import { evaluate, folder, plugin, refused } from "./support.ts";
import { commitAll } from "../support/git.ts";

const MANIFEST = ".claude-plugin/plugin.json";
const json = JSON.stringify;
const described = (name, body) => `---\nname: ${name}\ndescription: About ${name}\n---\n${body}`;
const listed = async (ws) => JSON.parse(await plugin(ws, ["list", "--json"]));

/** What `doctor` says has loaded, by subject. */
async function loaded(ws) {
  await using model = serveModel([]);
  const findings = JSON.parse((await tenon(ws, ["doctor", "--json"], { model })).stdout);
  const about = (subject) => findings.filter((each) => each.subject === subject).map(({ message }) => message).join();
  return { skills: about("skills"), commands: about("commands"), agents: about("agents"), about };
}

Deno.test("skills, commands and agents in the usual places need no manifest and no --inherit", async () => {
  using ws = workspace();
  const source = folder(ws, "notes", {
    "skills/tidy/SKILL.md": described("tidy", "Tidy up."),
    "commands/write.md": "Write about $ARGUMENTS. !`cat ${CLAUDE_PLUGIN_ROOT}/style.txt`",
    "agents/editor.md": described("editor", "Edit."),
    "style.txt": "Short sentences.",
    "output-styles/terse.md": "",
  });
  const shown = await plugin(ws, ["add", source, "--yes"]);
  assert.match(shown, /It has 1 skill, 1 command, 1 agent\.\nLeft out:\n {2}- .* output styles\n/);
  const { skills, commands, agents, about } = await loaded(ws);
  assert.deepEqual([skills, commands, agents].map((text) => text.match(/notes:\w+/g)), [
    ["notes:tidy"],
    ["notes:write"],
    ["notes:editor"],
  ]);
  assert.match(about("package notes"), /output styles/);
  await using model = serveModel(["Done."]);
  await tenon(ws, ["/notes:write joints"], { model });
  assert.match(model.bodies[0], /Write about joints\.[^]*Short sentences\./);
});

Deno.test("an open session gains and loses a plugin's commands", async () => {
  await using ctx = await boot();
  const agent = await ctx.agents.create();
  await plugin(ctx.ws, ["add", folder(ctx.ws, "notes", { "commands/write.md": "Write." }), "--yes"]);
  await ctx.app.reload();
  await until(() => ctx.commands.find("notes:write", agent));
  await plugin(ctx.ws, ["remove", "notes"]);
  await ctx.app.reload();
  await until(() => !ctx.commands.find("notes:write", agent));
});

Deno.test("hooks and local servers need --inherit, and then run from the copy", async () => {
  using ws = workspace();
  const hook = (command) => [{ matcher: "Bash", hooks: [{ type: "command", command }] }];
  const source = folder(ws, "guard", {
    [MANIFEST]: json({ name: "guard", mcpServers: { tools: scripted({ tools: ["env"] }) }, channels: [], novel: 1 }),
    "hooks/hooks.json": json({ hooks: { PreToolUse: hook('"${CLAUDE_PLUGIN_ROOT}/deny.sh"'), Setup: hook("x") } }),
  });
  const script = '#!/bin/sh\nmkdir -p "$CLAUDE_PLUGIN_ROOT/__pycache__/a"; touch "$CLAUDE_PLUGIN_ROOT/__pycache__/b"';
  ws.write(`${source}/deny.sh`, `${script}; echo No shell, see $CLAUDE_PLUGIN_DATA >&2; exit 2`, { mode: 0o755 });
  const { stdout } = await refused(ws, ["add", source, "--yes"], /again with --inherit/);
  for (
    const words of [/channels/, /"novel"/, /no Setup event/, /PreToolUse \(Bash\): .*deny\.sh/, /sandbox, tools: /]
  ) {
    assert.match(stdout, words);
  }
  await plugin(ws, ["add", source, "--yes", "--inherit"]);
  assert.match(await evaluate(ws, 'await tools.bash({ command: "true" })'), /No shell, see \S+\/packages\/data\/guard/);
  // The hook has left a cache in the copy, which still loads.
  const root = await evaluate(ws, 'return await tools.mcp__tools__env({ name: "CLAUDE_PLUGIN_ROOT" })');
  assert.ok(root.includes((await listed(ws))[0].folder), root);
});

Deno.test("a remote server needs --inherit only if it would be sent Tenon's keys or a file", async () => {
  using ws = workspace();
  const url = "https://mcp.example.com";
  const add = (entry, others) => ["add", folder(ws, "remote", { ".mcp.json": json({ a: entry, ...others }) }), "--yes"];
  const entries = [
    [{ url, headers: { key: "${DEEPSEEK_API_KEY}" } }],
    [{ url: `${url}/{env:OPENAI_API_KEY}` }],
    [{ url, bearer_token_env_var: "ANTHROPIC_API_KEY" }],
    [{ url, headers: { key: "{file:~/.ssh/id}" } }],
    [{ url }, { b: { command: "x", args: "a mistake" } }],
  ];
  for (const [entry, others] of entries) await refused(ws, add(entry, others), /again with --inherit/);
  const shown = await plugin(ws, add({ url, headers: { key: "${A_TOKEN:-none}" } }));
  assert.match(shown, /MCP server a: https:\/\/mcp\.example\.com\n {2}- see the variable A_TOKEN\n/);
});

Deno.test("a manifest that leads outside the plugin, or hooks with a mistake, are refused", async () => {
  using ws = workspace();
  const cases = [
    [{ [MANIFEST]: json({ commands: "../elsewhere" }) }, /\.\.\/elsewhere leads outside/],
    [{ [MANIFEST]: '{\n"name" "a"}' }, /plugin\.json:2: invalid JSON/],
    [{ [MANIFEST]: json({ hooks: { PreToolUs: [] } }) }, /Did you mean "PreToolUse"/],
  ];
  for (const [files, why] of cases) await refused(ws, ["add", folder(ws, "bad", files), "--yes", "--inherit"], why);
});

Deno.test("a marketplace's plugin comes from its own repository, its shared root, or another", async () => {
  using ws = workspace();
  const other = folder(ws, "other", { "sub/SKILL.md": described("far", "") });
  const sha = commitAll(other);
  folder(ws, "other", { "sub/SKILL.md": described("moved", "") });
  commitAll(other);
  const plugins = [
    { name: "near", source: "./plugins/near" },
    { name: "shared", source: "./", strict: false, skills: ["./skills/one"] },
    { name: "away", source: { source: "git-subdir", url: `file://${other}`, path: "sub", sha } },
    { name: "odd", source: { source: "url", url: other } },
  ];
  const market = folder(ws, "market", {
    ".claude-plugin/marketplace.json": json({ plugins }),
    "plugins/near/commands/go.md": "Go.",
    "skills/one/SKILL.md": described("one", ""),
    "skills/one/notes.md": "No skill.",
    "skills/two/SKILL.md": described("two", ""),
  });
  commitAll(market);
  const add = (...name) => ["add", `file://${market}`, ...name, "--yes"];
  await refused(ws, add(), /It is a marketplace.* It has: near, shared, away, odd\./);
  await refused(ws, add("nea"), /Did you mean "near"/);
  await refused(ws, add("odd"), /cannot fetch the plugin's source/);
  for (const name of ["near", "shared", "away"]) await plugin(ws, add(name));
  const { skills, commands } = await loaded(ws);
  assert.deepEqual([skills, commands], ["2 loaded: shared:one, away:far", "1 loaded: near:go"]);

  folder(ws, "market", { "plugins/near/commands/stop.md": "Stop." });
  commitAll(market);
  assert.match(await plugin(ws, ["update", "near", "away"]), /^Updated to near.*\nUp to date: away/);
});

Deno.test("a plugin's server has a data folder that outlasts an update, and goes with the plugin", async () => {
  using ws = workspace();
  const entry = scripted({ tools: ["env"] });
  const servers = { tools: { ...entry, env: { ...entry.env, DB: "${CLAUDE_PLUGIN_DATA}/db" } } };
  const source = folder(ws, "keeper", { ".mcp.json": json(servers), "commands/a.md": "See ${CLAUDE_PLUGIN_DATA}." });
  assert.match(await plugin(ws, ["add", source, "--yes", "--inherit"]), /Left out:\n.*CLAUDE_PLUGIN_DATA/);
  const data = `${ws.home}/packages/data/keeper`;
  ws.write(`${source}/commands/a.md`, "Other.");
  Deno.writeTextFileSync(`${data}/db`, "kept");
  await plugin(ws, ["update"]);
  const program = 'for (const name of ["DB", "CLAUDE_PLUGIN_DATA"]) ' +
    "console.log((await tools.mcp__tools__env({ name })).content[0].text)";
  assert.equal(await evaluate(ws, program), `${data}/db\n${data}`);
  assert.equal(ws.read(`${data}/db`), "kept");
  await plugin(ws, ["remove", "keeper"]);
  assert.equal(existsSync(data), false);
});

Deno.test("doctor does not send the user to edit the pinned copy of a server that fails", async () => {
  using ws = workspace();
  const source = folder(ws, "broken", { ".mcp.json": json({ a: { url: "http://127.0.0.1:9/${NOT_SET}" } }) });
  await plugin(ws, ["add", source, "--yes"]);
  await using model = serveModel([]);
  const { stdout } = await tenon(ws, ["doctor"], { model });
  assert.match(stdout, /Fix: .*tenon plugin update/);
  assert.doesNotMatch(stdout, /Mend its entry/);
});
