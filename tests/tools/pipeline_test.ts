import assert from "node:assert/strict";
import * as z from "zod";
import { boot } from "../support/boot.ts";

async function withEcho() {
  const ctx = await boot();
  const ran = [];
  ctx.tools.register({
    name: "echo",
    description: "Echo.",
    parameters: z.object({ text: z.string(), times: z.int().default(1) }),
    output: { schema: z.string(), render: (_args, value) => `<${value}>` },
    execute: ({ text, times }) => (ran.push(text), text.repeat(times)),
  });
  return Object.assign(ctx, {
    ran,
    echo: (args = { text: "hi" }) => ctx.tools.execute("echo", args, { direct: true }),
  });
}

const text = (result) => result.content[0].text;

Deno.test("a call passes pre-execute, guards, execute and post-execute, with frozen arguments", async () => {
  await using ctx = await withEcho();
  const trace = [];
  ctx.on("tools/result", ({ result }) => trace.push(`result ${result.value}`));
  ctx.on("tools/post-execute", (_exec, _result, next) => (trace.push("post"), next()));
  ctx.on("tools/execute", (_exec, next) => (trace.push("execute"), next()));
  ctx.tools.guard((exec) => {
    assert.throws(() => exec.arguments.text = "other", TypeError);
    assert.throws(() => exec.arguments = {}, TypeError);
    assert.throws(() => exec.name = "other", TypeError);
    trace.push("guard");
  });
  ctx.on("tools/pre-execute", (exec, next) => (trace.push(`pre ${exec.arguments.times}`), next()));
  assert.equal(text(await ctx.echo('{"text":"hi","times":null}')), "<hi>");
  assert.deepEqual(trace, ["pre 1", "guard", "execute", "post", "result hi"]);
});

Deno.test("an unknown tool and bad arguments are settled before any policy, with the way out", async () => {
  await using ctx = await withEcho();
  ctx.on("tools/pre-execute", () => assert.fail("policy ran"));
  assert.equal(text(await ctx.tools.execute("ecko", {})), 'Error: There is no tool "ecko". Did you mean "echo"?');
  assert.equal((await ctx.tools.execute("constructor", {})).error.code, "UNKNOWN_TOOL");
  assert.match(text(await ctx.echo("")), /text: .*expected string.* Call it again with \{text, times\?\}/);
  assert.match(text(await ctx.echo('{"text":')), /not valid JSON/);
  assert.match(text(await ctx.echo("[]")), /must be one object/);
});

Deno.test("a plain JSON Schema validates too", async () => {
  await using ctx = await boot();
  const parameters = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
  ctx.tools.register({ name: "double", description: "", parameters, execute: ({ n }) => n * 2 });
  assert.equal(await ctx.tools.call("double", { n: 2 }), 4);
  await assert.rejects(ctx.tools.call("double", { n: "two" }), { code: "INVALID_ARGS" });
});

const DENY = () => ({ kind: "deny", reason: "No." });
for (
  const [behaviour, listeners, message] of [
    ["a bare return blocks, naming the plugin", [() => {}], /blocked by "root"/],
    ["a decision that makes no sense blocks", [() => true], /blocked by "root"/],
    ["an allow cannot skip a later denial", [() => ({ kind: "allow" }), DENY], /No\./],
    ["an ask cannot skip a later denial", [() => ({ kind: "ask" }), DENY], /No\./],
    ["a denial cannot be overruled", [(_exec, next) => next().then(() => ({ kind: "allow" })), DENY], /No\./],
    ["an ask with nobody to answer is refused", [() => ({ kind: "ask", reason: "risky" })], /nobody to ask \(risky\)/],
    ["a listener that throws stops the call", [() => Promise.reject(new Error("oops"))], /oops/],
  ]
) {
  Deno.test(`pre-execute: ${behaviour}`, async () => {
    await using ctx = await withEcho();
    for (const listener of listeners) ctx.on("tools/pre-execute", listener);
    assert.match(text(await ctx.echo()), message);
    assert.deepEqual(ctx.ran, []);
  });
}

Deno.test("a guard's denial still passes post-execute, and ends when the guard does", async () => {
  await using ctx = await withEcho();
  const off = ctx.tools.guard(() => "Not today.");
  ctx.on(
    "tools/post-execute",
    (_exec, result, next) => result.isError ? { kind: "accept", content: `${text(result)}!` } : next(),
  );
  assert.equal(text(await ctx.echo()), "Error: Not today.!");
  off();
  assert.equal(text(await ctx.echo()), "<hi>");
});

Deno.test("post-execute can replace the value, which is checked and rendered again, or block it", async () => {
  await using ctx = await withEcho();
  let decision = { kind: "accept", value: "redacted" };
  ctx.on("tools/post-execute", () => decision);
  assert.equal(text(await ctx.echo()), "<redacted>");
  decision = { kind: "accept", value: 7 };
  assert.equal((await ctx.echo()).error.code, "INVALID_DECISION");
  decision = { kind: "block", feedback: "Secret." };
  const { value, error } = await ctx.echo();
  assert.deepEqual([value, error.message], [undefined, "Secret."]);
});

Deno.test("a timeout aborts the body's signal, and a value that is not JSON is an error", async () => {
  await using ctx = await boot();
  const execute = (_args, { signal }) => new Promise((resolve) => signal.onabort = () => resolve("late"));
  ctx.tools.register({ name: "slow", description: "", timeoutMs: 1, execute });
  ctx.tools.register({ name: "odd", description: "", execute: () => new Map() });
  await assert.rejects(ctx.tools.call("slow"), { code: "TOOL_TIMEOUT" });
  await assert.rejects(ctx.tools.call("odd"), { code: "NOT_JSON" });
});

Deno.test("masks intersect, for listing and running alike, in one agent only", async () => {
  await using ctx = await withEcho();
  ctx.tools.register({ name: "other", description: "", execute: () => 1 });
  const agent = await ctx.agents.create();
  agent.ctx.get("tools").restrict({ allow: ["echo", "other"] });
  agent.ctx.get("tools").restrict({ deny: ["echo"] });
  assert.deepEqual(ctx.tools.schemas(agent).map(({ name }) => name), ["other"]);
  await assert.rejects(ctx.tools.call("echo", { text: "x" }, { agent }), { code: "UNKNOWN_TOOL" });
  assert.equal(await ctx.tools.call("echo", { text: "x" }), "x");
});

Deno.test("a tool that providers would reject is refused when it is registered", async () => {
  await using ctx = await boot();
  const tool = { name: "fine", description: "", execute() {} };
  for (
    const fault of [{ name: "a.b" }, { name: "run_code" }, { description: undefined }, { timeoutMs: 2 ** 31 }, {
      parameters: { type: "string" },
    }]
  ) {
    assert.throws(() => ctx.tools.register({ ...tool, ...fault }), { code: "INVALID_TOOL" });
  }
});

Deno.test("a model that guesses at a deferred tool is shown its name and its whole schema", async () => {
  await using ctx = await boot();
  assert.match(text(await ctx.tools.execute("update_goals", {})), /Did you mean "update_goal"/);
  const { description, parameters } = ctx.tools.describe(ctx.tools.get("update_goal"));
  const advice = text(await ctx.tools.execute("update_goal", {}, { direct: true }));
  assert.ok(advice.includes(description) && advice.includes(JSON.stringify(parameters)));
});
