import assert from "node:assert/strict";
import { describeCost } from "../../plugins/core/tokens/mod.ts";
import { reply, start } from "../llm/support.ts";
import { ask, until } from "../support/boot.ts";
import { call } from "../support/model.ts";

const price = { input: 1, output: 10, cacheRead: 0.1, cacheWrite: 2 };
const priced = (script, options) =>
  start(script, { settings: { contextWindow: 1e6, models: [{ id: "m", price }] }, ...options });
/** A reply that costs a cent. */
const cent = (more) => ({ text: "Ok.", usage: { prompt_tokens: 9000, completion_tokens: 100 }, ...more });
const billOf = (ctx, agent = ctx.agent) => ctx.costs.of(agent.session);
const run = async (ctx, line) => (await ctx.commands.execute(ctx.agent, line)).text;

Deno.test("cache reads and writes are priced apart, by the row or by the catalog, unless the server states the charge", async () => {
  const prompt_tokens_details = { cached_tokens: 70_000, cache_write_tokens: 20_000 };
  const usage = { prompt_tokens: 100_000, completion_tokens: 1000, prompt_tokens_details };
  const cases = [["openai/m", {}, 0.067], ["anthropic/claude-sonnet-5", {}, 0.094], ["openai/m", { cost: 0.5 }, 0.5]];
  for (const [model, more, usd] of cases) {
    await using ctx = await priced([{ text: "Ok.", usage: { ...usage, ...more } }], { flags: { model } });
    await ask(ctx.agent);
    assert.equal((await billOf(ctx)).usd, usd);
  }
});

Deno.test("the catalog's price follows the length of the prompt and the hour of the request", async () => {
  await using ctx = await start([]);
  const costOf = (provider, model, inputTokens, time = "2026-12-01T12:00Z") =>
    ctx.llm.costOf({ provider, model, usage: { inputTokens, outputTokens: 0 }, time: Date.parse(time) });
  assert.deepEqual([await costOf("openai", "gpt-5.5", 200_000), await costOf("openai", "gpt-5.5", 400_000)], [1, 4]);
  const [offPeak, peak] = ["2026-12-01T12:00Z", "2026-12-01T02:00Z"].map((time) =>
    costOf("deepseek", "deepseek-flash", 1e6, time)
  );
  assert.deepEqual([await offPeak, await peak], [0.15, 0.3]);
});

Deno.test("a session's cost takes in subagents, summaries and failed tries, lasts through a resume, and no fork inherits it", async () => {
  await using ctx = await priced([
    cent({ finish: "error" }),
    cent(call("subagent", { prompt: "Help." })),
    cent(call("subagent", { prompt: "Help me help." })),
    cent(),
    cent(),
    cent({ text: "word ".repeat(2000) }),
    cent({ text: "A summary." }),
  ]);
  const seen = [];
  ctx.costs.watch(ctx.agent.session, ({ text }) => seen.push(text));
  await ask(ctx.agent);
  assert.match(await run(ctx, "/compact"), /^Compacted/);
  await until(() => seen.at(-1) === "$0.070");
  assert.equal(seen[0], "$0.00");
  await ctx.agent.dispose();
  const [resumed, fork] = [{ resume: ctx.agent.id }, { fork: { id: ctx.agent.id } }];
  assert.equal((await billOf(ctx, await ctx.agents.create(fork))).usd, 0);
  const { usd, usage } = await billOf(ctx, await ctx.agents.create(resumed));
  assert.deepEqual([usd, usage.outputTokens], [0.07, 700]);
});

Deno.test("/cost marks an estimate, and never shows an unknown price as zero", async () => {
  await using ctx = await priced([reply([{ content: "No counts." }]), cent()]);
  assert.equal(await run(ctx, "/cost"), "This session has used no tokens yet.");
  await ask(ctx.agent);
  assert.match((await billOf(ctx)).text, /^~\$0\.00\d\d$/);
  await run(ctx, "/model unheard-of");
  await ask(ctx.agent);
  assert.equal((await billOf(ctx)).usd, undefined);
  assert.match(
    await run(ctx, "/cost"),
    /unheard-of +9,000 +0 +0 +100 +cost unknown\nTotal .* \+ unknown\n[^]*~ marks an estimate[^]*for openai\/unheard-of;/,
  );
  const shown = [0.000012, 0.0049, 0.42, 1234.5].map((usd) => describeCost({ usd, knownUsd: usd }));
  assert.deepEqual(shown, ["$0.000012", "$0.0049", "$0.42", "$1234.50"]);
});

Deno.test("a budget of money counts subagents, and refuses a switch to a model with no price", async () => {
  await using ctx = await priced(() => cent(call("subagent", { prompt: "Help." })), { flags: { "max-cost": 0.025 } });
  await run(ctx, "/model unheard-of");
  assert.match((await ask(ctx.agent)).problem, /price of openai\/unheard-of is unknown/);
  await run(ctx, "/model m");
  assert.match((await ask(ctx.agent)).problem, /budget of \$0\.025/);
  assert.equal(ctx.model.requests.length, 3);
});

Deno.test("/context names what fills the window, largest first, and says when the window is a guess", async () => {
  const script = [call("echo", { text: "word ".repeat(400) }), { text: "Ok.", usage: { prompt_tokens: 64_000 } }];
  await using ctx = await start(script, { settings: {} });
  assert.match(await run(ctx, "/context"), /^openai\/m: 1,\d+ of 128,000 tokens \(1%\)\n.*\nSystem prompt .*\nTools /);
  await ask(ctx.agent);
  assert.match(
    await run(ctx, "/context"),
    /\(50%\)[^]*\nReplies +5\d\d\nResults of echo +5\d\d\n[^]*Notes from Tenon[^]*Your messages +5\nThe window is a guess/,
  );
});
