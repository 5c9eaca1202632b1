/** Fetching a package from a folder, git or npm. */
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { existsSync, globSync, readdirSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { gitTree } from "../../plugins/bridges/packages/_git.ts";
import { workspace } from "../support/workspace.ts";
import { bundle, evaluate, folder, plugin, refused, serveRegistry, tarball } from "./support.ts";
import { commitAll, git } from "../support/git.ts";

const listed = async (ws) => JSON.parse(await plugin(ws, ["list", "--json"]));
const filesOf = ({ folder }) => readdirSync(folder).sort();

Deno.test("a folder is copied without what its author's tools left there, and is not needed afterwards", async () => {
  using ws = workspace();
  const junk = { ".git/config": "", "node_modules/a/index.js": "", ".env": "KEY=1" };
  const source = folder(ws, "my plugins/é", { ...bundle("hello"), ...junk });
  Deno.symlinkSync("plugin.ts", `${source}/alias.ts`);
  assert.match(await plugin(ws, ["add", "../my plugins/é", "--yes"]), /\.env is private/);
  Deno.removeSync(source, { recursive: true });
  assert.deepEqual(filesOf((await listed(ws))[0]), ["alias.ts", "package.json", "plugin.ts", "tenon.patch.yml"]);
  assert.equal(await evaluate(ws, "return await tools.hello()"), "one");
  await refused(ws, ["update"], /Did not update hello\. The folder is no longer there/);
});

Deno.test("a git URL takes a branch, a tag or a commit, and a subfolder with links into the repository", async () => {
  using ws = workspace();
  const { "plugin.ts": code, ...rest } = bundle("hello");
  const repository = folder(ws, "repo", { "shared/plugin.ts": code });
  Deno.symlinkSync("../../shared/plugin.ts", `${folder(ws, "repo/plugins/hello", rest)}/plugin.ts`);
  const first = commitAll(repository);
  git(repository, "tag", "-a", "v1", "-m", "v1");
  folder(ws, "repo", { "shared/plugin.ts": code.replace("one", "two") });
  const second = commitAll(repository);
  for (const [ref, revision] of [["v1", first], ["main", second], [first.slice(0, 8), first], ["", second]]) {
    await plugin(ws, ["add", `git+file://${repository}#${ref}:plugins/hello`, "--yes"]);
    assert.deepEqual((await listed(ws)).map((each) => each.revision), [revision]);
  }
  assert.equal(await evaluate(ws, "return await tools.hello()"), "two");
  await refused(ws, ["add", `file://${repository}#nope`, "--yes"], /git says: couldn't find remote ref nope/);
  await refused(ws, ["add", `file://${repository}#main:nope`, "--yes"], /It has no folder nope/);
  await refused(ws, ["add", `file://${repository}#--upload-pack=x`, "--yes"], /is no branch, tag or commit/);
});

Deno.test("no hook, filter or submodule of git runs", async () => {
  using ws = workspace();
  const marker = `${ws.root}/ran`;
  const repository = folder(ws, "repo", { ...bundle("hello"), ".gitattributes": "* filter=mark" });
  const head = commitAll(repository);
  git(repository, "update-index", "--add", "--cacheinfo", `160000,${head},vendor`);
  git(repository, "commit", "-qm", "submodule");
  for (const hook of ["reference-transaction", "post-checkout"]) {
    ws.write(`${ws.root}/hooks/${hook}`, `#!/bin/sh\ntouch ${marker}`, { mode: 0o755 });
  }
  ws.write(`${ws.user}/.gitconfig`, `[core]\nhooksPath=${ws.root}/hooks\n[filter "mark"]\nsmudge=touch ${marker}`);
  // The start of a hash makes git write refs.
  const source = `file://${repository}#${git(repository, "rev-parse", "--short", "HEAD")}`;
  assert.match(await plugin(ws, ["add", source, "--yes"]), /vendor is a submodule/);
  assert.equal(existsSync(marker), false);
});

Deno.test("a git server with no shallow fetches works, and the password in its URL is never shown", async () => {
  using ws = workspace();
  const repository = folder(ws, "repo", bundle("hello"));
  commitAll(repository);
  git(repository, "update-server-info");
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const file = `${repository}${new URL(request.url).pathname}`;
    return existsSync(file) ? new Response(Deno.readFileSync(file)) : new Response(null, { status: 404 });
  });
  const url = `http://me:hunter2@127.0.0.1:${server.addr.port}/.git`;
  const shown = [await plugin(ws, ["add", url, "--yes"]), await plugin(ws, ["list", "--json"])];
  shown.push((await refused(ws, ["add", `${url}/nope`], /not found/)).stderr);
  assert.doesNotMatch(shown.join(), /hunter2/);
});

Deno.test("npm: takes a version, a range or a tag, and runs no script", async () => {
  using ws = workspace();
  await using registry = serveRegistry();
  for (const [version, tag] of [["1.0.0", "old"], ["1.1.0", "latest"], ["1.2.0", "next"], ["2.0.0", "next"]]) {
    const manifest = { version, scripts: { postinstall: `touch ${ws.root}/ran` }, dependencies: { other: "1" } };
    const files = { ...bundle("hello"), "package.json": JSON.stringify(manifest) };
    registry.publish("hello", version, await tarball(files), { tag });
  }
  const { env } = registry;
  for (const [wanted, version] of [["", "1.1.0"], ["@1.0.0", "1.0.0"], ["@^1", "1.1.0"], ["@next", "2.0.0"]]) {
    const shown = await plugin(ws, ["add", `npm:hello${wanted}`, "--yes"], { env });
    assert.match(shown, RegExp(`dependencies in package.json are not installed[^]*hello ${version}, from npm:hello`));
  }
  assert.equal(existsSync(`${ws.root}/ran`), false);
  assert.ok(registry.requests.every(({ path }) => path.startsWith("/hello")));
  await refused(ws, ["add", "npm:hello@3"], /No version fits "3"\. The last ones listed are 1\.0\.0, /, { env });
  await refused(ws, ["add", "npm:helo"], /helo answered 404/, { env });
  await refused(ws, ["add", "npm:../hello"], /Write npm:NAME/, { env });
});

