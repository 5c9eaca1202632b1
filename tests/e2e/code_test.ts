import assert from "node:assert/strict";
import { until } from "../support/boot.ts";
import { call, serveModel, toolResults } from "../support/model.ts";
import { connect } from "../support/sdk.ts";
import { finished, spawn, tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

const ofType = (ws, type) => ws.logs()[0].events.filter((event) => event.type === type).map(({ data }) => data);

Deno.test("300 files are counted in two requests that hold none of their text", async () => {
  using ws = workspace(
    Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`d/${n}.md`, "zebra ".repeat(n + 1)])),
  );
  const code = `const { paths } = await tools.glob({ pattern: "**/*.md" });
    const files = await Promise.all(paths.map((file_path) => tools.read({ file_path })));
    return files.reduce((sum, { text }) => sum + text.split(/\\s+/).filter(Boolean).length, 0);`;
  await using model = serveModel([call("run_code", { code }), ({ messages }) => `${messages.at(-1).content} words.`]);
  assert.deepEqual(await tenon(ws, ["count the words"], { model }), { code: 0, stdout: "45150 words.\n", stderr: "" });
  assert.deepEqual(model.bodies.map((body) => body.includes("zebra")), [false, false]);
  assert.equal(ofType(ws, "tool/code-dispatch").filter(({ name, isError }) => name === "read" && !isError).length, 300);
});

Deno.test("a listener or a guard that denies write denies it inside a program", async () => {
  for (
    const rule of [
      `ctx.on("tools/pre-execute", (exec, next) => exec.name === "write" ? { kind: "deny", reason: "No" } : next())`,
      `ctx.tools.guard((exec) => exec.name === "write" ? "No" : undefined)`,
    ]
  ) {
    using ws = workspace({
      "deny.ts": `export const inject = ["tools"]; export function apply(ctx) { ${rule} }`,
      "deny.yml": "- insert: [{ id: deny, name: ./deny.ts, permissions: inherit }]",
    });
    const input = `await tools.write({ file_path: "a.txt", content: "x" })`;
    const { code, stderr } = await tenon(ws, ["code", "-", "--patch", "deny.yml"], { input });
    assert.equal(code, 1);
    assert.match(stderr, /Line 1: ToolCallError: No/);
    assert.throws(() => ws.read("a.txt"), Deno.errors.NotFound);
  }
});

Deno.test("each runaway ends with a clear error, the host is out of reach, and the next program runs", async () => {
  using ws = workspace({ "limits.yml": "- { id: code-runtime, config: { computeMs: 1500, memoryMb: 32 } }" });
  const cases = [
    ["while (true) {}", /timed out/],
    ["new Array(2 ** 32 - 1).includes(1)", /timed out/],
    ["const a = []; while (true) a.push(new ArrayBuffer(1e6))", /out of memory/],
    ["const f = () => f() + 1; f()", /Stack overflow/],
    ["await new Promise(() => {})", /can never settle/],
    ["await import('node:fs')", /Line 1: .*Cannot import "node:fs"/],
    ["tools.read.constructor('return [typeof Deno, typeof process, typeof fetch].join()')()", /^(undefined,?){3}$/],
    ["enum E { A = 2 }; console.log({ at: new URL('http://a.test').host }); E.A", /^{"at":"a.test"}\n2$/],
  ];
  await using model = serveModel([...cases.map(([code]) => call("run_code", { code })), "Done."]);
  assert.deepEqual(await tenon(ws, ["go", "--patch", "limits.yml"], { model }), {
    code: 0,
    stdout: "Done.\n",
    stderr: "",
  });
  cases.forEach(([, pattern], index) => assert.match(toolResults(model)[index], pattern));
});

Deno.test("tenon code prints the logs and then the whole value, with no key, as a logged session", async () => {
  using ws = workspace({ "my prog.ts": "\ufeffconsole.log('a', 1);\r\nreturn 'é'.repeat(200_000)", "a.txt": "old" });
  assert.deepEqual(await tenon(ws, ["code", "my prog.ts"]), {
    code: 0,
    stdout: `a 1\n${"é".repeat(200_000)}\n`,
    stderr: "",
  });
  assert.equal(ws.logs()[0].header.origin, "code");
  assert.deepEqual(ofType(ws, "turn/end"), [{ turn: 1, reason: { kind: "completed" } }]);

  const input = `await tools.edit({ file_path: "a.txt", old_string: "old", new_string: "new" }); return { ok: 1 }`;
  const lines = (await tenon(ws, ["code", "-", "--json"], { input })).stdout.trim().split("\n").map((line) =>
    JSON.parse(line)
  );
  const usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, costUsd: 0 };
  const { header, events } = ws.logs()[1];
  assert.deepEqual(lines, [...events, { type: "result", ok: true, sessionId: header.id, text: '{"ok":1}', usage }]);
  assert.equal(ws.read("a.txt"), "new");
});

