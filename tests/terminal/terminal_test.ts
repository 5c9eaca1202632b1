import assert from "node:assert/strict";
import { backend, isRunning, session, uniqueSleep } from "../shell/support.ts";
import { until } from "../support/boot.ts";

/** Silence ends a send only where a test asks for that, so that a slow machine changes nothing. */
async function open({ config = { idleMs: 60_000, timeoutMs: 60_000 }, patch = [], flags } = {}) {
  const ctx = await session({
    flags,
    patch: [...patch, { insert: [{ id: "test-terminals", name: "terminal/tools", config }] }],
  });
  const { sessionId } = await ctx.tools.call("terminal_open", { type: "shell", name: "main" }, { agent: ctx.agent });
  const call = (name, args, signal?) =>
    ctx.tools.call(`terminal_${name}`, { sessionId, ...args }, { agent: ctx.agent, signal });
  return Object.assign(ctx, {
    sessionId,
    call,
    send: (text, more = {}, signal?) => call("send", { text, ...more }, signal),
  });
}

const worlds = {
  bubblewrap: {},
  landlock: { patch: backend("landlock") },
  unconfined: { flags: { sandbox: "danger-full-access" } },
};

for (const [name, options] of Object.entries(worlds)) {
  Deno.test(`${name}: a terminal keeps its state, is a real one, and is read as a screen`, async () => {
    await using ctx = await open(options);
    await ctx.send("x=6");
    const { viewport, ...rest } = await ctx.send(
      String.raw`stty size; printf 'wrong\r\e[31m%s\e[0m\e[K\n' $((x * 7)) >/dev/stdout`,
    );
    assert.deepEqual(viewport.split("\n").slice(-3, -1), ["40 160", "42"]);
    assert.deepEqual(rest, { waitReason: "stdin_read", sessionStatus: "running", truncated: false });
    assert.match(
      (await ctx.send("touch ../outside; echo status $?")).viewport,
      name === "unconfined" ? /status 0/ : /status 1/,
    );
    assert.match((await ctx.send("echo one\nsleep 0.3; echo two$x")).viewport, /^one\ntwo6$/m);
    assert.equal((await ctx.send("exit")).waitReason, "session_exit");
    assert.deepEqual(await ctx.call("list", { sessionId: undefined }), {
      terminals: [{ sessionId: ctx.sessionId, name: "main", status: "exited" }],
    });
  });

  Deno.test(`${name}: signals and cancelling reach the foreground, and closing ends everything`, async () => {
    await using ctx = await open(options);
    const [first, second, background] = [uniqueSleep(), uniqueSleep(), uniqueSleep()];
    await assert.rejects(ctx.call("signal", { signal: "SIGKILL" }), /close the terminal/);
    const sent = ctx.send(`${background} & ${first}`);
    await until(() => isRunning(first));
    await assert.rejects(ctx.send("ls"), { code: "TERMINAL_BUSY" });
    await ctx.call("signal", { signal: "SIGKILL" });
    assert.match((await sent).viewport, /Killed/);
    const cancel = new AbortController();
    const cancelled = ctx.send(second, {}, cancel.signal);
    await until(() => isRunning(second));
    cancel.abort();
    await assert.rejects(cancelled, { code: "ABORTED" });
    await until(() => !isRunning(second));
    await ctx.call("close");
    await until(() => !isRunning(background));
    await assert.rejects(ctx.send("ls"), { code: "TERMINAL_NOT_FOUND" });
  });
}

Deno.test("a Python REPL can be driven", async () => {
  await using ctx = await open({ config: { idleMs: 200 } });
  const shows = (pattern) => until(async () => pattern.test((await ctx.send("", { submit: false })).viewport));
  await ctx.send("python3 -q");
  await shows(/>>>$/);
  await ctx.send("n = 2 ** 10");
  await ctx.send("print('中', n + 1)");
  await shows(/^中 1025\n>>>$/m);
  await ctx.send("\x04", { submit: false });
  await shows(/project\$$|project#$/);
});

Deno.test("a send gives up on silence and on endless output, and the scrollback is bounded", async () => {
  await using ctx = await open({ config: { idleMs: 100, timeoutMs: 3000 } });
  assert.equal((await ctx.send("read line; seq 30000; echo over")).waitReason, "inferred_idle");
  await ctx.send("");
  await until(async () => (await ctx.call("read", { count: 2 })).text.startsWith("over\n"));
  assert.deepEqual(await ctx.call("read", { offset: 2, count: 2 }), { text: "29999\n30000", totalLines: 10_040 });

  await using busy = await open({ config: { idleMs: 60_000, timeoutMs: 3000 } });
  assert.equal((await busy.send("yes")).waitReason, "timeout");
});

Deno.test("a send can run as a job", async () => {
  await using ctx = await open();
  const { jobId } = await ctx.send("echo $((6 * 7))", { run_in_background: true });
  await ctx.jobs.wait(ctx.agent, jobId);
  assert.match(ctx.jobs.read(ctx.agent, jobId).text, /^42$/m);
});

Deno.test("a terminal is its owner's alone, and takes no input once the mode has narrowed", async () => {
  await using ctx = await open();
  const stranger = { agent: await ctx.agents.create() };
  await assert.rejects(ctx.tools.call("terminal_read", { sessionId: ctx.sessionId }, stranger), {
    code: "TERMINAL_NOT_FOUND",
  });
  await ctx.commands.execute(ctx.agent, "/permission read-only");
  await assert.rejects(ctx.send("touch a"), { code: "SANDBOX_DENIED" });
});
