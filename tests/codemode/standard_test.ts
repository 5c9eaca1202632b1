/** Programs get V8's values. Where a shim cannot give one, it throws. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { bootCode } from "./support.ts";

/** Describes a value in full, and an error by its name. It runs on both sides. */
function describe(value, seen = []) {
  if (typeof value !== "object" || value === null) return `${typeof value} ${Object.is(value, -0) ? "-0" : value}`;
  if (seen.includes(value)) return `#${seen.indexOf(value)}`;
  seen.push(value);
  const tag = Object.prototype.toString.call(value);
  const inner = value instanceof Error
    ? [value.name, value.message, value.cause, value instanceof RangeError]
    : value instanceof ArrayBuffer
    ? [...new Uint8Array(value)]
    : ArrayBuffer.isView(value)
    ? [value.buffer, value.byteOffset, value.byteLength]
    : value instanceof Map || value instanceof Set
    ? [...value]
    : value instanceof RegExp
    ? [`${value}`, value.lastIndex]
    : [value.length, value.valueOf?.() === value ? "" : value.valueOf?.()];
  const fields = value instanceof Error ? [] : Object.entries(value).flat();
  return `${tag}(${[...inner, ...fields].map((each) => describe(each, seen))})`;
}

/** Runs each expression in a program and in V8. */
async function agree(expressions) {
  await using ctx = await bootCode();
  const code = `${describe}
    return [${expressions.map((expression) => `() => (${expression})`).join(",\n")}].map((run) => {
      try { return JSON.stringify(describe(run())) } catch (error) { return "throws " + error.name }
    })`;
  const { value, error } = await ctx.result(code);
  assert.equal(error, undefined);
  const pairs = (results) => results.map((result, index) => `${expressions[index]} => ${result}`);
  const [actual, expected] = [pairs(value.value), pairs(new Function(code)())];
  actual.forEach((line, index) => assert.equal(line, expected[index]));
}

const sample = (arbitrary, numRuns = 300) => fc.sample(arbitrary, { seed: 7, numRuns });
const join = (template, ...parts) => fc.tuple(...parts).map((values) => String.raw({ raw: template }, ...values));
const oneOf = (list) => fc.constantFrom(...list.split(" | "));

const NUMBER = oneOf("0 | -0 | 1 | -1.5 | 1234567.891 | 1e21 | 0.000001234 | NaN | Infinity");
const TEXT = oneOf(String.raw`"" | "a" | "b=1&a=é +&b" | "?%zz=%E2%82" | "😀\ud800" | "\0" | "YQ==" | " I "`);
const ODD = oneOf("undefined | null | true | 12n | [] | [1, 2] | ({}) | ({ toString: () => '3' }) | new Date(0)");
const ANY = fc.oneof(NUMBER, TEXT, ODD);

Deno.test("BigInt arithmetic is V8's, and so are the hashes made with it", async () => {
  const big = fc.oneof(fc.bigInt(), fc.bigInt(-9n, 9n), fc.bigInt(2n ** 63n - 2n, 2n ** 64n + 2n)).map((n) =>
    `(${n}n)`
  );
  const bits = fc.constantFrom(0, 1, 8, 31, 32, 33, 63, 64, 65, 128, 300, "'8'", -1);
  await agree(
    await sample(
      fc.oneof(
        join`BigInt.${oneOf("asUintN | asIntN")}(${bits}, ${oneOf("- | ")}${big})`,
        join`${big} ${oneOf("+ | - | * | / | % | & | ^ | <")} ${big}`,
        join`${big} ${oneOf("<< | >>")} ${fc.integer({ min: -70, max: 130 })}n`,
        join`[Number(${big}), ${big}.toString(16), new ${oneOf("BigInt64Array | BigUint64Array")}([${big}])[0]]`,
      ),
      1500,
    ),
  );
});

