import assert from "node:assert/strict";
import { logged, until } from "../support/boot.ts";
import { refusal, serveModel } from "../support/model.ts";
import { bootCode } from "./support.ts";

const LABEL = { type: "object", properties: { label: { enum: ["yes", "no"] } }, required: ["label"] };
const NO_WAIT = { id: "retry", config: { initialDelayMs: 0 } };
const asking = (args) => `await tools.llm(${JSON.stringify({ prompt: "Well?", ...args })})`;
const askingAll = (count) =>
  `await Promise.all(Array.from({ length: ${count} }, (_, n) => tools.llm({ prompt: "q" + n })))`;

Deno.test("llm sends only what it is given, to the model that it names, and is paid for", async () => {
  await using ctx = await bootCode({ script: ["Fine."] });
  assert.equal(await ctx.program(asking({ system: "Be brief.", model: "other" })), '{"text":"Fine."}');
  const [{ model, messages, tools }] = ctx.model.requests;
  assert.deepEqual({ model, messages, tools }, {
    model: "other",
    messages: [{ role: "system", content: "Be brief." }, { role: "user", content: "Well?" }],
    tools: undefined,
  });
  assert.deepEqual(logged(ctx.agent.session, "cost/added").map((cost) => cost.for), ["llm"]);
});

Deno.test("an answer that does not fit goes back with the reason, twice at most", async () => {
  const script = ["Sure!", '{"label":"maybe"}', 'Here:\n```json\n{"label":"no"}\n```', "a", "b", "c"];
  await using ctx = await bootCode({ script });
  assert.equal(await ctx.program(asking({ schema: LABEL })), '{"value":{"label":"no"}}');
  assert.deepEqual(ctx.model.requests[0].response_format.json_schema.schema, LABEL);
  assert.match(ctx.model.requests[2].messages.at(-1).content, /label: .*\["yes","no"\]/);
  assert.match(await ctx.program(asking({ schema: LABEL })), /In 3 tries.*not JSON.*Its last was: c/);
  assert.equal(ctx.model.requests.length, 6);
});

Deno.test("a schema of any type is sent as an object, with its references intact", async () => {
  await using ctx = await bootCode({ script: ['{"value":[[1],2]}', "[3]"] });
  const items = { anyOf: [{ $ref: "#" }, { $ref: "#/$defs/n" }] };
  const schema = { type: "array", items, $defs: { n: { type: "integer" } } };
  assert.equal(await ctx.program(asking({ schema })), '{"value":[[1],2]}');
  assert.equal(await ctx.program(asking({ schema })), '{"value":[3]}');
  const sent = ctx.model.requests[0].response_format.json_schema.schema;
  assert.deepEqual([sent.type, sent.$defs, sent.properties.value.items.anyOf], ["object", schema.$defs, [
    { $ref: "#/properties/value" },
    { $ref: "#/$defs/n" },
  ]]);
});

Deno.test("a schema that is none costs no request, and an answer that was cut off is no answer", async () => {
  await using ctx = await bootCode({ script: [{ text: "Half", finish: "length" }] });
  for (
    const [schema, reason] of [
      [{ label: "string" }, /has no "type"/],
      [{ type: "object", properties: { a: { type: "text" } } }, /properties\/a\/type/],
      [{ type: "object", properties: { a: "string" } }, /properties\/a/],
      [{ $ref: "#/$defs/gone" }, /leads nowhere/],
      [{ type: "string", pattern: "(" }, /pattern/],
    ]
  ) assert.match(await ctx.program(asking({ schema })), reason);
  assert.equal(ctx.model.requests.length, 0);
  assert.match(await ctx.program(asking()), /cut off/);
});

Deno.test("a server that takes no schema is told in words, and the user once", async () => {
  const script = (body) => body.response_format ? refusal(400, "response_format is unavailable") : '{"label":"no"}';
  await using ctx = await bootCode({ script });
  await ctx.program(`await Promise.all([1, 2, 3].map(async () => ${asking({ schema: LABEL })}))`);
  assert.equal(ctx.model.requests.at(-1).messages[0].content.match(/JSON Schema/g).length, 1);
  assert.equal(ctx.warnings.length, 1);
});

Deno.test("calls overlap up to the limit", async () => {
  const full = Promise.withResolvers();
  let [open, widest] = [0, 0];
  const script = async ({ messages }) => {
    widest = Math.max(widest, ++open);
    if (open === 16) full.resolve();
    await full.promise;
    open--;
    return messages[0].content;
  };
  await using ctx = await bootCode({ script });
  const { value } = await ctx.result(`(${askingAll(40)}).every(({ text }, n) => text === "q" + n)`);
  assert.deepEqual([value.value, widest], [true, 16]);
});

