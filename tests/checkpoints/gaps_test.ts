import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { dangerOf } from "../../plugins/execution/checkpoints/_gaps.ts";
import { world } from "../remote/worlds.ts";
import { logged, until } from "../support/boot.ts";
import { bash, GIT_USER, session, write } from "./support.ts";

const REFUSED = /needs approval.*undo could not take that back/;

Deno.test("commands that destroy work or history are told from those that do not", () => {
  const destroys = (command) => Object.values(dangerOf(command)).some(Boolean);
  const harmful = [
    ...[
      "rm a",
      "make && sudo /bin/rm -rf x",
      "ls | xargs rm -f",
      "find . -name '*.c' -delete",
      "git -C x reset --hard",
    ],
    ...["git clean -xdf", "git checkout -- .", "git checkout .", "git restore a", "git restore --staged --worktree a"],
    ...["git stash drop", "git branch -D x", "git gc --prune=now", "rm -r /tmp/x y", "rm /tmp/../etc/x"],
  ];
  const harmless = [
    ...["ls -l", "npm rm x", "git checkout main", "git checkout -b fix", "git reset HEAD a", "git restore --staged a"],
    ...["git clean -n", "git branch -d x", "git stash", "rm -rf /tmp/x $TMPDIR/y", "grep rm a", "git commit -m 'rm x'"],
  ];
  assert.deepEqual([...harmful, ...harmless].filter(destroys), harmful);
});

Deno.test("a file past the size limit is named once, and only a command that may reach it asks", async () => {
  await using ctx = await session({ files: { small: "" }, setUp: "mkdir data; truncate -s 101M data/big" });
  await ctx.turn(bash("true"), bash("rm small"));
  for (const command of ["rm -r data", "rm data/*", "git clean -fd"]) {
    await ctx.turn(bash(command));
    assert.match(ctx.result(), REFUSED);
  }
  assert.deepEqual(ctx.warnings, ["Undo does not cover what is too large to keep a copy of: data/big."]);

  ctx.on("approval/request", () => "allowed-once");
  await ctx.turn(bash("rm -r data"));
  assert.match((await ctx.say("/undo")).text, /data\/big: no copy of it was kept, as it was too large$/);
  assert.deepEqual((await ctx.checkpoints.undo(ctx.agent.session)).restored, ["small"]);
});

Deno.test("in a huge workspace that is said, destroying asks, and file tools are still covered", async () => {
  const patch = [{ id: "checkpoints", config: { maxFiles: 2 } }];
  await using ctx = await session({ files: { a: "a", b: "", c: "" }, patch });
  await ctx.turn(write("a", "new"), bash("rm b"));
  assert.match(ctx.result(), REFUSED);
  assert.deepEqual(logged(ctx.agent.session, "checkpoint/gap"), [{
    text: "Undo covers only the file tools here, not commands: the workspace holds over 2 files (maxFiles).",
  }]);
  await ctx.say("/undo");
  assert.equal(ctx.ws.read("a"), "a");
});

Deno.test("an edit made while the first command waits for approval stays the user's", async () => {
  await using ctx = await session({
    files: { mine: "old" },
    patch: [{ id: "approval", config: { ask: ["touch *"] } }],
  });
  ctx.on("approval/request", async () => {
    await until(() =>
      globSync(`${ctx.ws.home}/checkpoints/*/journal`).some((file) => /"seen"/.test(ctx.ws.read(file)))
    );
    ctx.ws.write("mine", "edited");
    const edited = performance.now();
    await until(() => performance.now() - edited > 100); // As long as a look ahead holds.
    return "allowed-once";
  });
  await ctx.turn(bash("touch made"));
  assert.deepEqual((await ctx.checkpoints.undo(ctx.agent.session)).restored, ["made"]);
  assert.equal(ctx.ws.read("mine"), "edited");
});

Deno.test("a command that makes the workspace huge still has its other changes undone", async () => {
  await using ctx = await session({ files: { z: "z" }, patch: [{ id: "checkpoints", config: { maxFiles: 3 } }] });
  await ctx.turn(bash("touch {1..9}; echo new > z"));
  assert.match((await ctx.say("/undo")).text, /no copy of it can be kept/);
  assert.equal(ctx.ws.read("z"), "z");
});

Deno.test("destroying history asks where the repository is a bare one outside the workspace", async () => {
  const setUp = `git init -q ../first; cd ../first; ${GIT_USER}; git commit -qm a --allow-empty
    git clone -q --bare . ../bare; git -C ../bare worktree add -q ../project`;
  await using ctx = await session({ setUp });
  await ctx.turn(bash("git reset --hard"));
  assert.match(ctx.result(), /is a bare one, outside the workspace/);
});

for (const kind of ["ssh", "e2b"]) {
  Deno.test(`${kind}: file tools are undone and redone, and destroying asks`, async () => {
    await using remote = await world(kind, { a: "old" }, { origin: "code" });
    const { ctx, agent, there, call, show } = remote;
    await call("write", { file_path: "a", content: "new" });
    await call("write", { file_path: "made/b", content: "b" });
    assert.match(await show("bash", { command: "rm a" }), /they run on another machine/);
    assert.deepEqual((await ctx.checkpoints.undo(agent.session)).restored, ["a", "made/b"]);
    assert.deepEqual([there.read("a"), [...Deno.readDirSync(there.cwd)].length], ["old", 1]);
    await ctx.checkpoints.redo(agent.session);
    assert.deepEqual([there.read("a"), there.read("made/b")], ["new", "b"]);
  });
}
