import assert from "node:assert/strict";
import * as fc from "fast-check";
import { ask, boot, logged } from "../support/boot.ts";
import { call, refusal } from "../support/model.ts";
import { isSummaryRequest, OVERFLOWS, windowed } from "../support/window.ts";

const OK = { ok: true, problem: undefined };

/** An agent with a tool `emit` that returns as many characters as it is asked for. */
async function start(script, window?, patch = []) {
  const ctx = await boot({ script, patch, flags: window ? { "context-window": window } : {} });
  const execute = ({ size, fill = "word " }) => fill.repeat(size / fill.length);
  ctx.tools.register({ name: "emit", description: "Emit.", readOnly: true, execute });
  return Object.assign(ctx, { agent: await ctx.agents.create() });
}
const emitting = (steps, size, fill?) => (n) => n < steps ? call("emit", { size, n, fill }) : "Done.";
const compactionEvents = ({ session }) =>
  session.events.map(({ type }) => type).filter((type) => /^compaction/.test(type));

Deno.test("pruning old results comes first, and no summary is asked for when it suffices", async () => {
  const script = windowed(24_000, emitting(2, 39_000));
  await using ctx = await start(script, 24_000);
  assert.deepEqual(await ask(ctx.agent), OK);
  assert.deepEqual(compactionEvents(ctx.agent), ["compaction/prune"]);
  const [old, fresh] = ctx.model.requests.at(-1).messages.filter(({ role }) => role === "tool");
  const text = "word ".repeat(7800);
  const note = "\n[… 33880 characters cut here to fit the context window …]\n";
  assert.deepEqual([old.content, fresh.content], [text.slice(0, 4096) + note + text.slice(-1024), text]);
});

Deno.test("a summary replaces the old messages, keeps the task's words, and is asked for on a warm cache", async () => {
  await using ctx = await start(windowed(24_000, emitting(24, 4000)), 24_000);
  assert.deepEqual(await ask(ctx.agent, "Rename foo to bar."), OK);
  const { events } = ctx.agent.session;
  const at = events.findIndex(({ type }) => type === "compaction/start");
  assert.deepEqual(
    events.slice(at, at + 5).map(({ type }) => type),
    ["compaction/start", "cost/added", "compaction/summary", "user/message", "compaction/end"],
  );
  const index = ctx.model.requests.findIndex(isSummaryRequest);
  const [before, asked, after] = ctx.model.requests.slice(index - 1, index + 2);
  assert.deepEqual(asked.tools, before.tools);
  assert.deepEqual(asked.messages.slice(0, -1), before.messages.slice(0, asked.messages.length - 1));
  assert.match(after.messages[1].content, /<summary>\nSummary 1\.\n<\/summary>.*Rename foo to bar\./s);
  assert.equal(after.messages[2].role, "assistant");
});

Deno.test("parallel calls stay with their results over repeated compactions, whatever their sizes", async () => {
  const sizes = fc.array(fc.oneof(fc.nat(600), fc.nat(600), fc.nat(40_000)), { minLength: 1, maxLength: 5 });
  const replies = fc.array(sizes, { minLength: 40, maxLength: 40 });
  let summaries = 0;
  const property = fc.asyncProperty(replies, fc.constantFrom(4096, 8192, 24_000), async (replies, window) => {
    const calls = (n) => replies[n].map((size) => ({ name: "emit", args: { size } }));
    const script = windowed(window, (n) => n < replies.length ? { calls: calls(n) } : "Done.");
    await using ctx = await start(script, window);
    assert.deepEqual([await ask(ctx.agent), ctx.model.rejected], [OK, []]);
    summaries += script.summaries;
  });
  await fc.assert(property, { seed: 5, numRuns: 6, endOnFailure: true });
  assert.ok(summaries > 12);
});

Deno.test("usage from before a compaction does not set off another", async () => {
  const full = { text: "word ".repeat(5000), usage: { prompt_tokens: 23_000, completion_tokens: 10 } };
  await using ctx = await start([full, "A summary.", "Next."], 24_000);
  await ask(ctx.agent);
  assert.match(
    (await ctx.commands.execute(ctx.agent, "/compact")).text,
    /^Compacted from about 29\d{3} to \d{2,4} tokens/,
  );
  assert.deepEqual(await ask(ctx.agent), OK);
  assert.equal(logged(ctx.agent.session, "compaction/start").length, 1);
});

