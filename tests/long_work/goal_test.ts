import assert from "node:assert/strict";
import { foldGoal } from "../../plugins/work/goal/mod.ts";
import { ask, boot, logged, until } from "../support/boot.ts";
import { call, refusal } from "../support/model.ts";
import { goalRef, hang, last, mentions } from "./support.ts";

const complete = (body) => call("update_goal", goalRef(body));
const giveUp = (body) => call("update_goal", { ...goalRef(body), action: "blocked", blocked_reason: "No key." });

async function withGoal(ctx, maxGoalRounds?) {
  const agent = await ctx.agents.create();
  ctx.goals.create(agent, { objective: "tidy up", maxGoalRounds });
  return agent;
}

Deno.test("a goal runs rounds until the model completes it, and statuses alternate", async () => {
  await using ctx = await boot({ script: ["One.", "Two.", complete] });
  const statuses = [];
  ctx.on("agent/status", ({ status }) => statuses.push(status));
  const agent = await withGoal(ctx);
  assert.equal((await agent.whenSettled()).ok, true);
  const { phase, roundsStarted } = agent.session.events.reduce(foldGoal, undefined);
  assert.deepEqual([phase, roundsStarted, ctx.model.requests.length], ["complete", 3, 3]);
  assert.deepEqual(statuses, Array(3).fill(["running", "idle"]).flat());
});

Deno.test("a goal blocks at its round limit, and resuming gives it more", async () => {
  await using ctx = await boot({ script: ["One.", "Two.", complete] });
  const agent = await withGoal(ctx, 2);
  assert.match((await agent.whenSettled()).problem, /limit of 2 rounds/);
  assert.equal(ctx.goals.get(agent).blockedReason, "round-limit");
  await ctx.commands.execute(agent, "/goal resume");
  assert.equal((await agent.whenSettled()).ok, true);
});

Deno.test("the model may give up from round 3, and may never widen its own goal", async () => {
  const widen = (body) => call("update_goal", { ...goalRef(body), action: "edit", max_goal_rounds: 999 });
  await using ctx = await boot({ script: [giveUp, "Ok.", widen, "Ok.", giveUp] });
  const agent = await withGoal(ctx);
  assert.deepEqual(await agent.whenSettled(), { ok: false, problem: "The goal is blocked: No key." });
  const codes = logged(agent.session, "tool/result").map(({ error }) => error?.code);
  assert.deepEqual(codes, ["GOAL_TOO_EARLY", "GOAL_NEEDS_USER", undefined]);
});

Deno.test("the model creates a goal when a person asks, and a stale revision is refused", async () => {
  const stale = (body) => call("update_goal", { ...goalRef(body), revision: 9 });
  const retry = (body) => complete({ messages: body.messages.slice(0, -2) });
  await using ctx = await boot({ script: [call("create_goal", { objective: "x" }), "Set.", stale, retry] });
  const agent = await ctx.agents.create();
  assert.equal((await ask(agent)).ok, true);
  assert.match(last(ctx.model.requests[3]), /revision 1/);
  assert.equal(ctx.goals.get(agent).phase, "complete");
});

Deno.test("cancelling a round pauses the goal, and an error disarms it", async () => {
  await using ctx = await boot({ script: [() => hang(), refusal(401, "no")] });
  const agent = await withGoal(ctx);
  await until(() => ctx.model.requests.length);
  agent.cancel({ kind: "user" });
  await agent.whenSettled();
  assert.equal(ctx.goals.get(agent).phase, "paused");
  await ctx.commands.execute(agent, "/goal resume");
  assert.equal((await agent.whenSettled()).ok, false);
  assert.deepEqual([ctx.goals.get(agent).phase, ctx.goals.isArmed(agent)], ["active", false]);
});

Deno.test("a person's input goes ahead of a queued round and spends none", async () => {
  await using ctx = await boot({ script: ["Hi.", complete] });
  const agent = await ctx.agents.create();
  const off = ctx.on("agent/status", () => (off(), agent.followup("me first")));
  ctx.goals.create(agent, { objective: "tidy up" });
  await agent.whenSettled();
  assert.equal(last(ctx.model.requests[0]), "me first");
  assert.equal(ctx.goals.get(agent).roundsStarted, 1);
});

Deno.test("a resumed or forked session's goal is disarmed, and a round left in its inbox is dropped", async () => {
  await using ctx = await boot({ script: () => "Hi." });
  const first = await ctx.agents.create();
  const closed = Promise.withResolvers();
  const off = ctx.on("agent/status", () => (off(), closed.resolve(first.dispose())));
  ctx.goals.create(first, { objective: "tidy up" });
  await closed.promise;
  for (const options of [{ fork: { id: first.id } }, { resume: first.id }]) {
    const agent = await ctx.agents.create(options);
    assert.equal((await ask(agent, "hello")).ok, true);
    assert.match((await ctx.commands.execute(agent, "/goal")).text, /active, 0 of 256 rounds. It is not running/);
  }
  assert.deepEqual(ctx.model.requests.map((body) => mentions(body, "tidy up")), [false, false]);
});

Deno.test("a plugin that swallows rounds stops the goal rather than spins it", async () => {
  await using ctx = await boot();
  ctx.on("agent/pre-step", () => ({ kind: "enter", messages: [] }));
  assert.match((await (await withGoal(ctx)).whenSettled()).problem, /withdrawn/);
});

Deno.test("a round that gives way asks the model nothing, whatever was injected for it", async () => {
  await using ctx = await boot({ files: { "AGENTS.md": "Use tabs." }, script: ["Hi.", complete] });
  const agent = await ctx.agents.create();
  const off = ctx.on("agent/status", () => (off(), agent.followup("me first")));
  ctx.goals.create(agent, { objective: "tidy up" });
  await agent.whenSettled();
  assert.deepEqual([last(ctx.model.requests[0]), mentions(ctx.model.requests[0], "Use tabs.")], ["me first", true]);
});

Deno.test("a goal that the model could never complete is refused, and spends nothing", async () => {
  await using ctx = await boot({ script: () => "Done.", flags: { preset: "minimal" } });
  const agent = await ctx.agents.create();
  const { ok, text } = await ctx.commands.execute(agent, "/goal tidy up");
  assert.deepEqual([ok, /update_goal.*--preset/.test(text), ctx.goals.get(agent)], [false, true, undefined]);
});
