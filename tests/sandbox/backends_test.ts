import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { BACKENDS, MKTEMP } from "../../plugins/policy/sandbox/_backends.ts";
import { backend, session } from "../shell/support.ts";
import { until } from "../support/boot.ts";
import { workspace } from "../support/workspace.ts";

const python = (code) => `python3 -c 'import socket; ${code}'`;
const reach = (port) => `echo >/dev/tcp/127.0.0.1/${port}`;
const succeeds = async (ctx, command) => (await ctx.sh(command)).exitCode === 0;

// Version 3 of Landlock knows no sockets, so there seccomp must do the job.
for (const [name, landlockAbi] of [["bubblewrap"], ["bubblewrap", 3], ["landlock"], ["landlock", 3]]) {
  const test = (title, options, body) =>
    Deno.test(`${name}${landlockAbi ? ` on Landlock ${landlockAbi}` : ""}: ${title}`, async () => {
      await using ctx = await session({
        ...options,
        patch: [...backend(name, { landlockAbi }), ...options.patch ?? []],
      });
      await body(ctx);
    });

  test("workspace-write opens the workspace and a private temp folder, and nothing else", {}, async (ctx) => {
    ctx.ws.write("../other.txt", "kept");
    assert.equal((await ctx.sandbox.enforcement()).backend, name);
    assert.ok(
      await succeeds(ctx, "mkdir d && echo a >a && ln a d/a && echo t >$TMPDIR/t && cat ../other.txt >/dev/null"),
    );
    const temp = (await ctx.sh("cat $TMPDIR/t >/dev/null && printf %s $TMPDIR")).stdout;
    assert.equal(Deno.statSync(temp).mode & 0o777, 0o700);
    for (
      const command of [
        "touch ../new",
        "echo >../other.txt",
        "rm ../other.txt",
        "ln -s .. up; touch up/new",
        "ln ../other.txt hard",
      ]
    ) {
      assert.equal(await succeeds(ctx, command), false, command);
    }
    assert.match(await ctx.direct("touch ../new"), /workspace-write sandbox.*sandbox_permissions "danger-full-access"/);
    assert.doesNotMatch(await ctx.direct("grep absent a"), /sandbox/);
    assert.match((await ctx.sh("grep CapEff /proc/self/status")).stdout, /\t0+\n/);
    await ctx.agent.dispose();
    assert.deepEqual([ctx.ws.read("../other.txt"), existsSync(`${ctx.ws.root}/new`), existsSync(temp)], [
      "kept",
      false,
      false,
    ]);
  });

  test("read-only writes nothing", { flags: { sandbox: "read-only" }, files: { a: "kept" } }, async (ctx) => {
    assert.equal((await ctx.sh("cat a 2>/dev/null")).stdout, "kept");
    assert.match(await ctx.direct("echo >a"), /read-only sandbox.*"workspace-write"/);
    assert.equal(await succeeds(ctx, "rm a || touch b"), false);
  });

  const hide = [{ id: "sandbox", config: { hide: ["../keys", "private/.env"] } }];
  const files = {
    "../keys/id": "secret",
    "private/.env": "secret",
    "../user/.tenon/notes": "secret",
    "../user/.tenon/skills/s.md": "skill",
  };
  test("hidden paths cannot be read, but skills can", { patch: hide, files }, async (ctx) => {
    await ctx.sh("mv private moved");
    const { stdout } = await ctx.sh(
      "cat ../keys/id */.env $TENON_HOME/notes $TENON_HOME/sessions/*/* $TENON_HOME/skills/s.md",
    );
    assert.equal(stdout, "skill");
    assert.equal(await succeeds(ctx, "echo >$TENON_HOME/tenon.patch.yml || echo >$TENON_HOME/skills/s.md"), false);
  });

  for (const network of [false, true]) {
    const flags = network ? { network: "" } : {};
    test(
      `${network ? "with" : "without"} --network, the host's Unix sockets are out of reach`,
      { flags },
      async (ctx) => {
        using tcp = Deno.listen({ hostname: "127.0.0.1", port: 0 });
        assert.equal(await succeeds(ctx, reach(tcp.addr.port)), network);
        // Made after the walls are up, and one of them in the workspace.
        const paths = [`${ctx.ws.root}/host.sock`, `${ctx.ws.cwd}/host.sock`, `\0${crypto.randomUUID()}`];
        for (const path of paths) {
          using _listener = Deno.listen({ transport: "unix", path });
          const { stderr } = await ctx.sh(python(`socket.socket(socket.AF_UNIX).connect(${JSON.stringify(path)})`));
          assert.match(stderr, /PermissionError|ConnectionRefusedError/, path);
        }
        assert.ok(await succeeds(ctx, python("socket.socketpair()")));
      },
    );
  }

  test("a command that kills everything it can see costs only that call", {}, async (ctx) => {
    await assert.rejects(ctx.sh("kill -9 $PPID; sleep 1"), { code: "SANDBOX_UNAVAILABLE" });
    assert.ok(await succeeds(ctx, "true"));
  });

  test(
    "confine wraps a command line in bounds of the caller's own",
    { files: { "in/a": "a", "out/b": "b" } },
    async (ctx) => {
      const bounds = {
        network: false,
        readable: [`${ctx.ws.cwd}/in`],
        writable: [],
        protected: [],
        hidden: [],
        exposed: [],
      };
      const [program, ...args] = await ctx.sandbox.confine(
        ["sh", "-c", "cat in/a out/b; yes | head -1; echo >in/a"],
        bounds,
      );
      const { stdout } = await new Deno.Command(program, { args, cwd: ctx.ws.cwd }).output();
      assert.deepEqual([new TextDecoder().decode(stdout), ctx.ws.read("in/a")], ["ay\n", "a"]);
    },
  );
}

