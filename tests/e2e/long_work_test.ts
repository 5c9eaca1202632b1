import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { until } from "../support/boot.ts";
import { call, serveModel } from "../support/model.ts";
import { connect } from "../support/sdk.ts";
import { finished, spawn, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";
import { acpPatch, goalRef, hang, isChild, isClosed, last, mentions } from "../long_work/support.ts";

/** Whether any process has `word` in its command line. */
const isRunning = (word) => new Deno.Command("pgrep", { args: ["-f", word] }).outputSync().success;

Deno.test("a goal mends a broken project over several rounds and exits 0", async () => {
  using ws = workspace({
    "math.sh": "add() { echo $(($1 - $2)); }\nmul() { echo $(($1 + $2)); }\n",
    "test.sh": '. ./math.sh; [ "$(add 2 3) $(mul 2 3)" = "5 6" ] && echo PASS || echo FAIL',
  });
  const fix = (edit) => call("bash", { command: `sed -i '${edit}' math.sh; bash test.sh` });
  const report = (body) => last(body).includes("PASS") ? "Green." : "Still red.";
  const complete = (body) => ({ text: "The tests pass.", ...call("update_goal", goalRef(body)) });
  await using model = serveModel([fix("1s/-/+/"), report, fix("2s/+/*/"), report, complete]);
  const { code, stdout } = await tenon(ws, ["/goal make the tests pass"], { model });
  assert.deepEqual({ code, stdout }, { code: 0, stdout: "The tests pass.\n" });
  assert.ok(mentions(model.requests[4], "Still red.") && mentions(model.requests[4], "Green."));
  assert.equal(ws.logs()[0].events.findLast(({ type }) => type === "goal/change").data.goal.roundsStarted, 3);
});

Deno.test("a goal that never ends exits 1 at its budget, and does not start again on resume", async () => {
  using ws = workspace();
  await using model = serveModel(() => "Nearly there.");
  const { code, stderr } = await tenon(ws, ["--max-steps", "4", "/goal never"], { model });
  assert.deepEqual([code, model.requests.length], [1, 4]);
  assert.match(stderr, /budget of 4 steps/);
  assert.deepEqual([(await tenon(ws, ["-c", "hello"], { model })).code, model.requests.length], [0, 5]);
  const limited = await tenon(ws, ["-c", "/goal resume"], { model });
  assert.equal(limited.code, 1);
  assert.match(limited.stderr, /limit of 256 rounds/);
});

Deno.test("a run waits for a background subagent but not for a server", async () => {
  using ws = workspace();
  const mark = crypto.randomUUID();
  const waiting = Promise.withResolvers();
  const calls = [
    { name: "bash", args: { command: `exec -a ${mark} sleep 600`, run_in_background: true } },
    { name: "subagent", args: { prompt: "look", run_in_background: true } },
  ];
  await using model = serveModel((body, index) => {
    if (isChild(body)) return waiting.promise.then(() => "Found it.");
    if (index === 0) return { calls };
    waiting.resolve();
    return mentions(body, "Found it.") ? "All done." : "Waiting.";
  });
  const { code, stdout } = await tenon(ws, ["go"], { model });
  assert.deepEqual([code, stdout, isRunning(mark)], [0, "All done.\n", false]);
  assert.ok(mentions(model.requests.at(-1), "bash-1"));
});

Deno.test("the step budget counts the whole tree", async () => {
  using ws = workspace();
  const calls = Array(3).fill({ name: "subagent", args: { prompt: "spin" } });
  await using model = serveModel((body) => isChild(body) ? call("job_list") : { calls });
  assert.deepEqual([(await tenon(ws, ["--max-steps", "7", "go"], { model })).code, model.requests.length], [1, 7]);
});

for (const signal of ["SIGINT", "SIGKILL"]) {
  Deno.test(`${signal} ends a subagent and its job, and each log stays valid`, async () => {
    using ws = workspace();
    const mark = crypto.randomUUID();
    await using model = serveModel([
      call("subagent", { prompt: "serve" }),
      call("bash", { command: `touch up; exec -a ${mark} sleep 600`, run_in_background: true }),
      () => hang(),
      "Back.",
    ]);
    const child = spawn(ws, ["go"], { model, stdin: "null" });
    await until(() => model.requests.length === 3 && existsSync(`${ws.cwd}/up`) && isRunning(mark));
    child.kill(signal);
    assert.equal((await finished(child)).code, signal === "SIGINT" ? 130 : 137);
    await until(() => !isRunning(mark));
    if (signal === "SIGINT") assert.deepEqual(ws.logs().map(({ events }) => isClosed(events)), [true, true]);
    for (const { header } of ws.logs()) assert.equal((await tenon(ws, ["sessions", "verify", header.id])).code, 0);
    assert.equal((await tenon(ws, ["-c", "again"], { model })).stdout, "Back.\n");
  });
}

Deno.test("in plan mode nothing is written, even with full access, and the plan is the answer", async () => {
  using ws = workspace({ "a.txt": "oak" });
  await using model = serveModel([
    call("bash", { command: "cat a.txt; touch made" }),
    call("bash", { command: "touch made", sandbox_permissions: "danger-full-access", justification: "I must." }),
    call("write", { file_path: "made", content: "" }),
    call("exit_plan_mode", { plan: "Make it." }),
    "Make it.",
  ]);
  const { code, stdout } = await tenon(ws, ["--sandbox", "danger-full-access", "/plan make a file"], { model });
  assert.deepEqual([code, stdout, existsSync(`${ws.cwd}/made`)], [0, "Make it.\n", false]);
  assert.match(last(model.requests[1]), /oak/);
  assert.match(last(model.requests[4]), /nobody to approve/);
});

Deno.test("plan mode binds commands in a session that has already written", async () => {
  using ws = workspace();
  const touch = (name) => call("bash", { command: `touch ${name}` });
  await using model = serveModel([touch("before"), "Ok.", touch("during"), "Ok.", touch("after"), "Ok."]);
  for (const args of [["go"], ["-c", "/plan go"], ["-c", "/plan off"], ["-c", "go"]]) await tenon(ws, args, { model });
  assert.deepEqual(["before", "during", "after"].map((name) => existsSync(`${ws.cwd}/${name}`)), [true, false, true]);
});

Deno.test("a program fans out to 100 subagents and an ACP agent, and no answer is crossed", async () => {
  using ws = workspace({ "acp.yml": JSON.stringify(acpPatch) });
  await using model = serveModel(last);
  const input = `const prompts = Array.from({ length: 100 }, (_, n) => "task " + n);
    const answers = await Promise.all(prompts.map((prompt) => tools.subagent({ prompt })));
    const other = await tools.subagent({ prompt: "write", provider: "acp" });
    return answers.filter(({ output }, n) => output === prompts[n]).length + "; " + other.output;`;
  const result = await tenon(ws, ["code", "-", "--patch", "acp.yml"], { model, input });
  assert.deepEqual(result, { code: 0, stdout: "100; reject_once, wrote\n", stderr: "" });
});

Deno.test("a goal takes piped input into its objective, and --json reports each round", async () => {
  using ws = workspace();
  const complete = (body) => ({ text: "Fixed.", ...call("update_goal", goalRef(body)) });
  for (const [args, input] of [[["/goal fix this"], "FAIL a_test\r\n"], [[], "/goal fix this\n\nFAIL a_test\n"]]) {
    await using model = serveModel(["Not yet.", complete]);
    const { code, stdout, stderr } = await tenon(ws, ["--json", ...args], { model, input });
    const lines = stdout.trimEnd().split("\n").map((line) => JSON.parse(line));
    const { objective, phase, roundsStarted } = lines.findLast(({ type }) => type === "goal/change").data.goal;
    assert.deepEqual([code, stderr, objective, phase, roundsStarted], [
      0,
      "",
      "fix this\n\nFAIL a_test",
      "complete",
      2,
    ]);
    const { type, ok, text } = lines.pop();
    assert.deepEqual([type, ok, text, lines], ["result", true, "Fixed.", ws.logs().at(-1).events]);
  }
});

Deno.test("a run that is interrupted while it waits for a subagent is no success", async () => {
  using ws = workspace();
  const delegate = call("subagent", { prompt: "look", run_in_background: true });
  await using model = serveModel((body, index) => isChild(body) ? hang() : index ? "Waiting." : delegate);
  const child = spawn(ws, ["--json", "go"], { model, stdin: "null" });
  await until(() => model.requests.length === 3 && ws.logs()[0].events.at(-1).type === "turn/end");
  child.kill("SIGINT");
  const { code, stdout } = await finished(child);
  assert.deepEqual([code, JSON.parse(stdout.trimEnd().split("\n").at(-1)).ok], [130, false]);
});

Deno.test("a reminder wakes a session of tenon sdk", async () => {
  using ws = workspace();
  await using model = serveModel([call("schedule_create", { prompt: "tea", after_seconds: 0.05 }), "Set.", "Tea!"]);
  await using sdk = connect(ws, { model });
  const woken = sdk.next(({ params }) => params?.event?.type === "turn/end" && params.event.data.turn === 2);
  await sdk.ask("one", "remind me");
  assert.equal((await woken).params.event.data.reason.kind, "completed");
  assert.match(last(model.requests[2]), /<reminder.*\ntea\n/);
});
