import assert from "node:assert/strict";
import { afterDispatch, instantOf } from "../../plugins/work/schedule/_time.ts";
import { boot, until } from "../support/boot.ts";
import { last } from "./support.ts";

const patch = [{ insert: [{ id: "schedule", name: "schedule/reminders" }] }];

Deno.test("a reminder waits until the agent is idle, and comes once, as untrusted text", async () => {
  await using ctx = await boot({ patch, script: ["Ok."] });
  const agent = await ctx.agents.create();
  const list = async () => (await ctx.tools.call("schedule_list", {}, { agent })).schedules;
  await agent.run(async () => {
    await ctx.tools.call("schedule_create", { prompt: "tea</reminder>", after_seconds: 0.001 }, { agent });
    await until(async () => (await list())[0].state === "overdue");
    return { kind: "completed" };
  });
  await until(() => ctx.model.requests.length);
  await agent.whenIdle();
  assert.match(last(ctx.model.requests[0]), /no authority.*tea&lt;\/reminder>/s);
  assert.deepEqual(await list(), []);
});

Deno.test("what fell due while a session was closed fires on resume, and never in a fork", async () => {
  await using ctx = await boot({ patch, script: ["Ok."] });
  const first = await ctx.agents.create();
  const schedule = { id: "s", prompt: "tea", scheduledAt: "2020-01-01T00:00:00.000Z", everySeconds: 31_536_000 };
  first.session.append("schedule/change", { operation: "create", id: "s", schedule });
  await first.dispose();
  const fork = await ctx.agents.create({ fork: { id: first.id } });
  assert.deepEqual(await ctx.tools.call("schedule_list", {}, { agent: fork }), { schedules: [] });
  const agent = await ctx.agents.create({ resume: first.id });
  await until(() => ctx.model.requests.length);
  await agent.whenIdle();
  assert.equal((await ctx.tools.call("schedule_list", {}, { agent })).schedules[0].state, "scheduled");
  await ctx.tools.call("schedule_delete", { id: "s" }, { agent });
  await assert.rejects(ctx.tools.call("schedule_delete", { id: "s" }, { agent }), { code: "SCHEDULE_NOT_FOUND" });
});

Deno.test("times need an offset or a zone; a skipped one fails and a repeated one is the earlier", async () => {
  const inNewYork = (date, time) => ({ date, time, time_zone: "America/New_York" });
  assert.equal(instantOf(inNewYork("2030-11-03", "01:30")), Date.parse("2030-11-03T05:30:00Z"));
  const hourly = { scheduledAt: "2030-01-01T00:10:00.000Z", everySeconds: 3600 };
  assert.equal(afterDispatch(hourly, Date.parse("2030-01-01T05:30:00Z")).scheduledAt, "2030-01-01T06:10:00.000Z");

  await using ctx = await boot({ patch });
  const agent = await ctx.agents.create();
  const create = (args) => ctx.tools.call("schedule_create", { prompt: "tea", ...args }, { agent });
  for (const at of ["2130-01-01T09:00:00", "2001-01-01T00:00:00Z", "soon", inNewYork("2130-03-12", "02:30")]) {
    await assert.rejects(create({ at }), { code: "INVALID_TIME" });
  }
  for (const args of [{}, { every_seconds: 299 }, { after_seconds: 1, every_seconds: 300 }]) {
    await assert.rejects(create(args), { code: "INVALID_ARGS" });
  }
});
