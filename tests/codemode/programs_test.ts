/** What models really write. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { ask } from "../support/boot.ts";
import { call } from "../support/model.ts";
import { bootCode } from "./support.ts";

/** A test that runs each program of `cases` and compares what the model reads with its text or pattern. */
function programs(name, cases) {
  Deno.test(name, async () => {
    await using ctx = await bootCode();
    for (const [code, expected] of cases) {
      const text = await ctx.program(code);
      if (expected instanceof RegExp) assert.match(text, expected, `${code}\ngave: ${text}`);
      else assert.equal(text, expected, `${code}\ngave: ${text}`);
    }
  });
}

programs("C1 only the outer Markdown fence is removed", [
  ["```ts\nreturn 1;\n```", "1"],
  ["\n```\r\nreturn '```js\\n```';\r\n```\n", "```js\n```"],
  ["````typescript\nreturn `a` + '```';\n````", "a```"],
  ["```ts\nconst a = 1;\nnull.x;\n```", /^Error: Line 3: TypeError.*\n {2}3 \| null\.x;$/],
  ["\ufeff#!/usr/bin/env tenon code\r\nreturn 2", "2"],
]);

programs("C2 TypeScript runs", [
  ["interface P { a: number }\ntype Q = P;\nconst p = { a: 1 } as Q;\nreturn p!.a satisfies number", "1"],
  ["enum Color { Red, Green = 5 }\nreturn [Color.Green, Color[0]]", '[5,"Red"]'],
  ["class A { constructor(private x: number) {} get(): number { return this.x } }\nreturn new A(3).get()", "3"],
  ["return new Set<string>(['a', 'a']).size", "1"],
  ["const [a, b, c] = [1, 2, 0]; return a < b && b > (c)", "true"],
  ['import type { X } from "y";\nconst x: X = 4; return x', "4"],
]);

programs("C3 a program that is only a function is called once", [
  ["async () => { console.log('ran'); return 1 }", "ran\n1"],
  ["export default async function () { console.log('ran'); return 2 }", "ran\n2"],
  ["export default (async () => 2)", "2"],
  ["export default async function go() { console.log('ran') }\nawait go()", "ran"],
  ["const go = async () => 7;\nexport default go;", "7"],
  ["export const n = 3;\nexport async function main() { return n }", "3"],
  ["const main = async (n = 0) => { console.log('ran'); return { main: 4 }.main }", "ran\n4"],
  ["async function main() { console.log('ran'); return 5 }\nmain();", "ran\n5"],
  ["async function main() { console.log('ran') }\nawait main();\nconsole.log('done')", "ran\ndone"],
  ["async function run() { return (await tools.echo({ a: 6 })).a }", "6"],
  ["async () => Promise.resolve(8)", "8"],
]);

programs("C4 the last expression is the value, awaited", [
  ["const a = 2\na * 3", "6"],
  ["(async () => (await tools.echo({ a: 1 })).a)();", "1"],
  ["({ a: 1 }) // done", '{"a":1}'],
  ["twice(2);\nfunction twice(n) { return 2 * n }", "4"],
  ["if (false) return 0;\ntools.echo({ b: 2 })", '{"b":2}'],
  ["const a = 1;", "The program logged and returned nothing."],
  ["", "The program logged and returned nothing."],
]);

