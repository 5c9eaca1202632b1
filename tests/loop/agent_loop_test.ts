import assert from "node:assert/strict";
import * as z from "zod";
import { pluginMessage } from "../../plugins/core/llm/mod.ts";
import { ask, boot, logged } from "../support/boot.ts";
import { call, delta, refusal, sse } from "../support/model.ts";

Deno.test("a turn runs the model's calls and sends their results back", async () => {
  await using ctx = await boot({ script: [call("add", { a: 2, b: 3 }), "Five."] });
  ctx.tools.register({
    name: "add",
    description: "Add.",
    parameters: z.object({ a: z.int(), b: z.int() }),
    execute: ({ a, b }) => a + b,
  });
  assert.deepEqual(await ask(await ctx.agents.create()), { ok: true, problem: undefined });
  assert.equal(ctx.model.requests[1].messages.at(-1).content, "5");
});

const said = (request) =>
  request.messages.filter(({ role, content }) => role === "user" && !content.startsWith("<")).map(({ content }) =>
    content
  );
const ends = (agent) => logged(agent.session, "turn/end").map(({ reason }) => reason.kind);

Deno.test("steering joins the running turn, and a follow-up gets a turn of its own", async () => {
  const interject = () => (agent.followup("later"), agent.steer("now"), "One.");
  await using ctx = await boot({ script: [interject, "Two.", "Three."] });
  const agent = await ctx.agents.create();
  await ask(agent, "first");
  assert.deepEqual(ctx.model.requests.map(said), [["first"], ["first", "now"], ["first", "now", "later"]]);
  assert.deepEqual(ends(agent), ["completed", "completed"]);
});

Deno.test("injected context wakes nobody, and rides with the next step", async () => {
  await using ctx = await boot({ script: ["Done."] });
  const agent = await ctx.agents.create();
  agent.inject(pluginMessage("test", "a note"));
  assert.equal(agent.status, "idle");
  await ask(agent);
  assert.deepEqual(said(ctx.model.requests[0]), ["a note", "go"]);
});

Deno.test("a rejected step blocks the turn, and queued input waits for a wake", async () => {
  await using ctx = await boot({ script: ["Two.", "Three."] });
  const agent = await ctx.agents.create();
  const off = ctx.on("agent/pre-step", () => (off(), { kind: "reject", message: "Not now." }));
  agent.followup("one");
  assert.deepEqual(await ask(agent, "two"), { ok: false, problem: "Not now." });
  await ask(agent, "three");
  assert.deepEqual([ends(agent), said(ctx.model.requests[1])], [["blocked", "completed", "completed"], [
    "two",
    "three",
  ]]);
});

Deno.test("a turn-stopping listener can keep a turn going, and a tool can conclude it", async () => {
  await using ctx = await boot({ script: ["Done?", call("finish")] });
  ctx.tools.register({ name: "finish", description: "", execute: (_args, exec) => exec.concludeTurn() });
  const off = ctx.on("agent/turn-stopping", ({ agent }) => void (off(), agent.steer("check")));
  const agent = await ctx.agents.create();
  await ask(agent);
  assert.deepEqual([ctx.model.requests.length, ends(agent)], [2, ["completed"]]);
});

Deno.test("cancelling during the second of three calls answers all three, and spares the next turn", async () => {
  const calls = [1, 2, 3].map((n) => ({ name: "work", args: { n } }));
  await using ctx = await boot({ script: [{ calls }, "Fine."] });
  const execute = ({ n }) => n === 2 ? (agent.cancel({ kind: "user" }), agent.steer("again"), n) : n;
  ctx.tools.register({ name: "work", description: "", execute });
  const agent = await ctx.agents.create();
  await ask(agent);
  assert.deepEqual(logged(agent.session, "tool/result").map(({ error }) => error?.code), [
    undefined,
    "ABORTED",
    "ABORTED_BEFORE_DISPATCH",
  ]);
  assert.deepEqual([ends(agent), ctx.model.rejected], [["aborted", "completed"], []]);
});

Deno.test("cancelling a stream keeps its text as an interrupted message", async () => {
  const hung = Promise.withResolvers();
  const frames = async function* () {
    yield delta({ content: "So far" });
    await hung.promise;
  };
  await using ctx = await boot({ script: [() => sse(frames())] });
  ctx.on("agent/stream", ({ agent, chunk }) => chunk.type === "text-delta" && agent.cancel({ kind: "user" }));
  const agent = await ctx.agents.create();
  await ask(agent);
  hung.resolve();
  const [{ message, interrupted }] = logged(agent.session, "assistant/message");
  assert.deepEqual([message.content, interrupted, ends(agent)], [[{ type: "text", text: "So far" }], true, [
    "aborted",
  ]]);
});

Deno.test("calls cut off at the output limit are answered and not run", async () => {
  await using ctx = await boot({ script: [{ ...call("work"), finish: "length" }, "Sorry."] });
  ctx.tools.register({ name: "work", description: "", execute: () => assert.fail("ran") });
  assert.equal((await ask(await ctx.agents.create())).ok, true);
  assert.match(ctx.model.requests[1].messages.at(-1).content, /output limit/);
});

Deno.test("a failed try is logged but never shown, and a retry stays in its step", async () => {
  await using ctx = await boot({ script: [() => refusal(400, "Odd."), "Fine."] });
  ctx.on("agent/request-error", () => ({ kind: "retry" }));
  const agent = await ctx.agents.create();
  await ask(agent);
  assert.equal(ctx.model.bodies[1], ctx.model.bodies[0]);
  assert.deepEqual([logged(agent.session, "assistant/attempt").length, logged(agent.session, "step/start").length], [
    1,
    1,
  ]);
});

Deno.test("a changing fact is appended when it changes, and the header is logged only when it does", async () => {
  await using ctx = await boot({ script: () => "Ok." });
  let weather = "dry";
  ctx.systemPrompt.context({ name: "weather", text: () => `It is ${weather}.` });
  const agent = await ctx.agents.create();
  for (weather of ["dry", "dry", "wet"]) await ask(agent);
  assert.deepEqual(ctx.model.bodies[2].match(/It is \w+/g), ["It is dry", "It is wet"]);
  agent.configure({ temperature: 0 });
  await ask(agent);
  assert.deepEqual(logged(agent.session, "request/header").map(({ reason }) => reason), ["initial", "change"]);
});

Deno.test("a request that is not the log's is refused, whichever loop sends it", async () => {
  await using ctx = await boot({ script: ["Ok."] });
  const agent = await ctx.agents.create();
  await ask(agent);
  const { config, system, tools } = agent.session.latest("request/header").data.header;
  const messages = [...agent.session.deriveMessages(), pluginMessage("test", "smuggled")];
  await assert.rejects(ctx.llm.generate({ ...config, system, tools, messages, sessionId: agent.id }), {
    code: "REQUEST_NOT_LOGGED",
  });
  assert.equal(ctx.model.requests.length, 1);
});
