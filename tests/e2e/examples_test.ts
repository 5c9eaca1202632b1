/** Each example is mounted by its own patch file, with no edit to Tenon. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { entryNeeds } from "../../kernel/boot/mod.ts";
import { call, serveModel } from "../support/model.ts";
import { environment, finished, tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

const patch = (example) => `--patch=${ROOT}/examples/${example}/tenon.patch.yml`;
const program = (ws, example, input) => tenon(ws, ["code", "-", patch(example)], { input });

Deno.test("word_count counts inside the working folder, and no symlink leads it out", async () => {
  using ws = workspace({ "a.txt": "peg and hole" });
  Deno.symlinkSync(ws.write("../outside.txt", "s3cret"), `${ws.cwd}/link.txt`);
  const count = (path) => program(ws, "word_count", `return await tools.word_count({ path: "${path}" })`);
  assert.deepEqual(JSON.parse((await count("a.txt")).stdout), { words: 3 });
  assert.match((await count("link.txt")).stderr, /add read: \[.*outside\.txt\] to its permissions/);
});

Deno.test("the approval listener blocks with a bare return, from inside a program too", async () => {
  using ws = workspace({ "a.txt": "text" });
  const { stdout } = await program(
    ws,
    "approval",
    `
    const calls = [tools.bash({ command: "touch b.txt" }), tools.write({ file_path: "b.txt", content: "" }), tools.read({ file_path: "a.txt" })];
    return (await Promise.allSettled(calls)).map(({ reason, value }) => reason?.message ?? value.text);`,
  );
  const [bash, write, read] = JSON.parse(stdout);
  assert.equal(bash, 'bash was blocked by "approval-list".');
  assert.match(write, /needs approval.*write is on the list/);
  assert.deepEqual([read, existsSync(`${ws.cwd}/b.txt`)], ["text", false]);
});

Deno.test("the audit plugin records every call", async () => {
  using ws = workspace({ "a.txt": "text", "audit/calls.jsonl": "" });
  const { stderr } = await program(ws, "audit", 'await tools.read({ file_path: "a.txt" });');
  assert.equal(stderr, "");
  assert.deepEqual(JSON.parse(ws.read("audit/calls.jsonl").split("\n")[0]), {
    session: ws.logs()[0].header.id,
    tool: "read",
    arguments: { file_path: "a.txt" },
  });
});

Deno.test("a second model adapter answers with no key and no server", async () => {
  using ws = workspace();
  const run = await tenon(ws, [patch("echo_model"), "--model=echo/loud", "hello there"]);
  assert.deepEqual(run, { code: 0, stdout: "HELLO THERE\n", stderr: "" });
});

Deno.test("a replacement loop drives a session that can be resumed and verified", async () => {
  using ws = workspace();
  await using model = serveModel(["one", "two"]);
  assert.deepEqual(await tenon(ws, [patch("plain_loop"), "first"], { model }), {
    code: 0,
    stdout: "one\n",
    stderr: "",
  });
  assert.equal((await tenon(ws, [patch("plain_loop"), "-c", "second"], { model })).stdout, "two\n");
  assert.deepEqual(model.requests[1].messages.slice(1).map(({ content }) => content), ["first", "one", "second"]);
  assert.equal(model.requests[1].tools, undefined);
  assert.equal((await tenon(ws, ["sessions", "verify", ws.logs()[0].header.id])).code, 0);
});

Deno.test("a program embeds Tenon through mod.ts, and ends by itself", async () => {
  using ws = workspace();
  await using model = serveModel([call("order_status", { id: 7 }), (body) => `It is ${body.messages.at(-1).content}.`]);
  const child = new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", `${ROOT}/examples/embed.ts`, "Is order 7 out?"],
    ...{ cwd: ws.cwd, clearEnv: true, env: { ...environment(ws, model), ...entryNeeds().env } },
    ...{ stdout: "piped", stderr: "piped" },
  }).spawn();
  assert.deepEqual(await finished(child), { code: 0, stdout: "It is shipped.\n", stderr: "" });
});

Deno.test("the sandbox binds append_line as it binds edit, though its row may write the whole folder", async () => {
  using ws = workspace({ "a.txt": "one\n", ".git/hooks/pre-push": "" });
  const append = (file, ...flags) =>
    tenon(ws, ["code", "-", patch("append_line"), ...flags], {
      input: `await tools.append_line({ file: "${file}", line: "two" })`,
    });
  assert.match((await append("a.txt", "--sandbox=read-only")).stderr, /allows no writes/);
  assert.match((await append(".git/hooks/pre-push")).stderr, /protects it/);
  assert.equal((await append("a.txt")).code, 0);
  assert.deepEqual([ws.read("a.txt"), ws.read(".git/hooks/pre-push")], ["one\ntwo\n", ""]);
});
