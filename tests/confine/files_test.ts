import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { attempt, bootWith, EVALUATE } from "../boot/support.ts";
import { boot } from "../support/boot.ts";
import { workspace } from "../support/workspace.ts";

const source = EVALUATE.replace('["tools"]', '["tools", "fs"]');
const setUp = (permissions, options = {}) =>
  bootWith(source, {
    files: { "docs/a.txt": "open", "out/.keep": "", "private/secret.txt": "s3cret", "private/secret.json": '"s3cret"' },
    permissions,
    prepare(ws) {
      for (const folder of ["docs", "out"]) Deno.symlinkSync(`${ws.cwd}/private`, `${ws.cwd}/${folder}/link`);
    },
    ...options,
  });
const lists = ({ cwd }) => ({ read: [`${cwd}/docs`], write: [`${cwd}/out`] });

Deno.test("Deno's file API reaches the granted folders, and no symlink or import leads out of them", async () => {
  await using ctx = await setUp(lists);
  assert.equal(await attempt(ctx, 'Deno.readTextFile("docs/a.txt")'), "open");
  assert.equal(await attempt(ctx, 'Deno.writeTextFile("out/b.txt", "new")'), null);
  assert.equal(ctx.ws.read("out/b.txt"), "new");
  for (
    const code of [
      'Deno.readTextFile("docs/link/secret.txt")',
      'Deno.readTextFile("docs/../private/secret.txt")',
      `import("file://${ctx.ws.cwd}/docs/link/secret.json", { with: { type: "json" } }).then((m) => m.default)`,
      'Deno.writeTextFile("out/link/new.txt", "")',
      'Deno.writeTextFile("docs/new.txt", "")',
    ]
  ) assert.ok((await ctx.tools.execute("probe", { code })).isError, code);
  assert.deepEqual(["private/new.txt", "docs/new.txt"].filter((path) => existsSync(`${ctx.ws.cwd}/${path}`)), []);
});

Deno.test("ctx.fs is checked against the row's lists by real path", async () => {
  await using ctx = await setUp(lists);
  const { cwd } = ctx.ws;
  assert.equal(await attempt(ctx, "ctx.fs.cwd"), cwd);
  assert.equal(await attempt(ctx, 'ctx.fs.readText("docs/a.txt", exec.signal)'), "open");
  assert.deepEqual(await attempt(ctx, '[...await ctx.fs.readBytes("docs/a.txt", 10)]'), [111, 112, 101, 110]);
  assert.deepEqual(await attempt(ctx, '(await ctx.fs.glob("**", { path: "docs" })).items'), ["docs/a.txt"]);
  await attempt(ctx, 'ctx.fs.writeText("out/deep/b.txt", "new")');
  assert.equal(ctx.ws.read("out/deep/b.txt"), "new");
  for (
    const [code, line] of [
      ['readText("docs/link/secret.txt")', `read: [${cwd}/private/secret.txt]`],
      ['listDir("docs/link")', `read: [${cwd}/private]`],
      ['grep("s3cret", { path: "docs/link", denial() {} })', `read: [${cwd}/private]`],
      ['glob("../private/*", { path: "docs" })', `read: [${cwd}/private]`],
      ['writeText("out/link/new.txt", "")', `write: [${cwd}/private/new.txt]`],
      ['update("out/deep/b.txt", (old) => old)', `read: [${cwd}/out/deep/b.txt]`],
    ]
  ) {
    const outcome = JSON.stringify(await attempt(ctx, `ctx.fs.${code}`));
    assert.ok(outcome.includes(`add ${line} to its permissions`), `${code} gave ${outcome}`);
  }
});

Deno.test("a write grant does not reach the plugin's own module, its row or Tenon's home", async () => {
  await using ctx = await setUp(({ root }) => ({ write: [root] }));
  for (const path of [ctx.row.name, `${ctx.ws.home}/tenon.patch.yml`, `${ctx.ws.home}/AGENTS.md`]) {
    for (const write of ["Deno.writeTextFile", "ctx.fs.writeText"]) {
      assert.ok((await ctx.tools.execute("probe", { code: `${write}("${path}", "")` })).isError, `${write} ${path}`);
    }
  }
  assert.equal(await attempt(ctx, 'Deno.writeTextFile("b.txt", "")'), null);
});

Deno.test("a program that a plugin may run has no more than the plugin", async () => {
  await using ctx = await setUp((ws) => ({ ...lists(ws), run: ["cat"] }));
  const cat = (path) =>
    attempt(ctx, `new TextDecoder().decode((await new Deno.Command("cat", { args: ["${path}"] }).output()).stdout)`);
  assert.deepEqual([await cat("docs/a.txt"), await cat("private/secret.txt")], ["open", ""]);
});