programs("C5 a missing await is settled or warned of, and no rejection is lost", [
  ["return { a: tools.echo({ n: 1 }), b: [1].map((n) => tools.echo({ n })) }", '{"a":{"n":1},"b":[{"n":1}]}'],
  ["const r = tools.echo({ n: 1 }); return r.n", /^Warning: A call to echo lacks await/],
  ["console.log(tools.echo())", /^"\[Promise: add await\]"\nWarning: A call to echo lacks await/],
  ["JSON.stringify(tools.echo())", /Line 1: TypeError: A promise cannot be turned into JSON/],
  [
    "async function main() { return tools.echo({ n: 1 }) }\nmain().then(console.log);\nreturn 2",
    /^{"n":1}\n2\nWarning: .*did not await.*$/,
  ],
  ["tools.broken();\nreturn 1", /^Error: Line 1: ToolCallError: It broke\./],
  ["async function f() { await tools.echo(); null.x }\nf();\nreturn 1", /^Error: Line 1: TypeError/],
  ["[1].forEach(async () => {\nawait tools.echo();\nnull.x });\nreturn 1", /^Error: Line 3: TypeError/],
  ["{ (async () => await tools.broken())() }\nreturn 1", /^Error: Line 1: ToolCallError: It broke\./],
  ["const p = (async () => await tools.broken())();\nreturn 1", /^Error: Line 1: ToolCallError: It broke\./],
  ["await tools.broken().catch(() => {});\nreturn 1", /^1\nWarning: A call to broken failed.*It broke\.$/],
  ["try { await tools.broken() } catch (e) { return e.message }", "It broke."],
  ["setTimeout(() => console.log('late'), 1); console.log('early')", "early\nlate"],
  ["return Promise.race([tools.echo(), new Promise((r) => setTimeout(r, 1e9))])", /^{}\nWarning: .* timers/],
]);

programs("C6 import, require and fetch say what to use instead", [
  ['\nimport fs from "node:fs";\nreturn 1', /^Error: Line 2: .*programs have only node:path, .*use tools\.read/],
  ['export * from "node:fs"', /nobody to export to/],
  ['await import("node:fs")', /Cannot import "node:fs".*use tools\.read/],
  ['require("fs")', /Cannot import "fs".*use tools\.read/],
  ['await fetch("x")', /'fetch' is not defined.*Use tools\.web_fetch/],
]);

programs("C7 a failure keeps readable logs and lists the side effects", [[
  "console.log({ a: [1] }, new Map([['k', new Set([2])]]));\nawait tools.echo(); await tools.save({ n: 1 });\nthrow new Error('Boom')",
  "Error: Line 3: Error: Boom\n  3 | throw new Error('Boom')\n" +
  'These calls with side effects already ran, and are not undone:\n  save({"n":1})\nLogs:\n{"a":[1]} {"k":[2]}',
], ["throw { why: 1 }", 'Error: Uncaught {"why":1}']]);

programs("C8 an error names and quotes the line of the model's own text", [
  ["const a = 1;\n\nconst b = { x: 1 y: 2 };", /^Error: Line 3: SyntaxError: .*\n {2}3 \| const b = { x: 1 y: 2 };$/],
  ["const a: number = 1;\n\nconst b = '\\u{zz}';", /^Error: Line 3: SyntaxError: .*\n {2}3 \| const b/],
  [
    "enum A { B }\r\ninterface C {}\r\nthrow new Error('x');",
    /^Error: Line 3: Error: x\n {2}3 \| throw new Error\('x'\);$/,
  ],
  ["export default\nasync () => {\n  await tools.broken();\n}", /^Error: Line 3: ToolCallError: It broke\.\n {2}3 \|/],
  ["\n\nJSON.parse('{')", /^Error: Line 3: SyntaxError/],
  ["\n\nnew URL('nothing')", /^Error: Line 3: TypeError: Invalid URL/],
  ["}); (function () {", /^Error: Line 1: SyntaxError/],
]);