Deno.test("while one request waits out a 429, no other goes to that provider, from any session", async () => {
  const script = (_, index) => index ? "ok" : refusal(429, "Slow down.", { "retry-after": "100" });
  await using ctx = await bootCode({ script });
  const stop = new AbortController();
  const limited = ctx.result(asking(), { signal: stop.signal });
  await until(() => ctx.warnings.length);

  let held = 0;
  ctx.on("llm/request", () => void held++, { prepend: true });
  const sent = [];
  ctx.on("llm/stream", (_, next) => (sent.push(stop.signal.aborted), next()));
  const other = await ctx.agents.create();
  other.followup("hello");
  const batch = ctx.result(askingAll(3), { agent: await ctx.agents.create() });
  await until(() => held === 4);
  stop.abort();
  await Promise.all([limited, batch, other.whenSettled()]);
  assert.deepEqual(sent, [true, true, true, true]);
});

Deno.test("a rate limit fails a call only when nothing gets through", async () => {
  const patch = [{ id: "retry", config: { initialDelayMs: 0, maxRetries: 2 } }];
  let isDown = false;
  let refusals = 0;
  const script = async ({ messages }) => {
    if (messages[0].content === "other") return "ok";
    if (!isDown && refusals++ === 6) return "At last.";
    if (!isDown) await ctx.result(asking({ prompt: "other" }));
    return refusal(429, "Slow down.");
  };
  await using ctx = await bootCode({ script, patch });
  assert.equal(await ctx.program(asking()), '{"text":"At last."}');
  isDown = true;
  assert.match(await ctx.program(asking()), /Slow down/);
});

Deno.test("each reply counts as a step, and a failed try does not", async () => {
  const script = (_, index) => index === 0 ? refusal(500, "Oops.") : "ok";
  await using ctx = await bootCode({ script, flags: { "max-steps": 5 }, patch: [NO_WAIT] });
  await ctx.result(asking());
  assert.match(await ctx.program(askingAll(30)), /budget of 5 steps/);
  assert.equal(logged(ctx.agent.session, "code/answered").length, 5);
  assert.equal(ctx.model.requests.length, 6);
});

Deno.test("calls start in the order they were made, so a budget goes to the first", async () => {
  await using ctx = await bootCode({ script: () => "ok", flags: { "max-steps": 2 } });
  const prompts = '["a".repeat(4_000_000), "b", "c", "d"]';
  assert.match(await ctx.program(`await Promise.all(${prompts}.map((prompt) => tools.llm({ prompt })))`), /budget/);
  assert.deepEqual(ctx.model.requests.map(({ messages }) => messages[0].content[0]).sort(), ["a", "b"]);
});

Deno.test("budgets of tokens and money stop the calls", async () => {
  const price = { id: "llm-deepseek", config: { price: { input: 1000, output: 1000 } } };
  const script = () => ({ text: "ok", usage: { prompt_tokens: 90, completion_tokens: 10 } });
  for (const flags of [{ "max-tokens": 250 }, { "max-cost": 0.25 }]) {
    await using ctx = await bootCode({ script, flags, patch: [price] });
    assert.match(await ctx.program(`while (true) ${asking()}`), /Stopped at the budget/);
    assert.equal(ctx.model.requests.length, 3);
  }
});

Deno.test("a secret that a program has read does not reach the model", async () => {
  await using ctx = await bootCode({ script: ["ok"], files: { ".env": "API_TOKEN=q8Zr2LmX0vB7nK4pW1sD\n" } });
  await ctx.program(
    'const { text } = await tools.read({ file_path: ".env" }); tools.llm({ prompt: text, system: text })',
  );
  assert.equal(ctx.model.bodies[0].match(/\[secret API_TOKEN\]/g).length, 2);
});

Deno.test("a model's program asks before it sends anything to another provider", async () => {
  await using other = serveModel(["Fine."]);
  const patch = [{ id: "llm-groq", config: { baseUrl: other.url, apiKeyEnv: null } }];
  await using ctx = await bootCode({ patch });
  assert.match(await ctx.program(asking({ model: "groq/any" })), /nobody to ask.*to groq/);
  assert.equal(other.requests.length, 0);
  ctx.on("approval/request", () => "allowed-once");
  assert.equal(await ctx.program(asking({ model: "groq/any" })), '{"text":"Fine."}');
});
