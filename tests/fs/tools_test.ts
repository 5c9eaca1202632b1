import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import { world } from "../remote/worlds.ts";

const latin1 = (text) => Buffer.from(text, "latin1");
const numbers = (count) => Array.from({ length: count }, (_, n) => `${n + 1}\n`).join("");

/** The bytes of a file after the model has read and edited it. */
async function edited(content, old_string, new_string, replace_all?) {
  await using here = await world("local", { f: content });
  await here.show("read", { file_path: "f" });
  await here.call("edit", { file_path: "f", old_string, new_string, replace_all });
  return readFileSync(`${here.there.cwd}/f`);
}

Deno.test("text with LF matches a CRLF file, which stays CRLF", async () => {
  assert.equal(`${await edited("a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz")}`, "x\r\ny\r\nz\r\nc\r\n");
  assert.equal(`${await edited("k\nk\r\nk", "k", "1\n2", true)}`, "1\n2\n1\r\n2\r\n1\r\n2");
});

Deno.test("the first line of a file with a BOM matches, and one BOM remains", async () => {
  assert.equal(`${await edited("\ufeffé one\n", "é one", "two")}`, "\ufefftwo\n");
});

Deno.test("an edit keeps bytes that are not UTF-8, and a read says that they are there", async () => {
  const content = latin1("\xc4\xe3\xba\xc3\nx = 1\ncaf\xe9");
  assert.deepEqual(await edited(content, "x = 1", "x = 2"), latin1("\xc4\xe3\xba\xc3\nx = 2\ncaf\xe9"));
  await assert.rejects(edited(content, "x = 1", "x = \ufffd"), { code: "FS_NOT_TEXT", message: /must be ASCII/ });
  await using here = await world("local", { f: content });
  assert.match(await here.show("read", { file_path: "f" }), /2\tx = 1\n3\tcaf\ufffd\n\[This file is not UTF-8/);
  await assert.rejects(here.call("read", { file_path: "f" }), { code: "FS_NOT_TEXT" });
});

Deno.test("no change damages a character of a file that is not UTF-8", async () => {
  // In GBK, the last two bytes of the first line are one character.
  const content = latin1("\xc4\xe3\x81i\ni = 1 \xba\xc3j");
  await assert.rejects(edited(content, "i", "n", true), { code: "FS_NOT_TEXT", message: /line 1/ });
  assert.deepEqual(await edited(content, "j", "k"), latin1("\xc4\xe3\x81i\ni = 1 \xba\xc3k"));
  await using here = await world("local", { f: content });
  await here.show("read", { file_path: "f" });
  assert.match(await here.show("write", { file_path: "f", content: "\ufffd\ni = 2" }), /is not UTF-8.*Use edit/);
  assert.deepEqual(readFileSync(`${here.there.cwd}/f`), content);
});

Deno.test("write keeps what read does not show: the BOM, and for the model CRLF too", async () => {
  const cases = [
    ["show", "\ufeffa\r\nb\r\n", "x\ny\n", "\ufeffx\r\ny\r\n"],
    ["show", "a\r\nb\n", "x\ny\n", "x\ny\n"],
    ["show", "\ufeffa\r\n", "\ufeffx\r\ny\n", "\ufeffx\r\ny\n"],
    ["call", "\ufeffa\r\n", "x\n", "\ufeffx\n"],
  ];
  await using here = await world("local");
  for (const [caller, old, content, expected] of cases) {
    here.there.write("f", old);
    await here[caller]("read", { file_path: "f" });
    await here[caller]("write", { file_path: "f", content });
    assert.equal(`${readFileSync(`${here.there.cwd}/f`)}`, expected);
  }
});

Deno.test("dollar signs in the new text are written literally", async () => {
  assert.equal(`${await edited("a b", "b", "$& $$ $'")}`, "a $& $$ $'");
  assert.equal(`${await edited("b b", "b", "$&$`", true)}`, "$&$` $&$`");
});

Deno.test("a 50 MB line is clipped with a notice for the model, and is an error for a program", async () => {
  await using here = await world("local", { f: `${"x".repeat(50e6)}needle\nnext needle` });
  assert.equal(await here.show("read", { file_path: "f" }), `1\t${"x".repeat(1999)}… [line clipped]\n2\tnext needle`);
  assert.equal(
    await here.show("grep", { pattern: "needle" }),
    `f:1:…${"x".repeat(500)}needle [line clipped]\nf:2:next needle`,
  );
  await assert.rejects(here.call("read", { file_path: "f" }), { code: "FS_TOO_LARGE" });
  await assert.rejects(here.call("grep", { pattern: "needle" }), { code: "FS_TOO_LARGE" });
  assert.deepEqual((await here.call("grep", { pattern: "^next" })).matches.map((match) => match.lineNumber), [2]);
});

Deno.test("the model gets a short error for a binary file or a directory", async () => {
  await using here = await world("local", { "d/f": "a\0b" });
  assert.match(await here.show("read", { file_path: "d/f" }), /^Error: d\/f holds NUL bytes/);
  assert.match(await here.show("read", { file_path: "d" }), /^Error: .* it is a directory/);
  assert.match(await here.show("write", { file_path: "new/", content: "" }), /^Error: new\/ names a directory/);
});

Deno.test("an empty, absent or repeated old text and a changed file are each refused by name", async () => {
  await using here = await world("local", { f: "aaa\n  b\nb\n" });
  const edit = (old_string) => here.call("edit", { file_path: "f", old_string, new_string: "!" });
  await assert.rejects(edit("aaa"), { code: "FS_NOT_OBSERVED" });
  await assert.rejects(here.call("write", { file_path: "f", content: "" }), { code: "FS_NOT_OBSERVED" });
  await here.call("read", { file_path: "./f", limit: 1 });
  await assert.rejects(edit(""), /old_string is empty/);
  await assert.rejects(edit("b"), { code: "FS_AMBIGUOUS_EDIT", message: /lines 2 and 3/ });
  await assert.rejects(edit("aa"), { code: "FS_AMBIGUOUS_EDIT" });
  await assert.rejects(edit("aaa\n\tb"), { code: "FS_EDIT_NOT_FOUND", message: /whitespace differs/ });
  assert.equal(here.there.read("f"), "aaa\n  b\nb\n");
  here.there.write("f", "aaa\n  c\nb\n");
  await assert.rejects(edit("absent"), { code: "FS_STALE_VERSION" });
});

Deno.test("a write counts as a read, for that agent alone", async () => {
  await using here = await world("local");
  await here.call("write", { file_path: "f", content: "1" });
  await here.call("edit", { file_path: "f", old_string: "1", new_string: "2" });
  const agent = await here.ctx.agents.create();
  await assert.rejects(here.ctx.tools.call("write", { file_path: "f", content: "" }, { agent }), {
    code: "FS_NOT_OBSERVED",
  });
  assert.equal(here.there.read("f"), "2");
});

Deno.test("read-before-edit is off for a person's program, and when its row is", async () => {
  for (const options of [{ origin: "code" }, { patch: [{ id: "read-before-edit", disabled: true }] }]) {
    await using here = await world("local", { f: "1" }, options);
    await here.call("edit", { file_path: "f", old_string: "1", new_string: "2" });
    assert.equal(here.there.read("f"), "2");
  }
});

Deno.test("a program reads every line; the model gets a page and the next offset", async () => {
  await using here = await world("local", { f: numbers(5000), wide: `${"é".repeat(500)}\n`.repeat(99), empty: "" });
  const { call, show } = here;
  assert.deepEqual(await call("read", { file_path: "f" }), {
    path: "f",
    text: numbers(5000),
    offset: 1,
    totalLines: 5000,
  });
  assert.equal((await call("read", { file_path: "f", offset: 3, limit: 2 })).text, "3\n4\n");
  assert.match(
    await show("read", { file_path: "f" }),
    /\n2000\t2000\n\[Lines 1-2000 of 5000. Go on with offset=2001.\]$/,
  );
  assert.match(await show("read", { file_path: "wide" }), /\[Lines 1-51 of 99. Go on with offset=52.\]$/);
  assert.equal(await show("read", { file_path: "f", offset: 5000 }), "5000\t5000");
  assert.equal(await show("read", { file_path: "f", offset: 5001 }), "[The file ends at line 5000.]");
  assert.equal(await show("read", { file_path: "empty" }), "[The file is empty.]");
});

Deno.test("front ends get a bounded diff, and can preview it without changing the file", async () => {
  await using here = await world("local", { f: numbers(2_500_000) }, { origin: "code" });
  const args = { file_path: "f", old_string: "\n1000000\n", new_string: "\nmillion\n" };
  const diff = "--- f\n+++ f\n@@ -999997,7 +999997,7 @@\n 999997\n 999998\n 999999\n-1000000\n+million\n" +
    " 1000001\n 1000002\n 1000003\n";
  const { agent } = here;
  const preview = () => agent.ctx.waterfall("fs/preview", { agent, toolName: "edit", arguments: args }, () => ({}));
  assert.deepEqual(await preview(), { diff });
  assert.deepEqual((await here.execute("edit", args)).meta, { diff });
  assert.deepEqual(await preview(), {});
  const { meta } = await here.execute("write", { file_path: "f", content: "gone\n" });
  assert.ok(meta.diff.length < 33_000 && meta.diff.endsWith("\\ The rest of the change is not shown\n"));
});

Deno.test("no link lets a file tool reach a hidden path or write outside the workspace", async () => {
  await using here = await world("local", { "a.txt": "key", "private/b.txt": "key", ".git/config": "" }, {
    origin: "code",
    patch: [{ id: "sandbox", config: { hide: ["private"] } }],
  });
  const { there, call } = here;
  const links = {
    file: "private/b.txt",
    folder: "private",
    out: there.user,
    dangling: `${there.user}/new`,
    git: ".git",
  };
  for (const [name, target] of Object.entries(links)) Deno.symlinkSync(target, `${there.cwd}/${name}`);
  const denied = [
    ...["file", "folder/b.txt", "none/../folder/b.txt", "folder/absent"].map((file_path) => ["read", { file_path }]),
    ...["file", "out/x", "out/../x", "dangling", "git/config"].map((
      file_path,
    ) => ["write", { file_path, content: "" }]),
    ["edit", { file_path: "file", old_string: "key", new_string: "" }],
    ["glob", { pattern: "*", path: "folder" }],
    ["glob", { pattern: "folder/*" }],
    ["glob", { pattern: `${there.cwd}/folder/*` }],
    ["grep", { pattern: "key", path: "file" }],
    ["grep", { pattern: "key", include: "../project/folder/*" }],
  ];
  for (const [name, args] of denied) {
    await assert.rejects(call(name, args), { code: "FS_SANDBOX_DENIED" }, JSON.stringify(args));
  }
  assert.deepEqual(await call("glob", { pattern: "**", ignored: true }), { paths: ["a.txt"] });
  assert.deepEqual(await call("glob", { pattern: "{folder,private}/*" }), { paths: [] });
  assert.equal(await here.show("grep", { pattern: "key", path: ".." }), "a.txt:1:key");
});

Deno.test("glob takes the patterns that people write", async () => {
  const paths = [".env", "a.ts", "app/(auth)/[id].tsx", "src/b.ts", "src/deep/c.js"];
  await using here = await world("local", Object.fromEntries(paths.map((path) => [path, ""])));
  const cases = [
    [{ pattern: "*" }, [0, 1]],
    [{ pattern: "**/*" }, [0, 1, 2, 3, 4]],
    [{ pattern: "./src/**/*.{ts,js}" }, [3, 4]],
    [{ pattern: "{src/deep,none}/*" }, [4]],
    [{ pattern: "**/*.@(js|tsx)" }, [2, 4]],
    [{ pattern: "**/[!ab].*" }, [4]],
    [{ pattern: "app/(auth)/[id].tsx" }, [2]],
    [{ pattern: "!**/*.ts" }, [0, 2, 4]],
    [{ pattern: "{**/*.{ts,js},.env}" }, [0, 1, 3, 4]],
    [{ pattern: "!{**/*.ts,**/*.js}" }, [0, 2]],
    [{ pattern: "{src/**,app/**}/*.ts" }, [3]],
    [{ pattern: "**/*.{js}" }, [4]],
    [{ pattern: "!src/**" }, [0, 1, 2]],
    [{ pattern: "@(app|src)/*.ts" }, [3]],
    [{ pattern: "app/\\(auth\\)/*" }, [2]],
    [{ pattern: "a.ts/*" }, []],
    [{ pattern: "*.ts", path: "src" }, [3]],
    [{ pattern: "../*.ts", path: "src" }, [1]],
    [{ pattern: `${here.there.cwd}/src/*.ts` }, [3]],
  ];
  for (const [args, found] of cases) {
    assert.deepEqual((await here.call("glob", args)).paths, found.map((index) => paths[index]), args.pattern);
  }
  assert.equal(await here.show("glob", { pattern: "*.md" }), "No files found.");
  await assert.rejects(here.call("glob", { pattern: "*", path: "none" }), { code: "FS_NOT_FOUND" });
});

Deno.test("glob and grep find the folders that web frameworks name with brackets", async () => {
  const paths = ["app/[...slug]/page.ts", "app/[[...rest]]/page.ts", "app/[user-id]/page.ts"];
  await using here = await world("local", Object.fromEntries(paths.map((path) => [path, "peg"])));
  for (const path of paths) {
    const pattern = path.replace("page.ts", "*.[jt]s");
    assert.deepEqual(await here.call("glob", { pattern }), { paths: [path] });
    assert.equal((await here.call("grep", { pattern: "peg", include: pattern })).matches.length, 1);
  }
});

Deno.test("a search starts under the rules above it, unless it names an ignored folder", async () => {
  const files = { ".gitignore": "\ufeff*.log\r\n/out\r\n", "src/a.log": "", "src/a": "", "out/b.log": "" };
  await using here = await world("local", files);
  assert.deepEqual(await here.call("glob", { pattern: "**", path: "src" }), { paths: ["src/a"] });
  assert.deepEqual(await here.call("glob", { pattern: "**", path: "out" }), { paths: ["out/b.log"] });
  Deno.symlinkSync("src", `${here.there.cwd}/link`);
  for (const [pattern, paths] of [["src/*", ["src/a"]], ["out/*", ["out/b.log"]], ["link/*", ["src/a"]]]) {
    assert.deepEqual(await here.call("glob", { pattern }), { paths }, pattern);
  }
});

Deno.test("an escape of another regex dialect is refused, not read as a letter", async () => {
  await using here = await world("local", { f: "é-{1\n" });
  for (const pattern of ["\\Aé", "1\\z", "\\h"]) {
    await assert.rejects(here.call("grep", { pattern }), { code: "FS_INVALID_PATTERN" }, pattern);
  }
  for (const pattern of ["\\p{L}\\-", "\\p{L}-{", "\\S\\-{\\d", "\\\\A|-{"]) {
    assert.equal((await here.call("grep", { pattern })).matches.length, 1, pattern);
  }
});

Deno.test("grep filters by name, shows context once, and skips binary files", async () => {
  await using here = await world("local", { "s/a.ts": "1\nhit\nHIT\n4\n5\n", "b.md": "hit", "c.ts": "hit\0" });
  const args = { pattern: "(?i)^hit$", include: "*.ts", context: 1 };
  assert.equal(await here.show("grep", args), "s/a.ts-1-1\ns/a.ts:2:hit\ns/a.ts:3:HIT\ns/a.ts-4-4");
  assert.deepEqual((await here.call("grep", args)).matches[0], {
    path: "s/a.ts",
    lineNumber: 2,
    line: "hit",
    before: ["1"],
    after: ["HIT"],
  });
  assert.equal(await here.show("grep", { pattern: "hit", include: "!*.ts" }), "b.md:1:hit");
  for (const pattern of ["hit(", "[[:alpha:]]"]) {
    await assert.rejects(here.call("grep", { pattern }), { code: "FS_INVALID_PATTERN" });
  }
});

Deno.test("a program gets every path and match of a large tree; the model, the first few and a count", async () => {
  const files = Array.from({ length: 6000 }, (_, n) => [`${n % 50}/${n}.txt`, n % 3 ? "hay\n" : "hay\nneedle\n"]);
  await using here = await world("local", { ...Object.fromEntries(files), big: `${numbers(300_000)}needle` });
  assert.deepEqual((await here.call("glob", { pattern: "*/*" })).paths, files.map(([path]) => path).sort());
  const { matches } = await here.call("grep", { pattern: "needle" });
  assert.deepEqual([matches.length, matches.at(-1)], [2001, { path: "big", lineNumber: 300_001, line: "needle" }]);
  assert.match(await here.show("glob", { pattern: "*/*" }), /^(.*\.txt\n){100}\[The first 100 of 6000 files.\]/);
  assert.match(await here.show("grep", { pattern: "needle" }), /^(.*:needle\n){250}\[The first 250 of 2001 matches.\]/);
});

Deno.test("a runaway regex is stopped, and the next search works", async () => {
  await using here = await world("local", { f: `${"a".repeat(60)}!` });
  await assert.rejects(here.call("grep", { pattern: "(a+)+$", path: "f" }), { code: "FS_SEARCH_TIMEOUT" });
  assert.equal((await here.call("grep", { pattern: "a+!" })).matches.length, 1);
});

Deno.test("a search that cannot read everything tells the model, and fails for a program", async () => {
  await using here = await world("local", { "a.txt": "" });
  await here.call("bash", { command: "mkdir $'caf\\xe9'" });
  assert.match(await here.show("grep", { pattern: "a" }), /its name is not UTF-8/);
  // Even root cannot list a folder whose path is too long.
  const name = "d".repeat(250);
  await here.call("bash", { command: `for n in {1..18}; do mkdir ${name} && cd ${name}; done` });
  assert.match(await here.show("glob", { pattern: "**" }), /^a.txt\n[^]*\[Cannot read .*too long/);
  await assert.rejects(here.call("grep", { pattern: "a" }), { code: "FS_INCOMPLETE" });
});

Deno.test("~ is the home folder, not a new folder of that name", async () => {
  await using here = await world("local");
  assert.equal(await here.ctx.fs.resolve("~/none"), `${Deno.realPathSync(Deno.env.get("HOME"))}/none`);
  assert.equal(await here.ctx.fs.resolve("./~"), `${here.there.cwd}/~`);
});

Deno.test("grep takes a list as its include, and refuses a pattern that spans lines rather than find nothing", async () => {
  await using here = await world("local", { "a.md": "x\ny", "src/b.ts": "x", "c.js": "x", "d,e": "x\\n" });
  const found = async (pattern, include?) =>
    (await here.call("grep", { pattern, include })).matches.map(({ path }) => path);
  assert.deepEqual([await found("x", "*.md, *.ts"), await found("x", "d,e")], [["a.md", "src/b.ts"], ["d,e"]]);
  for (const pattern of ["x\\ny", "x\ny"]) await assert.rejects(found(pattern), { message: /one line at a time/ });
  assert.deepEqual([await found("^y[^\\n]*"), await found("x\\\\n")], [["a.md"], ["d,e"]]);
});