Deno.test("tenon code exits 1 when the program fails or runs out of time, and 2 on bad usage", async () => {
  using ws = workspace({ "wide.ts": new Uint8Array([0xff, 0xfe, 49, 0]) });
  assert.deepEqual(await tenon(ws, ["code", "-"], { input: "console.log('so far');\nthrow new Error('Boom')" }), {
    code: 1,
    stdout: "so far\n",
    stderr: "tenon: Line 2: Error: Boom\n  2 | throw new Error('Boom')\n",
  });
  const late = await tenon(ws, ["code", "-", "--timeout", "1"], { input: "while (true) {}" });
  assert.deepEqual([late.code, /--timeout/.test(late.stderr)], [1, true]);
  for (const [args, message] of [[[], /Name one program/], [["gone.ts"], /Cannot read/], [["wide.ts"], /not UTF-8/]]) {
    const { code, stderr } = await tenon(ws, ["code", ...args]);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
});

Deno.test("a signal ends tenon code with the turn closed, even inside a native call", async () => {
  for (
    const [signal, exit, rest] of [["SIGINT", 130, "while (true) {}"], [
      "SIGTERM",
      143,
      "Array(2 ** 32 - 1).includes(1)",
    ]]
  ) {
    using ws = workspace({ "p.ts": `await tools.read({ file_path: "p.ts" }); ${rest}` });
    const child = spawn(ws, ["code", "p.ts"], { stdin: "null" });
    await until(() => Promise.try(() => ofType(ws, "tool/code-dispatch").length).catch(() => false));
    child.kill(signal);
    assert.equal((await finished(child)).code, exit);
    assert.equal(ofType(ws, "turn/end")[0].reason.kind, "aborted");
  }
});

Deno.test("a program fans out subagents that run programs, and so does a workflow", async () => {
  using ws = workspace();
  const code = `const direct = await Promise.all([1, 2].map((n) => tools.subagent({ prompt: "#" + n })));
    const { result } = await tools.workflow({ script: 'return parallel([3, 4].map((n) => () => agent("#" + n)))' });
    return [...direct.map(({ output }) => output), ...result].join()`;
  await using model = serveModel(({ messages }) => {
    if (messages.at(-1).role === "tool") return messages.at(-1).content;
    const n = JSON.stringify(messages.slice(1)).match(/#(\d)/)?.[1];
    return call("run_code", { code: n ? `${n} * 10` : code });
  });
  assert.deepEqual(await tenon(ws, ["go"], { model }), { code: 0, stdout: "10,20,30,40\n", stderr: "" });
});

Deno.test("the demo runs the main job with no key, and says that its model is scripted", async () => {
  const options = { args: ["run", "-A", "scripts/demo.ts"], cwd: ROOT, stdout: "piped", stderr: "piped" };
  const { code, stdout } = await finished(new Deno.Command(Deno.execPath(), options).spawn());
  assert.equal(code, 0);
  assert.match(stdout, /scripted[^]*300 files hold 104,850 words[^]*2 model requests[^]*301 tool calls/);
});

Deno.test("programs and commands run after the folder that Tenon started in is removed, or made anew", async () => {
  for (const isMadeAnew of [true, false]) {
    using ws = workspace({ "../other/a.txt": "text" });
    const code =
      'return (await tools.read({ file_path: "a.txt" })).text + (await tools.bash({ command: "ls" })).stdout';
    await using model = serveModel([call("run_code", { code }), "Done."]);
    await using client = connect(ws, { model });
    await client.request("initialize", { cwd: `${ws.root}/other` });
    Deno.removeSync(ws.cwd);
    if (isMadeAnew) Deno.mkdirSync(ws.cwd);
    await client.ask("s", "go");
    assert.deepEqual(toolResults(model), ["texta.txt\n"]);
  }
});
