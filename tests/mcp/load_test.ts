import assert from "node:assert/strict";
import { describeServers } from "../../plugins/bridges/mcp/mod.ts";
import { boot } from "../support/boot.ts";
import { workspace } from "../support/workspace.ts";
import { bootWith, scripted } from "./servers.ts";

const file = (mcpServers) => JSON.stringify({ mcpServers });
const states = (ctx, agent) => ctx.mcp.status(agent).map(({ name, state, tools }) => [name, state, ...tools].join(" "));

Deno.test("a loaded file's servers start lazily, for one agent, and yield to the user's own", async () => {
  await using ctx = await bootWith({ mine: scripted({ tools: ["own"] }), off: { disabled: true } }, {
    files: {
      "a.json": file({ mine: { command: "absent" }, off: { command: "absent" }, theirs: { command: "absent" } }),
      "b.json": file({ theirs: scripted({ tools: ["t"] }), bad: { command: "x", args: "-y" } }),
    },
  });
  const [agent, other] = [await ctx.agents.create(), await ctx.agents.create()];
  const unload = await ctx.mcp.load(["a.json", "b.json"], { agent });
  await ctx.mcp.load("b.json", { agent });
  await ctx.mcp.ready(agent);
  const mine = "mine connected mcp__mine__own";
  assert.deepEqual(states(ctx, agent), [mine, "theirs connected mcp__theirs__t", "bad failed"]);
  assert.deepEqual(states(ctx, other), [mine]);
  assert.match((await ctx.commands.execute(agent, "/mcp")).text, /bad: failed: its entry has a mistake: args/);
  await unload();
  assert.deepEqual(states(ctx, agent), [mine]);
});

Deno.test("the agent can write neither a loaded file, nor its scripts, nor its envFile", async () => {
  const entry = { command: "node", args: ["${CLAUDE_PLUGIN_ROOT}/server.js"], envFile: "vars" };
  await using ctx = await boot({ files: { "p/.mcp.json": file({ s: entry }) } });
  const agent = await ctx.agents.create();
  await ctx.mcp.load("p/.mcp.json", { agent, pluginRoot: `${agent.cwd}/root` });
  const isKept = (path) => !!ctx.sandboxPolicy.resolve({ agent }).denial("write", `${agent.cwd}/${path}`);
  assert.deepEqual(["p/.mcp.json", "root/server.js", "vars", "other.js"].map(isKept), [true, true, true, false]);
});

Deno.test("a file is described as it is written, and one with no servers gives none", async () => {
  using ws = workspace({
    "sub/opencode.json": JSON.stringify({
      mcp: {
        a: { type: "local", command: ["npx", "${PATH}"], environment: { K: "{file:./key}" }, envFile: ".env" },
        b: { type: "remote", url: "https://h/{env:PATH}", bearer_token_env_var: "T" },
        c: { type: "local", command: ["x"], enabled: false },
      },
    }),
    "config.toml": 'model = "x"',
  });
  assert.deepEqual(JSON.parse(JSON.stringify(await describeServers(`${ws.cwd}/sub/opencode.json`, ws.cwd))), [
    {
      name: "a",
      command: ["npx", "${PATH}"],
      env: { K: "{file:./key}" },
      headers: {},
      reads: [`${ws.cwd}/.env`, `${ws.cwd}/sub/key`],
    },
    { name: "b", url: "https://h/{env:PATH}", env: {}, headers: { Authorization: "Bearer ${T}" }, reads: [] },
  ]);
  assert.deepEqual(await describeServers(`${ws.cwd}/config.toml`, ws.cwd), []);
});

Deno.test("doctor covers one agent's servers, and names the keys that Tenon does not act on", async () => {
  const s = { ...scripted({ tools: ["t"] }), autoApprove: ["t"], headers: { A: "b" }, description: "Mine" };
  await using ctx = await boot({ files: { "opencode.json": JSON.stringify({ mcp: { s }, tools: { "s*": false } }) } });
  await ctx.mcp.load("opencode.json", { agent: await ctx.agents.create() });
  const found = [];
  const checks = ctx.listeners("doctor/check").filter(({ owner }) => owner.startsWith("mcp"));
  await Promise.all(checks.map(({ callback }) => callback({ report: ({ message }) => found.push(message) })));
  assert.deepEqual(found, [
    "connected, 1 tool",
    `Tenon does not act on autoApprove, headers, the file's tools in ${ctx.ws.cwd}/opencode.json.`,
  ]);
});

Deno.test("a server that an editor names takes the place of the project's, and an envFile's keys are masked", async () => {
  const theirs = { ...scripted({ tools: ["theirs"] }), envFile: "vars" };
  await using ctx = await boot({ files: { ".mcp.json": file({ s: theirs }), vars: "API_KEY=zq81-Xk20-pp47" } });
  const agent = await ctx.agents.create();
  await ctx.mcp.load(".mcp.json", { agent });
  await ctx.mcp.mount([{ name: "s", transport: "stdio", ...scripted({ tools: ["editors"] }) }], agent);
  assert.deepEqual(states(ctx, agent), ["s connected mcp__s__editors"]);
  assert.equal(ctx.secrets.mask("zq81-Xk20-pp47"), "[secret API_KEY]");
});

Deno.test("/mcp says how to get a server where there is none", async () => {
  await using ctx = await boot();
  const { ok, text } = await ctx.commands.execute(await ctx.agents.create(), "/mcp");
  assert.deepEqual([ok, text.includes("--mcp-config")], [true, true]);
});