Deno.test("a provider that refuses everything gets a few tries, then the user a clear error", async () => {
  const refuse = (body) => isSummaryRequest(body) ? "Short." : refusal(400, OVERFLOWS.vague());
  await using ctx = await start((body, n) => n < 5 ? call("emit", { size: 9000, n }) : refuse(body));
  const { ok, problem } = await ask(ctx.agent);
  assert.equal(ok, false);
  assert.match(problem, /exceeds the context window.*use a model with a larger window/s);
  assert.ok(ctx.model.requests.length < 20);
});

for (const [name, overflow] of Object.entries(OVERFLOWS)) {
  Deno.test(`an overflow error (${name}) is compacted away, and a wrongly set window is unlearnt`, async () => {
    const script = windowed(8000, emitting(60, 2000), { overflow });
    await using ctx = await start(script);
    assert.deepEqual([await ask(ctx.agent), ctx.model.rejected, script.steps], [OK, [], 61]);
    assert.ok(script.refused >= 1 && script.refused <= 2, `${script.refused} requests were refused`);
    assert.ok(ctx.tokenMeter.measure(ctx.agent.session).contextWindow <= 8000);
  });

  Deno.test(`a history of many windows is summarised piece by piece (${name})`, async () => {
    const small = windowed(4096, () => "Fits.", { overflow });
    let script = (_body, n) => emitting(30, 4000)(n);
    await using ctx = await start((body, n) => script(body, n));
    await ask(ctx.agent);
    script = small;
    assert.deepEqual(await ask(ctx.agent, "And now?"), OK);
    assert.ok(small.summaries > 3 && small.summaries < 60, `${small.summaries} summaries`);
    assert.match(
      ctx.model.requests.findLast(isSummaryRequest).messages.at(-1).content,
      /<summary_so_far>\nSummary \d+/,
    );
    assert.equal(ctx.model.requests.at(-1).messages.at(-1).content, "And now?");
  });
}

Deno.test("a person's message is never cut: one that cannot fit fails its turn, and only that turn", async () => {
  await using ctx = await start(windowed(8000, () => "Fine."), 8000);
  assert.match((await ask(ctx.agent, "log ".repeat(100_000))).problem, /Send a shorter message/);
  assert.deepEqual(await ask(ctx.agent, "Never mind."), OK);
});

Deno.test("a call whose arguments fill the window is summarised with its result", async () => {
  const script = windowed(8000, (n) => n ? "Done." : call("emit", { size: 5, text: "x".repeat(40_000) }));
  await using ctx = await start(script, 8000);
  assert.deepEqual([await ask(ctx.agent), script.refused], [OK, 0]);
});

for (
  const [kind, bad] of Object.entries({
    "cut off": { text: "Half", finish: "length" },
    "no shorter": "long ".repeat(2000),
    "a tool call": call("emit", { size: 1 }),
  })
) {
  Deno.test(`a summary that is ${kind} is discarded and tried once more`, async () => {
    await using ctx = await start(["word ".repeat(500), bad, bad, bad, "Good."]);
    await ask(ctx.agent);
    const surface = [...ctx.agent.session.surface];
    assert.match((await ctx.commands.execute(ctx.agent, "/compact")).text, /^Nothing was compacted/);
    assert.deepEqual(ctx.agent.session.surface, surface);
    assert.equal((await ctx.commands.execute(ctx.agent, "/compact keep the API notes")).ok, true);
    assert.match(ctx.model.requests.at(-1).messages.at(-1).content, /keep the API notes/);
    assert.deepEqual(logged(ctx.agent.session, "compaction/summary").map(({ text }) => text), ["Good."]);
  });
}

Deno.test("a failing summariser costs a warning while requests still fit, and is not asked at every step", async () => {
  const script = windowed(1e6, emitting(60, 1200), { summary: () => refusal(400, "No.") });
  await using ctx = await start(script, 20_000);
  assert.deepEqual(await ask(ctx.agent), OK);
  assert.match(ctx.warnings[0], /^Could not compact/);
  assert.ok(ctx.warnings.length <= 5, `${ctx.warnings.length} tries`);
});

