import assert from "node:assert/strict";
import { isSurelyReal, loadLibc } from "../../lib/libc/mod.ts";
import { workspace } from "../support/workspace.ts";

Deno.test("only a tidy path with no link on the way is surely real", () => {
  using ws = workspace({ "a b/.c/é.txt": "", "\ufffd": "" });
  Deno.symlinkSync("a b", `${ws.cwd}/folder`);
  Deno.symlinkSync("a b/.c/é.txt", `${ws.cwd}/file`);
  const isLinux = loadLibc();
  for (const path of ["a b", "a b/.c/é.txt"]) assert.equal(isSurelyReal(`${ws.cwd}/${path}`), isLinux, path);
  const others = [
    "folder",
    "folder/.c",
    "file",
    "missing",
    "a b/",
    "a b/.",
    "a b/..",
    "./a b",
    "/a b",
    "a b\0",
    "\ud800",
  ];
  for (const path of others) assert.equal(isSurelyReal(`${ws.cwd}/${path}`), false, path);
  assert.equal(isSurelyReal("."), false);
});
