import assert from "node:assert/strict";
import { createHash, createHmac } from "node:crypto";
import * as fc from "fast-check";
import { bootCode } from "./support.ts";

async function valueOf(ctx, code) {
  const { value, error } = await ctx.result(code);
  assert.equal(error, undefined, code);
  return value.value;
}

Deno.test("modules come in every usual form of import", async () => {
  await using ctx = await bootCode();
  for (
    const code of [
      'import path from "node:path"; path.join("a", "b")',
      'import * as path from "path"\npath.posix.join("a", "b")',
      'import path, { join as j } from "node:path/posix"; j("a") + path.sep + "b"',
      'const joined = join("a", "b");\nimport { join } from "node:path";\nreturn joined',
      'import "node:path"; import { default as p } from "node:path"; p.join("a", "b")',
      'const { join } = await import("node:path"); join("a", "b")',
      'import("node:" + "path").then((path) => path.default.join("a", "b"))',
      'const path = require("path"); path.join("a", "b")',
      'import { join, type ParsedPath, FormatInputPathObject } from "node:path"; join("a", "b") as string',
      'import { join } from "node:path";\nasync function run() { return join("a", "b"); }',
      'import YAML from "npm:yaml"; YAML.parse("a/b")',
      'import { parse } from "smol-toml"; parse(`x = "a/b"`).x',
      'import Papa, { parse } from "papaparse"; Papa.unparse(parse("a/b").data)',
    ]
  ) assert.equal(await valueOf(ctx, code), "a/b", code);
});

Deno.test("any other import is told what there is, before anything runs", async () => {
  await using ctx = await bootCode();
  const text = await ctx.program('await tools.save({});\nimport yaml from "js-yaml";');
  assert.match(text, /Line 2: .*"js-yaml": programs have only node:path, node:crypto, yaml, smol-toml, papaparse/);
  assert.deepEqual(ctx.saved, []);
  assert.match(
    await ctx.program('\nimport { randomBytes } from "node:crypto";\nrandomBytes(1)'),
    /Line 2: .*has no "randomBytes" here\. It has createHash/,
  );
  assert.match(await ctx.program('import { parse } from "yaml";\n\nparse("a: [")'), /Line 3: YAMLParseError/);
});

Deno.test("paths resolve from the session's folder, and hashes are Node's", async () => {
  await using ctx = await bootCode();
  const paths =
    'import path from "node:path"; [path.resolve("a"), path.relative("a", "b"), ["a/b.c"].map(path.extname)]';
  assert.deepEqual(await valueOf(ctx, paths), [`${ctx.ws.cwd}/a`, "../b", [".c"]]);
  const hashes = `import { createHash, createHmac, hash } from "node:crypto";
    [createHash("sha256").update("é\\0").update(new Uint8Array([1, 2]).subarray(1)).digest("base64"),
     createHmac("sha1", "key").update("ff", "hex").digest().toString("hex"), hash("md5", ""), crypto.randomUUID().length]`;
  assert.deepEqual(await valueOf(ctx, hashes), [
    createHash("sha256").update("é\0\x02").digest("base64"),
    createHmac("sha1", "key").update("ff", "hex").digest("hex"),
    "d41d8cd98f00b204e9800998ecf8427e",
    36,
  ]);
});

Deno.test("a part of a digest, and a digest of a chosen length, are Node's", async () => {
  await using ctx = await bootCode();
  const parts = `[createHash("md5").update("a").digest().slice(0, 4).toString("hex"),
    createHash("md5").digest().subarray(1).toString("base64", 0, 4), createHash("shake256", { outputLength: 4 }).digest("hex")]`;
  const expected = new Function("createHash", `return ${parts}`)(createHash);
  assert.deepEqual(await valueOf(ctx, `import { createHash } from "crypto"; ${parts}`), expected);
});

Deno.test("CSV with no header keeps its decimal commas, and Excel's line is followed however it is written", async () => {
  await using ctx = await bootCode();
  const texts = ["1,5;2,5\r\n3,5;4,5", '"sep=;"\n1,5;2,5\n3,5;4,5', "SEP=|\n1,5|2,5\n3,5|4,5"];
  const rows = await valueOf(
    ctx,
    `import Papa from "papaparse"; ${JSON.stringify(texts)}.map((t) => Papa.parse(t).data)`,
  );
  assert.deepEqual(rows, Array(3).fill([["1,5", "2,5"], ["3,5", "4,5"]]));
});

Deno.test("CSV gives the same values however it was saved", async () => {
  await using ctx = await bootCode();
  const cell = fc.constantFrom("a", "1,5", "2,25", "x; y", 'say "hi"', "two\nlines", "é");
  const table = fc.integer({ min: 2, max: 4 }).chain((width) =>
    fc.array(fc.array(cell, { minLength: width, maxLength: width }), { minLength: 1, maxLength: 12 })
      .map((rows) => [rows[0].map((_, index) => `column${index}`), ...rows])
  );
  const saving = fc.tuple(
    fc.constantFrom("", "\ufeff"),
    fc.constantFrom(",", ";", "\t"),
    fc.constantFrom("\n", "\r\n"),
  );
  const cases = await fc.sample(fc.tuple(table, saving), { seed: 3, numRuns: 200 });
  const texts = cases.map(([rows, [mark, delimiter, ending]]) => {
    const field = (text) => /["\n]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
    return mark + rows.map((row) => `${row.map(field).join(delimiter)}\n`).join("").replaceAll("\n", ending);
  });
  const parsed = await valueOf(
    ctx,
    `import Papa from "papaparse";
    ${JSON.stringify([...texts, "sep=;\r\na,b;c\r\n"])}.map((text) => Papa.parse(text).data.slice(0, -1))`,
  );
  assert.deepEqual(parsed, [...cases.map(([rows]) => rows), [["a,b", "c"]]]);
});

Deno.test("YAML and TOML give the same values however they were saved", async () => {
  await using ctx = await bootCode();
  const expected = { block: "one\ntwo\n", quoted: "a b" };
  for (
    const [name, text] of [
      ["yaml", 'block: |\n  one\n  two\nquoted: "a\n  b"\n'],
      ["smol-toml", 'block = """\none\ntwo\n"""\nquoted = "a b"\n'],
    ]
  ) {
    for (const saved of [text, `\ufeff${text}`, text.replaceAll("\n", "\r\n")]) {
      ctx.ws.write("data", saved);
      const code = `import { parse } from "${name}"; parse((await tools.read({ file_path: "data" })).text)`;
      assert.deepEqual(await valueOf(ctx, code), expected, JSON.stringify(saved));
    }
  }
});

Deno.test("a module runs under the program's limits, in its world, and keeps nothing for the next", async () => {
  await using ctx = await bootCode({ limits: { memoryMb: 32 } });
  const escape = `import YAML from "yaml"; import path from "node:path"; path.leak = 1;
    [YAML.parse, path.join, crypto.randomUUID].every((f) => f.constructor("return this")() === globalThis)`;
  assert.equal(await valueOf(ctx, escape), true);
  assert.equal(await valueOf(ctx, 'import path from "node:path"; typeof path.leak'), "undefined");
  const { error } = await ctx.result('import Papa from "papaparse"; Papa.parse("a,b\\n".repeat(2e6)).data.length');
  assert.equal(error.code, "PROGRAM_MEMORY");
});
