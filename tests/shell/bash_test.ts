import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { until } from "../support/boot.ts";
import { isRunning, session, uniqueSleep } from "./support.ts";

const OK = { exitCode: 0, signal: null, timedOut: false, stdout: "", stderr: "" };

for (const sandbox of ["workspace-write", "danger-full-access"]) {
  const test = (name, body) =>
    Deno.test(`${name} (${sandbox})`, async () => {
      await using ctx = await session({ flags: { sandbox }, files: { "sub dir/a.txt": "a" } });
      await body(ctx);
    });

  test("an exit code, a signal and both streams are results, and each call is a new shell", async ({ sh, direct }) => {
    assert.deepEqual(await sh("x=1; echo out; echo err >&2; exit 3"), {
      ...OK,
      exitCode: 3,
      stdout: "out\n",
      stderr: "err\n",
    });
    assert.deepEqual(await sh("echo -n $x; kill -9 $$"), { ...OK, exitCode: null, signal: "SIGKILL" });
    assert.equal(await direct("echo out; echo err >&2; exit 3"), "out\n[stderr]\nerr\n[exit code: 3]");
    assert.equal(await direct("true"), "(no output)");
    assert.equal((await sh("ls", { workdir: "sub dir" })).stdout, "a.txt\n");
    assert.equal((await sh("yes | head -1")).stderr, "");
  });

  test("S1 a command that reads stdin sees its end at once", async ({ sh }) => {
    assert.deepEqual(await sh("cat"), OK);
  });

  test("S2 no editor, pager or terminal prompt can block", async ({ sh }) => {
    const git = "git -c user.name=t -c user.email=t@example.com -c core.editor=vi -c core.pager=less";
    const { stderr, exitCode } = await sh(`git init -q . && git add . && EDITOR=vi ${git} commit`);
    assert.deepEqual([exitCode, /empty commit message/.test(stderr)], [1, true]);
    assert.equal((await sh(`${git} commit -qm first && ${git} --paginate log --format=%s`)).stdout, "first\n");
    assert.match((await sh("read -r password </dev/tty")).stderr, /No such device/);
  });

  test("S3 a background child that holds the pipes does not delay the result", async ({ sh }) => {
    for (const start of ["sleep 600", "setsid sleep 600", "while :; do echo >&2; sleep 0.01; done", "yes >&2"]) {
      const { stdout, timedOut } = await sh(`${start} & echo $!`);
      assert.deepEqual([/^\d+\n$/.test(stdout), timedOut], [true, false]);
      assert.deepEqual(await sh(`kill ${stdout}`), OK, "it lives on, and a later command can stop it");
    }
  });

  test("S4 a timeout, a cancel and an exit each kill a grandchild that ignores SIGTERM", async (ctx) => {
    const sleeps = [uniqueSleep(), uniqueSleep(), uniqueSleep()];
    const stubborn = (sleep) => `echo begun; (trap '' TERM; ${sleep}; :) &`;
    const cancel = new AbortController();
    const timedOut = ctx.sh(`${stubborn(sleeps[0])} wait`, { timeoutMs: 2000 });
    const cancelled = ctx.direct(`${stubborn(sleeps[1])} wait`, {}, cancel.signal);
    await ctx.sh(stubborn(sleeps[2]));
    await until(() => sleeps.slice(1).every(isRunning));
    cancel.abort();
    assert.match(await cancelled, /^Error: The command was cancelled.*\nbegun\n$/);
    assert.deepEqual(await timedOut, { ...OK, exitCode: null, signal: "SIGTERM", timedOut: true, stdout: "begun\n" });
    assert.deepEqual(sleeps.map(isRunning), [false, false, true]);
    await ctx.dispose();
    assert.equal(isRunning(sleeps[2]), false);
  });

  test("S5 of 200 MB the model gets the head, the tail and a file; a program gets all or an error", async ({ sh, direct }) => {
    const text = await direct("echo first; yes 0123456789 | head -c 200000000; echo last");
    assert.match(text, /^first\n[^]*The middle of 200000011 bytes is left out[^]*last$/);
    assert.ok(text.length < 50_000);
    const [file] = text.match(/\/\S+\/spill\/\S+\w/);
    assert.equal((await sh(`head -1 ${file}; stat -c '%s %a' ${file}`)).stdout, `first\n${64 * 2 ** 20} 600\n`);
    assert.equal((await sh("seq 1000000")).stdout.split("\n").length, 1_000_001);
    await assert.rejects(sh("head -c 40000000 /dev/zero"), { code: "OUTPUT_TOO_LARGE" });
  });

  test("S6 binary output is harmless, and a character split over two reads is intact", async ({ sh, direct }) => {
    const split = String.raw`printf '\xe4\xb8'; sleep 0.1; printf '\xad\xff'`;
    assert.deepEqual([(await sh(split)).stdout, await direct(split)], ["中\ufffd", "中\ufffd"]);
    assert.ok((await direct("head -c 300000 /dev/urandom")).isWellFormed());
    assert.doesNotMatch(await direct("yes 中文字 | tr -d '\\n' | head -c 900000"), /\ufffd/);
  });

  test("S7 a working folder that is gone is named", async ({ sh, ws }) => {
    await assert.rejects(sh("true", { workdir: "nowhere" }), { code: "CWD_NOT_FOUND", message: /project\/nowhere/ });
    Deno.renameSync(ws.cwd, `${ws.cwd}-moved`);
    await assert.rejects(sh("true"), { code: "CWD_NOT_FOUND", message: new RegExp(ws.cwd) });
  });

  test("a command longer than one argument may be runs unchanged", async ({ sh, ws }) => {
    const text = "$x 😀 `y`\n".repeat(30_000);
    assert.deepEqual(await sh(`cat > long.txt <<'END'\n${text}END\nset -- $(echo a b); echo $#`), {
      ...OK,
      stdout: "2\n",
    });
    assert.equal(ws.read("long.txt"), text);
  });

  test("a background job streams its output and dies when killed", async ({ sh, jobs, agent, ws }) => {
    const sleep = uniqueSleep();
    const { jobId } = await sh(`echo ready; touch up; ${sleep}`, { run_in_background: true });
    await until(() => existsSync(`${ws.cwd}/up`) && isRunning(sleep));
    assert.equal(await until(() => jobs.read(agent, jobId).text), "ready\n");
    assert.equal((await jobs.kill(agent, jobId)).status, "killed");
    assert.equal(isRunning(sleep), false);
    await assert.rejects(sh("true", { run_in_background: true, workdir: "nowhere" }), { code: "CWD_NOT_FOUND" });
  });
}

Deno.test("a blank command is refused", async () => {
  await using ctx = await session();
  await assert.rejects(ctx.sh(" "), { code: "INVALID_ARGS" });
});

Deno.test("two shells, or none, fail the boot", async () => {
  await assert.rejects(session({ patch: [{ id: "shell-pwsh", when: { os: [Deno.build.os] } }] }), /"shell"/);
  await assert.rejects(session({ patch: [{ id: "shell-bash", disabled: true }] }), /shell/);
});

Deno.test("no job is started whose output the agent has no tool to read", async () => {
  await using ctx = await session({ flags: { preset: "minimal" } });
  await assert.rejects(ctx.sh("true", { run_in_background: true }), { code: "NO_JOBS" });
});
