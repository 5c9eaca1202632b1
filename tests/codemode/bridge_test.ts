import assert from "node:assert/strict";
import { pluginMessage } from "../../plugins/core/llm/mod.ts";
import { ask, boot, logged } from "../support/boot.ts";
import { call } from "../support/model.ts";
import { bootCode, gate } from "./support.ts";

Deno.test("each inner call is logged in order, off the surface and without its value", async () => {
  const code = "await Promise.all([tools.echo({ a: 'secret'.length }), tools.save({ b: 2 })]); return 'ok'";
  await using ctx = await bootCode({ script: [{ calls: [{ name: "run_code", args: { code }, id: "c" }] }, "Done."] });
  await ask(ctx.agent);
  const { session } = ctx.agent;
  const save = { parentCallId: "c", subCallId: "c:code:2", name: "save", arguments: { b: 2 } };
  assert.deepEqual(logged(session, "tool/code-dispatch-start"), [save]);
  assert.deepEqual(logged(session, "tool/code-dispatch"), [
    { parentCallId: "c", subCallId: "c:code:1", name: "echo", arguments: { a: 6 }, isError: false, size: 7 },
    { ...save, isError: false, size: 1 },
  ]);
  assert.deepEqual(ctx.model.requests[1].messages.filter(({ role }) => role === "tool").map((m) => m.content), ["ok"]);
});

Deno.test("listeners, guards and masks bind calls from a program", async () => {
  const attempt = "try { await tools.save() } catch (e) { return [e instanceof ToolCallError, e.toolName, e.message] }";
  await using ctx = await bootCode();
  const deny = (exec, next) => exec.name === "save" ? { kind: "deny", reason: "Listener" } : next();
  for (
    const [register, message] of [
      [() => ctx.on("tools/pre-execute", deny), /^Listener$/],
      [() => ctx.tools.guard((exec) => exec.parent && "Guard"), /^Guard$/],
      [() => ctx.agent.ctx.get("tools").restrict({ deny: ["save"] }), /There is no tool "save"/],
    ]
  ) {
    const undo = register();
    const [isToolCallError, toolName, text] = (await ctx.result(attempt)).value.value;
    assert.deepEqual([isToolCallError, toolName], [true, "save"]);
    assert.match(text, message);
    assert.doesNotMatch(await ctx.program("await tools.save()"), /already ran/);
    await undo();
  }
  assert.deepEqual(ctx.saved, []);
  assert.equal(logged(ctx.agent.session, "tool/code-dispatch")[0].error.message, "Listener");
});

Deno.test("a bad call says how to mend it", async () => {
  await using ctx = await bootCode();
  assert.match(await ctx.program("tools.echos()"), /There is no tool "echos". Did you mean "echo"\?/);
  assert.match(await ctx.program("tools.echo('{}')"), /they must be one object/);
  assert.match(await ctx.program("tools.constructor()"), /There is no tool "constructor"/);
  assert.match(await ctx.program("tools.run_code({ code: '1' })"), /cannot be called from its own program/);
  assert.match(await ctx.program("let a = {}; for (let i = 0; i < 600; i++) a = { a }; tools.echo(a)"), /deeper than/);
  assert.equal(
    await ctx.program("['echo' in tools, 'nope' in tools, Object.keys(tools).includes('save')]"),
    "[true,false,true]",
  );
});

Deno.test("calls that allow it overlap, and a slow one does not hold back earlier answers", async () => {
  await using ctx = await bootCode();
  const [a, b] = [gate(ctx, "a"), gate(ctx, "b")];
  ctx.tools.register({ name: "release", description: "", readOnly: true, execute: () => b.open(2) });
  const running = ctx.program("Promise.all([tools.a().then((n) => (tools.release().then(), n)), tools.b()])");
  await Promise.all([a.reached, b.reached]);
  a.open(1);
  assert.equal(await running, "[1,2]");
});

Deno.test("when a program fails, its calls are aborted and awaited first", async () => {
  await using ctx = await bootCode();
  const slow = gate(ctx, "slow");
  ctx.tools.register({ name: "later", description: "", readOnly: true, execute: () => slow.reached });
  await ctx.program("const first = tools.later(); tools.slow(); tools.save(); await first; throw new Error('x')");
  const ends = logged(ctx.agent.session, "tool/code-dispatch").map(({ name, error }) => [name, error?.code]);
  assert.deepEqual(ends, [["later", undefined], ["slow", "ABORTED"], ["save", "ABORTED_BEFORE_DISPATCH"]]);
  assert.deepEqual(ctx.saved, []);
});

Deno.test("contexts, images and concludeTurn pass to the outer result", async () => {
  await using ctx = await bootCode();
  const note = pluginMessage("test", "Note");
  const attachment = { id: "ab", mediaType: "image/png", bytes: 1, width: 1, height: 1 };
  const execute = (_, exec) => void [exec.deferContext(note), exec.attachImage(attachment), exec.concludeTurn()];
  ctx.tools.register({ name: "rich", description: "", execute });
  const { content, additionalContexts, concludesTurn } = await ctx.result("await tools.rich(); return 'ok'");
  assert.deepEqual(content, [{ type: "text", text: "ok" }, { type: "image", attachment }]);
  assert.deepEqual([additionalContexts, concludesTurn], [[note], true]);
});

Deno.test("without the runtime, the rest boots and every tool is native", async () => {
  await using ctx = await boot({
    patch: [{ id: "code-runtime", disabled: true }],
    script: [call("run_code"), "Done."],
  });
  await ask(await ctx.agents.create());
  assert.equal(ctx.tools.mode(), "native");
  assert.doesNotMatch(ctx.model.bodies[0], /run_code/);
});
