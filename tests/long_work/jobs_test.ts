import assert from "node:assert/strict";
import { ask, boot } from "../support/boot.ts";
import { last } from "./support.ts";

/** A job that the test writes to and ends. */
function start(ctx, owner, spec = {}) {
  const { promise, resolve: end } = Promise.withResolvers();
  let write;
  const run = (job) => {
    write = job.write;
    job.signal.addEventListener("abort", () => end());
    return promise;
  };
  const { id } = ctx.jobs.start({ owner, kind: "test", label: "a job", run, ...spec });
  const ended = new Promise((resolve) => ctx.jobs.onJobDone((job) => job.id === id && resolve(job)));
  return { id, write, ended, end: (how?) => (end(how), ended) };
}

Deno.test("a job's output is read once, by its owner alone", async () => {
  await using ctx = await boot();
  const [agent, other] = [await ctx.agents.create(), await ctx.agents.create()];
  const job = start(ctx, agent);
  const read = (args = {}, who = agent) => ctx.tools.call("job_output", { job_id: job.id, ...args }, { agent: who });
  job.write("one");
  assert.equal((await read({ wait: true, timeout_ms: 0 })).text, "one");
  await assert.rejects(read({}, other), { code: "JOB_NOT_FOUND" });
  const waiting = read({ wait: true });
  job.write("two");
  job.end({ failed: true, detail: "exit code 1" });
  assert.deepEqual(await waiting, {
    text: "two",
    job: { id: "test-1", kind: "test", label: "a job", status: "failed", detail: "exit code 1" },
  });
});

Deno.test("a program gets an error, never a part, when unread output was dropped", async () => {
  await using ctx = await boot({ patch: [{ id: "jobs", config: { maxUnread: 4 } }] });
  const agent = await ctx.agents.create();
  const job = start(ctx, agent);
  job.write("0123456789");
  await assert.rejects(ctx.tools.call("job_output", { job_id: job.id }, { agent }), { code: "OUTPUT_TOO_LARGE" });
});

Deno.test("notices wake an idle owner three times, then wait for a person", async () => {
  await using ctx = await boot({ script: () => "Ok." });
  const agent = await ctx.agents.create();
  const endOne = () => start(ctx, agent).end().then(() => agent.whenIdle());
  await ask(agent);
  for (let count = 0; count < 4; count++) await endOne();
  assert.equal(ctx.model.requests.length, 4);
  assert.match(last(ctx.model.requests[1]), /test-1.*completed/s);
  await ask(agent);
  await endOne();
  assert.equal(ctx.model.requests.length, 6);
});

Deno.test("a notice that comes as the turn ends is not stranded, and one that was collected is dropped", async () => {
  await using ctx = await boot({ script: () => "Ok." });
  const agent = await ctx.agents.create();
  await ask(agent);
  for (const collect of [false, true]) {
    const job = start(ctx, agent);
    await agent.run(async () => {
      await job.end();
      if (collect) ctx.jobs.read(agent, job.id);
      return { kind: "completed" };
    });
    await agent.whenIdle();
    assert.equal(ctx.model.requests.length, 2);
  }
});

Deno.test("ten jobs may run, and they die with a cancelled or disposed owner", async () => {
  await using ctx = await boot();
  const agent = await ctx.agents.create();
  for (const stop of [() => agent.cancel({ kind: "user" }), () => agent.dispose()]) {
    const jobs = Array.from({ length: 10 }, () => start(ctx, agent));
    assert.throws(() => start(ctx, agent), { code: "JOB_LIMIT" });
    await stop();
    for (const { ended } of jobs) assert.equal((await ended).status, "killed");
  }
  assert.deepEqual(ctx.jobs.list(agent), []);
});

Deno.test("cancelling a turn stops the jobs that it started, and no earlier one", async () => {
  await using ctx = await boot();
  const agent = await ctx.agents.create();
  const run = ({ signal }) => new Promise((resolve) => signal.addEventListener("abort", () => resolve()));
  const turn = (label, then) =>
    agent.run(() => {
      ctx.jobs.start({ owner: agent, kind: "test", label, run });
      then?.();
      return { kind: "completed" };
    });
  await turn("server");
  agent.cancel({ kind: "user" });
  await turn("mistake", () => agent.cancel({ kind: "user" }));
  await ctx.jobs.wait(agent, "test-2");
  assert.deepEqual(ctx.jobs.list(agent).map(({ status }) => status), ["running", "killed"]);
});

Deno.test("a person reads a job's output without taking it, and the owner hears that they stopped it, unwoken", async () => {
  await using ctx = await boot({ script: ["One.", "Two."] });
  const agent = await ctx.agents.create();
  await ask(agent);
  const job = start(ctx, agent);
  job.write(`${"x".repeat(100_000)}\n10%\r\x1b[32m100%\x1b[0m\n`);
  assert.equal(ctx.jobs.tail(agent, job.id).slice(-15), "x\n\x1b[32m100%\x1b[0m");
  assert.ok(ctx.jobs.tail(agent, job.id).length <= 16_000);

  await ctx.jobs.stop(agent, job.id);
  assert.equal(agent.status, "idle");
  await ask(agent);
  assert.match(ctx.model.bodies[1], /killed.*The user stopped it/);
  assert.match(ctx.jobs.read(agent, job.id).text, /^x{100000}\n10%/);
});

Deno.test("the newest unread output is kept, in whatever pieces it came", async () => {
  await using ctx = await boot({ patch: [{ id: "jobs", config: { maxUnread: 4 } }] });
  const agent = await ctx.agents.create();
  const job = start(ctx, agent);
  for (const text of ["0", "12", "", "3456", "7", "89"]) job.write(text);
  const { text, dropped } = ctx.jobs.read(agent, job.id);
  assert.deepEqual({ text, dropped }, { text: "6789", dropped: 6 });
});
