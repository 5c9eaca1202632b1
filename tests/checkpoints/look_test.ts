import assert from "node:assert/strict";
import { look, openLooker } from "../../plugins/execution/checkpoints/_local.ts";
import { workspace } from "../support/workspace.ts";
import { sh } from "./support.ts";

Deno.test("a scan sees each kind of path just as a single look does", () => {
  using ws = workspace({ "plain.txt": "one", "bücher/读 我.md": "two" });
  sh(
    ws.cwd,
    `ln -s bücher link; ln -s nowhere broken; mkfifo pipe; echo x > twin; ln twin other; mkdir -m 1777 shared
     echo x > program; chmod 4750 program; truncate -s 5G sparse; touch -d '2100-01-01 00:00:00.987654321' future`,
  );
  const names = Array.from(Deno.readDirSync(ws.cwd), ({ name }) => name);
  using looker = openLooker(ws.cwd);
  for (const path of [...names, "bücher/读 我.md", "missing", "plain.txt/inside"]) {
    assert.deepEqual(looker.look(path), look(`${ws.cwd}/${path}`), path);
  }
  assert.deepEqual(looker.look(ws.user), look(ws.user));
  assert.equal(looker.look("sparse").entry.size, 5 * 2 ** 30);
});