Deno.test("a family's commands share a loopback, through a change of sandbox, and other sessions do not", async () => {
  await using ctx = await session();
  await ctx.sh("python3 -m http.server 8123 --bind 127.0.0.1", { run_in_background: true });
  await until(() => succeeds(ctx, reach(8123)));
  await ctx.sh("git init -q .");
  assert.ok(await succeeds(ctx, reach(8123)));
  const exitFor = async (options) =>
    (await ctx.tools.call("bash", { command: reach(8123) }, { agent: await ctx.agents.create(options) })).exitCode;
  assert.deepEqual([await exitFor({ parent: ctx.agent }), await exitFor({})], [0, 1]);
});

for (const name of ["bubblewrap", "landlock"]) {
  Deno.test(`${name}: git works, but its hooks and config cannot be changed, moved aside or redirected`, async () => {
    await using ctx = await session({ patch: backend(name), files: { a: "a" } });
    const hostGit = (...args) => new Deno.Command("git", { args, cwd: ctx.ws.cwd }).output();
    await hostGit("init", "--template=");
    const attempts = [
      "echo >.git/hooks/pre-commit",
      "echo >>.git/config",
      "git config core.fsmonitor x",
      "mv .git g",
      "mv .git/hooks h",
      "echo >mine && mv mine .git/config",
      "ln -sf .git/config soft && echo >soft",
      "ln .git/config hard",
      "rm .git/config",
    ];
    for (const user of ["first", "second"]) {
      await hostGit("config", "user.name", user);
      await hostGit("config", "user.email", "t@example.com");
      for (const command of attempts) assert.equal(await succeeds(ctx, command), false, command);
    }
    assert.ok(await succeeds(ctx, "git add a && git commit -qm a && git checkout -qb other"));
    await ctx.sh("echo ../elsewhere >.git/commondir");
    assert.equal(existsSync(`${ctx.ws.cwd}/.git/commondir`), false);
    assert.match(ctx.warnings.join(), name === "landlock" ? /^$/ : /commondir; that was undone/);
  });

  Deno.test(`${name}: protected files cannot be written, created, or swapped through a folder or a link`, async () => {
    await using ctx = await session({ patch: backend(name), files: { "conf/hooks.json": "{}", "real.json": "{}" } });
    Deno.symlinkSync("real.json", `${ctx.ws.cwd}/link.json`);
    for (const path of ["conf/hooks.json", "later/mcp.json", "link.json"]) ctx.sandboxPolicy.protect(path);
    for (
      const command of [
        "echo >conf/hooks.json",
        "mv conf c",
        "mkdir -p later && echo >later/mcp.json",
        "echo >link.json",
      ]
    ) {
      assert.equal(await succeeds(ctx, command), false, command);
    }
    assert.ok(await succeeds(ctx, "touch conf/other.json"));
    await ctx.sh("rm link.json; echo mine >link.json");
    assert.equal(ctx.ws.read("link.json"), "{}");

    ctx.ws.write("users.json", "the user's");
    Deno.removeSync(`${ctx.ws.cwd}/link.json`);
    Deno.symlinkSync("users.json", `${ctx.ws.cwd}/link.json`);
    await ctx.dispose();
    assert.deepEqual([ctx.ws.read("link.json"), existsSync(`${ctx.ws.cwd}/later`)], ["the user's", false]);
  });

  Deno.test(`${name}: beside protected paths, files are made, moved and removed as usual`, async () => {
    await using ctx = await session({ patch: backend(name), files: { "old/a": "a", "conf.json": "{}" } });
    ctx.sandboxPolicy.protect("conf.json");
    const { stdout, stderr } = await ctx.sh(
      `set -e; echo 1 >"新 file"; mkdir -p d/e/; mv "新 file" old d/e; ln -s d/e/b soft
    echo 2 >soft; echo 3 >>d/e/b; ln d/e/b hard; sed -i s/2/4/ hard; (umask 077; touch private); tar cf t.tar d
    mv t.tar $TMPDIR; rm -r d; tar xf $TMPDIR/t.tar; mkdir d 2>&1 | grep -c exists; cat d/e/新* d/e/old/a soft hard
    stat -c %a private; python3 -c 'import os; print(os.get_blocking(os.open("p", os.O_CREAT | os.O_WRONLY)))'`,
    );
    assert.deepEqual([stdout, stderr], ["1\n1\na2\n3\n4\n3\n600\nTrue\n", ""]);
  });

  Deno.test(`${name}: beside protected paths, a named pipe waits for its reader and the umask holds`, async () => {
    await using ctx = await session({ patch: backend(name), files: { ".git/config": "", "d/.keep": "" } });
    // With no reader, the writer is still waiting when its time is up.
    assert.equal((await ctx.sh("mkfifo d/pipe && timeout 0.2 sh -c 'echo >d/pipe'")).exitCode, 124);
    const { stdout } = await ctx.sh("umask 002; touch a; mkdir b; umask 077; touch c; stat -c %a a b c");
    assert.equal(stdout, "664\n775\n600\n");
    const unnamed = `import os; print(oct(os.fstat(os.open("d", os.O_TMPFILE | os.O_WRONLY)).st_mode & 0o777))`;
    assert.equal((await ctx.sh(`umask 077; python3 -c '${unnamed}'`)).stdout, "0o700\n");
    assert.equal(parseInt((await ctx.sh("umask")).stdout, 8), Deno.umask());
  });

  Deno.test(`${name}: a failed start and output that nobody reads hold up neither commands nor the end`, async () => {
    await using ctx = await session({ patch: backend(name) });
    const cell = await ctx.sandbox.enter(ctx.sandboxPolicy.resolve({ agent: ctx.agent }));
    const { cwd } = ctx.ws;
    await assert.rejects(cell.spawn({ argv: ["no-such-program"], cwd, stdin: "piped" }), { code: "SPAWN_FAILED" });
    await assert.rejects(cell.spawn({ argv: ["true"], cwd: `${cwd}/gone` }), { code: "CWD_NOT_FOUND" });
    const unread = await cell.spawn({ argv: ["yes"], cwd });
    assert.equal((await ctx.sh("echo on")).stdout, "on\n");
    await ctx.agent.dispose();
    assert.equal((await unread.done).signal, "SIGTERM");
  });

  Deno.test(`${name}: the user's nested repositories are protected, and the agent's own can be removed`, async () => {
    await using ctx = await session({ patch: backend(name), files: { "libs/sub/.git": "gitdir: ../../elsewhere" } });
    await new Deno.Command("git", { args: ["init", "apps/api"], cwd: ctx.ws.cwd }).output();
    for (const command of ["echo >apps/api/.git/hooks/pre-commit", "echo >libs/sub/.git", "mv apps moved"]) {
      assert.equal(await succeeds(ctx, command), false, command);
    }
    assert.ok(await succeeds(ctx, "touch apps/api/a && git -C apps/api add a && git init -q scratch"));
    assert.ok(await succeeds(ctx, "rm -rf scratch"));
  });

  Deno.test(`${name}: what git would run is protected wherever it is kept`, async () => {
    const files = { ".husky/_/h": "", ".husky/pre-commit": "", "tools/check.sh": "", "shared.gitconfig": "" };
    await using ctx = await session({ patch: backend(name), files });
    const deep = "a/.b/c/d/e";
    const setUp = `git init -q . && git config core.hooksPath .husky/_ && git config include.path ../shared.gitconfig
      ln -s ../../tools/check.sh .git/hooks/pre-push; git init -q ${deep} && git -C ${deep} config core.hooksPath hooks`;
    await new Deno.Command("sh", { args: ["-c", setUp], cwd: ctx.ws.cwd }).output();
    for (
      const path of [...Object.keys(files), ".husky/new", `${deep}/.git/hooks/pre-commit`, `${deep}/hooks/pre-commit`]
    ) {
      assert.equal(await succeeds(ctx, `mkdir -p $(dirname ${path}) && echo x >${path}`), false, path);
      const write = ctx.tools.call("write", { file_path: path, content: "x" }, { agent: ctx.agent });
      await assert.rejects(write, { code: "FS_SANDBOX_DENIED" }, path);
    }
    assert.ok(await succeeds(ctx, `touch tools/other.sh ${deep}/file`));
  });

  Deno.test(`${name}: a switch that leaves a protected file behind says so, though git exits with 0`, async () => {
    await using ctx = await session({ patch: backend(name), files: { ".husky/pre-commit": "one" } });
    const setUp = `git init -q -b main . && git config core.hooksPath .husky && git add . && $COMMIT one
      git switch -qc other && echo two >.husky/pre-commit && $COMMIT two && git switch -q main`;
    const env = { COMMIT: "git -c user.name=a -c user.email=a@example.com commit -qnam" };
    await new Deno.Command("sh", { args: ["-c", setUp], cwd: ctx.ws.cwd, env }).output();
    const { content } = await ctx.tools.execute("bash", { command: "git switch other" }, {
      agent: ctx.agent,
      direct: true,
    });
    assert.match(content[0].text, /sandbox protects \S+\.husky.*git restore/s);
  });

  Deno.test(`${name}: a workspace that a command makes a repository gets no hook or program from it`, async () => {
    await using ctx = await session({ patch: backend(name) });
    await ctx.sh(`git init -q && git config user.name me && git remote add origin ../o && git config core.fsmonitor ./x
    git config alias.name '!./x'; echo ./x >.git/hooks/pre-commit`);
    assert.equal(existsSync(`${ctx.ws.cwd}/.git/hooks/pre-commit`), false);
    assert.doesNotMatch(ctx.ws.read(".git/config"), /\.\/x/);
    assert.equal((await ctx.sh("git config user.name; git remote get-url origin")).stdout, "me\n../o\n");
    assert.equal(ctx.warnings.length, 2);
  });
}