Deno.test("a granted program starts through node:child_process too, and sees no variable that was not granted", async () => {
  await using ctx = await setUp(() => ({ run: ["env"] }));
  const names = await attempt(ctx, `(await import("node:child_process")).execFileSync("env", { encoding: "utf8" })`);
  assert.match(names, /^PATH=/m);
  assert.doesNotMatch(names, /DEEPSEEK|^HOME=/m);
});

Deno.test("with no OS sandbox, files are reached through ctx.fs alone", async () => {
  await using ctx = await setUp(lists, { patch: [{ id: "sandbox-backend", disabled: true }] });
  assert.match(await attempt(ctx, 'Deno.readTextFile("docs/link/secret.txt")'), /no read access/);
  assert.equal(await attempt(ctx, 'ctx.fs.readText("docs/a.txt")'), "open");
});

Deno.test("nor can it swap its module's folder, or create a home that is not there yet", async () => {
  using ws = workspace({ "plugin/main.ts": source });
  const permissions = { read: [ws.root], write: [ws.root] };
  await using ctx = await boot({
    ws,
    patch: [{ insert: [{ id: "mine", name: `${ws.cwd}/plugin/main.ts`, permissions }] }],
  });
  await attempt(ctx, 'Deno.rename("plugin", "moved")');
  await attempt(
    ctx,
    `Deno.mkdir("${ws.home}").catch(() => {}).then(() => Deno.writeTextFile("${ws.home}/tenon.patch.yml", "[]"))`,
  );
  assert.deepEqual([`${ws.cwd}/moved`, `${ws.home}/tenon.patch.yml`].filter(existsSync), []);
});

for (const name of ["bubblewrap", "landlock"]) {
  Deno.test(`${name}: a plugin makes files beside a path that it may not write`, async () => {
    const patch = [{ id: "sandbox-backend", config: { backends: [name] } }];
    await using ctx = await setUp(({ root }) => ({ write: [root], memoryMb: 64 }), { patch });
    assert.equal(await attempt(ctx, 'Deno.writeTextFile("../user/new.txt", "new")'), null);
    const code = `Deno.writeTextFile("${ctx.ws.home}/tenon.patch.yml", "[]")`;
    assert.ok((await ctx.tools.execute("probe", { code })).isError);
    const refusal = JSON.stringify(await attempt(ctx, 'Deno.readTextFile("docs/a.txt")'));
    assert.ok(refusal.includes(`add read: [${ctx.ws.cwd}/docs/a.txt]`), refusal);
  });
}

Deno.test("a plugin that writes to a granted path which was not there is sent to ctx.fs, which makes it", async () => {
  await using ctx = await setUp({ write: ["$CWD/report"] });
  for (const code of ['Deno.mkdir("report")', `Deno.writeTextFile("${ctx.ws.cwd}/report/a.txt", "")`]) {
    assert.match(JSON.stringify(await attempt(ctx, code)), /report did not exist when the plugin started.*ctx\.fs/);
  }
  await attempt(ctx, 'ctx.fs.writeText("report/a.txt", "new")');
  assert.equal(ctx.ws.read("report/a.txt"), "new");
  assert.ok((await attempt(ctx, 'Deno.readTextFile("docs/a.txt")')).includes(`[${ctx.ws.cwd}/docs/a.txt]`));
});

Deno.test("a plugin works in a project whose path has a comma, and gains nothing by one", async () => {
  using ws = workspace({ "Acme, Inc/docs/a.txt": "open", "Acme, Inc/b.txt": "s3cret", "main.ts": source });
  const cwd = `${ws.cwd}/Acme, Inc`;
  const permissions = { read: ["$CWD/docs", "$CWD/etc", `${ws.root}/x,${ws.cwd}`] };
  const row = { id: "mine", name: `${ws.cwd}/main.ts`, permissions };
  ws.write(`${ws.home}/tenon.patch.yml`, JSON.stringify([{ insert: [row] }]));
  await using ctx = await boot({ ws: { ...ws, cwd } });
  assert.equal(await attempt(ctx, `Deno.readTextFile("${cwd}/docs/a.txt")`), "open");
  for (const path of [`${cwd}/b.txt`, "/etc/passwd"]) {
    assert.match(await attempt(ctx, `Deno.readTextFile("${path}")`), /has no read access/);
  }
  assert.match(ctx.warnings.join(), /x,.* only through ctx\.fs/);
});
