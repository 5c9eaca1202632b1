import assert from "node:assert/strict";
import * as fc from "fast-check";
import { verify } from "../../plugins/core/sessions/_requests.ts";
import { parseLog } from "../../plugins/history/sessions/_format.ts";
import { ask, boot, logged } from "../support/boot.ts";
import { call } from "../support/model.ts";

/** Leaves a closed session of one turn, and returns its id and file. */
async function stored(ctx, task = "go", options = {}) {
  const agent = await ctx.agents.create(options);
  await ask(agent, task);
  await agent.dispose();
  return { id: agent.id, file: ctx.sessionStore.locate(agent.id) };
}

async function resumeAndAsk(ctx, id) {
  assert.equal((await stored(ctx, "again", { resume: id })).id, id);
  const { events } = await ctx.sessionStore.read(id);
  assert.equal(events.findLast(({ type }) => type === "turn/end").data.reason.kind, "completed");
  assert.equal(verify(events).mismatch, undefined);
  return events;
}

Deno.test("a log is private, appears with its first event, and its id cannot be taken again", async () => {
  await using ctx = await boot();
  const session = ctx.sessions.create({ id: "mine", cwd: ctx.ws.cwd });
  assert.equal(ctx.sessionStore.locate("mine"), undefined);
  session.append("session/title", { title: "x" });
  session.close();
  assert.equal(Deno.statSync(ctx.sessionStore.locate("mine")).mode & 0o777, 0o600);
  assert.throws(() => ctx.sessions.create({ id: "mine", cwd: "/" }), { code: "SESSION_EXISTS" });
  await assert.rejects(ctx.sessions.resume("../sessions/mine"), { code: "SESSION_NOT_FOUND" });
});

Deno.test("the last used conversation is the last that got a message in that folder", async () => {
  await using ctx = await boot({ script: () => "Hi." });
  const last = () => ctx.sessionStore.lastUsed(ctx.ws.cwd);
  const [first, second] = [await stored(ctx), await stored(ctx)];
  await stored(ctx, "elsewhere", { cwd: ctx.ws.user });
  await stored(ctx, "child", { origin: "subagent" });
  const blank = await ctx.agents.create();
  await ctx.commands.execute(blank, "/model");
  await blank.dispose();
  assert.equal(await last(), second.id);
  assert.ok(!(await ctx.sessionStore.list()).some(({ id }) => id === blank.id));

  await resumeAndAsk(ctx, first.id);
  assert.equal(await last(), first.id);
  await ctx.sessionStore.remove(first.id);
  assert.equal(await last(), second.id);
  await ctx.sessionQuery.archive(second.id, true);
  assert.equal(await last(), undefined);
});

Deno.test("an interrupt during the second of three calls answers all three before the next message", async () => {
  const calls = [1, 2, 3].map((n) => ({ name: "work", args: { n } }));
  await using ctx = await boot({ script: [{ calls }, "Ok."] });
  const agent = await ctx.agents.create();
  const execute = ({ n }) => (n === 2 && agent.cancel({ kind: "user" }), "done");
  ctx.tools.register({
    name: "work",
    description: "Work.",
    parameters: { type: "object", additionalProperties: true },
    execute,
  });
  await ask(agent);
  assert.ok((await ask(agent, "next")).ok);
  assert.deepEqual(ctx.model.requests[1].messages.slice(-4).map(({ role }) => role), ["tool", "tool", "tool", "user"]);
});

Deno.test("a log cut at any byte, even inside a character, loads, and survives a second resume", async () => {
  await using ctx = await boot({ script: (_, index) => index ? "好的😀" : call("nothing", { text: "語".repeat(40) }) });
  const { id, file } = await stored(ctx, "語😀".repeat(20));
  const bytes = Deno.readFileSync(file);
  const whole = parseLog(bytes, file).events;
  const cuts = await fc.sample(fc.integer({ min: bytes.indexOf(10), max: bytes.length }), { seed: 3, numRuns: 12 });
  const ends = [...bytes.keys()].filter((at) => bytes[at] === 10);
  for (const cut of [...cuts, ...ends, bytes.indexOf(0xf0) + 2]) {
    Deno.writeFileSync(file, bytes.subarray(0, cut));
    await resumeAndAsk(ctx, id);
    const kept = ends.filter((end) => end <= cut).length - 1;
    assert.deepEqual((await resumeAndAsk(ctx, id)).slice(0, kept), whole.slice(0, kept));
  }
  assert.deepEqual(ctx.model.rejected, []);
});

Deno.test("damage before the last line, or a newer version, is refused and the file is left alone", async () => {
  await using ctx = await boot({ script: () => "Hi." });
  const { id, file } = await stored(ctx);
  const lines = Deno.readTextFileSync(file).split("\n");
  const cases = [
    [lines.with(2, "{oops"), /line 3 is not the event with seq 1/],
    [lines.toSpliced(2, 1), /line 3 is not the event with seq 1/],
    [lines.with(0, lines[0].replace('"version":1', '"version":2')), /version 2.*Upgrade/],
    [lines.with(0, lines[0].replace("{", '{"seedLength":999,')), /not copied in full/],
  ];
  for (const [changed, message] of cases) {
    Deno.writeTextFileSync(file, changed.join("\n"));
    await assert.rejects(ctx.sessions.resume(id), { message });
    assert.equal(Deno.readTextFileSync(file), changed.join("\n"));
  }
  Deno.writeTextFileSync(file, `\ufeff${lines.join("\r\n")}\r\n`);
  assert.equal((await ctx.sessionStore.list())[0].title, "go");
  await resumeAndAsk(ctx, id);
});

Deno.test("events of a plugin that is gone are kept through a resume and a fork", async () => {
  await using ctx = await boot({ script: () => "Hi." });
  const { id } = await stored(ctx, "go", { setup: ({ session }) => session.append("gone/note", { n: 1 }) });
  await resumeAndAsk(ctx, id);
  assert.deepEqual(logged((await ctx.agents.create({ fork: { id } })).session, "gone/note"), [{ n: 1 }]);
});

Deno.test("a resume restores queued input without waking, and a fork inherits none", async () => {
  await using ctx = await boot();
  const agent = await ctx.agents.create();
  agent.followup("later");
  await agent.dispose();
  const resumed = await ctx.agents.create({ resume: agent.id });
  const fork = await ctx.agents.create({ fork: { id: agent.id } });
  assert.deepEqual([resumed.inbox["next-turn"].length, resumed.status, fork.inbox["next-turn"].length], [1, "idle", 0]);
});