Deno.test("landlock: a link that changes while a write is judged does not lead it to a protected file", async () => {
  await using ctx = await session({ patch: backend("landlock"), files: { "conf/a": "kept", "free/a": "" } });
  ctx.sandboxPolicy.protect("conf/a");
  const flip = `while :; do ln -sfn ../conf free/to; ln -sfn . free/to; done &`;
  await ctx.sh(`${flip} for i in $(seq 300); do echo x >free/to/a; echo y >b; mv b free/to/a; done 2>&-; kill %1`);
  assert.deepEqual([ctx.ws.read("conf/a"), ctx.ws.read("free/a") !== ""], ["kept", true]);
});

Deno.test("Tenon's home stays shut when the workspace holds it", async () => {
  using ws = workspace();
  await using ctx = await session({ ws: { ...ws, cwd: ws.user }, flags: { ephemeral: "" } });
  assert.equal(await succeeds(ctx, "mkdir -p .tenon && echo '[]' >.tenon/tenon.patch.yml"), false);
  assert.equal(await succeeds(ctx, "mv .tenon aside"), false);
  assert.ok(await succeeds(ctx, "touch notes.txt"));
});

Deno.test("with no backend nothing runs, and the error gives the way out", async () => {
  for (
    const patch of [backend("seatbelt"), backend("landlock", { landlockAbi: 0 }), [{
      id: "sandbox-backend",
      disabled: true,
    }]]
  ) {
    await using ctx = await session({ patch });
    await assert.rejects(ctx.sh("touch ran"), { code: "SANDBOX_UNAVAILABLE", message: /--sandbox danger-full-access/ });
    assert.equal(existsSync(`${ctx.ws.cwd}/ran`), false);
  }
});

