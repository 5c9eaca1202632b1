import assert from "node:assert/strict";
import { commitAll, git } from "../support/git.ts";
import { existsSync } from "node:fs";
import { serveModel } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

Deno.test("--worktree runs no hook and no file monitor of the repository's", async () => {
  using ws = workspace({ "tasks.jsonl": '{"prompt": "go"}' });
  commitAll(ws.cwd);
  const mark = `${ws.user}/ran`;
  git(ws.cwd, "config", "core.fsmonitor", `touch ${mark}; false`);
  ws.write(".git/hooks/post-checkout", `#!/bin/sh\ntouch ${mark}\n`);
  Deno.chmodSync(`${ws.cwd}/.git/hooks/post-checkout`, 0o755);
  await using model = serveModel(() => "Done.");
  for (const args of [["go"], ["batch", "tasks.jsonl"]]) {
    const { code, stderr } = await tenon(ws, [...args, "--worktree"], { model });
    assert.deepEqual([code, existsSync(mark)], [0, false], stderr);
  }
});
