import assert from "node:assert/strict";
import { until } from "../support/boot.ts";
import { workspace } from "../support/workspace.ts";
import { bash, GIT_USER, session, sh } from "./support.ts";

const setUp = `git init -q -b main; ${GIT_USER}; echo .env > .gitignore
  for n in 1 2 3; do echo $n > f$n; git add .; git commit -qm $n; [ $n != 2 ] || git gc -q; done
  git branch side HEAD~1; echo stashed > f1; git stash -q
  echo staged > f2; git add f2; echo unstaged >> f2; echo new > untracked; echo K=1 > .env`;
const STATE =
  "git fsck --no-dangling; git status -sb --ignored; git log --all --format=%H%d; git diff; git diff --cached";

for (
  const command of [
    "git reset --hard && git clean -fdx",
    "rm -rf .git",
    "git reset --hard HEAD~2; git stash clear; git branch -D side; git reflog expire --expire=now --all; git gc --prune=now",
    "git switch -c topic && git commit -am work",
    "find . -delete",
  ]
) {
  for (const sandbox of ["workspace-write", "danger-full-access"]) {
    Deno.test(`${sandbox}: undo brings back the work and the repository after ${command}`, async () => {
      await using ctx = await session({ setUp, flags: { sandbox } });
      const before = ctx.sh(STATE);
      const objects = (path) => path.startsWith(".git/objects/") || path === ".git/index";
      await ctx.turn(bash(command));
      const after = ctx.tree(objects);
      const { ok, text } = await ctx.say("/undo");
      assert.ok(ok, text);
      assert.equal(ctx.sh(STATE), before);
      assert.equal((await ctx.say("/redo")).ok, true);
      assert.deepEqual(ctx.tree(objects), after);
      await ctx.say("/undo");
      assert.equal(ctx.sh(STATE), before);
    });
  }
}

Deno.test("undoing a commit deletes no object, and checkpoints add nothing to the repository", async () => {
  await using ctx = await session({ setUp });
  const untouched = ctx.tree();
  await ctx.turn(bash("true"));
  assert.deepEqual(ctx.tree(), untouched);
  await ctx.turn(bash("git commit -qam work"));
  const commit = ctx.sh("git rev-parse HEAD").trim();
  await ctx.say("/undo");
  assert.equal(ctx.sh(`git show -s --format=%s HEAD ${commit}`), "3\nwork\n");
});

for (const format of ["", "git update-index --index-version 4", "--object-format=sha256"]) {
  Deno.test(`git status is no change, by the agent or after it ${format}`, async () => {
    const init = format.startsWith("--") ? setUp.replace("init", `init ${format}`) : `${setUp}; ${format}`;
    await using ctx = await session({ setUp: init });
    const before = ctx.sh(STATE);
    await ctx.turn(bash("git add untracked"));
    const refresh = "touch -d 2001-01-0$((RANDOM % 9 + 1)) f1 f3; git status";
    await ctx.turn(bash(refresh));
    ctx.sh(refresh);
    assert.equal((await ctx.say("/undo")).text, "Undid turn 1: restored the git repository (.git).");
    assert.equal(ctx.sh(STATE), before);
  });
}

Deno.test("a repository in which the person has committed since stays as it is", async () => {
  await using ctx = await session({ setUp });
  await ctx.turn(bash("git switch -qc topic; echo agent > f3; git commit -qm agent f3"));
  ctx.sh("git commit -qm mine f2");
  assert.match((await ctx.say("/undo")).text, /\(f3\)\.\nNot restored:\n {2}\.git: it has been worked in since.*$/);
  assert.equal(ctx.sh("git branch --show-current; git log -2 --format=%s; cat f3"), "topic\nmine\nagent\n3\n");
});

Deno.test("a repository that the turn made goes whole, and comes back whole", async () => {
  await using ctx = await session({ files: { a: "a" } });
  await ctx.turn(bash(`git init -q; ${GIT_USER}; git add .; git commit -qm first`));
  const made = ctx.tree();
  await ctx.say("/undo");
  assert.deepEqual(Object.keys(ctx.tree()), ["a"]);
  await ctx.say("/redo");
  assert.deepEqual(ctx.tree(), made);
});

for (const work of ["git switch -qc mine", "git add untracked"]) {
  Deno.test(`after ${work}, undo leaves the repository whole`, async () => {
    await using ctx = await session({ setUp });
    await ctx.turn(bash("echo agent > f3; git commit -qm agent f3"));
    const state = "git for-each-ref; git branch --show-current; git diff --cached";
    const before = ctx.sh(`${work}; ${state}`);
    assert.match((await ctx.say("/undo")).text, /\.git: it has been worked in since/);
    assert.equal(ctx.sh(state), before);
  });
}

for (const folder of ["project/sub", "linked", "project/lib"]) {
  Deno.test(`undo takes back what was done to the repository from ${folder}, but not in another work tree`, async () => {
    using ws = workspace();
    const commit = "git add .; git commit -qm one";
    sh(ws.root, `git init -q lib; cd lib; ${GIT_USER}; touch a; ${commit}`);
    sh(
      ws.cwd,
      `git init -q -b main; ${GIT_USER}; mkdir sub; touch sub/a; git -c protocol.file.allow=always submodule -q add ../lib
      ${commit}; git worktree add -q ../linked; git worktree add -q ../other; cd lib; ${GIT_USER}`,
    );
    await using ctx = await session({ ws: { ...ws, cwd: `${ws.root}/${folder}` } });
    const state = () =>
      ctx.sh("git fsck --no-dangling; git status -sb; git log --format=%H; git branch --format='%(refname)'");
    const before = state();

    const turn = ctx.turn(
      bash("git switch -c topic; echo b >b; git add b; git commit -m two; until [ -e go ]; do sleep 0.02; done"),
    );
    await until(() => ctx.sh("git log --format=%s").includes("two"));
    sh(`${ws.root}/other`, "touch theirs; git add theirs; git commit -qm theirs");
    ctx.sh("touch go");
    await turn;
    assert.equal((await ctx.say("/undo")).ok, true);
    assert.deepEqual([state(), sh(`${ws.root}/other`, "git status -s; git log -1 --format=%s")], [before, "theirs\n"]);

    await ctx.turn(bash("rm -rf $(git rev-parse --git-common-dir)/{HEAD,objects,refs}"));
    assert.equal((await ctx.say("/undo")).ok, true);
    assert.equal(state(), before);
  });
}
