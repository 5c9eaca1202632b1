import assert from "node:assert/strict";
import { ask, boot, logged } from "../support/boot.ts";
import { call, refusal } from "../support/model.ts";

Deno.test("an agent whose setup fails is never published", async () => {
  await using ctx = await boot();
  await assert.rejects(ctx.agents.create({ setup: () => Promise.reject(new Error("no")) }), /no/);
  assert.deepEqual([ctx.agents.list(), ctx.sessions.list()], [[], []]);
});

Deno.test("an agent that a per-agent plugin fails for is never published", async () => {
  await using ctx = await boot();
  ctx.agents.each(() => Promise.reject(new Error("no policy")));
  await ctx.settled();
  await assert.rejects(ctx.agents.create(), /no policy/);
  assert.deepEqual([ctx.agents.list(), ctx.sessions.list()], [[], []]);
});

Deno.test("a per-agent plugin joins agents old and new, and goes with the agent or with its owner", async () => {
  await using ctx = await boot();
  const old = await ctx.agents.create();
  const joined = new Set();
  const off = ctx.agents.each((own, agent) => void own.effect(() => (joined.add(agent), () => joined.delete(agent))));
  await ctx.settled();
  const fresh = await ctx.agents.create();
  assert.equal(joined.size, 2);
  await old.dispose();
  assert.deepEqual([...joined].map(({ id }) => id), [fresh.id]);
  await off();
  assert.equal(joined.size, 0);
});

Deno.test("disposal waits for the running tool, closes the turn, and takes the children along", async () => {
  await using ctx = await boot({ script: [call("wait")] });
  const started = Promise.withResolvers();
  const execute = (_args, { signal }) =>
    new Promise((resolve) => (signal.onabort = () => resolve(1), started.resolve()));
  ctx.tools.register({ name: "wait", description: "", execute });
  const agent = await ctx.agents.create();
  await ctx.agents.create({ parent: agent });
  agent.followup("go");
  await started.promise;
  await agent.dispose();
  assert.deepEqual(agent.session.latest("turn/end").data.reason, { kind: "aborted", reason: { kind: "disposed" } });
  assert.deepEqual([logged(agent.session, "tool/result").length, ctx.agents.list(), ctx.sessions.list()], [1, [], []]);
});

Deno.test("an agent has not settled while something holds it", async () => {
  await using ctx = await boot({ script: ["One.", "Two."] });
  const agent = await ctx.agents.create();
  const release = agent.hold();
  const settled = ask(agent);
  await agent.whenIdle();
  agent.followup("more");
  release();
  await settled;
  assert.equal(logged(agent.session, "turn/end").length, 2);
});

Deno.test("with no loop a turn fails and says why", async () => {
  await using ctx = await boot({ patch: [{ id: "agent-loop", disabled: true }] });
  assert.match((await ask(await ctx.agents.create())).problem, /No agent loop is mounted/);
});

Deno.test("an agent whose parent goes while it is being set up is never published", async () => {
  await using ctx = await boot();
  const parent = await ctx.agents.create();
  const setup = async () => {
    parent.dispose();
    for (let tick = 0; tick < 100; tick++) await undefined;
  };
  await assert.rejects(ctx.agents.create({ parent, setup }), { code: "AGENT_DISPOSED" });
  await parent.dispose();
  assert.deepEqual([ctx.agents.list(), ctx.sessions.list()], [[], []]);
});

Deno.test("every listener hears statuses in order, even when an earlier one wakes the agent", async () => {
  await using ctx = await boot({ script: () => "Ok." });
  const heard = [];
  const off = ctx.on("agent/status", ({ agent, status }) => status === "idle" && (off(), agent.followup("more")));
  ctx.on("agent/status", ({ status }) => heard.push(status));
  await ask(await ctx.agents.create());
  assert.deepEqual(heard, ["running", "idle", "running", "idle"]);
});

Deno.test("a listener that hears of a failed turn can wake the agent", async () => {
  await using ctx = await boot({ script: [() => refusal(400, "Odd."), "Ok."] });
  ctx.on("agent/error", ({ agent }) => agent.followup("try again"));
  assert.equal((await ask(await ctx.agents.create())).ok, true);
});

Deno.test("a listener that happens to return a value does not keep the others from setting an agent up", async () => {
  await using ctx = await boot();
  const heard = [];
  for (const event of ["agent/setup", "agent/session-start"]) {
    for (const _ of [1, 2]) ctx.on(event, () => heard.push(event));
  }
  await ctx.agents.create();
  assert.equal(heard.length, 4);
});
