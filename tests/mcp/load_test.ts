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
