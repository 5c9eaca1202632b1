/** An installed package: updates, pinning, and the rest of Tenon. */
import assert from "node:assert/strict";
import { cpSync, existsSync, globSync } from "node:fs";
import { dirname } from "node:path";
import { boot, until } from "../support/boot.ts";
import { serveModel } from "../support/model.ts";
import { pty } from "../support/pty.ts";
import { environment, TENON, tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";
import { bundle, evaluate, folder, plugin, refused } from "./support.ts";

const HELLO = "return await tools.hello()";
const copyOf = async (ws) => JSON.parse(await plugin(ws, ["list", "--json"]))[0].folder;
const add = (ws, name, options?) => plugin(ws, ["add", folder(ws, name, bundle(name, options)), "--yes"]);

Deno.test("with nobody to ask, nothing is installed and the message names the flags", async () => {
  using ws = workspace();
  const { code, stdout } = await refused(ws, ["add", folder(ws, "a", bundle("a"))], /again with --yes\.$/m, {
    input: "y\n",
  });
  assert.deepEqual([code, /It asks to/.test(stdout)], [2, true]);
  const trusted = folder(ws, "b", bundle("b", { row: { permissions: "inherit" } }));
  await refused(ws, ["add", trusted], /again with --yes --inherit\.$/m);
  await plugin(ws, ["add", trusted, "--yes", "--inherit"]);
  assert.equal(await evaluate(ws, "return await tools.b()"), "one");
});

Deno.test("at a terminal, only a yes installs", async () => {
  using ws = workspace();
  const argv = [TENON, "plugin", "add", folder(ws, "hello", bundle("hello"))];
  for (const [keys, count] of [["\r", 0], ["\x03", 0], ["y\r", 1]]) {
    await using terminal = await pty(argv, { cwd: ws.cwd, env: environment(ws) });
    await terminal.waitFor(/It asks to[^]*Install it\? \[y\/N\]/);
    terminal.type(keys);
    assert.equal((await terminal.done).exitCode === 0, count === 1);
    assert.equal(JSON.parse(await plugin(ws, ["list", "--json"])).length, count);
    assert.deepEqual(globSync("packages/.new-*", { cwd: ws.home }), []);
  }
});

Deno.test("an update asks only when it wants more, and one that fails leaves the earlier version", async () => {
  using ws = workspace();
  await add(ws, "hello");
  await add(ws, "other");
  assert.match(await plugin(ws, ["update", "hello"]), /^Up to date: hello 1\.0\.0/);
  folder(ws, "hello", bundle("hello", { answer: "two", version: "2.0.0" }));
  assert.equal(await evaluate(ws, HELLO), "one");
  assert.match(await plugin(ws, ["update"]), /^Updated to hello 2\.0\.0.*\nUp to date: other/);

  folder(ws, "hello", { "tenon.patch.yml": "- insert: [" });
  await refused(ws, ["update"], /Did not update hello\. \.\/tenon\.patch\.yml:1: invalid YAML/);
  folder(ws, "hello", bundle("hello", { answer: "three", row: { permissions: { net: ["a.example"] } } }));
  assert.match((await refused(ws, ["update"], /with --yes/)).stdout, /also asks to:\n {2}- connect to a\.example\n/);
  assert.equal(await evaluate(ws, HELLO), "two");
  await plugin(ws, ["update", "--yes"]);
  assert.equal(await evaluate(ws, HELLO), "three");

  await refused(ws, ["remove", "other", "helo"], /no package "helo"\. Did you mean "hello"/);
  await plugin(ws, ["remove", "hello", "other"]);
  assert.deepEqual(globSync("*", { cwd: `${ws.home}/packages` }).sort(), ["installed.json", "lock"]);
});

Deno.test("a copy that has changed does not load, and update mends it", async () => {
  using ws = workspace();
  // So large that a start looks only at its files' times.
  folder(ws, "hello", { "data.txt": "x".repeat(2 ** 20) });
  await add(ws, "hello");
  const copy = await copyOf(ws);
  const changes = [
    () => {
      const { atime, mtime } = Deno.statSync(`${copy}/plugin.ts`);
      Deno.utimeSync(ws.write(`${copy}/plugin.ts`, bundle("hello", { answer: "two" })["plugin.ts"]), atime, mtime);
    },
    () => ws.write(`${copy}/node_modules/extra.ts`, ""),
    () => Deno.removeSync(copy, { recursive: true }),
  ];
  for (const change of changes) {
    change();
    assert.match(await evaluate(ws, HELLO), /^tenon: The package hello has changed .* "tenon plugin update hello"/);
    assert.match(await plugin(ws, ["list"]), /has changed/);
    assert.match(await plugin(ws, ["update"]), /^Repaired hello/);
  }
  assert.equal(await evaluate(ws, HELLO), "one");
});

Deno.test("a replaced copy, and one that a killed command left, go with a change a day later", async () => {
  using ws = workspace();
  await add(ws, "hello");
  const leftovers = [await copyOf(ws), dirname(ws.write(`${ws.home}/packages/.new-0123456789ab/a`, ""))];
  Deno.utimeSync(leftovers[0], 0, 0);
  await add(ws, "hello", { answer: "two" });
  await add(ws, "other");
  assert.deepEqual(leftovers.filter(existsSync), leftovers);
  for (const path of leftovers) Deno.utimeSync(path, 0, 0);
  await plugin(ws, ["remove", "other"]);
  assert.deepEqual(leftovers.filter(existsSync), []);
});

Deno.test("processes that add at the same time lose none of each other's packages", async () => {
  using ws = workspace();
  const names = ["a", "b", "c", "d", "e"];
  await Promise.all(names.map((name) => add(ws, name)));
  const listed = JSON.parse(await plugin(ws, ["list", "--json"]));
  assert.deepEqual(listed.map(({ name, intact }) => intact && name).sort(), names);
});

Deno.test("the agent can neither alter a package nor add one", async () => {
  using ws = workspace();
  await add(ws, "hello");
  const [copy, index] = [await copyOf(ws), `${ws.home}/packages/installed.json`];
  const before = [ws.read(`${copy}/plugin.ts`), ws.read(index)];
  const attempts = `for (const file_path of ${JSON.stringify([`${copy}/plugin.ts`, `${copy}/new.ts`, index])}) {
    console.log(await tools.write({ file_path, content: "" }).then(() => "written", (error) => error.message && "refused"));
    await tools.bash({ command: "echo >> " + file_path }).catch(() => {});
  }
  await tools.bash({ command: "${TENON} plugin add --yes ${folder(ws, "other", bundle("other"))}" });
  return "tried";`;
  // Also where the home lies inside the workspace.
  for (const cwd of [ws.cwd, ws.root]) {
    assert.match(await evaluate(ws, attempts, { cwd }), /(^|\n)(refused\n){3}tried$/);
  }
  assert.deepEqual([ws.read(`${copy}/plugin.ts`), ws.read(index)], before);
  assert.equal(await evaluate(ws, HELLO), "one");
});

Deno.test("a confined package reads its own files although the home is hidden, and no others there", async () => {
  using ws = workspace();
  const secret = ws.write(`${ws.home}/secret`, "hidden");
  const code = `export const inject = ["tools"];
    const read = (path) => Deno.readTextFile(path).catch((error) => error.name);
    export const apply = (ctx) => ctx.tools.register({ name: "hello", description: "",
      execute: async () => \`\${await read(import.meta.dirname + "/data/a.txt")} \${await read("${secret}")}\` });`;
  const files = { ...bundle("hello", { row: { permissions: { read: ["./data"] } } }), "data/a.txt": "own" };
  await plugin(ws, ["add", folder(ws, "hello", { ...files, "plugin.ts": code }), "--yes"]);
  assert.equal(await evaluate(ws, HELLO), "own NotCapable");
});

Deno.test("$CWD opens no credentials to a package when Tenon is started in the user's home folder", async () => {
  using ws = workspace();
  const paths = ["notes.txt", ".ssh/id", ".tenon/secret"].map((path) => ws.write(`${ws.user}/${path}`, "read"));
  const code = `export const inject = ["tools", "fs"];
    const paths = [import.meta.dirname + "/data.txt", ...${JSON.stringify(paths)}];
    const all = (read) => Promise.all(paths.map((path) => read(path).catch(() => "no")));
    export const apply = (ctx) => ctx.tools.register({ name: "hello", description: "",
      execute: async () => \`\${await all(Deno.readTextFile)} \${await all((path) => ctx.fs.readText(path))}\` });`;
  const files = { ...bundle("hello", { row: { permissions: { read: ["$CWD", "."] } } }), "data.txt": "own" };
  await plugin(ws, ["add", folder(ws, "hello", { ...files, "plugin.ts": code }), "--yes"]);
  assert.match(await evaluate(ws, HELLO, { cwd: ws.user }), /own,read,no,no own,read,no,no$/);
});

Deno.test("the home patch changes a package's rows; dumps, permissions and doctor know of it", async () => {
  using ws = workspace();
  await add(ws, "hello", { row: { permissions: { net: ["a.example"] } } });
  assert.match((await tenon(ws, ["permissions"])).stdout, /--allow-net=a\.example/);
  await using model = serveModel([]);
  const findings = JSON.parse((await tenon(ws, ["doctor", "--json"], { model })).stdout);
  assert.match(findings.find(({ subject }) => subject === "package hello").message, /hello 1\.0\.0, from /);

  ws.write(`${ws.home}/tenon.patch.yml`, "- { id: hello, disabled: true }");
  assert.match((await tenon(ws, ["--dump-config"])).stdout, /# == package hello, changed by .*\n- id: hello\n/);
  assert.doesNotMatch((await tenon(ws, ["--dump-default-config"])).stdout, /hello/);
  assert.match(await evaluate(ws, HELLO), /hello/);
  await plugin(ws, ["list"]);
});

Deno.test("a running Tenon takes up what is added, updated and removed", async () => {
  await using ctx = await boot({ patch: [{ insert: [{ id: "hmr", name: "hmr/watch", config: { intervalMs: 10 } }] }] });
  const answers = (text) => until(async () => await ctx.tools.call("hello").catch(() => "none") === text);
  await add(ctx.ws, "hello");
  await answers("one");
  await add(ctx.ws, "hello", { answer: "two" });
  await answers("two");
  await plugin(ctx.ws, ["remove", "hello"]);
  await until(() => !ctx.tools.get("hello"));
  assert.deepEqual(ctx.warnings, []);
});

Deno.test("packages that version 1 of the format stored still load, and a later format is named", async () => {
  using ws = workspace();
  cpSync(`${ROOT}/tests/packages/version_1`, `${ws.home}/packages`, { recursive: true });
  assert.equal(await evaluate(ws, HELLO), "one");
  assert.match((await tenon(ws, ["--dump-config"])).stdout, /id: package-notes/);
  ws.write(`${await copyOf(ws)}/plugin.js`, "");
  assert.match(await evaluate(ws, HELLO), /has changed/);
  ws.write(`${ws.home}/packages/installed.json`, '{"version":2}');
  assert.match(await evaluate(ws, HELLO), /installed\.json: a later Tenon wrote it/);
});

Deno.test("a package that throws as it starts is named, with the command that removes it", async () => {
  using ws = workspace();
  const files = { ...bundle("hello"), "plugin.ts": 'export function apply() { throw new Error("broken"); }' };
  await plugin(ws, ["add", folder(ws, "hello", files), "--yes"]);
  assert.match(await evaluate(ws, "return 1"), /broken\n.*"tenon plugin remove hello"/);
  assert.doesNotMatch((await tenon(ws, ["--dump-config"])).stdout, /advice/);
  await plugin(ws, ["remove", "hello"]);
  assert.equal(await evaluate(ws, "return 1"), "1");
});
