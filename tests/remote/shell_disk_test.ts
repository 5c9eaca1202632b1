import assert from "node:assert/strict";
import { shellDisk } from "../../plugins/machines/remote/mod.ts";
import { until } from "../support/boot.ts";
import { workspace } from "../support/workspace.ts";

Deno.test("when a disk fills while a file that cannot be replaced is overwritten, the new content is kept and named", async () => {
  using ws = workspace({ "disk/mount": "", sizes: "" });
  // An `mv` that fails stands for a target that is a mount point.
  ws.write("bin/mv", "#!/bin/sh\nexit 1", { mode: 0o755 });
  const script = 'echo old >disk/a; PATH="$PWD/bin:$PATH" sh -c "$0"; wc -c disk/.tenon-* >sizes; echo end >>sizes';
  const args = ["--dev-bind", "/", "/", "--size", "65536", "--tmpfs", `${ws.cwd}/disk`, "sh", "-c", script];
  const open = (command) =>
    new Deno.Command("bwrap", {
      args: [...args, command],
      cwd: ws.cwd,
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    })
      .spawn();
  const writing = shellDisk({ name: "box", cwd: ws.cwd, open }).write(
    `${ws.cwd}/disk/a`,
    new Uint8Array(50_000),
    false,
  );
  await assert.rejects(writing, /the new content is in .*disk\/\.tenon-/);
  await until(() => ws.read("sizes").includes("end"));
  assert.match(ws.read("sizes"), /^50000 /);
});
