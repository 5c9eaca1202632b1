import assert from "node:assert/strict";
import { bootCode, gate } from "./support.ts";

const LONG_NATIVE_CALL = "new Array(2 ** 32 - 1).includes(1)";

async function assertEnds(ctx, cases) {
  for (const [code, kind, pattern] of cases) {
    const { error, meta } = await ctx.result(`console.log("before");\n${code}`);
    assert.equal(meta?.kind, kind, `${code}\ngave: ${error?.message}`);
    assert.match(error.message, pattern);
    assert.match(error.message, /\nLogs:\nbefore/);
    assert.equal((await ctx.result("return 1")).value?.value, 1);
  }
}

Deno.test("C9 endless work ends at the time limit with its logs, and the next program runs", async () => {
  await using ctx = await bootCode({ limits: { computeMs: 700 } });
  await assertEnds(
    ctx,
    [
      "while (true) {}",
      LONG_NATIVE_CALL,
      "while (true) await null",
      "while (true) try { await (async () => { while (true); })() } catch {}",
      "('a'.repeat(300) + '!').match(/(a+)+$/g)",
      "while (true) await tools.echo()",
    ].map((code) => [code, "timeout", /timed out after computing for 700 ms/]),
  );
});

Deno.test("C9 memory hogs, recursion and dead promises end clearly, and the next program runs", async () => {
  await using ctx = await bootCode({ limits: { memoryMb: 32, outputMb: 1, maxCalls: 50 } });
  ctx.tools.register({ name: "huge", description: "", execute: () => ({ text: "x".repeat(40e6) }) });
  await assertEnds(ctx, [
    ["const a = []; while (true) a.push('x'.repeat(1e6) + a.length)", "memory", /out of memory at 32 MiB/],
    ["const a = []; while (true) try { a.push({}) } catch {}", "memory", /out of memory/],
    ["new ArrayBuffer(2 ** 31 - 1)", "memory", /out of memory/],
    ["await tools.huge()", "memory", /out of memory/],
    ["const f = () => f() + 1; f()", "exception", /^Line 2: Stack overflow/],
    ["const f = async () => await f(); await f()", "exception", /Stack overflow/],
    ["JSON.parse('['.repeat(1e6))", "exception", /Stack overflow/],
    ["await new Promise(() => {})", "stalled", /can never settle/],
    ["await tools.echo(); await new Promise(() => {})", "stalled", /can never settle/],
    ["while (true) console.log('x'.repeat(1e4))", "output-limit", /output is over 1 MiB/],
    ["return 'é'.repeat(6e5)", "output-limit", /output is over 1 MiB/],
    ["while (true) tools.echo()", "output-limit", /over 50 tool calls/],
    ["const s = 'x'.repeat(1e6); while (true) tools.echo({ s })", "output-limit", /passed over 32 MiB to tools/],
  ]);
});

Deno.test("waiting is not computing", async () => {
  await using ctx = await bootCode({ limits: { computeMs: 1000 } });
  assert.equal(await ctx.program("await new Promise((resolve) => setTimeout(resolve, 1100)); return 1"), "1");
});

Deno.test("a program reaches nothing but tools, and leaves nothing for the next", async () => {
  await using ctx = await bootCode();
  const { value } = await ctx.result(`
    Object.prototype.leak = globalThis.leak = 1;
    const roots = [globalThis, ...[tools.echo, console.log, URL, atob].map((f) => f.constructor("return this")())];
    return roots.every((root) => root === globalThis) && Object.getOwnPropertyNames(globalThis)`);
  const added = value.value.filter((name) => !/^[A-Z]/.test(name) || !(name in globalThis));
  assert.deepEqual(
    added.sort().join(" "),
    "InternalError ToolCallError atob btoa clearTimeout console crypto decodeURI decodeURIComponent encodeURI " +
      "encodeURIComponent escape eval globalThis isFinite isNaN leak parseFloat parseInt performance queueMicrotask setTimeout " +
      "structuredClone tools undefined unescape",
  );
  const host = "[typeof Deno, typeof WebSocket, typeof Worker, typeof WebAssembly, typeof leak, typeof {}.leak]";
  assert.deepEqual(new Set((await ctx.result(host)).value.value), new Set(["undefined"]));
});

Deno.test("cancelling ends a busy or waiting program, even inside a native call", async () => {
  await using ctx = await bootCode({ limits: { computeMs: 4000 } });
  for (
    const [index, rest] of ["while (true) {}", "await new Promise((r) => setTimeout(r, 1e9))", LONG_NATIVE_CALL]
      .entries()
  ) {
    const stop = new AbortController();
    const [busy, other] = [gate(ctx, `first${index}`), gate(ctx, `second${index}`)];
    const running = ctx.result(`console.log("kept"); await tools.first${index}(); ${rest}`, { signal: stop.signal });
    await busy.reached.then(busy.open);
    // Another program gets its turn, and meanwhile the first is well under way.
    other.open(2);
    assert.equal(await ctx.program(`tools.second${index}()`), "2");
    stop.abort();
    assert.equal((await running).error.message, "The program was cancelled.\nLogs:\nkept");
  }
});

Deno.test("past the cap on threads, programs that wait for each other share one", async () => {
  await using ctx = await bootCode({ limits: { maxThreads: 1 } });
  const execute = ({ n }) => n ? ctx.program(`1 + Number(await tools.nest({ n: ${n - 1} }))`) : "0";
  ctx.tools.register({ name: "nest", description: "", readOnly: true, execute });
  assert.deepEqual(await Promise.all([1, 5, 3].map((n) => execute({ n }))), ["1", "5", "3"]);
});

Deno.test("each program draws its own random numbers", async () => {
  await using ctx = await bootCode();
  const draws = [];
  for (let run = 0; run < 4; run++) {
    draws.push(...JSON.parse(await ctx.program("return [Math.random(), Math.random()]")));
  }
  assert.equal(new Set(draws).size, 8);
  assert.ok(draws.every((draw) => draw >= 0 && draw < 1));
});