Deno.test("C10 and C11 code mode shows the working form, and needs no description", async () => {
  const script = [call("echo", { a: 1 }), call("run_code", { code: "return tools.echo({ a: 1 })" }), "Done."];
  await using ctx = await bootCode({ flags: { tools: "code" }, script });
  await ask(ctx.agent);
  const [first, second, third] = ctx.model.requests;
  assert.deepEqual(first.tools.map((tool) => tool.function.name), ["run_code"]);
  assert.match(second.messages.at(-1).content, /run_code\({"code": "return await tools\.echo\(/);
  assert.equal(third.messages.at(-1).content, '{"a":1}');
});

programs("values that JSON would lose are shown", [
  [
    "const a = { n: 10n, x: NaN, r: /a/g, d: new Date(0) }; a.self = a; return [a, a.r, a.r]",
    '[{"n":"10","x":"NaN","r":"/a/g","d":"1970-01-01T00:00:00.000Z","self":"[Circular]"},"/a/g","/a/g"]',
  ],
  ["const s = { a: 1 }; return [s, s, new Map([[1, s]]), new Uint8Array([1])]", '[{"a":1},{"a":1},[[1,{"a":1}]],[1]]'],
  ["console.log('%s has %d%%', 'a', 5, undefined, null, new RangeError('x'))", "a has 5% undefined null RangeError: x"],
  ["console.log('%i %f %d%c!', 1.9, '2.5kg', '3', 'color: red', -0)", "1 2.5 3! -0"],
  ["return ''", "The program logged and returned nothing."],
  ["return null", "null"],
]);

programs("the web globals that models reach for exist", [
  [
    "const u = new URL('../b?x=1#h', 'https://e.test/a/c'); u.searchParams.append('y', 'é'); u.hash = ''; return [u.hostname, u, [...u.searchParams]]",
    '["e.test","https://e.test/b?x=1&y=%C3%A9",[["x","1"],["y","é"]]]',
  ],
  [
    "const q = new URLSearchParams({ a: '1 2' }); return [`${q}`, q.get('a'), q.get('b'), q.size, URL.canParse('x')]",
    '["a=1+2","1 2",null,1,false]',
  ],
  ["const b = new TextEncoder().encode('é😀'); return [b.length, new TextDecoder().decode(b.subarray(2))]", '[6,"😀"]'],
  ["return [btoa('a\\0b'), atob('YQBi')]", '["YQBi","a\\u0000b"]'],
  [
    "const a = { m: new Map([[1, [2]]]) }; a.a = a; const c = structuredClone(a); return [c.a === c, c.m !== a.m, c.m.get(1)]",
    "[true,true,[2]]",
  ],
  [
    "const t = setTimeout(() => console.log('no'), 0); clearTimeout(t); return new Promise((r) => setTimeout(r, 1, 'yes'))",
    "yes",
  ],
]);

Deno.test("any text crosses into a program and out again unchanged", async () => {
  await using ctx = await bootCode();
  const pieces = fc.array(fc.constantFrom("\0", "\ufeff", "😀", "é", "\\", '"', "\n", "x".repeat(300)), {
    maxLength: 6,
  });
  const texts = (await fc.sample(pieces, { seed: 1, numRuns: 200 })).map((parts) => parts.join(""));
  ctx.tools.register({
    name: "texts",
    description: "",
    execute: ({ i }) => ({ text: texts[i], other: `${i}`.repeat(300) }),
  });
  const { value } = await ctx.result(`Promise.all([...Array(200).keys()].map((i) => tools.texts({ i })))`);
  assert.deepEqual(value.value, texts.map((text, i) => ({ text, other: `${i}`.repeat(300) })));
});

Deno.test("split and match give what the language says, on long texts too", async () => {
  await using ctx = await bootCode();
  const unit = fc.constantFrom("a", "B", " ", "\n", "\r\n", "é", "😀", "\u00a0", ",");
  const odd = fc.constantFrom("", "", "", "\0", "\x01", "\ud800", "\ufeff", "\ufffd");
  const texts = await fc.sample(fc.tuple(odd, fc.string({ unit, minLength: 200, maxLength: 260 }), odd), {
    seed: 2,
    numRuns: 40,
  });
  const code = `return ${JSON.stringify(texts.map((parts) => parts.join("")))}.flatMap((text) =>
    [/\\s+/, /\\S+/g, /(?:)/, /./g, /./gu, /^/gm, /(a)|(,)/g, /b/gi, /z/g, /a*/gy, /(?<=a),/, /\\p{L}+/gu, /[^]+/].map((re) => {
      re.lastIndex = 3;
      return JSON.stringify([text.split(re), text.split(re, 2), re.lastIndex, text.match(re), re.lastIndex]);
    }))`;
  assert.deepEqual((await ctx.result(code)).value.value, new Function(code)());
  assert.equal(await ctx.program("'😀'.repeat(150).match(/\\B/gu).length"), "151");
});

programs("async work that nothing awaits is never a silent wrong answer", [
  [
    "let n = 0; [1].forEach(async () => { await tools.echo(); n++ }); return n",
    /^0\nWarning: .*before an async function that it did not await.*Promise\.all/,
  ],
  ["const out = []; [1].map(async () => out.push(await tools.echo())); return out", /^\[\]\nWarning: .*did not await/],
  [
    "let n = 0; const add = async () => { await tools.echo(); n++ };\nfor (const _ of [1]) add();\nconsole.log(n)",
    /^0\nWarning: .*did not await/,
  ],
  ["async function f() { await tools.echo(); null.x }\ntry { f() } catch {}", /^Error: Line 1: TypeError/],
  ["async function f() { await tools.echo(); null.x }\nvoid f(); return 1", /^Error: Line 1: TypeError/],
  ["if (1) (async () => { null.x })(); return 1", /^Error: Line 1: TypeError/],
  ["if (1) tools.echo().then(() => null.x); return 1", /^Error: Line 1: TypeError/],
  ["[1].map(async () => null.x); return 1", /^Error: Line 1: TypeError/],
  ["return [1, 2].filter(async (n) => n > 1)", /^Error: Line 1: TypeError: filter cannot await its callback/],
  ["return [1, 2].some(async (n) => n > 5)", /^Error: Line 1: TypeError: some cannot await/],
  [
    "const all = [tools.broken()], pool = [...all]; for (const _ of all) pool.splice(0, 1);\n" +
    "return (await Promise.allSettled(all))[0].reason.message",
    "It broke.",
  ],
  ["tools.save({}); return 1", "1"],
  ["return new Promise((yes, no) => { tools.echo().then(yes, no).finally(() => {}) })", "{}"],
  ["function helper() { return 1 }\nasync function run() { return helper() }", "1"],
]);

const SAVE = "async function save() { await tools.echo(); throw new Error('lost') }\n";

programs(
  "a rejection that nothing handles fails the program, wherever its promise went",
  [
    "const p = save()",
    "const all = [1, 2].map(save)",
    "const all = Array.from([1], save)",
    "const run = (task) => ({ result: task() }); run(save)",
    "const jobs = { save }; const p = jobs?.save()",
    "class Store { async get() { await save() } } const p = new Store().get()",
    "const p = Promise.all([save()])",
    "const p = Promise.resolve(save())",
    "const p = save().finally(() => {})",
    "const p = save``",
    "const p = new Promise((_, reject) => reject(new Error('lost')))",
    "const { reject } = Promise.withResolvers(); reject(new Error('lost'))",
    "new Set([1]).forEach(save)",
    "[1].forEach(() => save())",
    "const p = (async function* () { await save() })().next()",
    "const p = save(); await new Promise(() => {})",
    "save(); while (true) await new Promise((resolve) => setTimeout(resolve, 1))",
  ].map((code) => [`${SAVE}${code}; return "saved"`, /^Error: Line \d: Error: lost/]),
);

programs(
  "a rejection that is handled, however late, fails nothing",
  [
    "const p = save(); await tools.echo(); await tools.echo(); try { await p } catch {}",
    "await Promise.allSettled([1, 2].map(save))",
    "await Promise.all([save(), save()]).catch(() => {})",
    "await Promise.any([save(), tools.echo()])",
    "const p = save(), cached = () => p; await p.catch(() => {}); const again = cached()",
    "const none = undefined; none?.a().b(); await save().then(null, () => {})",
    "await [1, 2].reduce(async (before) => { await before; await save() }, null).catch(() => {})",
  ].map((code) => [`${SAVE}${code}; return "saved"`, "saved"]),
);

programs("a failure tells the calls that took effect from those that failed", [[
  "await tools.save({ n: 1 });\nawait tools.edit({ file_path: 'none', old_string: 'a', new_string: 'b' })",
  /already ran, and are not undone:\n {2}save\({"n":1}\)\nThese calls failed:\n {2}edit\(.*\): Cannot edit none.*$/,
]]);

programs("an error says what the slip was", [
  ["const r = await tools.echo({ text: 'a' }); r.split(' ')", /not a function\n.*\nTools resolved to: echo {text}$/],
  [
    "const r = await tools.echo({ text: 'a' }); await tools.save({ text: '# ' + r })",
    /value is an object.*\n.*\n.*echo {text}$/,
  ],
  ["return /a/.test(await tools.echo({ text: 'a' }))", /TypeError: A tool's value is an object/],
  ["return `${tools.echo()}`", /TypeError: A promise .*Add the missing await/],
  [
    "const r = await tools.echo({ a: 1 }); for (const k in r) console.log(k); return [r instanceof Object, { ...r }]",
    'a\n[true,{"a":1}]',
  ],
  ["return read({ file_path: 'a' })", /'read' is not defined\. Use tools\.read\./],
  ["throw new Error('outer', { cause: new Error('inner') })", /Error: outer \(because of Error: inner\)/],
  ["await Promise.any([Promise.reject(new RangeError('x'))])", /AggregateError: +\(because of RangeError: x\)/],
]);

programs("the rest of the console, and the small globals that models expect, work", [
  ["console.group('a'); console.assert(1, 'no'); console.assert(0, 'b'); console.groupEnd()", "a\nAssertion failed: b"],
  ["console.time('t'); console.count(); console.count(); console.timeEnd('t')", /^default: 1\ndefault: 2\nt: \d+ ms$/],
  ["const t = performance.now(); return performance.now() >= t", "true"],
  ["async function* f() { yield 1; yield 2 } return Array.fromAsync(f(), async (n, i) => n + i)", "[1,3]"],
  ["return new Map([['404', 9], ['200', 5]])", '[["404",9],["200",5]]'],
]);

Deno.test("locales give what V8 gives, in en-US unless the program names another", async () => {
  await using ctx = await bootCode();
  const code = (locale) =>
    `const L = ${locale}, utc = { timeZone: "UTC" }, day = new Date(1e12); return [
    ["b", "A", "a", "B", "é", "z", "_", "a\\0b", "a\\0a"].sort((a, b) => a.localeCompare(b, L)),
    ["f10", "f9"].sort((a, b) => a.localeCompare(b, L, { numeric: true })),
    ["f10", "f9", "ä", "z"].sort(new Intl.Collator("sv", { numeric: true }).compare),
    "a".localeCompare("A", L, { sensitivity: "base" }), "I".toLocaleLowerCase("tr"),
    [1234567.891, NaN, -Infinity, 10n ** 20n].map((n) => n.toLocaleString(L)), (1234.5).toLocaleString("de-DE"),
    [0.5, 2].map(Intl.NumberFormat(L, { style: "percent" }).format),
    day.toLocaleDateString(L, { ...utc, month: "long" }), day.toLocaleString(L, utc), new Date(NaN).toLocaleString(),
    day.toLocaleTimeString("en-GB", { timeZone: "Asia/Tokyo" }), new Intl.DateTimeFormat(L, utc).formatToParts(day),
    new Intl.ListFormat(L).format(new Set(["a", "b", "c"])), new Intl.PluralRules(L).select(1),
    new Intl.RelativeTimeFormat(L).format(-2, "day"), new Intl.Collator(L).resolvedOptions().locale,
    [...new Intl.Segmenter("zh", { granularity: "word" }).segment("你好，世界")].map((s) => [s.segment, s.isWordLike]),
  ]`;
  assert.deepEqual((await ctx.result(code(undefined))).value?.value, new Function(code('"en-US"'))());
  assert.match(await ctx.program("(1).toLocaleString('no such')"), /^Error: Line 1: RangeError/);
});

Deno.test("localeCompare agrees with V8 on any two texts", async () => {
  await using ctx = await bootCode();
  const ascii = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code));
  const unit = fc.constantFrom(..."aAlLb _1\té\u0301·ßเ中😀");
  const texts = [...ascii, ...await fc.sample(fc.string({ unit, maxLength: 4 }), { seed: 3, numRuns: 120 })];
  const code = (rest) =>
    `const all = ${JSON.stringify(texts)}; return all.map((a) => all.map((b) => a.localeCompare(b${rest})).join())`;
  assert.deepEqual((await ctx.result(code(""))).value.value, new Function(code(', "en-US"'))());
});
