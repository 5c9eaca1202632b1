import assert from "node:assert/strict";
import { world, WORLDS } from "../remote/worlds.ts";
import { boot } from "../support/boot.ts";

const numbers = (count) => Array.from({ length: count }, (_, n) => `line ${n + 1}\n`).join("");

for (const kind of WORLDS) {
  Deno.test(`${kind}: a change that meets another made meanwhile is made again on top of it`, async () => {
    await using here = await world(kind, { f: "a" });
    const seen = [];
    await here.ctx.fs.update(`${here.there.cwd}/f`, (old) => {
      if (seen.push(new TextDecoder().decode(old)) === 1) here.there.write("f", "b");
      return new TextEncoder().encode(`${seen.at(-1)}!`);
    });
    assert.deepEqual([seen, here.there.read("f")], [["a", "b"], "b!"]);
  });

  Deno.test(`${kind}: a change to a hard-linked file leaves its other names alone`, async () => {
    await using here = await world(kind, { "../user/store": "old" });
    Deno.chmodSync(`${here.there.user}/store`, 0o755);
    Deno.linkSync(`${here.there.user}/store`, `${here.there.cwd}/f`);
    await here.call("read", { file_path: "f" });
    await here.call("edit", { file_path: "f", old_string: "old", new_string: "new" });
    assert.deepEqual(["f", "../user/store"].map(here.there.read), ["new", "old"]);
    assert.equal(Deno.statSync(`${here.there.cwd}/f`).mode & 0o777, 0o755);
  });
}

Deno.test("a lock that another program keeps on a file does not stop a change", async () => {
  await using ctx = await boot({ files: { f: "old" } });
  using holder = Deno.openSync(`${ctx.ws.cwd}/f`);
  holder.lockSync(true);
  await ctx.fs.writeText("f", "new");
  assert.equal(ctx.ws.read("f"), "new");
});

Deno.test("an edit that spells out line endings changes them, and counts only what changed", async () => {
  await using here = await world("local", {}, { origin: "code" });
  const cases = [
    ["a\r\nb\nc\r\n", "\r\n", "\n", "a\nb\nc\n", 2],
    ["a\r\nb\nc\n", "\n", "\r\n", "a\r\nb\r\nc\r\n", 2],
    ["a\r\nb\r\n", "\r", "", "a\nb\n", 2],
    ["a\r\nb\r\n", "a\r\n", "x\n", "x\nb\r\n", 1],
    ["a\nb\n", "a\n", "x\r\n", "x\r\nb\n", 1],
  ];
  for (const [old, old_string, new_string, expected, count] of cases) {
    here.there.write("f", old);
    const { replacements } = await here.call("edit", { file_path: "f", old_string, new_string, replace_all: true });
    assert.deepEqual([here.there.read("f"), replacements], [expected, count]);
  }
});

Deno.test("no change is reported that was not made", async () => {
  await using here = await world("local", { f: "a\r\nb\r\n" }, { origin: "code" });
  const toCrlf = { file_path: "f", old_string: "\n", new_string: "\r\n", replace_all: true };
  await assert.rejects(here.call("edit", toCrlf), /would change nothing/);
  assert.match(await here.show("write", { file_path: "f", content: "a\nb\n" }), /^f is unchanged.*CRLF/);
  assert.equal((await here.call("write", { file_path: "f", content: "a\r\nb\r\n" })).unchanged, true);
});

Deno.test("a file is not replaced by someone who has seen only part of it", async () => {
  await using here = await world("local", { f: numbers(5000), wide: `a\n${"x".repeat(3000)}\nb\n` });
  const replace = (file_path) => here.show("write", { file_path, content: "new\n" });
  await here.show("read", { file_path: "f" });
  assert.match(await replace("f"), /not seen lines 2001-5000 of f/);
  await here.show("read", { file_path: "f", offset: 4001 });
  await here.show("edit", { file_path: "f", old_string: "line 1\n", new_string: "first\n" });
  assert.match(await replace("f"), /not seen lines 2001-4000 of f/);
  await here.call("read", { file_path: "f", offset: 2001, limit: 1999 });
  assert.match(await replace("f"), /not seen line 4000 of f/);
  await here.show("read", { file_path: "f", offset: 4000, limit: 1 });
  assert.match(await replace("f"), /^Replaced/);

  await here.show("read", { file_path: "wide" });
  assert.match(await replace("wide"), /not seen line 2 of wide/);
  await here.call("read", { file_path: "wide" });
  assert.match(await replace("wide"), /^Replaced/);
});

Deno.test("what read adds to a file's text is not taken for part of it", async () => {
  await using here = await world("local", { f: "one\n  two\n", wide: "x".repeat(3000), table: "1\tone\n2\ttwo\n" });
  const shown = await here.show("read", { file_path: "f" });
  for (const old_string of [shown, "2\t  two", "     2→  two"]) {
    assert.match(await here.show("edit", { file_path: "f", old_string, new_string: "x" }), /line numbers/);
  }
  assert.match(await here.show("write", { file_path: "f", content: `${shown}\n3\tthree\n` }), /line numbers/);
  const clipped = (await here.show("read", { file_path: "wide" })).slice(2);
  assert.match(await here.show("edit", { file_path: "wide", old_string: clipped, new_string: "" }), /clipped/);
  assert.match(await here.show("write", { file_path: "copy", content: clipped }), /clipped/);
  await here.show("read", { file_path: "table" });
  assert.match(await here.show("write", { file_path: "table", content: "1\tone\n2\tzwei\n" }), /^Replaced/);
});

Deno.test("a missing path names the one that looks the same", async () => {
  const files = { "Shot 1.02\u202fPM.txt": "x", "cafe\u0301/it’s.md": "x", "Notes.md": "x", "secret\u00a0a": "x" };
  await using here = await world("local", files, { patch: [{ id: "sandbox", config: { hide: ["secret\u00a0a"] } }] });
  const cases = [
    ["read", { file_path: "Shot 1.02 PM.txt" }, 'Shot 1.02\\u202fPM.txt"'],
    ["read", { file_path: "café/it's.md" }, 'cafe\\u0301/it\\u2019s.md"'],
    ["edit", { file_path: "notes.md", old_string: "x", new_string: "y" }, 'Notes.md"'],
    ["write", { file_path: "café/new.md", content: "" }, 'cafe\\u0301"'],
    ["grep", { pattern: "x", path: "café" }, 'cafe\\u0301"'],
  ];
  for (const [name, args, expected] of cases) assert.ok((await here.show(name, args)).includes(expected), expected);
  assert.match(await here.show("read", { file_path: "secret a" }), /no such file or directory\.$/);
});

Deno.test("a write does not bring back a working folder that has been moved", async () => {
  await using here = await world("local");
  Deno.renameSync(here.there.cwd, `${here.there.cwd}-moved`);
  await assert.rejects(here.call("write", { file_path: "src/a", content: "" }), { code: "CWD_NOT_FOUND" });
  assert.throws(() => Deno.statSync(here.there.cwd));
});