Deno.test("structuredClone copies what V8 copies", async () => {
  const leaf = oneOf(
    "shared | new Array(3) | Object.assign([1, , 3], { x: 1 }) | Object(1) | Object('a') | Object(2n) | " +
      "new RangeError('r', { cause: shared }) | Object.assign(new Error('e'), { name: 'Mine' }) | " +
      "Object.assign(/a/gi, { lastIndex: 2 }) | day | bytes | new Uint8Array(bytes, 1, 2) | new DataView(bytes, 2) | " +
      "new (class A { x = 1; get y() { return 2 } })() | ({ get a() { return 1 } }) | Object.create(null) | " +
      "Object.assign(new Map(), { x: 1 }) | JSON.parse('{\"__proto__\": 1}')",
  );
  const refused = oneOf("(() => 1) | Symbol() | new WeakMap() | Promise.resolve() | [].values()");
  const item = fc.oneof({ arbitrary: leaf, weight: 20 }, { arbitrary: ANY, weight: 8 }, refused);
  const value = fc.oneof(item, join`[${item}, ${item}, ${item}]`, join`new Map([[${item}, new Set([${item}])]])`);
  const names = "(shared = {}, day = new Date(1), bytes = new Uint8Array([1, 2, 3, 4]).buffer)";
  await agree(await sample(join`(${fc.constant(names)} => structuredClone(${value}))()`));
});

Deno.test("URL and URLSearchParams are V8's", async () => {
  const init = fc.oneof(ANY, join`{ b: ${ANY} }`, join`[["a", ${ANY}], ["b", ${ANY}]]`, join`new Map([["a", ${ANY}]])`);
  const key = oneOf('"a" | "b" | 1');
  const use = fc.oneof(
    join`q.${oneOf("append | set | has | delete")}(${key}, ${ANY})`,
    join`q.${oneOf("get | getAll | has | delete")}(${key})`,
    oneOf("q.sort() | q.size | [...q.keys()] | [...q.values()] | JSON.stringify(q) | String(new URLSearchParams(q))"),
    oneOf("(q.forEach(function (v, k, self) { out.push(v, k, self === q, this.n) }, { n: 1 }), out) | q.append('a')"),
    oneOf("(() => { for (const [k] of q) out.push(k), q.delete(k); return out })()"),
  );
  const part = oneOf("pathname | search | hash | port | host | username | protocol | href");
  const href = oneOf('"https://u:p@é.test:443/a/../b c?x=1#h" | "file:///a" | "a/b" | "data:,x"');
  await agree(
    await sample(
      fc.oneof(
        join`((q, out = []) => [${use}, String(q)])(new URLSearchParams(${init}))`,
        join`((u, q = u.searchParams, out = []) => [${use}, u.href])(new URL(${href}))`,
        join`((u) => (u.${part} = ${ANY}, [String(u), u.origin, [...u.searchParams], { ...u }]))(new URL(${href}))`,
        join`[URL.canParse(${ANY}, ${href}), URL.parse(${href})?.href]`,
      ),
      600,
    ),
  );
});

Deno.test("text and bytes convert as in V8", async () => {
  const bytes = fc.array(fc.constantFrom(0, 65, 0xef, 0xbb, 0xbf, 0xc3, 0xa9, 0xff), { maxLength: 5 });
  const decoder = join`new TextDecoder(${oneOf('undefined | "UTF8" | "latin1" | "utf-16le" | "no"')}, ${
    oneOf("undefined | { fatal: 1 } | { ignoreBOM: true }")
  })`;
  await agree(
    await sample(fc.oneof(
      join`${decoder}.decode(new Uint8Array([${bytes}])${oneOf(" | .buffer | .subarray(1)")})`,
      join`((d) => [d.encoding, d.fatal, d.ignoreBOM, d.decode()])(${decoder})`,
      join`${decoder}.decode(${oneOf('"text" | [65] | 3')})`,
      join`[...new TextEncoder().encode(${ANY})]`,
      join`${oneOf("atob | btoa")}(${ANY})`,
    )),
  );
});

