/** What a run holds, and what becomes of it when the run is idle, suspended or killed. */
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { isRunning, uniqueSleep } from "../shell/support.ts";
import { until } from "../support/boot.ts";
import { call, serveModel, toolResults } from "../support/model.ts";
import { connect } from "../support/sdk.ts";
import { finished, spawn, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const childrenOf = (pid) =>
  readdirSync(`/proc/${pid}/task`).flatMap((task) =>
    readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ").filter(Boolean)
  );

/** A model that runs each message as a command. */
const runsCommands = ({ messages }) => {
  const { role, content } = messages.at(-1);
  return role === "tool" ? "Done." : call("bash", { command: content });
};

function connectIdling(ws, model) {
  const patch = ws.write("../idle.yml", "- { id: idle, config: { afterMs: 50 } }");
  return connect(ws, { model, args: ["sdk", "--patch", patch] });
}

Deno.test("an idle session gives back its processes and its lock, and its next message finds all as it was", async () => {
  using ws = workspace();
  await using model = serveModel(runsCommands);
  await using client = connectIdling(ws, model);
  await client.ask("a", "echo kept >$TMPDIR/note");
  await until(() => Promise.try(() => childrenOf(client.child.pid).length === 0).catch(() => false));
  await client.ask("a", "cat $TMPDIR/note");
  assert.equal(toolResults(model).at(-1), "kept");

  await until(async () => (await tenon(ws, ["--resume", "a", "echo elsewhere"], { model })).code === 0);
  await client.ask("a", "echo back");
  assert.deepEqual(toolResults(model).slice(1), ["kept", "elsewhere", "back"]);
  assert.equal((await tenon(ws, ["sessions", "verify"])).code, 0);
});

Deno.test("a session keeps its sandbox while anything runs in it, a daemon too", async () => {
  using ws = workspace();
  await using model = serveModel(runsCommands);
  await using client = connectIdling(ws, model);
  const daemon = uniqueSleep();
  await client.ask("daemon", `setsid -f ${daemon} >/dev/null 2>&1`);
  const held = childrenOf(client.child.pid).length;
  await client.ask("plain", "true");
  await until(() => Promise.try(() => childrenOf(client.child.pid).length <= held).catch(() => false));
  assert.ok(isRunning(daemon));
});

Deno.test("in a server, a budget is each session's", async () => {
  using ws = workspace();
  await using model = serveModel(() => "Hello.");
  await using client = connect(ws, { model, args: ["sdk", "--max-steps", "1"] });
  for (const id of ["a", "a", "b"]) await client.ask(id, "Hi");
  const ends = (id) => client.events(id).filter(({ type }) => type === "turn/end").map(({ data }) => data.reason.kind);
  assert.deepEqual([ends("a"), ends("b")], [["completed", "blocked"], ["completed"]]);
});

Deno.test("a command that ended in time while Tenon was suspended has not timed out", async () => {
  using ws = workspace();
  const command = "touch started; until [ -e go ]; do sleep 0.01; done; sleep 1.5; touch late";
  const input = `const { timedOut, exitCode } = await tools.bash({ timeoutMs: 1000, command: ${
    JSON.stringify(`(${command}) >/dev/null 2>&1 & until [ -e go ]; do sleep 0.01; done`)
  } }); [timedOut, exitCode]`;
  const child = spawn(ws, ["code", ws.write("../program.js", input)], { stdin: "null" });
  await until(() => existsSync(`${ws.cwd}/started`));
  child.kill("SIGSTOP");
  ws.write("go", "");
  await until(() => existsSync(`${ws.cwd}/late`));
  child.kill("SIGCONT");
  assert.equal((await finished(child)).stdout, "[false,0]\n");
});

Deno.test("what a killed run left behind is cleared by the next, and a live run's is left alone", async () => {
  using ws = workspace({ "../tmp/other": "", "big": "" });
  const env = { TMPDIR: `${ws.root}/tmp` };
  const program = `await tools.bash({ command: "touch $TMPDIR/f" });
    while (true) await tools.write({ file_path: "big", content: "x".repeat(2 ** 23) + Math.random() })`;
  const child = spawn(ws, ["code", ws.write("../program.js", program)], { env, stdin: "null" });
  const left = () => [...readdirSync(ws.cwd), ...readdirSync(env.TMPDIR)].filter((name) => /^\.?tenon-/.test(name));
  await until(() => {
    child.kill("SIGSTOP");
    const isStopped = readFileSync(`/proc/${child.pid}/stat`, "utf8").includes(") T ");
    if (isStopped && left().length < 2) child.kill("SIGCONT");
    return isStopped && left().length === 2;
  });
  await tenon(ws, ["sessions", "list"], { env });
  assert.equal(left().length, 2);
  child.kill("SIGKILL");
  await finished(child);
  await tenon(ws, ["sessions", "list"], { env });
  assert.deepEqual([readdirSync(ws.cwd), readdirSync(env.TMPDIR)], [["big"], ["other"]]);
});

Deno.test("a session whose folder was renamed goes on where it is resumed, and says so", async () => {
  using ws = workspace();
  await using model = serveModel(["Hello.", call("write", { file_path: "a.txt", content: "a" }), "Done.", "Again."]);
  await tenon(ws, ["hi"], { model });
  const cwd = `${ws.root}/renamed`;
  Deno.renameSync(ws.cwd, cwd);
  const { code, stderr } = await tenon(ws, ["--resume", ws.logs()[0].header.id, "write"], { model, cwd });
  assert.deepEqual([code, existsSync(ws.cwd), ws.read(`${cwd}/a.txt`)], [0, false, "a"]);
  assert.match(stderr, /project is gone.*renamed/);
  assert.match(model.bodies[1], /project is gone.*renamed/);
  assert.deepEqual(await tenon(ws, ["-c", "more"], { model, cwd }), { code: 0, stdout: "Again.\n", stderr: "" });
  assert.equal(JSON.parse((await tenon(ws, ["sessions", "list", "--json"], { cwd })).stdout)[0].cwd, cwd);
});

Deno.test("a list of leftovers in version 1 is still cleared", async () => {
  using ws = workspace({ "temp/a": "", "full/a": "", ".staged-1": "", "kept": "" });
  Deno.mkdirSync(`${ws.cwd}/empty`);
  const sample = readFileSync(new URL("leftovers_version_1.jsonl", import.meta.url), "utf8");
  ws.write(`${ws.home}/runs/dead.jsonl`, sample.replaceAll("/srv/app", ws.cwd));
  await tenon(ws, ["sessions", "list"]);
  assert.deepEqual([readdirSync(ws.cwd).sort(), readdirSync(`${ws.home}/runs`)], [["full", "kept"], []]);
});
