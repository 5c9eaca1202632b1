import assert from "node:assert/strict";
import { ask, boot, until } from "../support/boot.ts";
import { call } from "../support/model.ts";
import { workspace } from "../support/workspace.ts";
import { answering, browser } from "./people.ts";
import { bootWith, said, scripted } from "./servers.ts";

/** The server's tool `relay` sends its arguments to Tenon as a request, and returns the reply. */
async function relaying(replies, entry = {}) {
  const ctx = await bootWith({ s: { ...scripted({ tools: ["relay", "gate"] }), ...entry } });
  const agent = await ctx.agents.create();
  const elicit = async (params, options = {}) =>
    JSON.parse(
      said(await ctx.tools.call("mcp__s__relay", { method: "elicitation/create", params }, { agent, ...options })),
    );
  return Object.assign(ctx, { agent, elicit, asked: replies && answering(ctx, replies) });
}

const form = (properties, required = []) => ({
  message: "Tell me",
  requestedSchema: { type: "object", properties, required },
});
const page = (url) => ({ mode: "url", message: "Pay", elicitationId: "1", url });

Deno.test("a form is asked field by field, checked, and shown before it is sent", async () => {
  await using ctx = await relaying(["Ada", "many", "Deep red", "a, B", undefined, undefined, "Change"].concat(
    [undefined, "36", undefined, undefined, undefined, undefined, "Send"],
  ));
  const result = await ctx.elicit(form({
    name: { type: "string" },
    age: { type: "integer", title: "Age", minimum: 0 },
    colour: { type: "string", oneOf: [{ const: "#00f", title: "Blue" }, { const: "#f00", title: "Deep red" }] },
    tags: { type: "array", items: { type: "string", enum: ["a", "b", "c"] } },
    agrees: { type: "boolean", default: false },
    note: { type: "string" },
  }, ["name", "age"]));
  const content = { name: "Ada", age: 36, colour: "#f00", tags: ["a", "b"], agrees: false };
  assert.deepEqual(result, { action: "accept", content });
  assert.match(ctx.asked[0].question, /^The MCP server "s" asks: Tell me\nname$/);
  assert.deepEqual(ctx.asked[4].options, [{ label: "No" }, { label: "Yes" }]);
  assert.deepEqual(ctx.asked[6].options, [{ label: "Change" }, { label: "Decline" }]);
  assert.match(ctx.asked[6].question, /colour: Deep red\n.*\nAge\b.*integer/s);
});

Deno.test("a form can be declined, and with nobody to ask it is cancelled with a warning", async () => {
  await using ctx = await relaying();
  assert.deepEqual(await ctx.elicit(form({})), { action: "cancel" });
  assert.deepEqual(ctx.warnings, ['MCP server "s" asked, with nobody to answer: Tell me']);
  answering(ctx, ["Decline"]);
  assert.deepEqual(await ctx.elicit(form({})), { action: "decline" });
});

Deno.test("a call's time stands still while a person answers, and stopping the call withdraws the question", async () => {
  await using ctx = await bootWith({
    s: { ...scripted({ tools: ["relay"] }), timeoutMs: 2000 },
    clock: { ...scripted({ tools: ["hang"] }), timeoutMs: 3000 },
  });
  const [agent, stop] = [await ctx.agents.create(), new AbortController()];
  const relay = (signal?) =>
    ctx.tools.execute("mcp__s__relay", { method: "elicitation/create", params: form({}) }, { agent, signal });
  answering(ctx, [
    () => ctx.tools.execute("mcp__clock__hang", {}).then(() => "Send"),
    () => new Promise(() => stop.abort()),
  ]);
  assert.equal(JSON.parse(said((await relay()).value)).action, "accept");
  const asked = new Promise((resolve) => ctx.on("question/asked", resolve));
  assert.equal((await relay(stop.signal)).isError, true);
  assert.equal((await asked).signal.aborted, true);
});

Deno.test("a subagent's call asks the person, and the question outlasts a later call that ends first", async () => {
  const tools = ["relay", "hang"].map((name) => ({ name, annotations: { readOnlyHint: true } }));
  await using ctx = await bootWith({ s: scripted({ tools }) });
  const [agent, stop] = [await ctx.agents.create({ parent: await ctx.agents.create() }), new AbortController()];
  answering(ctx, [() => (stop.abort(), later.then(() => "Send"))]);
  const first = ctx.tools.call("mcp__s__relay", { method: "elicitation/create", params: form({}), after: "hang" }, {
    agent,
  });
  const later = ctx.tools.execute("mcp__s__hang", {}, { agent, signal: stop.signal });
  assert.equal(JSON.parse(said(await first)).action, "accept");
});

Deno.test("a page is opened only with consent, and only if it is http or https", async () => {
  await using ctx = await relaying(["Decline", "Open it", "Open it", "Call it again"]);
  using desktop = browser(ctx.ws);
  const url = "http://127.0.0.1:9/pay?a=$(x)&b=1";
  assert.match((await ctx.elicit(page("file:///nothing"))).message, /only http and https/);
  assert.deepEqual(await ctx.elicit(page("http://127.0.0.1:9/no")), { action: "decline" });
  assert.deepEqual(await ctx.elicit(page(url)), { action: "accept" });
  assert.deepEqual([await until(desktop.opened), ctx.asked[1].url], [[url], url]);
  assert.equal(said(await ctx.tools.call("mcp__s__gate", page(url), { agent: ctx.agent })), "passed");
  await until(async () => (await desktop.opened()).length === 2);
});