Deno.test("locale methods and dates take odd values as V8 does", async () => {
  const options = oneOf("undefined | { maximumFractionDigits: NaN } | { style: 'percent' } | { useGrouping: false }");
  const setter = oneOf("setFullYear | setMonth | setDate | setHours | setMinutes | setSeconds | setMilliseconds");
  await agree(
    await sample(
      fc.oneof(
        join`new Intl.NumberFormat("de", ${options}).format(${ANY})`,
        join`(${NUMBER}).toLocaleString("de", ${options})`,
        join`${oneOf("Array.of | Float64Array.of")}(${NUMBER}, ${NUMBER}).toLocaleString("de", ${options})`,
        join`String.prototype.${oneOf("toLocaleLowerCase | toLocaleUpperCase")}.call(${ANY}, "tr")`,
        join`String.prototype.localeCompare.call(${ANY}, ${ANY}, "en")`,
        join`new Intl.DateTimeFormat("en", { timeZone: "UTC", year: "2-digit" }).format(${fc.oneof(NUMBER, ODD)})`,
        join`[...new Intl.Segmenter("en").segment(${ANY})].map((each) => [each.segment, each.index, each.input])`,
        join`new Intl.${oneOf("Collator | PluralRules")}("en") instanceof Intl.Collator`,
        join`new Date(${oneOf("0 | NaN | 1e12")}).${setter}(${ANY}${oneOf(" | , 2 | , undefined")})`,
        join`+new Date(${ANY}, ${ANY})`,
      ),
      600,
    ),
  );
});

Deno.test("what a shim cannot do is an error, not a wrong value", async () => {
  await using ctx = await bootCode();
  const cases = [
    ['/(a)/.test("a"); RegExp.$1', /RegExp\.\$1 is not available/],
    ['/a/.test("a"); RegExp.lastMatch', /RegExp\.lastMatch is not available/],
    ["new TextDecoder().decode(new Uint8Array([0xc3]), { stream: true })", /does not stream/],
    ["const b = new ArrayBuffer(1); structuredClone(b, { transfer: [b] })", /does not transfer/],
  ];
  for (const [code, message] of cases) assert.match(await ctx.program(code), message);
});

Deno.test("a wrapped built-in keeps its name, its length and its manners", async () => {
  const wrapped =
    "Array.prototype.forEach Array.prototype.sort Array.fromAsync Math.random BigInt.asUintN Date.parse " +
    "Date.prototype.setHours String.prototype.localeCompare RegExp.prototype[Symbol.split] Promise.resolve";
  await agree([
    ...wrapped.split(" ").flatMap((path) => [`[${path}.name, ${path}.length, ${path}.prototype]`, `new (${path})()`]),
    'Object.keys(Object.getOwnPropertyDescriptor(globalThis, "Date"))',
    "[Date.length, new Date(0).constructor === Date]",
    "Array.prototype.find.call(undefined, () => 1)",
    "Date.prototype.setHours.call({}, 1)",
  ]);
  await using ctx = await bootCode();
  assert.equal(
    await ctx.program("Array.fromAsync({ length: 2 }, async function (_, i) { return i + this.n }, { n: 1 })"),
    "[1,2]",
  );
});

Deno.test("a program may change the built-ins without breaking its own way out", async () => {
  await using ctx = await bootCode();
  const changes = [
    "delete Array.prototype[Symbol.iterator]; delete Set.prototype[Symbol.iterator]",
    "Object.defineProperty(Array.prototype, 1, { get() { throw 1 }, set() { throw 2 } })",
    "Array.prototype.toJSON = () => 7; Object.prototype.get = Object.prototype.error = Object.prototype.value = 1",
    "Promise.prototype.then = Promise.prototype.catch = Map.prototype.get = Array.isArray = null",
    "Function.prototype.call = JSON.stringify = null; delete globalThis.Promise; delete globalThis.Array",
  ];
  for (const change of changes) {
    const code =
      `const f = async () => (await tools.echo({ a: "b" })).a; ${change}; const p = f(); console.log(await p); return 1`;
    assert.equal(await ctx.program(code), "b\n1", change);
  }
});
