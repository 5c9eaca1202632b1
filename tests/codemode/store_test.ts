import assert from "node:assert/strict";
import { logged } from "../support/boot.ts";
import { bootCode } from "./support.ts";

Deno.test("the store lasts between programs, through resume and fork, and no other session sees it", async () => {
  await using ctx = await bootCode();
  await ctx.program('store.set("a", { n: [1] }); await store.set("__proto__", 2); store.set("gone", null)');
  assert.equal(await ctx.program('store.get("a").n.push(2); store.delete("gone")'), "true");
  const read = '[store.keys(), store.get("a"), await store.get("__proto__"), store.get("gone") === undefined]';
  const expected = '[["a","__proto__"],{"n":[1]},2,true]';
  assert.equal(await ctx.program(read), expected);
  assert.equal(logged(ctx.agent.session, "code/stored").length, 2);

  const { id } = ctx.agent;
  await ctx.agent.dispose();
  const [resumed, fork] = [await ctx.agents.create({ resume: id }), await ctx.agents.create({ fork: { id } })];
  assert.equal(await ctx.program(read, { agent: fork }), expected);
  await ctx.program('store.set("a", 0)', { agent: fork });
  assert.equal(await ctx.program(read, { agent: resumed }), expected);
  assert.equal(await ctx.program("store.keys()", { agent: await ctx.agents.create() }), "[]");
});

Deno.test("a program that fails keeps nothing, however it fails", async () => {
  await using ctx = await bootCode();
  for (const end of ["throw 1", "tools.broken()", "await new Promise(() => {})"]) {
    assert.ok((await ctx.result(`store.set("a", 1); await tools.echo(); ${end}; return 1`)).isError);
  }
  assert.equal(await ctx.program('await transaction(async () => store.set("b", 1)); store.keys()'), '["b"]');
  assert.equal(await ctx.program("store.keys()"), '["b"]');
});

Deno.test("the store refuses what JSON would change, and more than 1 MiB", async () => {
  await using ctx = await bootCode();
  for (
    const value of ["new Map()", "{ n: NaN }", "undefined", "[() => 1]", "tools.echo()", "new Date()", "[undefined]"]
  ) {
    assert.match(await ctx.program(`store.set("a", ${value})`), /^Error: Line 1: TypeError/);
  }
  await ctx.program('store.set("a", "é".repeat(500_000))');
  assert.match(await ctx.program('\nstore.set("b", "x".repeat(50_000))'), /Line 2: RangeError: .*over 1 MiB/);
  const tampering = 'store; await tools.$store({ changes: [["b", JSON.stringify("x".repeat(50_000))]] })';
  assert.match(await ctx.program(tampering), /over 1 MiB/);
  assert.equal(await ctx.program('store.delete("a"); store.set("b", "x".repeat(1e6)); store.keys()'), '["b"]');
});

Deno.test("a secret in the store is masked, and the program's author is told", async () => {
  await using ctx = await bootCode({ files: { ".env": "API_TOKEN=q8Zr2LmX0vB7nK4pW1sD\n" } });
  const text = await ctx.program('store.set("env", (await tools.read({ file_path: ".env" })).text)');
  assert.match(text, /masked in "env"/);
  assert.doesNotMatch(JSON.stringify(ctx.agent.session.events), /q8Zr2/);
});

Deno.test("a program may declare the names of the newer globals itself", async () => {
  await using ctx = await bootCode();
  const code = `const args = 1; let store = 2; function stdin() { return 3; } var crypto = 4; class transaction {}
    const require = (n) => n; return [args, store, stdin(), crypto, require(5)]`;
  assert.equal(await ctx.program(code), "[1,2,3,4,5]");
  assert.equal(await ctx.program("store = 1; crypto = 2; store + crypto"), "3");
  assert.match(await ctx.program('await tools.describe("store")'), /1 MiB[^]*declare const store/);
});