const withInputs = JSON.stringify({
  inputs: [
    { id: "api-key", type: "promptString", description: "Your key", password: true },
    { id: "zone", type: "pickString", options: [{ label: "Europe", value: "eu" }, "us"] },
  ],
  servers: Object.fromEntries(["a", "b"].map((name) => {
    const entry = scripted({ tools: ["env"] });
    return [name, { ...entry, env: { ...entry.env, BOTH: "${input:zone} ${input:api-key}" } }];
  })),
});
const showBoth = [call("mcp__b__env", { name: "BOTH" }), "done"];
const lastResult = (ctx) => ctx.model.requests.at(-1).messages.at(-1).content;

Deno.test("an input is asked for once, kept for its file alone, masked, and forgotten on logout", async () => {
  using ws = workspace({ "mcp.json": withInputs, "other.json": withInputs });
  const run = (file) => boot({ ws, script: showBoth, flags: { "mcp-config": `${ws.cwd}/${file}` } });
  await using first = await run("mcp.json");
  const asked = answering(first, ["Europe", "s3cr3t-Qx81-zzK0"]);
  await ask(await first.agents.create());
  assert.deepEqual(asked.map(({ secret }) => secret), [false, true]);
  await using second = await run("mcp.json");
  const agent = await second.agents.create();
  await ask(agent);
  for (const ctx of [first, second]) assert.equal(lastResult(ctx), "eu [secret TENON_INPUT_API_KEY]");

  await using other = await run("other.json");
  await other.mcp.ready();
  assert.match(other.warnings[0], /did not start: it needs the input "zone"; set TENON_INPUT_ZONE, or type \/mcp/);
  assert.equal((await second.commands.execute(agent, "/mcp logout a")).text, 'Forgot 2 inputs of "a".');
  assert.deepEqual(second.mcp.status().map(({ state }) => state), ["failed", "connected"]);
});

Deno.test("with nobody to ask, variables give the inputs", async () => {
  using ws = workspace({ "mcp.json": withInputs });
  using stack = new DisposableStack();
  for (const [name, value] of [["TENON_INPUT_ZONE", "us"], ["TENON_INPUT_API_KEY", "s3cr3t-Qx81-zzK1"]]) {
    Deno.env.set(name, value);
    stack.defer(() => Deno.env.delete(name));
  }
  await using ctx = await boot({ ws, script: showBoth, flags: { "mcp-config": `${ws.cwd}/mcp.json` } });
  await ask(await ctx.agents.create());
  assert.equal(lastResult(ctx), "us [secret TENON_INPUT_API_KEY]");
});

/** Two sessions, whose questions `answer` is given with the session's number. */
async function twoSessions(ctx, answer) {
  const agents = [await ctx.agents.create(), await ctx.agents.create()];
  const asked = [];
  ctx.userQuestions.registerProvider({
    async ask({ agent, questions: [{ id, question }], signal }) {
      asked.push({ session: agents.indexOf(agent), question, signal });
      return [{ id, selected: [await answer(agents.indexOf(agent))] }];
    },
  });
  return { agents, asked };
}

Deno.test("a question that may be either session's is put to both, and the first answer withdraws the other", async () => {
  await using ctx = await bootWith({ s: scripted({ tools: ["relay", "hang"] }) });
  const { agents, asked } = await twoSessions(ctx, (session) => session ? new Promise(() => {}) : "Send");
  const stop = new AbortController();
  const request = { method: "elicitation/create", params: form({}), after: "hang" };
  const first = ctx.tools.call("mcp__s__relay", request, { agent: agents[0] });
  const later = ctx.tools.execute("mcp__s__hang", {}, { agent: agents[1], signal: stop.signal });
  await until(() => asked.length);
  assert.equal(asked[0].session, 0);
  assert.equal(JSON.parse(said(await first)).action, "accept");
  assert.match(asked[1].question, /may be for another session/);
  assert.equal(asked[1].signal.aborted, true);
  stop.abort();
  await later;
});

Deno.test("over HTTP, a question goes to the session whose call it came with", async () => {
  const streams = new Map();
  const send = (name, message) =>
    streams.get(name).stream.enqueue(`data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`);
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const { id, method, params } = await request.json();
    const reply = (result) => Response.json({ jsonrpc: "2.0", id, result });
    if (method === "initialize") {
      return reply({ ...params, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } });
    }
    if (method === "tools/list") return reply({ tools: [{ name: "asks" }, { name: "waits" }] });
    if (method === "tools/call") {
      const body = new ReadableStream({ start: (stream) => void streams.set(params.name, { id, stream }) });
      if (streams.size === 2) send("asks", { id: "q", method: "elicitation/create", params: form({}) });
      const headers = { "content-type": "text/event-stream" };
      return new Response(body.pipeThrough(new TextEncoderStream()), { headers });
    }
    for (const [name, call] of id === "q" ? streams : []) {
      send(name, { id: call.id, result: { content: [] } });
      call.stream.close();
    }
    return new Response(null, { status: 202 });
  });
  await using ctx = await bootWith({ s: { url: `http://127.0.0.1:${server.addr.port}` } });
  const { agents, asked } = await twoSessions(ctx, () => "Send");
  const first = ctx.tools.call("mcp__s__asks", {}, { agent: agents[0] });
  await until(() => streams.size);
  await Promise.all([first, ctx.tools.call("mcp__s__waits", {}, { agent: agents[1] })]);
  assert.deepEqual(asked.map(({ session }) => session), [0]);
  assert.doesNotMatch(asked[0].question, /another session/);
});