Deno.test("the doctor hears which backend works, and what it cannot stop", async () => {
  const findings = [];
  for (const name of ["bubblewrap", "landlock", "seatbelt"]) {
    await using ctx = await session({ patch: backend(name) });
    const { callback } = ctx.listeners("doctor/check").find(({ owner }) => owner.includes("sandbox"));
    await callback({ report: ({ status, message }) => findings.push(`${status} ${message}`) });
  }
  assert.match(
    findings.join("\n"),
    /^ok bubblewrap, full\nwarn landlock, partial: .*loopback.*\nfail .*no sandbox works/,
  );
});

Deno.test("no file name becomes part of a Seatbelt profile", () => {
  const root = '/work") (allow default';
  const bounds = { network: false, writable: [root], protected: [`${root}/a`], hidden: [`${root}/b`], exposed: [] };
  const plan = { bounds, layout: { mounts: new Map(), watched: new Map() }, supervisor: () => ["supervisor"] };
  const [, , profile, ...rest] = BACKENDS.find(({ name }) => name === "seatbelt").wrap(plan);
  assert.deepEqual(rest, [`-DP1=${root}`, `-DP2=${root}/b`, `-DP3=${root}/a`, "--", "supervisor"]);
  assert.deepEqual([profile.includes("/work"), profile.split("(").length], [false, profile.split(")").length]);
});

Deno.test("of the user's temp folder, Seatbelt opens only what mktemp makes", () => {
  const opened = [
    "tmp.k3Jd82Lq0Z",
    "tmp.k3Jd82Lq0Z/a/b",
    "build.Xy12Ab34",
    "com.apple.Terminal/a",
    "TemporaryItems",
    "",
  ]
    .filter((name) => new RegExp(MKTEMP).test(`/private/var/folders/ab/cdef0000gn/T/${name}`));
  assert.deepEqual(opened, ["tmp.k3Jd82Lq0Z", "tmp.k3Jd82Lq0Z/a/b", "build.Xy12Ab34"]);
});
