import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import * as fc from "fast-check";
import { isHarmlessChange } from "../../plugins/policy/sandbox/_git_config.ts";
import { backend, session } from "../shell/support.ts";
import { workspace } from "../support/workspace.ts";

const outside = (cwd, script) => execFileSync("bash", ["-ec", script], { cwd, encoding: "utf8", stdio: "pipe" });
const INIT = "git init -q -b main . && git config user.name a && git config user.email a@example.com";
/** A repository with a subfolder, a remote that has the branch `topic`, a submodule, and two more work trees. */
const SET_UP = `mkdir ../lib && cd ../lib && ${INIT} && git commit -qm lib --allow-empty && cd ../project
  ${INIT} && mkdir sub && echo a >sub/a && echo top >top
  git -c protocol.file.allow=always submodule -q add ../lib lib && git add . && git commit -qm one
  git -C lib config user.name a && git -C lib config user.email a@example.com
  git remote add origin https://git.test/a.git && git update-ref refs/remotes/origin/topic HEAD
  git worktree add -q ../linked && git worktree add -q ../other`;

for (const name of ["bubblewrap", "landlock"]) {
  const test = (title, folder, body) =>
    Deno.test(`${name}: ${title}`, async () => {
      using ws = workspace();
      outside(ws.cwd, SET_UP);
      await using ctx = await session({ ws: { ...ws, cwd: `${ws.root}/${folder}` }, patch: backend(name) });
      const works = async (command) => {
        const { exitCode, stderr } = await ctx.sh(`set -e; ${command}`);
        assert.deepEqual([exitCode, stderr], [0, ""], command);
      };
      const fails = async (...commands) => {
        for (const command of commands) assert.notEqual((await ctx.sh(command)).exitCode, 0, command);
      };
      await body({ ctx, ws, works, fails });
    });

  for (const folder of ["project/sub", "linked", "linked/sub", "project/lib"]) {
    test(`git branches and commits from ${folder}, and nothing that it runs can be changed`, folder, async (t) => {
      await t.works("git switch -qc work; echo b >b; git add b; git commit -qm two; git branch -m done; git tag v1");
      assert.equal(outside(t.ctx.ws.cwd, "git log -1 --format=%s done"), "two\n");
      const git = `${t.ws.cwd}/.git`;
      const files =
        "config hooks/pre-commit modules/lib/config modules/lib/hooks/pre-commit worktrees/linked/commondir " +
        "worktrees/linked/gitdir worktrees/other/commondir worktrees/other/HEAD ../top ../../other/.git";
      await t.fails(...files.split(" ").map((file) => `echo >>${git}/${file}`));
      await t.fails(`mv ${git}/modules ${git}/m`, `mv ${git}/worktrees ${git}/w`, "git config core.fsmonitor ./x");
    });
  }

  test("branches track, remotes are added and work trees come and go", "project", async ({ ctx, ws, works }) => {
    await works("git switch -q topic; git branch -m renamed; git remote add fork git@git.test:me/a.git");
    await works("git config user.name 'Zoë #1'; git commit -qm x --allow-empty; git -C lib commit -qm x --allow-empty");
    assert.equal(outside(ws.cwd, "git rev-parse --abbrev-ref @{u}; git log -1 --format=%an"), "origin/topic\nZoë #1\n");
    await works("git switch -q main; git branch -qD renamed; git worktree add -q inner");
    await works("git -C inner commit -qm x --allow-empty");
    await works("git worktree remove inner");
    assert.doesNotMatch(ws.read(".git/config"), /renamed/);
    assert.deepEqual([ctx.warnings, existsSync(`${ws.cwd}/.git/config.lock`)], [[], false]);
  });

  test("config that runs a program or redirects a push is refused, and explained", "project", async (t) => {
    const before = t.ws.read(".git/config");
    await t.fails(
      "git config alias.x '!x'",
      "git config include.path ../x",
      "git config remote.origin.uploadpack x",
      "git remote set-url origin https://other.test/a.git",
      "git remote add near ./near",
      "git remote add helper ext::x",
      "git config branch.main.remote ./near",
      'cd .git; ln -s config config.lock; echo >mine; python3 -c \'import os; os.rename("config.lock", "config")\'',
    );
    Deno.removeSync(`${t.ws.cwd}/.git/config.lock`);
    assert.equal(t.ws.read(".git/config"), before);
    assert.match(
      await t.ctx.direct("git config core.pager x"),
      /sandbox protects git's config.*danger-full-access/,
    );
  });

  test("a .git file opens no repository that does not name its folder", "user", async ({ ctx, ws, fails }) => {
    for (const gitDir of [".git", ".git/worktrees/linked", ".git/modules/lib"]) {
      ws.write("../user/.git", `gitdir: ${ws.cwd}/${gitDir}\n`);
      await fails(`touch ${ws.cwd}/${gitDir}/new`);
    }
    assert.deepEqual(ctx.warnings, []);
  });

  test("a submodule's repository that a command makes is made inert", "project", async ({ ctx, ws, works }) => {
    const add = "git -c protocol.file.allow=always submodule -q add";
    await works(`${add} ${ws.root}/lib deps/plain`);
    assert.deepEqual(ctx.warnings, []);
    await works(`${add} ${ws.root}/lib deps/odd; git -C deps/odd config core.fsmonitor ./x`);
    assert.equal(outside(ws.cwd, "git -C deps/odd config core.fsmonitor || git -C deps/odd log --format=%s"), "lib\n");
  });

  test("a folder that holds a repository cannot be moved, and the result says why", "project", async ({ ctx }) => {
    assert.match(await ctx.direct("mv lib moved"), /protects \S+lib\/\.git.*folder that holds it be moved/);
  });
}

