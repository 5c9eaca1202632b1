/** Programs as scripts, and runs whose output a script reads. */
import assert from "node:assert/strict";
import { dirname } from "node:path";
import { call, refusal, serveModel } from "../support/model.ts";
import { pty } from "../support/pty.ts";
import { connect } from "../support/sdk.ts";
import { environment, finished, spawn, TENON, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const SCHEMA = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
const resultOf = ({ stdout }) => JSON.parse(stdout.trimEnd().split("\n").at(-1));
const promptOf = ({ messages }) => messages.at(-1).content;

Deno.test("a program with a #! line is a command, with arguments and stdin", async () => {
  using ws = workspace();
  const env = environment(ws);
  const body = "return [args, await stdin(), await stdin()]";
  ws.write("own", `#!/usr/bin/env -S tenon code --\n${body}`, { mode: 0o755 });
  ws.write("shared", `#!/usr/bin/env -S tenon code\r\n${body}`, { mode: 0o755 });
  const line = String.raw`printf '\357\273\277é\0' | ./own --json "a b"; ./shared x --ephemeral -- -y </dev/null`;
  const options = { cwd: ws.cwd, env: { ...env, PATH: `${dirname(TENON)}:${env.PATH}` }, clearEnv: true };
  const child = new Deno.Command("sh", { args: ["-c", line], ...options, stdout: "piped", stderr: "piped" }).spawn();
  assert.deepEqual(await finished(child), {
    code: 0,
    stdout: '[["--json","a b"],"é\\u0000","é\\u0000"]\n[["x","-y"],"",""]\n',
    stderr: "",
  });
});

Deno.test("stdin that a program cannot have is an error, and stdin that it leaves is no hindrance", async () => {
  using ws = workspace({ "read.ts": "await stdin()", "quit.ts": "stdin(); throw 1" });
  for (
    const [file, input, reason] of [
      ["read.ts", Uint8Array.of(0xe9, 0x20), /not UTF-8/],
      ["read.ts", "x".repeat(2 ** 25 + 1), /over 32 MiB/],
      ["-", "await stdin()", /stdin held the program/],
    ]
  ) {
    const { code, stderr } = await tenon(ws, ["code", file], { input });
    assert.equal(code, 1);
    assert.match(stderr, reason);
  }
  const child = spawn(ws, ["code", "quit.ts"]);
  assert.equal((await finished(child)).code, 1);
  await child.stdin.close();
});

Deno.test("a terminal shows progress, and none of it is left", async () => {
  using ws = workspace({
    "job.ts": 'await tools.glob({ pattern: "*" }); console.log("half"); await tools.llm({ prompt: "?" }); 42',
  });
  const shown = Promise.withResolvers();
  await using model = serveModel([() => shown.promise]);
  await using terminal = await pty([TENON, "code", "job.ts"], { cwd: ws.cwd, env: environment(ws, model) });
  await terminal.waitFor(/\d+ s · 1 call · half/);
  shown.resolve("ok");
  assert.match(await terminal.waitFor("tokens in"), /^half\n42\n\d+ tokens in/);
});

Deno.test("10,000 rows, killed halfway and resumed: each is answered once, in small requests", async () => {
  const rows = Array.from({ length: 10_000 }, (_, n) => n);
  using ws = workspace({
    "job.ts": `const schema = ${JSON.stringify(SCHEMA)};
      const all = await Promise.all((await stdin()).split(",").map((prompt) => tools.llm({ prompt, schema })));
      return all.filter(({ value }, n) => value.n === n).length;`,
  });
  const answered = [];
  const halfway = Promise.withResolvers();
  let [held, isKilled] = [0, false];
  // Once every request that may be open is held here, all earlier answers have arrived.
  await using model = serveModel((body) => {
    if (isKilled || answered.length < 5000) return answered.push(+promptOf(body)) && `{"n":${promptOf(body)}}`;
    if (++held === 16) halfway.resolve();
    return child.status.then(() => "");
  });
  const child = spawn(ws, ["code", "job.ts"], { model });
  await new Blob([rows.join()]).stream().pipeTo(child.stdin);
  await halfway.promise;
  child.kill("SIGKILL");
  await finished(child);
  isKilled = true;

  const resumed = await tenon(ws, ["code", "--resume", ws.logs()[0].header.id, "job.ts"], {
    model,
    input: rows.join(),
  });
  assert.deepEqual(resumed, { code: 0, stdout: "10000\n", stderr: "" });
  assert.deepEqual(answered.sort((a, b) => a - b), rows);
  assert.ok(model.bodies.every((body) => body.length < 1500));
});

Deno.test("a resumed run has the model, the store and the answers of the last, and pays only for what is new", async () => {
  using ws = workspace({
    "job.ts": `const { output } = await tools.subagent({ prompt: "work" });
      const answers = await Promise.all(args.map((prompt) => tools.llm({ prompt })));
      store.set("runs", (store.get("runs") ?? 0) + 1);
      return [store.get("runs"), output, ...answers.map(({ text }) => text).sort()].join(" ");`,
  });
  await using model = serveModel((body, index) => promptOf(body) === "bad" ? refusal(400, "No.") : `r${index}`);
  const run = (...args) => tenon(ws, ["code", "job.ts", ...args], { model });
  const { stderr } = await run("--model=chosen", "a", "a", "bad");
  const [, id] = stderr.match(/--resume (\S+)/);
  const asked = model.requests.length;
  const again = await run("--resume", id, "a", "a");
  assert.match(again.stdout, /^1 r0 r\d r\d\n/);
  assert.equal(model.requests.length, asked);
  assert.equal((await run("--fork", id, "a", "a", "a")).stdout, `2${again.stdout.slice(1, -1)} r${asked}\n`);
  assert.equal(model.requests.at(-1).model, "chosen");
  await run("--resume", id, "--dry-run");
  assert.equal((await run("--resume", id)).stdout, "2 r0\n");
});

Deno.test("llm, a reused answer, a parallel command and an overlapping change each take the whole chain", async () => {
  using ws = workspace({
    "rule.ts": `export const inject = ["tools"];
      export function apply(ctx) {
        const stops = (stage, exec) => exec.parent && Deno.env.get("STAGE") === stage;
        ctx.on("tools/pre-execute", (exec, next) => stops("pre", exec) ? { kind: "deny", reason: "pre" } : next());
        ctx.tools.guard((exec) => stops("guard", exec) ? "guard" : undefined);
        ctx.on("tools/post-execute", (exec, _, next) => stops("post", exec) ? { kind: "block", feedback: "post" } : next());
      }`,
    "rule.yml": "- insert: [{ id: rule, name: ./rule.ts, permissions: inherit }]",
    "job.ts": `const calls = [tools.llm({ prompt: "old" }), tools.llm({ prompt: crypto.randomUUID() }),
        tools.bash({ command: "true", parallel: true }), ...["a", "b"].map((file_path) => tools.write({ file_path, content: "" }))];
      return (await Promise.allSettled(calls)).map(({ reason }) => reason?.message).join(" ");`,
  });
  await using model = serveModel(() => "ok");
  const { sessionId } = resultOf(await tenon(ws, ["code", "job.ts", "--json"], { model }));
  for (const STAGE of ["pre", "guard", "post"]) {
    const args = ["code", "job.ts", "--resume", sessionId, "--patch", "rule.yml"];
    assert.equal((await tenon(ws, args, { model, env: { STAGE } })).stdout, `${Array(5).fill(STAGE).join(" ")}\n`);
  }
  assert.equal(model.requests.length, 3);
});

Deno.test("a program that catches the error of a budget still exits 1", async () => {
  using ws = workspace();
  await using model = serveModel(() => "ok");
  const input = 'for (const prompt of "ab") await tools.llm({ prompt }).catch((error) => error.code)';
  const { code, stderr } = await tenon(ws, ["code", "-", "--max-steps=1"], { model, input });
  assert.equal(code, 1);
  assert.match(stderr, /budget of 1 steps/);
});

Deno.test("with --output-schema, stdout is one value that fits, or nothing", async () => {
  using ws = workspace({ "schema.json": JSON.stringify(SCHEMA), "bad.json": '{"n": "integer"}', "a.txt": "7" });
  const run = async (script, ...args) => {
    await using model = serveModel(script);
    return { ...await tenon(ws, ["--output-schema=schema.json", ...args], { model }), requests: model.requests };
  };
  const fitting = await run(['```json\n{ "n": 1 }\n```'], "count");
  assert.deepEqual([fitting.code, fitting.stdout], [0, '{"n":1}\n']);
  assert.match(JSON.stringify(fitting.requests[0].messages), /fits this JSON Schema/);

  const script = [call("read", { file_path: "a.txt" }), "It is 7.", '{"n":"7"}', '{"n":7}'];
  const mended = await run(script, "count", "--json");
  assert.deepEqual(resultOf(mended).value, { n: 7 });
  assert.match(promptOf(mended.requests[2]), /Called read[^]*1\t7[^]*It is 7/);
  assert.deepEqual(mended.requests[2].response_format.json_schema.schema, SCHEMA);
  assert.equal((await run([], "count", "--replay", resultOf(mended).sessionId)).stdout, '{"n":7}\n');

  const hopeless = await run(() => "No.", "count");
  assert.deepEqual([hopeless.code, hopeless.stdout, hopeless.requests.length], [1, "", 4]);
  const refused = await run([], "count", "--output-schema=bad.json");
  assert.deepEqual([refused.code, refused.requests.length], [2, 0]);

  ws.write("job.ts", 'console.log("note"); return { n: JSON.parse(args[0]) }');
  assert.deepEqual(await run([], "code", "job.ts", "1"), {
    code: 0,
    stdout: '{"n":1}\n',
    stderr: "note\n",
    requests: [],
  });
  const misfit = await run([], "code", "job.ts", "1.5");
  assert.deepEqual([misfit.code, misfit.stdout], [1, ""]);
});

Deno.test("a replay takes the answers of llm from the recording", async () => {
  using ws = workspace();
  await using model = serveModel([call("run_code", { code: 'await tools.llm({ prompt: "?" })' }), "inner", "done"]);
  const { sessionId } = resultOf(await tenon(ws, ["go", "--json"], { model }));
  const { code, stderr } = await tenon(ws, ["replay", sessionId]);
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
});

Deno.test("the SDK takes an output schema and more system prompt, as the flags do", async () => {
  using ws = workspace();
  const asked = Promise.withResolvers();
  await using model = serveModel(["Seven.", '{"n":7}', "plain", () => (asked.resolve(), new Promise(() => {}))]);
  const args = ["sdk", "--append-system-prompt", "One {{cwd}}.", "--append-system-prompt=Two."];
  await using client = connect(ws, { model, args });
  await client.request("initialize", { appendSystemPrompt: "Three." });
  const task = { sessionId: "s", contentBlocks: [{ type: "text", text: "/cost" }] };
  const run = async (params) => (await client.request("session/run", { ...task, ...params }));
  assert.deepEqual((await run({ outputSchema: SCHEMA })).result, { ok: true, text: "Seven.", value: { n: 7 } });
  assert.match(model.requests[0].messages[0].content, /\n\nOne \{\{cwd\}\}\.\n\nTwo\.\n\nThree\.$/);
  assert.deepEqual((await run()).result, { ok: true, text: "plain" });
  assert.equal((await run({ outputSchema: { n: 1 } })).error.code, -32602);
  assert.match(
    (await client.request("session/prompt", { ...task, outputSchema: SCHEMA })).error.message,
    /session\/run/,
  );

  const stopped = run();
  await asked.promise;
  assert.match((await run()).error.message, /is at work/);
  await client.request("session/cancel", task);
  assert.equal((await stopped).result.ok, false);
});

Deno.test("console.error and a package's warnings go to stderr, and leave the data whole", async () => {
  using ws = workspace();
  const input = `import Papa from "papaparse"; console.log("out"); console.error("err");
    Papa.parse("a,a\\n1,2", { header: true }).data.length`;
  const { stdout, stderr } = await tenon(ws, ["code", "-"], { input });
  assert.equal(stdout, "out\n1\n");
  assert.match(stderr, /^err\nDuplicate headers/);
});

Deno.test("a script does not go on in a folder other than the one where it is started", async () => {
  using ws = workspace({ "other/.keep": "" });
  const { sessionId } = resultOf(await tenon(ws, ["code", "-", "--json"], { input: "1" }));
  for (const flag of ["--resume", "--fork"]) {
    const input = 'await tools.write({ file_path: "a", content: "" })';
    const { code, stderr } = await tenon(ws, ["code", "-", flag, sessionId, "-C", "other"], { input });
    assert.deepEqual([code, stderr.includes(`ran in ${ws.cwd};`)], [2, true]);
  }
});

Deno.test("a dry run refuses a file inside a file, as the real run does", async () => {
  using ws = workspace();
  const input = 'for (const file_path of ["c", "c/d"]) await tools.write({ file_path, content: "" })';
  for (const flags of [["--dry-run"], []]) {
    assert.match((await tenon(ws, ["code", "-", ...flags], { input })).stderr, /not a directory/);
  }
});

Deno.test("a refused key ends a script, though it catches each row's failure", async () => {
  using ws = workspace();
  await using model = serveModel(() => refusal(401, "Bad key"));
  const input =
    'await Promise.all(Array.from({ length: 200 }, (_, n) => tools.llm({ prompt: "q" + n }).catch(() => null)))';
  const { code, stderr } = await tenon(ws, ["code", "-"], { input, model });
  assert.deepEqual([code, model.requests.length < 50], [1, true]);
  assert.match(stderr, /Bad key/);
});
