import assert from "node:assert/strict";
import { probe } from "../boot/support.ts";
import { ask, boot, logged } from "../support/boot.ts";
import { workspace } from "../support/workspace.ts";

const script = () => "ok";
const offered = async (ctx, agent) => {
  await ask(agent);
  return ctx.model.requests.at(-1).tools.map((tool) => tool.function.name);
};

function writePreset(ws, version, more = "") {
  const rows = `- insert: [{ id: own, name: ./own.ts, permissions: inherit }${more}]`;
  ws.write(`${ws.home}/presets/mine/tenon.patch.yml`, rows);
  const report = `ctx.warn("up ${version}"); return () => ctx.warn("down ${version}");`;
  ws.write(`${ws.home}/presets/mine/own.ts`, probe(`return ${version}`, report));
}

Deno.test("agents of each built-in preset run side by side with their own tools", async () => {
  await using ctx = await boot({ script });
  const [standard, code, minimal, full] = await Promise.all(
    [undefined, "code", "minimal", "full"].map((agentPreset) => ctx.agents.create({ agentPreset })),
  );
  assert.deepEqual(await offered(ctx, code), ["run_code"]);
  assert.deepEqual(await offered(ctx, minimal), ["bash", "edit", "read", "write"]);
  const bytes = new TextEncoder().encode(ctx.model.bodies.at(-1)).length;
  assert.ok(bytes < 3500, `The first request of minimal is ${bytes} bytes.`);
  const added = ctx.tools.names(full).filter((name) => !ctx.tools.names(standard).includes(name));
  for (const name of ["plugin_define", "session_search", "terminal_open"]) assert.ok(added.includes(name), name);
});

Deno.test("the choice is logged and survives a resume, unless the flag names another", async () => {
  using ws = workspace();
  let id;
  {
    await using ctx = await boot({ ws, script, flags: { preset: "code" } });
    const agent = await ctx.agents.create();
    await ask(agent);
    assert.deepEqual(logged(agent.session, "agent-preset/selected"), [{ preset: "code" }]);
    id = agent.id;
  }
  {
    await using ctx = await boot({ ws, script });
    assert.deepEqual(await offered(ctx, await ctx.agents.create({ resume: id })), ["run_code"]);
  }
  await using ctx = await boot({ ws, script, flags: { preset: "standard" } });
  assert.equal(ctx.tools.mode(await ctx.agents.create({ resume: id })), "both");
});

Deno.test("a child takes its parent's preset", async () => {
  await using ctx = await boot();
  const child = await ctx.agents.create({ parent: await ctx.agents.create({ agentPreset: "code" }) });
  assert.deepEqual([ctx.agentPresets.of(child), ctx.tools.mode(child)], ["code", "code"]);
});

Deno.test("a user's preset mounts once; look-up goes agent, preset, global", async () => {
  await using ctx = await boot();
  writePreset(ctx.ws, 1);
  const [a, b, plain] = await Promise.all(
    ["mine", "mine", undefined].map((agentPreset) => ctx.agents.create({ agentPreset })),
  );
  ctx.tools.register({ name: "probe", description: "", execute: () => "global" });
  a.ctx.get("tools").register({ name: "probe", description: "", execute: () => "agent" });
  const values = await Promise.all([a, b, plain].map((agent) => ctx.tools.call("probe", {}, { agent })));
  assert.deepEqual(values, ["agent", 1, "global"]);
  assert.deepEqual(ctx.warnings, ["up 1"]);
});

Deno.test("an edit reaches new sessions only, and the old version unloads with its last agent", async () => {
  await using ctx = await boot();
  writePreset(ctx.ws, 1);
  const old = await ctx.agents.create({ agentPreset: "mine" });
  writePreset(ctx.ws, 2);
  const fresh = await ctx.agents.create({ agentPreset: "mine" });
  assert.deepEqual(await Promise.all([old, fresh].map((agent) => ctx.tools.call("probe", {}, { agent }))), [1, 2]);
  await old.dispose();
  await fresh.dispose();
  assert.deepEqual(ctx.warnings, ["up 1", "up 2", "down 1"]);
});

Deno.test("a broken or unknown preset gives no agent, and says why", async () => {
  await using ctx = await boot();
  await assert.rejects(ctx.agents.create({ agentPreset: "../x" }), /no preset "\.\.\/x"/);
  writePreset(ctx.ws, 1, ", { id: waits, name: presets/tools, inject: [nothing] }");
  await assert.rejects(ctx.agents.create({ agentPreset: "mine" }), /row "waits": nothing provides "nothing"/);
  ctx.ws.write(`${ctx.ws.home}/presets/mine/tenon.patch.yml`, "{");
  assert.match((await ctx.agentPresets.list()).at(-1).problem, /tenon\.patch\.yml:1: invalid YAML/);
  assert.deepEqual(ctx.agents.list(), []);
  await assert.rejects(boot({ flags: { preset: "minimla" } }), /Did you mean "minimal"/);
});

Deno.test("running agents keep their limits when the presets row reloads", async () => {
  await using ctx = await boot();
  const agent = await ctx.agents.create({ agentPreset: "minimal" });
  const names = ctx.tools.names(agent);
  ctx.ws.write(`${ctx.ws.home}/tenon.patch.yml`, "- { id: presets, config: { default: code } }");
  await ctx.app.reload();
  assert.deepEqual(ctx.tools.names(agent), names);
  assert.equal(ctx.tools.mode(await ctx.agents.create()), "code");
});

Deno.test("a preset must isolate a service that it provides", async () => {
  await using ctx = await boot();
  ctx.ws.write(`${ctx.ws.home}/presets/mine/own.js`, 'export const apply = (ctx) => void ctx.provide("thing", {});');
  const create = (more) => {
    ctx.ws.write(
      `${ctx.ws.home}/presets/mine/tenon.patch.yml`,
      `- insert: [{ id: own, name: ./own.js, permissions: inherit, ${more} }]`,
    );
    return ctx.agents.create({ agentPreset: "mine" });
  };
  await assert.rejects(create(""), /isolate/);
  await create("isolate: { thing: true }");
  assert.equal(ctx.get("thing"), undefined);
});

Deno.test("a new session gets a fresh mount of a preset whose confined plugin has died", async () => {
  await using ctx = await boot();
  ctx.ws.write(`${ctx.ws.home}/presets/mine/own.js`, probe("return args.die ? Deno.exit() : 1"));
  ctx.ws.write(`${ctx.ws.home}/presets/mine/tenon.patch.yml`, "- insert: [{ id: own, name: ./own.js }]");
  const use = async (args) =>
    ctx.tools.call("probe", args, { agent: await ctx.agents.create({ agentPreset: "mine" }) });
  await assert.rejects(use({ die: true }), /has stopped/);
  assert.equal(await use({}), 1);
});

Deno.test("a blank session switches preset in place, and one that has begun does not", async () => {
  await using ctx = await boot({ script });
  const agent = await ctx.agents.create({ agentPreset: "code" });
  const run = (line) => ctx.commands.execute(agent, line);
  assert.match((await run("/preset minimul")).text, /Did you mean "minimal"/);
  assert.equal(ctx.tools.mode(agent), "code");
  await run("/preset standard");
  assert.equal(ctx.tools.mode(agent), "both");
  assert.match((await run("/preset minimal")).text, /^Preset: minimal/);
  assert.deepEqual(await offered(ctx, agent), ["bash", "edit", "read", "write"]);
  assert.match((await run("/preset code")).text, /has begun/);
  assert.deepEqual(logged(agent.session, "agent-preset/selected"), [{ preset: "standard" }, { preset: "minimal" }]);
});
