import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { pyright } from "../lsp/support.ts";
import { isRunning, uniqueSleep } from "../shell/support.ts";
import { until } from "../support/boot.ts";
import { call, serveModel, toolResults } from "../support/model.ts";
import { finished, spawn, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

/** What the model reads of each call. */
async function results(ws, calls, flags = [], options = {}) {
  await using model = serveModel([
    ...calls.map((each) => typeof each === "string" ? call("bash", { command: each }) : each),
    "done",
  ]);
  const { code, stderr } = await tenon(ws, [...flags, "go"], { model, ...options });
  assert.deepEqual([code, stderr], [0, ""]);
  return toolResults(model);
}

Deno.test("by default a command may write only in the workspace, and cannot read keys or change Tenon", async () => {
  using ws = workspace({ "../user/.ssh/id": "private", "my.yml": "[]" });
  const [inside, outside, key, patch, code, escalated] = await results(ws, [
    "echo made >a && cat a",
    "touch ../b",
    "cat ~/.ssh/id",
    "echo >>my.yml",
    "touch $XDG_CACHE_HOME/tenon/x",
    call("bash", { command: "touch ../b", sandbox_permissions: "danger-full-access", justification: "test" }),
  ], ["--patch", "my.yml"]);
  assert.equal(inside, "made");
  for (const refused of [outside, patch, code]) assert.match(refused, /Read-only file system/);
  assert.match(key, /No such file/);
  assert.match(escalated, /nobody to ask/);
  assert.equal(existsSync(`${ws.root}/b`), false);
});

for (const mode of ["workspace-write", "danger-full-access"]) {
  Deno.test(`commands inherit no secret and nothing of the launcher's (${mode})`, async () => {
    using ws = workspace();
    const env = {
      MY_TOKEN: "a",
      db_password: "b",
      TENON_X: "c",
      PLAIN: "d",
      TOKENIZERS_PARALLELISM: "false",
      KEYCLOAK_URL: "http://h",
      KEYCLOAK_ADMIN_PASSWORD: "e",
      DB_PASS: "f",
      MYSQL_PWD: "g",
      GH_PAT: "h",
      GIT_CONFIG_COUNT: "1",
      GIT_CONFIG_KEY_0: "a.b",
    };
    const [names] = await results(ws, [
      "compgen -e | grep -iE 'token|passw|tenon|plain|deno|key|git_config|_(pass|pwd|pat)$' | xargs",
    ], [
      "--sandbox",
      mode,
    ], { env });
    assert.equal(names, "KEYCLOAK_URL PLAIN TENON_HOME TENON_SESSION_ID TOKENIZERS_PARALLELISM");
  });
}

for (
  const [mode, signal] of [["danger-full-access", "SIGTERM"], ["workspace-write", "SIGINT"], [
    "workspace-write",
    "SIGKILL",
  ]]
) {
  Deno.test(`S4 ${signal} leaves no command running (${mode})`, async () => {
    using ws = workspace();
    const sleep = uniqueSleep();
    await using model = serveModel([call("bash", { command: `${sleep} & wait` })]);
    const child = spawn(ws, ["--sandbox", mode, "go"], { model, stdin: "null", env: { TMPDIR: ws.root } });
    await until(() => isRunning(sleep));
    child.kill(signal);
    assert.equal((await finished(child)).code, { SIGINT: 130, SIGTERM: 143, SIGKILL: 137 }[signal]);
    if (signal === "SIGKILL") await until(() => !isRunning(sleep));
    assert.equal(isRunning(sleep), false);
  });
}

Deno.test("without bubblewrap on the PATH, Landlock confines commands, and a project's own bwrap is never run", async () => {
  using ws = workspace();
  ws.write("bin/bwrap", '#!/bin/sh\n: >"${0%/*}/ran"\n', { mode: 0o755 });
  Deno.mkdirSync(`${ws.root}/path`);
  Deno.symlinkSync("/bin/bash", `${ws.root}/path/bash`);
  const [inside, outside] = await results(ws, ["echo >a", "echo >../b"], [], {
    env: { PATH: `${ws.cwd}/bin:${ws.root}/path` },
  });
  assert.deepEqual([inside, /Permission denied/.test(outside), existsSync(`${ws.cwd}/bin/ran`)], [
    "(no output)",
    true,
    false,
  ]);
});

for (const mode of ["workspace-write", "danger-full-access"]) {
  Deno.test(`--allow-* flags bound commands (${mode})`, async () => {
    using ws = workspace({ "out/.keep": "", "a": "in", "../secret": "out" });
    using server = Deno.listen({ hostname: "127.0.0.1", port: 0 });
    const flags = [
      "--sandbox",
      mode,
      "--network",
      "--allow-run",
      "--allow-read=.",
      "--allow-write=out",
      "--allow-env=SHOWN",
    ];
    const tries = [
      "cat a",
      "cat ../secret",
      "touch out/x",
      "touch x",
      `: >/dev/tcp/127.0.0.1/${server.addr.port}`,
      "printenv SHOWN",
      "printenv OTHER",
    ];
    const texts = await results(ws, tries, flags, { env: { SHOWN: "1", OTHER: "2" } });
    assert.deepEqual(texts.map((text) => !text.includes("exit code")), [true, false, true, false, false, true, false]);
  });
}

Deno.test("the full preset has terminals, and a configured language server answers", async () => {
  using ws = workspace({ "a.py": "x: int = 'text'\n" });
  const patch = ws.write("../lsp.yml", JSON.stringify([{ id: "lsp", config: { servers: { pyright } } }]));
  const [, screen, diagnostics] = await results(ws, [
    call("terminal_open", { type: "shell" }),
    call("terminal_send", { sessionId: "terminal-1", text: "tty; echo $((6 * 7))" }),
    call("lsp", { operation: "diagnostics", file_path: "a.py" }),
  ], ["--preset", "full", "--patch", patch]);
  assert.match(screen, /^\/dev\/pts\/\d+\n42$/m);
  assert.match(diagnostics, /^a.py:1:10 error: /);
});

Deno.test("on Landlock alone, a command works beside a loaded patch but cannot change it", async () => {
  const patch = "- { id: sandbox-backend, config: { backends: [landlock] } }";
  using ws = workspace({ "my.yml": patch });
  const [made, refused] = await results(ws, ["echo made >a && cat a", "echo >>my.yml || mv a my.yml"], [
    "--patch=my.yml",
  ]);
  assert.deepEqual([made, ws.read("my.yml")], ["made", patch]);
  assert.match(refused, /Permission denied/);
});

for (const flags of [[], ["--network"], ["--sandbox", "danger-full-access"]]) {
  Deno.test(`a URL with a password is withheld whole, but for a proxy that commands can use (${flags})`, async () => {
    using ws = workspace();
    const env = {
      DATABASE_URL: "postgres://u:p@h/db",
      BROKERS: "redis://:p@ss@a:1,amqp://u:p/q@b",
      JDBC: "jdbc:mysql://h/db?user=u&password=p&ssl=1",
      PLAIN: 'http://h:80/@scope ssh://git@h:22/a http://[::1]:80/a@b {"a":"http://h:80","b":"c@d"}',
      ftp_proxy: "http://u:p@h:1",
    };
    const [seen] = await results(ws, [`printenv ${Object.keys(env).join(" ")}; true`], flags, { env });
    assert.deepEqual(seen.split("\n"), [env.PLAIN, ...flags.length ? [env.ftp_proxy] : []]);
  });
}

Deno.test("the model is told which variables are withheld, and the user can pass any", async () => {
  using ws = workspace({ "env.yml": "- { id: sandbox, config: { env: [DATABASE_URL, 'DJANGO_*'] } }" });
  const env = { DATABASE_URL: "postgres://u:p@h/db", DJANGO_SECRET_KEY: "a", GH_PAT: "b", MY_TOKEN: "c" };
  const everything = ["--allow-read", "--allow-write", "--allow-run"];
  for (
    const [flags, passed, told] of [
      [["--patch", "env.yml"], "DATABASE_URL DJANGO_SECRET_KEY", /get DEEPSEEK_API_KEY, GH_PAT, MY_TOKEN, unless/],
      [["--patch", "env.yml", "--sandbox", "danger-full-access"], "DATABASE_URL DJANGO_SECRET_KEY", /GH_PAT/],
      [[...everything, "--allow-env=GH_PAT,MY_*"], "GH_PAT", /get MY_TOKEN, unless/],
    ]
  ) {
    const command = `compgen -e | grep -E '${Object.keys(env).join("|")}' | xargs`;
    await using model = serveModel([call("bash", { command }), "done"]);
    await tenon(ws, [...flags, "go"], { model, env });
    assert.deepEqual(toolResults(model), [passed]);
    assert.match(JSON.stringify(model.requests[0].messages), told);
  }
});
