import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { world, WORLDS } from "../remote/worlds.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd, stdio: "pipe" })
    .toString();
const pathsOf = ({ matches }) => matches.map(({ path }) => path);

const PROJECT = {
  ".gitignore": "lib/\n*.log\n",
  "src/lib/util.js": "needle",
  "src/lib/deep/é.js": "needle",
  "src/lib/built.js": "needle",
  "src/library/kept.log": "needle",
  "src/library/other.log": "needle",
  "lib/built.js": "needle",
  "new.js": "needle",
};
const TRACKED = ["src/lib/deep/é.js", "src/lib/util.js", "src/library/kept.log"];

for (
  const [form, init, ...after] of [
    ["version 2", []],
    ["version 3", [], ["add", "--intent-to-add", "new.js"]],
    ["version 4", [], ["update-index", "--index-version", "4"]],
    ["split", [], ["update-index", "--split-index"]],
    ["SHA-256", ["--object-format=sha256"]],
  ]
) {
  Deno.test(`a tracked file is searched though a rule ignores it (index: ${form})`, async () => {
    await using here = await world("local", PROJECT);
    for (const args of [["init", ...init], ["add", "--force", ...TRACKED], ...after]) git(here.there.cwd, ...args);
    assert.deepEqual(pathsOf(await here.call("grep", { pattern: "needle" })), ["new.js", ...TRACKED]);
    assert.deepEqual((await here.call("glob", { pattern: "**", path: "src" })).paths, TRACKED);
  });
}

Deno.test("a linked worktree has its own tracked files and its repository's excludes", async () => {
  await using here = await world("local", PROJECT);
  const { cwd, write } = here.there;
  for (const args of [["init"], ["add", "-f", ".gitignore", ...TRACKED], ["commit", "-m", "."]]) git(cwd, ...args);
  git(cwd, "worktree", "add", "tree");
  write(".git/info/exclude", "*.tmp\n");
  write("tree/a.tmp", "needle");
  const found = pathsOf(await here.call("grep", { pattern: "needle", path: "tree" }));
  assert.deepEqual(found, TRACKED.map((path) => `tree/${path}`));
});

Deno.test("git's global ignore file counts, wherever the user's config puts it", async () => {
  using ws = workspace({ "a.swp": "", "b.bak": "", "c.txt": "", "../user/.config/git/ignore": "*.swp\n" });
  const list = async () =>
    (await tenon(ws, ["code", "-"], { input: '(await tools.glob({ pattern: "*" })).paths.join()' })).stdout;
  assert.equal(await list(), "a.swp,b.bak,c.txt\n", "outside a repository it does not");
  git(ws.cwd, "init");
  assert.equal(await list(), "b.bak,c.txt\n");
  ws.write("../user/.gitconfig", "\ufeff[include]\r\n\tpath = more.inc ; mine\r\n");
  ws.write("../user/more.inc", '[Core] excludesFile = "~/my ignores" # here\n');
  ws.write("../user/my ignores", "*.bak\r\n");
  assert.equal(await list(), "a.swp,c.txt\n");
});

for (const kind of WORLDS) {
  Deno.test(`${kind}: a link to a file is listed, and searched unless that file is`, async () => {
    await using here = await world(kind, { "a.txt": "needle", "sub/b.md": "needle" });
    const links = { "twin.txt": "a.txt", "b.txt": "sub/b.md", "folder.txt": "sub", "dangling.txt": "none" };
    for (const [name, target] of Object.entries(links)) Deno.symlinkSync(target, `${here.there.cwd}/${name}`);
    assert.deepEqual((await here.call("glob", { pattern: "*.txt" })).paths, ["a.txt", "b.txt", "twin.txt"]);
    assert.deepEqual(pathsOf(await here.call("grep", { pattern: "needle", include: "*.txt" })), ["a.txt", "b.txt"]);
  });
}

Deno.test("a link to a hidden file is neither listed nor searched", async () => {
  await using here = await world("local", { "../user/.tenon/key": "needle" });
  Deno.symlinkSync(`${here.there.home}/key`, `${here.there.cwd}/link`);
  assert.deepEqual(await here.call("glob", { pattern: "*" }), { paths: [] });
  assert.deepEqual(await here.call("grep", { pattern: "needle" }), { matches: [] });
});

Deno.test("words and digits are those of every script", async () => {
  const lines = ["un café noir", "cafés", "caf", "привет мир", "a-b.ü {", "٣", "!"];
  await using here = await world("local", { f: lines.join("\n") });
  const cases = [
    ["\\bcafé\\b", [0]],
    ["\\bcaf\\b", [2]],
    ["café\\B", [1]],
    ["^\\w+ \\w+$", [3]],
    ["\\bМИР\\b", [3], true],
    ["^[\\w-.]+ {", [4]],
    ["^[^\\W\\d]+$", [1, 2]],
    ["^[\\W\\d]$", [5, 6]],
    ["^\\W$", [6]],
    ["\\d", [5]],
    ["\\<caf\\>", [2]],
    ["caf\\x{e9}s", [1]],
    ["^\\p{Cyrillic}+ \\pL", [3]],
  ];
  for (const [pattern, expected, ignore_case] of cases) {
    const { matches } = await here.call("grep", { pattern, ignore_case });
    assert.deepEqual(matches.map(({ lineNumber }) => lineNumber - 1), expected, pattern);
  }
  await assert.rejects(here.call("grep", { pattern: "[a-z&&[^aeiou]]" }), { code: "FS_INVALID_PATTERN" });
});

Deno.test("a file that a pattern is too slow on is named, and costs no other its matches", async () => {
  const minified = "var a=1;".repeat(30_000);
  await using here = await world("local", { "a.js": "retry", "m.min.js": minified, "z.js": "timeout" });
  const query = { pattern: ".*(timeout|retry)" };
  assert.match(await here.show("grep", query), /^a.js:1:retry\nz.js:1:timeout\n\[m.min.js was not searched.*\]$/);
  await assert.rejects(here.call("grep", query), { code: "FS_INCOMPLETE", message: /m.min.js/ });
});