Deno.test("cancelling during a summary loses neither the history nor the new message", async () => {
  const script = (body) => {
    if (!isSummaryRequest(body)) return "word ".repeat(6000);
    ctx.agent.cancel({ kind: "user" });
    return "Late.";
  };
  await using ctx = await start(script, 9000);
  await ask(ctx.agent, "one");
  assert.equal((await ask(ctx.agent, "two")).ok, false);
  assert.deepEqual(compactionEvents(ctx.agent), ["compaction/start", "compaction/end"]);
  assert.equal(ctx.agent.session.deriveMessages().at(-1).content[0].text, "two");
});

Deno.test("a region that would part a call from its result is refused before any request", async () => {
  await using ctx = await start([call("emit", { size: 900 }), "Done.", "Emitted."]);
  await ask(ctx.agent);
  const [made, result] = ctx.agent.session.surface.slice(-3).map(({ seq }) => seq);
  const region = (end) => ctx.compaction.compactRegion(ctx.agent, { start: made, end }, new AbortController().signal);
  await assert.rejects(region(made), { code: "INVALID_RANGE" });
  ctx.agent.session.append("compaction/start", { trigger: "manual" }); // As a killed process would leave it.
  assert.ok(await region(result));
});

Deno.test("pruning counts code points and splits none", async () => {
  await using ctx = await start([
    call("emit", { size: 16_384, fill: "😀" }),
    call("emit", { size: 20_000, fill: "😀" }),
    ".",
  ]);
  await ask(ctx.agent);
  ctx.toolResultPruner.prune(ctx.agent.session, [...ctx.agent.session.surface]);
  const texts = ctx.agent.session.deriveMessages().flatMap(({ content: [block] }) => block.content?.[0].text ?? []);
  assert.deepEqual(texts.map((text) => text.match(/😀/gu).length), [8192, 5120]);
});

Deno.test("compaction goes on when the meter's row is removed", async () => {
  const script = windowed(24_000, emitting(40, 4000));
  await using ctx = await start(script, 24_000, [{ id: "token-meter", disabled: true }]);
  assert.deepEqual([await ask(ctx.agent), script.refused, script.summaries > 0], [OK, 0, true]);
});

for (const kind of ["a subagent's task", "a goal"]) {
  Deno.test(`${kind} outlasts a summary in its own words, as a person's task does`, async () => {
    await using ctx = await start(windowed(24_000, (n) => n ? emitting(25, 4000)(n) : "Hi."), 24_000);
    const task = "Rename foo to bar.";
    await ask(ctx.agent, "An older request.");
    if (kind === "a goal") ctx.goals.create(ctx.agent, { objective: task, maxGoalRounds: 1 });
    else await ctx.subagents.start({ parent: ctx.agent, prompt: task, provider: "fork" });
    await ctx.agent.whenSettled();
    assert.match(ctx.model.requests.at(-1).messages[1].content, /<summary>.*Rename foo to bar\./s);
  });
}

Deno.test("a model whose summaries always run on still gets past an overflow, with the start of one", async () => {
  const summary = () => ({ text: `The gist. ${"And so on. ".repeat(1500)}`, finish: "length" });
  await using ctx = await start(windowed(8000, emitting(20, 2000), { summary }), 8000);
  assert.deepEqual(await ask(ctx.agent), OK);
  const tries = logged(ctx.agent.session, "compaction/start").map(({ trigger }) => trigger);
  const kept = logged(ctx.agent.session, "compaction/end").map(({ error }) => !error);
  assert.deepEqual(kept, tries.map((trigger) => trigger === "overflow"));
  assert.match(ctx.model.requests.at(-1).messages[1].content, /<summary>\nThe gist\./);
});

Deno.test("each call's reasoning is replayed exactly, before, in and after a compaction", async () => {
  const thinking = (n) => n < 24 ? { ...emitting(24, 4000)(n), reasoning: n % 2 ? ` why ${n}\n` : undefined } : "Done.";
  const script = windowed(24_000, thinking);
  await using ctx = await start(script, 24_000);
  assert.deepEqual([await ask(ctx.agent), script.summaries > 0], [OK, true]);
  for (const { tool_calls, reasoning_content } of ctx.model.requests.flatMap(({ messages }) => messages)) {
    if (!tool_calls) continue;
    const { n } = JSON.parse(tool_calls[0].function.arguments);
    assert.equal(reasoning_content, thinking(n).reasoning ?? "");
  }
});