for (const name of ["bubblewrap", "landlock"]) {
  Deno.test(`${name}: the tracked files of a hidden folder do not look deleted`, async () => {
    const patch = [...backend(name), { id: "sandbox", config: { hide: ["private"] } }];
    await using ctx = await session({ patch, files: { "private/a": "a", "b": "b" } });
    outside(ctx.ws.cwd, `touch -d yesterday private/a && ${INIT} && git add . && git commit -qm one`);
    await ctx.sh("echo more >>b; git add -A; git commit -am two");
    assert.equal(outside(ctx.ws.cwd, "git show --name-status --format=%s"), "two\n\nM\tb\n");
  });

  Deno.test(`${name}: git works around tracked files that a rule denies, and the user's git still sees them`, async () => {
    const deny = ["Read(**/.env*)", "Read(./private/**)"];
    const odd = "it's [a] $dir/.env.é";
    const files = { ".env.example": "A=1\n", [odd]: "B=2\n", "private/a": "a\n", "src/b": "b\n" };
    await using ctx = await session({ patch: [...backend(name), { id: "approval", config: { deny } }], files });
    const prints = async (command, expected) => {
      const { exitCode, stdout, stderr } = await ctx.sh(`set -e; cd src; ${command}`);
      assert.deepEqual([exitCode, stdout, stderr], [0, expected, ""], command);
    };
    outside(ctx.ws.cwd, `${INIT} && git add . && git commit -qm one && echo mine >>.env.example`);

    await prints(
      "git status -s; echo 1 >>b; git diff --name-only; echo c >c; git add -A; git commit -qm two",
      "src/b\n",
    );
    assert.equal(outside(ctx.ws.cwd, "git status -s; git reset -q"), " M .env.example\n");
    await prints("echo 2 >>b; git stash -q; git stash pop -q; git commit -qam three; git reset -q --hard", "");
    assert.equal(
      outside(ctx.ws.cwd, "git diff --name-only @~2; git diff --name-only @~2 @"),
      ".env.example\nsrc/b\nsrc/c\nsrc/b\nsrc/c\n",
    );
    assert.match((await ctx.sh("cat .env.example")).stderr, /Permission denied/);

    const other = `cd $TMPDIR; mkdir other; cd other; ${INIT}; echo 1 >.env.example; git add .; git commit -qm one`;
    await prints(`${other}; git status -s; echo 2 >>.env.example; git status -s`, " M .env.example\n");
  });
}

Deno.test("a repository on which git hangs keeps no other command from running under a deny rule", async () => {
  await using ctx = await session({ patch: [{ id: "approval", config: { deny: ["Read(./a)"] } }], files: { a: "" } });
  outside(ctx.ws.cwd, `${INIT} && mkfifo .git/index`);
  assert.equal((await ctx.sh("echo ran")).stdout, "ran\n");
});

Deno.test("no change that is taken for harmless alters, in git's own reading, a setting that is not", async () => {
  using ws = workspace();
  const lines = [
    ...[
      "[core]",
      "[user]",
      '[branch "a"]',
      '[remote "o"]',
      '[remote "n"]',
      "[alias]",
      "[core] pager = x",
      "[branch.a]",
    ],
    ...["\tname = x", "\tname = x\\", "\tname = x\\\\", '\tname = "x', "\tmerge = x", "\tpager = x", "# [user] \\", ""],
    ...["\turl = https://a.test/", "\turl = ./x", "\tremote = o", "\tname = x\r[core]pager=x", " [core]"],
  ];
  const FREE = /^(user\.name|branch\..*|remote\.[no]\.url=https:.*)(=|$)/;
  const reading = (text) => {
    const { success, stdout } = new Deno.Command("git", { args: ["config", "-lf", ws.write("c", text)] }).outputSync();
    return success && new TextDecoder().decode(stdout).split("\n").filter((setting) => !FREE.test(setting));
  };
  const Line = fc.constantFrom(...lines);
  const Edit = fc.tuple(fc.nat(6), fc.nat(1), fc.array(Line, { maxLength: 2 }));
  let judged = 0;
  await fc.assert(
    fc.property(fc.array(Line, { maxLength: 6 }), fc.array(Edit, { minLength: 1, maxLength: 2 }), (old, edits) => {
      const changed = edits.reduce((text, [at, count, added]) => text.toSpliced(at, count, ...added), old);
      const [before, after] = [old, changed].map((text) => `[core]\n${text.join("\n")}\n`);
      if (before === after || !isHarmlessChange(before, after) || !reading(before)) return;
      judged++;
      assert.deepEqual(reading(after), reading(before));
    }),
    { seed: 7, numRuns: Number(Deno.env.get("RUNS") ?? 1200) },
  );
  assert.ok(judged > 50, `${judged}`);
});

Deno.test("a config of a great many odd lines is judged without filling the memory", () => {
  assert.equal(isHarmlessChange("[core]\n", `[core]\n${"[\n".repeat(100_000)}`), false);
});
