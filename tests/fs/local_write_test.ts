import assert from "node:assert/strict";
import { write } from "../../plugins/fs/_local_write.ts";
import { workspace } from "../support/workspace.ts";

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
