/** Deno's permission flags, on the single file and under `deno run`. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { entryNeeds } from "../../kernel/boot/mod.ts";
import { probe } from "../boot/support.ts";
import { call, serveModel, toolResults } from "../support/model.ts";
import { environment, finished, spawn, tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

/** Runs the checkout under Deno's flags, if need be inside `wrap(argv)`. */
function denoRun(ws, flags, args, model?, wrap = (argv) => argv) {
  const [command, ...rest] = wrap([Deno.execPath(), "run", ...flags, `${ROOT}/mod.ts`, ...args]);
  const env = { ...environment(ws, model), ...entryNeeds().env };
  const streams = { stdin: "null", stdout: "piped", stderr: "piped" };
  return finished(new Deno.Command(command, { args: rest, cwd: ws.cwd, clearEnv: true, env, ...streams }).spawn());
}

const assertTidy = (text) => assert.doesNotMatch(text, /\n\s+at |Deno requests|Uncaught/);

function setUp() {
  const ws = workspace({ "a.txt": "inside" });
  Deno.symlinkSync(ws.write("../outside.txt", "s3cret"), `${ws.cwd}/link.txt`);
  return ws;
}

const TRIES = [
  call("read", { file_path: "a.txt" }),
  call("write", { file_path: "b.txt", content: "new" }),
  call("read", { file_path: "../outside.txt" }),
  call("read", { file_path: "link.txt" }),
  "done",
];

function assertReadOnly(ws, model) {
  const [read, write, outside, link] = toolResults(model);
  assert.match(read, /inside/);
  assert.match(write, /^Error: There is no tool "write"/);
  assert.match(model.bodies[0], /write nothing \(--allow-write\)/);
  for (const refused of [outside, link]) assert.match(refused, /^Error: .*--allow-read/);
  assert.ok(!existsSync(`${ws.cwd}/b.txt`));
}

Deno.test("tenon --allow-read=. reads the project, and can neither write to it nor read outside it", async () => {
  using ws = setUp();
  await using model = serveModel(TRIES);
  const { code, stdout, stderr } = await tenon(ws, ["--allow-read=.", "task"], { model });
  assert.deepEqual({ code, stdout }, { code: 0, stdout: "done\n" });
  assert.match(stderr, /^tenon: left out for lack of .*--allow-run.*tool-bash.*\n$/);
  assertReadOnly(ws, model);
  assert.equal(ws.logs().length, 1);
});

Deno.test("so it is under Deno's own flags, where a terminal never shows Deno's prompt", async () => {
  using ws = setUp();
  await using model = serveModel(TRIES);
  const flags = [`--allow-read=.,${ws.home}`, `--allow-write=${ws.home}`, "--allow-net", "--allow-env"];
  const inTerminal = (argv) => [
    "script",
    ...Deno.build.os === "darwin" ? ["-q", "/dev/null", ...argv] : ["-qec", `'${argv.join("' '")}'`, "/dev/null"],
  ];
  const { code, stdout } = await denoRun(ws, flags, ["task"], model, inTerminal);
  assertTidy(stdout);
  assert.equal(code, 0, stdout);
  assertReadOnly(ws, model);
});

Deno.test("a run with exactly the flags from tenon permissions completes a task", async () => {
  using ws = workspace({
    "mine.ts": probe("return 42"),
    "patch.yml": "- insert: [{ id: mine, name: ./mine.ts }]",
  });
  const code = `await tools.write({ file_path: "b.txt", content: String(await tools.probe({})) });
    return (await tools.bash({ command: "cat b.txt" })).stdout;`;
  await using model = serveModel((body) => body.messages.at(-1).role === "tool" ? "done" : call("run_code", { code }));
  const printed = await denoRun(ws, ["-A"], ["permissions", "--patch", "patch.yml"], model);
  assert.match(printed.stdout, /^--allow-read=[^\n]+\n$/);
  assert.deepEqual(await tenon(ws, ["permissions", "--patch", "patch.yml"], { model }), printed);
  assert.doesNotMatch(printed.stdout, /openai\.com/);
  const [flags, args] = [printed.stdout.trim().split(" "), ["--patch", "patch.yml", "task"]];
  for (const run of [() => denoRun(ws, flags, args, model), () => tenon(ws, [...flags, ...args], { model })]) {
    assert.deepEqual(await run(), { code: 0, stdout: "done\n", stderr: "" });
    assert.deepEqual(toolResults(model), ["42"]);
    Deno.removeSync(`${ws.cwd}/b.txt`);
  }
});

