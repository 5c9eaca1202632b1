import assert from "node:assert/strict";
import * as fc from "fast-check";
import { pluginMessage } from "../../plugins/core/llm/mod.ts";
import { isClosed } from "../long_work/support.ts";
import { ask, boot, logged } from "../support/boot.ts";
import { call } from "../support/model.ts";

const IMPATIENT = ["tools", "agent-loop"].map((id) => ({ id, config: { cancelGraceMs: 0 } }));
const WATERFALLS = [
  "agent/pre-step",
  "agent/request",
  "llm/stream",
  "tools/pre-execute",
  "tools/execute",
  "tools/post-execute",
];
const calls = [true, true, false, true].map((safe) => ({ name: "work", args: { safe } }));
const script = ({ messages }) => messages.at(-1).content === "go" ? { calls } : "Done.";

/** Boots with a store whose writes can be made to fail, and calls `moment` wherever a plugin's code runs in a turn. */
async function start(moment = () => {}) {
  const ctx = await boot({ script, patch: [...IMPATIENT, { id: "session-store", disabled: true }] });
  const disk = { fails: () => false };
  const write = ([event]) => assert.ok(!disk.fails(event), "The disk is full.");
  ctx.provide("sessionStore", { create: () => ({ write, sync() {}, close() {} }) });
  const ran = [];
  const execute = async (_args, { callId }) => (ran.push(callId), await moment(), 1);
  ctx.tools.register({ name: "work", description: "", isConcurrencySafe: ({ safe }) => safe, execute });
  ctx.tools.guard(async () => void await moment());
  ctx.systemPrompt.context({ name: "moment", text: async () => void await moment() });
  ctx.on("agent/turn-stopping", async () => void await moment());
  for (const event of WATERFALLS) ctx.on(event, async (...args) => (await moment(), args.at(-1)()));
  return Object.assign(ctx, { disk, ran });
}

Deno.test("no order of events and no failure leaves a call without its one result, or the agent stuck", async () => {
  let agent, plan, moments, stuck;
  const cancel = () => agent.cancel({ kind: "user" });
  const faults = {
    cancel,
    dispose: () => void agent.dispose(),
    followup: () => void agent.followup("go"),
    steer: () => void agent.steer("also"),
    throw: () => assert.fail("A plugin broke."),
    hang: () => (cancel(), new Promise((resolve) => stuck.push(resolve))),
    "one failed write": (writes = 1) => void (ctx.disk.fails = () => writes-- > 0),
    "a full disk": () => void (ctx.disk.fails = () => true),
  };
  await using ctx = await start(() => faults[plan.get(moments++)]?.());
  const plans = fc.array(fc.tuple(fc.nat(30), fc.constantFrom(...Object.keys(faults))), { maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(plans, async (pairs) => {
      [agent, plan, moments, stuck] = [await ctx.agents.create(), new Map(pairs), 0, []];
      await ask(agent);
      const disposed = pairs.some(([at]) => at < moments && plan.get(at) === "dispose");
      const wasFull = pairs.some(([, fault]) => /disk|write/.test(fault));
      [plan, ctx.disk.fails] = [new Map(), () => false];
      // What was given up on comes back in the middle of the next turn.
      const off = ctx.on("agent/stream", () => stuck.forEach((resume) => resume()));
      if (!disposed) assert.deepEqual(await ask(agent, "again"), { ok: true, problem: undefined });
      await Promise.all([off(), agent.dispose()]);

      const { session } = agent;
      const blocks = session.deriveMessages().flatMap(({ content }) => content);
      const asked = blocks.filter(({ type }) => type === "tool-call").map(({ id }) => id);
      const answered = blocks.filter(({ type }) => type === "tool-result").map(({ toolCallId }) => toolCallId);
      const count = (type) => logged(session, type).length;
      if (!(disposed && wasFull)) {
        assert.deepEqual(answered.sort(), asked.sort());
        assert.deepEqual([count("turn/end"), count("step/end")], [count("turn/start"), count("step/start")]);
      }
      const started = logged(session, "tool/call").map(({ callId }) => callId);
      assert.deepEqual(ctx.ran, started.filter((id) => ctx.ran.includes(id)));
      assert.deepEqual([ctx.model.rejected, ctx.agents.list(), ctx.sessions.list()], [[], [], []]);
      ctx.ran.length = 0;
    }),
    { seed: 11, numRuns: 300 },
  );
});

Deno.test("a tool that ignores a cancellation or its timeout is given up on, and the model is told so", async () => {
  await using ctx = await boot({ script: [call("deaf"), call("slow"), "Ok."], patch: IMPATIENT });
  const never = new Promise(() => {});
  ctx.tools.register({ name: "deaf", description: "", execute: () => (agent.cancel({ kind: "user" }), never) });
  ctx.tools.register({ name: "slow", description: "", timeoutMs: 1, execute: () => never });
  const agent = await ctx.agents.create();
  await ask(agent);
  await ask(agent);
  const results = ctx.model.requests[2].messages.filter(({ role }) => role === "tool");
  assert.deepEqual(results.map(({ content }) => /may still be running/.test(content)), [true, true]);
  assert.ok(isClosed(agent.session.events));
});

Deno.test("a call that is cancelled while a wrapper holds it does not run", async () => {
  await using ctx = await start();
  ctx.on("tools/execute", ({ agent }, next) => (agent.cancel({ kind: "user" }), next()));
  const agent = await ctx.agents.create();
  await ask(agent);
  assert.deepEqual([ctx.ran, logged(agent.session, "tool/result")[0].error.code], [[], "ABORTED_BEFORE_DISPATCH"]);
});

Deno.test("once a call could not be logged, the calls after it, which may count on it, do not run", async () => {
  await using ctx = await start();
  let count = 0;
  ctx.disk.fails = ({ type }) => type === "tool/call" && ++count === 3;
  assert.match((await ask(await ctx.agents.create())).problem, /disk is full/);
  assert.equal(ctx.ran.length, 2);
});

Deno.test("cancelling works on a full disk", async () => {
  await using ctx = await start();
  const agent = await ctx.agents.create();
  agent.followup("go");
  ctx.disk.fails = () => true;
  agent.cancel({ kind: "user" });
  await agent.whenIdle();
  assert.deepEqual([ctx.model.requests, ctx.warnings.length], [[], 1]);
});

Deno.test("what is no message cannot enter the inbox, where it would cost a person's prompt", async () => {
  await using ctx = await start();
  const agent = await ctx.agents.create();
  const reply = { ...pluginMessage("test", "x"), role: "assistant" };
  for (const junk of ["text", { text: "x" }, reply, pluginMessage("test", [{ type: "tool-result", content: [] }])]) {
    assert.throws(() => agent.inject(junk), { code: "INVALID_MESSAGE" });
  }
  assert.equal((await ask(agent)).ok, true);
});
