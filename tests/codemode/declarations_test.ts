import assert from "node:assert/strict";
import * as fc from "fast-check";
import { transform } from "sucrase";
import * as z from "zod";
import { typeOf } from "../../codemode/_typescript.ts";
import { ask } from "../support/boot.ts";
import { bootCode } from "./support.ts";

const assertValid = (text) => transform(text, { transforms: ["typescript"] });
const promptOf = async (ctx) => (await ctx.systemPrompt.assemble(ctx.agent)).system;

const COUNT = {
  name: "count",
  description: "Count things.",
  parameters: z.object({ path: z.string().describe("Where"), kind: z.enum(["a", "b"]).array().optional() }),
  output: { schema: z.object({ total: z.int().nullable() }) },
  execute: () => ({ total: 1 }),
};

Deno.test("code mode declares whole signatures, both adds only value types, and native adds nothing", async () => {
  await using ctx = await bootCode();
  ctx.tools.register(COUNT);
  assert.match(await promptOf(ctx), /^count: {total: number \| null}$/m);
  assert.doesNotMatch(await promptOf(ctx), /Count things/);
  const undo = ctx.tools.setMode("code");
  const signature = 'count(args: {/** Where */ path: string; kind?: ("a" | "b")[]}): Promise<{total: number | null}>;';
  assert.ok((await promptOf(ctx)).includes(`/** Count things. */\n${signature}`));
  await undo();
  ctx.tools.setMode("native");
  assert.doesNotMatch(await promptOf(ctx), /run_code|count:/);
});

Deno.test("the same tools give the same bytes, in whatever order they came", async () => {
  await using ctx = await bootCode({ flags: { tools: "code" } });
  const prompts = [];
  for (const names of [["x", "y", "z"], ["z", "y", "x"]]) {
    const undo = names.map((name) => ctx.tools.register({ ...COUNT, name, deferred: name !== "y" }));
    prompts.push(await promptOf(ctx));
    for (const dispose of undo) await dispose();
  }
  assert.equal(prompts[0], prompts[1]);
  assert.notEqual(prompts[0], await promptOf(ctx));
});

Deno.test("C12 a recursive schema and a hyphenated name are declared validly, and callable", async () => {
  await using ctx = await bootCode({ flags: { tools: "code" } });
  const node = { type: "object", properties: { "sub-nodes": { type: "array", items: { $ref: "#/$defs/node" } } } };
  const parameters = { type: "object", properties: { root: { $ref: "#/$defs/node" } }, $defs: { node } };
  ctx.tools.register({ name: "walk-tree", description: "Ends */ here", parameters, execute: () => "walked" });
  const declarations = (await promptOf(ctx)).match(/^declare const tools[^]*?^};/m)[0];
  assertValid(declarations);
  assert.ok(declarations.includes('"walk-tree"(args: {root?: {"sub-nodes"?: unknown[]}}): Promise<unknown>;'));
  assert.equal(await ctx.program('tools["walk-tree"]({ root: { "sub-nodes": [{}] } })'), "walked");
});

Deno.test("any schema, however broken or self-referring, gives a finite, valid type", async () => {
  const { schema } = fc.letrec((tie) => {
    const part = fc.oneof({ maxDepth: 3 }, fc.jsonValue({ maxDepth: 1 }), tie("schema"));
    const type = fc.constantFrom("object", "array", "string", "odd", ["array", "null"]);
    const [$ref, list] = [fc.constantFrom("#", "#/items", "#/constructor", "x"), fc.array(part, { maxLength: 3 })];
    const properties = fc.dictionary(fc.string(), part, { maxKeys: 3 });
    const keys = { type, $ref, properties, items: part, anyOf: list, allOf: list, description: fc.constant("*/") };
    return { schema: fc.record({ ...keys, enum: fc.array(fc.jsonValue({ maxDepth: 1 })) }, { requiredKeys: [] }) };
  });
  await fc.assert(fc.property(schema, (schema) => void assertValid(`type T = ${typeOf(schema, true)};`)), {
    seed: 3,
    numRuns: 300,
  });

  const level = (n) => ({
    properties: Object.fromEntries([..."abcdefghijklmnopqrst"].map((key) => [key, { $ref: `#/${n + 1}` }])),
  });
  assert.ok(typeOf({ ...Array.from({ length: 30 }, (_, n) => level(n)), $ref: "#/0" }).length < 50_000);
});

Deno.test("500 deferred tools are summed up in a small request, and a program finds and calls one", async () => {
  await using ctx = await bootCode({ script: ["Done."] });
  for (let n = 0; n < 500; n++) {
    const description = n === 321 ? "Archive old invoices." : "List the old records of a table.";
    ctx.tools.register({ ...COUNT, name: `mcp__server${n % 5}__operation_${n}`, description, deferred: true });
  }
  await ask(ctx.agent);
  assert.ok(ctx.model.bodies[0].length < 25_000);
  assert.match(ctx.model.bodies[0], /mcp__server1__\* \(100\)/);
  const { value } = await ctx.result(`
    const [{ name }] = await tools.search("the old invoice");
    return [name, await tools.describe({ name }), await tools[name]({ path: "." })]`);
  assert.equal(value.value[0], "mcp__server1__operation_321");
  assert.match(value.value[1], /^\/\*\* Archive old invoices\. \*\/\nmcp__server1__operation_321\(args: /);
  assert.deepEqual(value.value[2], { total: 1 });
  assert.match(await ctx.program('tools.describe("echos")'), /Did you mean "echo"/);
});