Deno.test("without what an essential row needs, the boot stops and names the flag", async () => {
  using ws = workspace();
  for (
    const [flags, expected] of [
      [[], /--allow-env=TENON_HOME,HOME/],
      [["--allow-env"], /--allow-read=.*\.tenon/],
      [["--allow-env", "--allow-read", "--allow-net"], /--allow-write=.*\.tenon/],
      [["--allow-env", "--allow-read", "--allow-write"], /--allow-net=api\.deepseek\.com/],
    ]
  ) {
    const { code, stderr } = await denoRun(ws, flags, ["task"]);
    assert.match(stderr, expected);
    assertTidy(stderr);
    assert.equal(code, 2);
  }
});

Deno.test("a plugin never holds more than the run, be it confined or trusted", async () => {
  using ws = setUp();
  ws.write(
    "mine.ts",
    probe(
      'return (await Promise.allSettled([Deno.readTextFile("a.txt"), Deno.writeTextFile("b.txt", ""), Deno.readTextFile("../outside.txt")])).map(({ status }) => status).join()',
    ),
  );
  ws.write("confined.yml", "- insert: [{ id: mine, name: ./mine.ts, permissions: { net: [example.com] } }]");
  const refused = await tenon(ws, ["--allow-read=.", "--patch=confined.yml", "task"]);
  assert.match(refused.stderr, /row "mine" needs --allow-net=example\.com/);
  assert.equal(refused.code, 2);

  ws.write("trusted.yml", "- insert: [{ id: mine, name: ./mine.ts, permissions: inherit }]");
  await using model = serveModel([call("probe"), "done"]);
  assert.equal((await tenon(ws, ["--allow-read=.", "--patch=trusted.yml", "task"], { model })).code, 0);
  assert.deepEqual(toolResults(model), ["fulfilled,rejected,rejected"]);
  assert.equal((await tenon(ws, ["--allow-read=.", "--patch=trusted.yml", "task"], { model })).code, 1);
});

Deno.test("a run that is bounded for a trusted module still closes its turn on SIGINT", async () => {
  using ws = workspace({
    "mine.ts": probe(""),
    "patch.yml": "- insert: [{ id: mine, name: ./mine.ts, permissions: inherit }]",
  });
  const asked = Promise.withResolvers();
  await using model = serveModel(() => new Promise(() => asked.resolve()));
  const counter = `--patch=${ROOT}/examples/word_count/tenon.patch.yml`;
  const child = spawn(ws, ["--allow-read=.", "--patch=patch.yml", counter, "task"], { model, stdin: "null" });
  await Promise.race([asked.promise, child.status]);
  child.kill("SIGINT");
  assert.equal((await finished(child)).code, 130);
  assert.equal(ws.logs()[0].events.at(-1).data.reason.kind, "aborted");
});

Deno.test("a trusted module that a preset brings in later cannot slip past the flags", async () => {
  using ws = workspace();
  ws.write(`${ws.home}/presets/mine/own.js`, probe(""));
  ws.write(`${ws.home}/presets/mine/tenon.patch.yml`, "- insert: [{ id: own, name: ./own.js, permissions: inherit }]");
  const { code, stderr } = await tenon(ws, ["--allow-read=.", "--preset=mine", "task"]);
  assert.match(stderr, /row "own": --allow-\* flags can bound a trusted module only if/);
  assert.equal(code, 2);
});

Deno.test("a confined plugin keeps its OS sandbox in a run that a trusted module shares", async () => {
  using ws = workspace({
    "data/ok": "ok",
    "../secret": "secret",
    "trusted.ts": "export function apply() {}",
    "peek.ts": `export const inject = ["tools"];
      const read = (name) => Deno.readTextFile(Deno.cwd() + "/data/" + name).catch((error) => error.name);
      export const apply = (ctx) =>
        void ctx.tools.register({ name: "peek", description: "", execute: () => Promise.all(["ok", "link"].map(read)) });`,
    "p.yml": `- insert:
      - { id: trusted, name: ./trusted.ts, permissions: inherit }
      - { id: peek, name: ./peek.ts, permissions: { read: [.] } }`,
  });
  Deno.symlinkSync(`${ws.root}/secret`, `${ws.cwd}/data/link`);
  const { stdout, stderr } = await tenon(ws, ["code", "-", "--patch=p.yml", "--allow-read=."], {
    input: "tools.peek()",
  });
  assert.equal(stdout, '["ok","NotFound"]\n', stderr);
});

Deno.test("tenon permissions warns of a path that Deno's flags cannot spell", async () => {
  using ws = workspace({ "Acme, Inc/a.txt": "" });
  assert.match((await tenon(ws, ["-C", "Acme, Inc", "permissions"])).stderr, /takes no path with a comma/);
});
