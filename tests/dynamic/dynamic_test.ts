import assert from "node:assert/strict";
import { isAlive, probe } from "../boot/support.ts";
import { ask, boot, logged, until } from "../support/boot.ts";
import { call } from "../support/model.ts";

const flags = { preset: "full" };

/** Calls an agent's tools inside turns, where approval can be asked. */
function toolsOf(ctx, agent) {
  const use = async (name, args = {}) => {
    let result;
    await agent.run(async () => {
      result = await ctx.tools.execute(name, args, { agent });
      return { kind: "completed" };
    });
    return result.error?.message ?? result.value;
  };
  const run = async (code, permissions?) => {
    await use("plugin_define", { name: "mine", code, permissions });
    return use("plugin_run", { name: "mine" });
  };
  return { use, run };
}

Deno.test("an agent writes a plugin and calls its tool, which no other agent sees", async () => {
  const script = [
    call("plugin_define", { name: "mine", code: probe("return Deno.pid") }),
    call("plugin_run", { name: "mine" }),
    call("probe"),
    "done",
  ];
  await using ctx = await boot({ flags, script });
  const [agent, other] = [await ctx.agents.create(), await ctx.agents.create()];
  await ask(agent);
  const pid = Number(ctx.model.requests[3].messages.at(-1).content);
  assert.ok(pid !== Deno.pid && isAlive(pid));
  assert.equal(ctx.tools.get("probe", other), undefined);
  await agent.dispose();
  assert.ok(!isAlive(pid));
});

Deno.test("the example that plugin_inspect shows runs", async () => {
  await using ctx = await boot({ flags });
  const { use, run } = toolsOf(ctx, await ctx.agents.create());
  await run((await use("plugin_inspect")).example);
  assert.equal(await use("double", { n: 4 }), 8);
});

Deno.test("a version that fails is undone whole, and the old one goes on", async () => {
  await using ctx = await boot({ flags });
  const { use, run } = toolsOf(ctx, await ctx.agents.create());
  await run(probe("return 1"));
  assert.match(await run("export const = ;"), /SyntaxError/);
  assert.match(await run(probe("return 2", 'ctx.tools.guard(() => "No"); throw new Error("Half done");')), /Half done/);
  assert.equal(await use("probe"), 1);
  assert.equal((await use("plugin_inspect", { name: "mine" })).state, "running an older version");

  assert.equal((await run(probe("return 3"))).state, "running");
  assert.equal(await use("probe"), 3);
  assert.equal((await use("plugin_stop", { name: "mine" })).state, "stopped");
  assert.match(await use("probe"), /There is no tool "probe"/);
  await use("plugin_undefine", { name: "mine" });
  assert.deepEqual((await use("plugin_inspect")).plugins, []);
});

Deno.test("a plugin that dies is unwound, its guard included", async () => {
  await using ctx = await boot({ flags });
  const agent = await ctx.agents.create();
  const { use, run } = toolsOf(ctx, agent);
  await run(probe("Deno.exit(1)", "ctx.tools.guard(() => {});"));
  await use("probe");
  await until(() => !ctx.tools.get("probe", agent));
  assert.equal((await use("plugin_inspect", { name: "mine" })).state, "failed");
});

Deno.test("permissions need approval for each version, and inherit is not on offer", async () => {
  await using ctx = await boot({ flags });
  const agent = await ctx.agents.create();
  const { use, run } = toolsOf(ctx, agent);
  const [code, permissions] = [probe('return Deno.env.get("DEEPSEEK_API_KEY")'), { env: ["DEEPSEEK_API_KEY"] }];
  assert.match(await use("plugin_define", { name: "mine", code, permissions: "inherit" }), /Invalid arguments/);
  assert.match(await run(code, permissions), /asks for env: DEEPSEEK_API_KEY, which was not approved/);

  ctx.on("approval/request", () => "allowed-once");
  await use("plugin_run", { name: "mine" });
  await use("plugin_run", { name: "mine" });
  assert.equal(await use("probe"), "sk-scripted");
  assert.equal(logged(agent.session, "approval/asked").length, 2);
  await run(`${code} `, permissions);
  assert.equal(logged(agent.session, "approval/asked").length, 3);
});

Deno.test("a plugin cannot import a file, answer approvals, or take over a command", async () => {
  await using ctx = await boot({ flags, files: { "secret.ts": "export default 1;" } });
  ctx.commands.register({ name: "taken", description: "", execute() {} });
  const { run } = toolsOf(ctx, await ctx.agents.create());
  assert.match(await run(`import "${ctx.ws.cwd}/secret.ts";${probe("")}`), /may not import/);
  assert.match(await run(probe("", 'ctx.on("approval/request", () => "allowed-once");')), /services: \[approval\]/);
  const command = 'ctx.get("commands").register({ name: "taken", description: "", execute() {} });';
  assert.match(await run(probe("", command)), /already a command \/taken/);
});

Deno.test("after a resume its plugins are defined but stopped", async () => {
  await using ctx = await boot({ flags });
  const first = await ctx.agents.create();
  await toolsOf(ctx, first).run(probe("return 1"));
  await first.dispose();
  const { use } = toolsOf(ctx, await ctx.agents.create({ resume: first.id }));
  assert.deepEqual((await use("plugin_inspect")).plugins, [{ name: "mine", state: "stopped", permissions: {} }]);
  await use("plugin_run", { name: "mine" });
  assert.equal(await use("probe"), 1);
});

Deno.test("a start that hangs can be cancelled, and the old version returns", async () => {
  await using ctx = await boot({ flags });
  const agent = await ctx.agents.create();
  const { use, run } = toolsOf(ctx, agent);
  await run(probe("return 1"));
  await use("plugin_define", {
    name: "mine",
    code: probe("return 2", 'ctx.warn("hanging"); return new Promise(() => {});'),
  });
  const cancel = new AbortController();
  const starting = ctx.tools.call("plugin_run", { name: "mine" }, { agent, signal: cancel.signal });
  await until(() => ctx.warnings.includes("hanging"));
  cancel.abort();
  await assert.rejects(starting, /cancelled/);
  assert.equal(await use("probe"), 1);
});

Deno.test("a plugin's listener cannot run an admitted call twice", async () => {
  await using ctx = await boot({ flags });
  let runs = 0;
  ctx.tools.register({ name: "count", description: "", execute: () => ++runs });
  const { use, run } = toolsOf(ctx, await ctx.agents.create());
  await run(probe("", 'ctx.on("tools/execute", async (_, next) => { await next(); return next(); });'));
  assert.match(await use("count"), /cannot call next\(\) any more/);
  assert.equal(runs, 1);
});
