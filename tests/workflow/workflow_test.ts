import assert from "node:assert/strict";
import { ask, boot, logged } from "../support/boot.ts";
import { call, refusal } from "../support/model.ts";

/** The parent runs `script` as a workflow; `child(task, body)` answers for each subagent, whose task starts with "#". */
async function bootWorkflow(script, child, { args, config = {} } = {}) {
  const ctx = await boot({
    patch: [{ id: "tool-workflow", config }],
    script(body, index) {
      const task = JSON.stringify(body.messages.filter(({ role }) => role === "user")).match(/#(\w+)/)?.[1];
      if (task) return child(task, body);
      return index ? "Done." : call("workflow", { script, args, meta: { name: "w", description: "d" } });
    },
  });
  const agent = await ctx.agents.create();
  const run = async () => {
    await ask(agent);
    return logged(agent.session, "tool/result")[0].message.content[0].content[0].text;
  };
  return Object.assign(ctx, { agent, run, events: (type) => logged(agent.session, `tool-workflow/${type}`) });
}

Deno.test("parallel gives each agent's text, or null for one that failed, and the run is logged", async () => {
  const script = `phase("Ask"); log("go"); return parallel(args.map((n) => () => agent("#" + n, { label: n })))`;
  const child = (task) => task === "bad" ? refusal(400, "No.") : `I did ${task}`;
  await using ctx = await bootWorkflow(script, child, { args: ["a", "bad", "c"] });
  assert.match(
    await ctx.run(),
    /^Workflow "w" ran 3 agents, of which 1 failed\.\ngo\nAgent 2 \(bad\) failed: .*\n\["I did a",null,"I did c"\]$/,
  );
  const [{ runId }] = ctx.events("run-start");
  assert.deepEqual(ctx.events("agent-start")[0], { runId, index: 1, label: "a", phase: "Ask" });
  assert.deepEqual(ctx.events("agent-end").filter(({ error }) => error).map(({ index }) => index), [2]);
  assert.deepEqual(ctx.events("run-end"), [{ runId, agentsStarted: 3, ok: true }]);
});

Deno.test("a pipeline has no barrier: a quick item finishes while a slow one is in its first stage", async () => {
  const quickIsDone = Promise.withResolvers();
  const script =
    `return pipeline(["slow", "quick", "x"], (item) => item === "x" ? null : agent("#" + item), (text) => agent("#" + text))`;
  await using ctx = await bootWorkflow(script, async (task) => {
    if (task === "slow") await quickIsDone.promise;
    if (task === "quick2") quickIsDone.resolve();
    return `${task}2`;
  });
  assert.match(await ctx.run(), /\["slow22","quick22",null\]$/);
});

Deno.test("with a schema the agent hands in a checked value, on the model that it was given", async () => {
  const script = `const schema = { type: "array", items: { type: "number" } };
    return [await agent("#good", { schema, model: "deepseek-v4-pro" }), await agent("#mute", { schema })]`;
  await using ctx = await bootWorkflow(script, (task, { messages, model }) => {
    if (task === "mute") return "No.";
    return call("submit_result", { result: messages.at(-1).role === "tool" ? [model.length] : ["wrong"] });
  });
  assert.match(await ctx.run(), /did not call submit_result\.\n\[\[15\],null\]$/);
});

Deno.test("no more agents work at once than the cap, and each can run programs of its own", async () => {
  const script = `return parallel([1, 2, 3, 4, 5].map((n) => () => agent("#" + n)))`;
  const child = (task, { messages }) =>
    messages.at(-1).role === "tool" ? messages.at(-1).content : call("run_code", { code: `${task} * 2` });
  await using ctx = await bootWorkflow(script, child, { config: { concurrency: 2 } });
  let [live, peak] = [0, 0];
  ctx.on("subagent/start", () => void (peak = Math.max(peak, ++live)));
  ctx.on("subagent/end", () => void live--);
  assert.match(await ctx.run(), /\["2","4","6","8","10"\]$/);
  assert.equal(peak, 2);
});

Deno.test("misuse, a cap or a denial of subagents aborts the run, even inside a catch", async () => {
  for (
    const [body, message] of [
      [`agent("")`, /bad arguments/],
      [`agent("#a", { shema: {} })`, /bad arguments.*shema/],
      [`parallel(["#a"])`, /takes functions/],
      [`pipeline([1, 2, 3, 4], (n) => n)`, /3 items at most/],
      [`parallel([1, 2, 3].map(() => () => agent("#a")))`, /more than 2 agents/],
      [`agent("#denied")`, /No subagents/],
    ]
  ) {
    const config = { maxAgents: 2, maxItems: 3 };
    await using ctx = await bootWorkflow(`try { await ${body} } catch {} return "hidden"`, () => "ok", { config });
    ctx.tools.guard((exec) => exec.arguments.prompt === "#denied" ? "No subagents" : undefined);
    const text = await ctx.run();
    assert.match(text, /^Error: The workflow was stopped/);
    assert.match(text, message);
    assert.equal(ctx.events("run-end")[0].ok, false);
    assert.deepEqual(ctx.agents.list(), [ctx.agent]);
  }
});

Deno.test("cancelling the parent ends its agents and starts no more", async () => {
  const script = `return parallel([1, 2, 3].map(() => () => agent("#a")))`;
  const child = () => (ctx.agent.cancel({ kind: "user" }), "late");
  await using ctx = await bootWorkflow(script, child, { config: { concurrency: 1 } });
  assert.match(await ctx.run(), /cancelled/);
  assert.deepEqual([ctx.events("agent-start").length, ctx.events("agent-end").length], [1, 1]);
  assert.deepEqual(ctx.agents.list(), [ctx.agent]);
});

Deno.test("a failure that every agent would meet ends the run, even inside a catch", async () => {
  const script = `for (const n of [1, 2, 3]) await agent("#task").catch(() => {}); return "finished"`;
  for (const status of [401, 402, 404]) {
    await using ctx = await bootWorkflow(script, () => refusal(status, "Not for you."));
    assert.match(await ctx.run(), /^Error: The workflow was stopped: .*Not for you/);
    assert.deepEqual(ctx.events("run-end").map(({ agentsStarted, ok }) => [agentsStarted, ok]), [[1, false]]);
  }
});
