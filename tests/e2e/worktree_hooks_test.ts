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

Deno.test("--worktree refuses a filter that only the repository's own config names, and runs the user's", async () => {
  using ws = workspace({
    ".gitattributes": "*.txt filter=odd",
    "sub/a.txt": "a",
    "tasks.jsonl": '{"prompt": "go"}',
    "inner.jsonl": '{"prompt": "go", "cwd": "sub"}',
  });
  commitAll(ws.cwd);
  const mark = `${ws.user}/ran`;
  const filter = `[filter "odd"]\nsmudge = touch ${mark} && cat\nclean = touch ${mark} && cat\n`;
  const config = ws.read(".git/config");
  ws.write(".git/config", config + filter);
  await using model = serveModel(() => "Done.");
  for (const args of [["go"], ["batch", "tasks.jsonl"], ["batch", "inner.jsonl"]]) {
    const { code, stdout, stderr } = await tenon(ws, [...args, "--worktree"], { model });
    assert.deepEqual([code > 0, existsSync(mark)], [true, false], stderr);
    assert.match(stdout + stderr, /filter\.odd\.smudge.*git config --global/);
  }

  ws.write(".git/config", `${config}[filter "lfs"]\nprocess = git-lfs filter-process\nrequired = true\n`);
  ws.write(`${ws.user}/.gitconfig`, filter);
  const { code, stderr } = await tenon(ws, ["go", "--worktree"], { model });
  assert.deepEqual([code, existsSync(mark)], [0, true], stderr);
});