Deno.test("the user's .npmrc names a scope's registry, whose token goes to no other host", async () => {
  using ws = workspace();
  await using usual = serveRegistry();
  await using scoped = serveRegistry({ token: "s3cret" });
  const archive = await tarball(bundle("hello"));
  usual.publish("elsewhere", "1.0.0", archive);
  scoped.publish("@acme/hello", "1.0.0", archive, { dist: { tarball: `${usual.url}/elsewhere/-/1.0.0.tgz` } });
  ws.write(".npmrc", `@acme:registry=${usual.url}`);
  const lines = ["\ufeff; mine", `registry=${usual.url}`, `@acme:registry = "${scoped.url}/" # work`];
  ws.write(`${ws.user}/.npmrc`, [...lines, `${scoped.url.slice(5)}/:_authToken=\${ACME}`].join("\r\n"));
  const args = ["add", "npm:@acme/hello", "--yes"];
  await refused(ws, args, /\.npmrc uses the variable ACME, which is not set/);
  await refused(ws, args, /answered 401\. Check the name, and the token/, { env: { ACME: "wrong" } });
  await plugin(ws, args, { env: { ACME: "s3cret" } });
  assert.deepEqual(usual.requests, [{ path: "/elsewhere/-/1.0.0.tgz", authorization: null }]);
  await plugin(ws, ["remove", "@acme/hello"]);
});

Deno.test("an archive must have the hash that the registry lists, and a version keeps its files", async () => {
  using ws = workspace();
  await using registry = serveRegistry();
  const [archive, other] = await Promise.all(["one", "two"].map((answer) => tarball(bundle("hello", { answer }))));
  const [args, options] = [["add", "npm:hello", "--yes"], { env: registry.env }];
  registry.publish("hello", "1.0.0", archive);
  registry.archives.set("/hello/-/1.0.0.tgz", other);
  await refused(ws, args, /fails the integrity check/, options);
  registry.publish("hello", "1.0.0", archive, { dist: { integrity: undefined } });
  await refused(ws, args, /gives no hash/, options);
  registry.publish("hello", "1.0.0", archive.subarray(0, 100));
  await refused(ws, args, /archive is damaged/, options);

  const shasum = createHash("sha1").update(archive).digest("hex");
  registry.publish("hello", "1.0.0", archive, { dist: { integrity: undefined, shasum } });
  await plugin(ws, args, options);
  registry.publish("hello", "1.0.0", other);
  await refused(ws, ["update", "--yes"], /now has other files as version 1\.0\.0/, options);
});

Deno.test("an archive cannot write outside its folder, or past the limits", async () => {
  using ws = workspace();
  await using registry = serveRegistry();
  const link = (name, linkname, type = "symlink") => ({ name: `package/${name}`, linkname, type });
  const cases = [
    [[{ name: "package/../../../out" }], /leads outside/],
    [[{ name: `${ws.root}/out` }], /leads outside/],
    [[{ name: "package/.git/config" }], /leads outside/],
    [[link("dir", ws.root), { name: "package/dir/out" }], /link dir leads outside/],
    [[link("dir", "../../.."), { name: "package/dir/out" }], /link dir leads outside/],
    [[link("hard", "package/../../out", "link")], /leads outside/],
    [[link("a", "b"), link("b", "a")], /leads round in a circle/],
    [[{ name: "package/plugin.ts/out" }], /Cannot write its file plugin\.ts\/out/],
    [Array.from({ length: 10_001 }, (_, index) => ({ name: `package/${index}` })), /over 10,000 files/],
  ];
  const add = (why) => refused(ws, ["add", "npm:hello", "--yes"], why, { env: registry.env });
  for (const [others, why] of cases) {
    registry.publish("hello", "1.0.0", await tarball(bundle("hello"), others));
    await add(why);
  }
  registry.publish("hello", "1.0.0", await tarball({ ...bundle("hello"), big: "0".repeat(2 ** 27 + 1) }));
  await add(/over 128 MiB/);
  registry.publish("hello", "1.0.0", gzipSync("not a tar".repeat(100)));
  await add(/archive is damaged/);
  assert.deepEqual(globSync("**/out", { cwd: ws.root }), []);
});

Deno.test("a git download that grows past its limit is refused", async () => {
  using ws = workspace();
  const repository = folder(ws, "large", { "noise.txt": randomBytes(50_000).toString("hex") });
  commitAll(repository);
  const fetched = (maxBytes) =>
    gitTree(
      `file://${repository}`,
      "HEAD",
      Deno.makeTempDirSync({ dir: ws.root }),
      new AbortController().signal,
      maxBytes,
    );
  await assert.rejects(fetched(10_000), /download is over/);
  assert.deepEqual([...(await fetched(1_000_000)).entries.keys()], ["noise.txt"]);
});

Deno.test("a file or a bare repository in place of a folder is called what it is", async () => {
  using ws = workspace();
  const source = folder(ws, "hello", bundle("hello"));
  await refused(ws, ["add", `${source}/plugin.ts`, "--yes"], /plugin\.ts is a file/);
  commitAll(source);
  git(ws.root, "clone", "-q", "--bare", source, "hello.git");
  assert.match(await plugin(ws, ["add", `${ws.root}/hello.git`, "--yes"]), /Installed hello 1\.0\.0, from file:/);
});
