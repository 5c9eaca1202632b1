import assert from "node:assert/strict";
import { write } from "../../plugins/machines/fs/_local_write.ts";
import { ROOT, workspace } from "../support/workspace.ts";

const NEW = new TextEncoder().encode("new");

Deno.test("a link that has appeared in a path since it was checked does not redirect a write", async () => {
  using ws = workspace({ "../user/kept": "old", "../user/linked": "old" });
  Deno.linkSync(`${ws.user}/linked`, `${ws.user}/twin`);
  Deno.symlinkSync(ws.user, `${ws.cwd}/folder`);
  Deno.symlinkSync(`${ws.user}/linked`, `${ws.cwd}/file`);
  for (const [path, create] of [["folder/kept", false], ["file", false], ["folder/a", true], ["folder/b/c", true]]) {
    await assert.rejects(write(`${ws.cwd}/${path}`, NEW, create), { code: "FS_STALE_VERSION" }, path);
  }
  assert.deepEqual([...Deno.readDirSync(ws.user)].map(({ name }) => ws.read(`../user/${name}`)), ["old", "old", "old"]);
});

Deno.test("a folder that is swapped for a link during a write still gets the file", async () => {
  using ws = workspace({ "folder/a": "old", "../user/a": "old" });
  const writing = write(`${ws.cwd}/folder/a`, NEW, false);
  Deno.renameSync(`${ws.cwd}/folder`, `${ws.cwd}/moved`);
  Deno.symlinkSync(ws.user, `${ws.cwd}/folder`);
  await writing;
  assert.deepEqual([ws.read("moved/a"), ws.read("../user/a")], ["new", "old"]);
});

/** Gives `user:1234` the right to read, and the file's group none. */
const ACL = Uint8Array.fromHex(
  "02000000 01000600ffffffff 02000400d2040000 04000000ffffffff 10000400ffffffff 20000000ffffffff".replaceAll(" ", ""),
);

function xattr(path, name, value?) {
  const libc = Deno.dlopen("libc.so.6", {
    getxattr: { parameters: ["buffer", "buffer", "buffer", "usize"], result: "i32" },
    setxattr: { parameters: ["buffer", "buffer", "buffer", "usize", "i32"], result: "i32" },
  });
  const [found, ...names] = [new Uint8Array(99), ...[path, name].map((text) => new TextEncoder().encode(`${text}\0`))];
  if (value) assert.equal(libc.symbols.setxattr(...names, value, value.length, 0), 0);
  const size = libc.symbols.getxattr(...names, found, found.length);
  libc.close();
  return size < 0 ? undefined : found.slice(0, size);
}

for (const flags of [["-A"], ["-RW"]]) {
  Deno.test(`a write neither drops nor adds an extended attribute or an ACL (deno run ${flags})`, async () => {
    using ws = workspace({ "tagged": "older", "shared": "older", "team/private": "older", "plain": "older" });
    const paths = ["tagged", "shared", "team/private", "plain"].map((name) => `${ws.cwd}/${name}`);
    xattr(paths[0], "user.origin", NEW);
    xattr(paths[1], "system.posix_acl_access", ACL);
    xattr(`${ws.cwd}/team`, "system.posix_acl_default", ACL);
    const { ino } = Deno.statSync(paths[3]);
    const script = ws.write(
      "../write.ts",
      `import { write } from "${ROOT}/plugins/machines/fs/_local_write.ts";
      for (const path of Deno.args) await write(path, new TextEncoder().encode("new"), false);`,
    );
    const args = ["run", "--config", `${ROOT}/deno.json`, ...flags, script, ...paths];
    const { success, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
    assert.ok(success, new TextDecoder().decode(stderr));
    assert.deepEqual(paths.map(ws.read), ["new", "new", "new", "new"]);
    assert.deepEqual(xattr(paths[0], "user.origin"), NEW);
    assert.deepEqual(paths.slice(1, 3).map((path) => xattr(path, "system.posix_acl_access")), [ACL, undefined]);
    assert.equal(Deno.statSync(paths[3]).ino !== ino, flags[0] === "-A", "a plain file is still replaced in one step");
  });
}
