import assert from "node:assert/strict";
import { userMessage } from "../../plugins/core/llm/mod.ts";
import { cacheHitRate, tokenUsage } from "../../plugins/core/tokens/mod.ts";
import { ask, boot } from "../support/boot.ts";

const reply = (prompt_tokens, cached = 0) => ({
  text: "four",
  usage: { prompt_tokens, completion_tokens: 7, prompt_cache_hit_tokens: cached },
});

Deno.test("the meter adds an estimate of what is new to the provider's last count", async () => {
  await using ctx = await boot({ script: [reply(5000), reply(9000, 7000)], flags: { "context-window": 50_000 } });
  const agent = await ctx.agents.create();
  await ask(agent);
  await ask(agent);
  agent.session.append("user/message", userMessage("a".repeat(3964)));
  const { tokens, contextWindow, pressure } = ctx.tokenMeter.measure(agent.session);
  assert.deepEqual({ tokens, contextWindow, pressure }, { tokens: 10_000, contextWindow: 50_000, pressure: 0.2 });
  assert.equal(tokenUsage(agent.session).outputTokens, 14);
  assert.equal(cacheHitRate(tokenUsage(agent.session)), 0.5);

  const other = ctx.tokenMeter.measure(agent.session, { provider: "deepseek", model: "deepseek-v4-pro" });
  assert.equal(other.tokens, other.breakdown.system + other.breakdown.tools + other.breakdown.messages);
});

Deno.test("a count from a server that cut the prompt is not believed", async () => {
  await using ctx = await boot({ script: [reply(4096)] });
  const agent = await ctx.agents.create();
  await ask(agent, "word ".repeat(40_000));
  assert.ok(ctx.tokenMeter.measure(agent.session).tokens > 50_000);
});

Deno.test("a CJK character is a token, where four others are", async () => {
  await using ctx = await boot();
  assert.deepEqual(["", "abcdefgh", "你好、世界", "こんにちは abc"].map(ctx.tokenMeter.estimateText), [0, 2, 5, 6]);
});
