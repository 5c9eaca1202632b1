/** The single file itself: its launcher, its command line, and what it does not load. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { probe } from "../boot/support.ts";
import { call, serveModel } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

Deno.test("K6: nothing in a fresh clone starts or applies by itself", async () => {
  const touch = (name) => ({ command: "touch", args: [name] });
  using ws = workspace({
    "tenon.patch.yml": "{",
    ".tenon/tenon.patch.yml": "{",
    "deno.json": "{",
    "package.json": "{",
    ".env": "DEEPSEEK_BASE_URL=http://127.0.0.1:1\nTENON_HOME=.tenon",
    ".mcp.json": JSON.stringify({ mcpServers: { x: touch("started") } }),
    ".claude/settings.json": JSON.stringify({
      hooks: { SessionStart: [{ hooks: [{ type: "command", command: "touch started" }] }] },
    }),
  });
  await using model = serveModel(["fine"]);
  assert.deepEqual(await tenon(ws, ["task"], { model }), { code: 0, stdout: "fine\n", stderr: "" });
  assert.ok(!existsSync(`${ws.cwd}/started`));
});

Deno.test("a dump needs no key and writes nothing; bad config exits with 2", async () => {
  using ws = workspace({ "bad.yml": "- id: tools\n  confg: {}" });
  const { code, stdout } = await tenon(ws, ["--dump-config", "--preset", "code"]);
  assert.match(stdout, /# == bundle base, changed by --preset\n- id: presets\n/);
  assert.deepEqual([code, existsSync(ws.home)], [0, false]);
  assert.deepEqual(await tenon(ws, ["--patch", "bad.yml", "task"]), {
    code: 2,
    stdout: "",
    stderr: `tenon: ${ws.cwd}/bad.yml:2: row "tools": unknown key "confg". Did you mean "config"?\n`,
  });
});

Deno.test("what a plugin logs stays off stdout, and its cleanup runs before the exit", async () => {
  const source = `import "zod";${probe("return 1", 'console.log("up"); return () => console.log("down");')}`;
  for (const permissions of ["inherit", "{}"]) {
    using ws = workspace({
      "插件 #1/mine.ts": source,
      "patch.yml": `- insert: [{ id: mine, name: "./插件 #1/mine.ts", permissions: ${permissions} }]`,
    });
    await using model = serveModel([call("probe"), "done"]);
    const run = await tenon(ws, ["--patch=patch.yml", "task"], { model });
    assert.deepEqual(run, { code: 0, stdout: "done\n", stderr: "up\ndown\n" });
  }
});

Deno.test("it runs with no home folder to write to", async () => {
  using ws = workspace();
  await using model = serveModel(() => "fine");
  for (const HOME of ["", "/dev/null"]) {
    const env = { HOME, XDG_CACHE_HOME: "", TMPDIR: ws.root };
    const run = await tenon(ws, ["--ephemeral", "task"], { model, env: { ...env, TENON_HOME: ws.home } });
    assert.deepEqual(run, { code: 0, stdout: "fine\n", stderr: "" });
  }
});

Deno.test("bash completes commands, flags and their values", async () => {
  using ws = workspace();
  const script = ws.write("tenon.bash", (await tenon(ws, ["completions", "bash"])).stdout);
  const complete = async (...words) => {
    const program = 'source "$0"; COMP_WORDS=(tenon "$@"); COMP_CWORD=$#; _tenon; echo "${COMPREPLY[*]}"';
    const { stdout } = await new Deno.Command("bash", { args: ["-c", program, script, ...words] }).output();
    return new TextDecoder().decode(stdout).trim();
  };
  assert.equal(await complete("perm"), "permissions");
  assert.equal(await complete("task", "--dump-c"), "--dump-config");
  assert.equal(await complete("--tools", ""), "native code both");
  assert.equal(await complete("completions", "z"), "zsh");
  assert.equal((await tenon(ws, ["completions", "csh"])).code, 2);
});
