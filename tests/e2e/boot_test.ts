/** The single file itself: its launcher, its command line, and what it does not load. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { probe } from "../boot/support.ts";
import { until } from "../support/boot.ts";
import { call, serveModel } from "../support/model.ts";
import { spawn, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

Deno.test("nothing in a fresh clone starts or applies by itself", async () => {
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
  const { code, stdout, stderr } = await tenon(ws, ["task"], { model });
  assert.deepEqual([code, stdout], [0, "fine\n"]);
  assert.match(stderr, /^tenon: Not trusted, so passed over: .*\n$/);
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

Deno.test("a long-lived front end reloads a saved module, reports a bad edit, and goes on answering", async () => {
  const version = (number) => `export const apply = () => console.log("version ${number}");`;
  using ws = workspace({ "mine.ts": version(1), "patch.yml": "- insert: [{ id: mine, name: ./mine.ts }]" });
  const child = spawn(ws, ["sdk", "--patch=patch.yml"]);
  const seen = { stdout: "", stderr: "" };
  const reading = Object.keys(seen).map(async (name) => {
    for await (const text of child[name].pipeThrough(new TextDecoderStream())) seen[name] += text;
  });
  const writer = child.stdin.getWriter();
  const answers = async (id) => {
    await writer.write(new TextEncoder().encode(`{"jsonrpc":"2.0","id":${id},"method":"ping"}\n`));
    await until(() => seen.stdout.includes(`"id":${id}`));
  };
  try {
    await answers(1);
    ws.write("mine.ts", version(2));
    await until(() => seen.stderr.includes("version 2"));
    ws.write("patch.yml", "- insert: [");
    await until(() => /not reloaded: .*patch\.yml:1: invalid YAML/.test(seen.stderr));
    await answers(2);
  } finally {
    await writer.close();
    await Promise.all(reading);
  }
  assert.equal((await child.status).code, 0);
});
