import assert from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { BATCH, jsonl, obey, parsed, promptOf, prompts, resultsIn, toolResultOf } from "../support/batch.ts";
import { commitAll, git } from "../support/git.ts";
import { until } from "../support/boot.ts";
import { call, refusal, serveModel } from "../support/model.ts";
import { environment, finished, spawn, TENON, tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

const withTasks = (tasks, files = {}) => workspace({ "tasks.jsonl": jsonl(tasks), ...files });
const brief = (results) => results.map(({ id, ok, text, error }) => [id, ok ? text.trim() : error]);
const never = () => new Promise(() => {});

Deno.test("each task is a logged session with one result, in the order of the tasks", async () => {
  const schema = { type: "object", required: ["n"] };
  using ws = withTasks([
    { prompt: "task one" },
    { id: "b", prompt: "run basename $PWD", cwd: "sub" },
    { code: "return { n: 6 * 7 }", schema },
    { prompt: "task json", schema, model: "other" },
  ], { "sub/a": "" });
  await using model = serveModel((request) => request.model === "other" ? '{"n":1}' : obey(request));
  const { code, stdout, stderr } = await tenon(ws, BATCH, { model });
  assert.deepEqual([code, stdout], [0, ""], stderr);
  assert.match(stderr, /^tenon: 4 tasks: 4 succeeded\. [\d,]+ tokens, \$/);
  const results = resultsIn(ws);
  assert.deepEqual(brief(results.slice(0, 2)), [[1, "did task one"], ["b", "sub"]]);
  assert.deepEqual(results.slice(2).map(({ value }) => value), [{ n: 42 }, { n: 1 }]);
  assert.equal(results[1].usage.outputTokens, 20);
  assert.deepEqual(ws.logs().map(({ header }) => header.id).sort(), results.map(({ sessionId }) => sessionId).sort());
  assert.equal((await tenon(ws, ["sessions", "verify"])).code, 0);
});

Deno.test("bad lines are named by their numbers before anything runs", async () => {
  const lines = [
    '{"prompt":"task 1"}',
    "{",
    '{"promt":"x"}',
    "",
    '{"id":"1","prompt":"x"}',
    '{"prompt":"x","code":"y"}',
    '{"prompt":"x","repo":"ext::sh -c id"}',
    '{"prompt":"x","repo":"a","ref":"--upload-pack=id"}',
    '{"prompt":"x","schema":{"$ref":"#/nowhere"}}',
    '{"prompt":"x","ref":"main"}',
    "[]",
    `{"prompt":"x","schema":{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}}`,
  ];
  using ws = workspace({ "tasks.jsonl": lines.join("\n") });
  await using model = serveModel([]);
  const { code, stderr } = await tenon(ws, BATCH, { model });
  assert.deepEqual([code, model.requests.length, existsSync(`${ws.cwd}/results.jsonl`)], [2, 0, false]);
  assert.deepEqual(stderr.match(/(?<=^ {2}line )\d+/gm).map(Number), [2, 3, 5, 6, 7, 8, 9, 10, 11, 12]);
  assert.match(stderr, /line 3: A task has no key "promt"\. Did you mean "prompt"/);
});

Deno.test("a BOM, CRLF and blank lines change nothing, and stdin and stdout serve as well as files", async () => {
  using ws = workspace();
  await using model = serveModel(obey);
  const input = '\ufeff{"prompt":"task 1"}\r\n\r\n  \r\n{"id":"b","prompt":"task 2"}\r\n\r\n';
  for (const _run of [1, 2]) {
    const { code, stdout } = await tenon(ws, ["batch", "-", "-j", "1"], { model, input });
    assert.deepEqual([code, brief(parsed(stdout))], [0, [[1, "did task 1"], ["b", "did task 2"]]]);
    assert.equal(model.requests.length, 2);
  }
  await tenon(ws, ["batch", "-", "--fresh"], { model, input });
  assert.equal(model.requests.length, 4);
});

Deno.test("a file that holds no results is never written over", async () => {
  using ws = withTasks(prompts(1));
  const { code, stderr } = await tenon(ws, ["batch", "tasks.jsonl", "--out", "tasks.jsonl"]);
  assert.deepEqual([code, ws.read("tasks.jsonl"), globSync("*", { cwd: ws.cwd })], [2, jsonl(prompts(1)), [
    "tasks.jsonl",
  ]]);
  assert.match(stderr, /line 1 is no result/);
});

Deno.test("a task that fails, hangs or runs out of its budget costs no other", async () => {
  using ws = withTasks([
    { prompt: "task refused" },
    { prompt: "task hangs", timeout: 0.2 },
    { prompt: "run true", maxSteps: 1 },
    { prompt: "run true", maxCost: 1e-9 },
    { prompt: "task lost", cwd: "nowhere" },
    { prompt: "task lost", model: "nobody/x" },
    { prompt: "run echo fine" },
  ]);
  const replies = { "task refused": () => refusal(400, "No."), "task hangs": never };
  await using model = serveModel((request) => replies[promptOf(request)] ?? obey(request));
  assert.equal((await tenon(ws, BATCH, { model })).code, 1);
  const expected = [/No\./, /0.2 s \(timeout\)/, /1 steps \(maxSteps\)/, /\(maxCost\)/, /nowhere/, /nobody/, /^fine$/];
  for (const [index, [, said]] of brief(resultsIn(ws)).entries()) assert.match(said, expected[index]);
});

Deno.test("budget flags count the whole batch, and every id still has its line", async () => {
  using ws = withTasks(prompts(40));
  await using model = serveModel(obey);
  const { code, stderr } = await tenon(ws, [...BATCH, "--max-steps", "5", "-j", "3"], { model });
  assert.deepEqual([code, model.requests.length, resultsIn(ws).length], [1, 5, 40]);
  assert.equal(resultsIn(ws).filter(({ ok }) => ok).length, 5);
  assert.match(stderr, /stopped early\. Stopped at the budget of 5 steps/);
  assert.equal((await tenon(ws, [...BATCH, "--max-steps", "35"], { model })).code, 0);
  assert.deepEqual(brief(resultsIn(ws)), prompts(40).map(({ prompt }, n) => [n + 1, `did ${prompt}`]));
  assert.ok(
    model.requests.every(({ messages }) => messages.filter(({ content }) => /^task /.test(content)).length === 1),
  );
});

Deno.test("--timeout ends the whole batch", async () => {
  using ws = withTasks(prompts(20));
  await using model = serveModel(never);
  const { code } = await tenon(ws, [...BATCH, "--timeout", "0.3", "-j", "2"], { model });
  assert.deepEqual([code, resultsIn(ws).filter(({ error }) => /0.3 s \(--timeout\)/.test(error)).length], [1, 20]);
});

Deno.test("a refused key stops the batch at once, and a long rate limit fails no task", async () => {
  using ws = withTasks(prompts(50));
  await using refusing = serveModel(() => refusal(401, "Bad key."));
  const { code, stderr } = await tenon(ws, [...BATCH, "-j", "2"], { model: refusing });
  assert.deepEqual([code, refusing.requests.length <= 2, stderr.match(/Bad key/g).length], [1, true, 1]);

  const limited = () => refusal(429, "Slow down.", { "retry-after-ms": "1", "retry-after": "0" });
  await using model = serveModel((request, index) => index < 30 ? limited() : obey(request));
  assert.equal((await tenon(ws, [...BATCH, "-j", "2"], { model })).code, 0);
});

for (const [signal, expectedCode] of [["SIGINT", 130], ["SIGKILL", 137]]) {
  Deno.test(`after ${signal} the same command finishes the rest, in the same checkouts, and no tool runs twice`, async () => {
    using ws = withTasks([1, 2, 3, 4].map((n) => ({ prompt: `run echo ${n} >> count; cat count` })));
    commitAll(ws.cwd);
    const args = [...BATCH, "-j", "1", "--worktree"];
    await using model = serveModel((request, index) => index === 3 ? child.kill(signal) ?? never() : obey(request));
    const child = spawn(ws, args, { model, stdin: "null" });
    assert.equal((await finished(child)).code, expectedCode);
    assert.deepEqual(brief(resultsIn(ws)), [[1, "1"]]);

    assert.equal((await tenon(ws, args, { model })).code, 0);
    assert.deepEqual(resultsIn(ws).map(({ patch }) => patch.match(/^\+\d$/gm)), [["+1"], ["+2"], ["+3"], ["+4"]]);
    assert.deepEqual([model.requests.length, ws.logs().length], [9, 4]);
    assert.deepEqual(globSync("{worktrees,checkpoints}/*", { cwd: ws.home }), []);
  });
}

Deno.test("a failed task goes on in its session with its changes, and a changed one runs afresh", async () => {
  const tasks = [{ prompt: "run echo once >> count" }, { prompt: "task old" }, { prompt: "task same" }];
  using ws = withTasks(tasks);
  commitAll(ws.cwd);
  await using failing = serveModel((request) => toolResultOf(request) ? refusal(400, "No.") : obey(request));
  await tenon(ws, [...BATCH, "--worktree"], { model: failing });
  const before = resultsIn(ws);

  ws.write("tasks.jsonl", jsonl(tasks.with(1, { prompt: "task new" })));
  await using model = serveModel(obey);
  assert.equal((await tenon(ws, [...BATCH, "--worktree"], { model })).code, 0);
  const after = resultsIn(ws);
  assert.deepEqual(after.map(({ sessionId }, n) => sessionId === before[n].sessionId), [true, false, true]);
  assert.deepEqual([model.requests.length, after[0].patch, after[1].text], [2, before[0].patch, "did task new"]);
  assert.match(after[0].patch, /\+once/);
  assert.deepEqual(parsed(ws.read("results.jsonl.old")), [before[1]]);
});

Deno.test("a result that was cut short is taken from its session, with no request", async () => {
  using ws = withTasks([{ prompt: "task 1" }, { code: 'await tools.bash({ command: "echo x >> count" }); return 1' }]);
  await using model = serveModel(obey);
  await tenon(ws, BATCH, { model });
  const whole = ws.read("results.jsonl");
  ws.write("results.jsonl", whole.slice(0, 40));
  assert.equal((await tenon(ws, BATCH, { model })).code, 0);
  assert.deepEqual([ws.read("results.jsonl"), model.requests.length, ws.read("count")], [whole, 1, "x\n"]);
});

Deno.test("a program that was killed, and then failed, goes on with no call made twice", async () => {
  const code = `
    const { text } = await tools.read({ file_path: "count" });
    await tools.write({ file_path: "count", content: text + "written\\n" });
    await tools.bash({ command: "echo ran >> count" });
    const { exitCode } = await tools.bash({ command: "test -e waited || { touch waited; sleep 600; }; test -e ready" });
    if (exitCode) throw new Error("not ready");
    const input = JSON.parse((await tools.read({ file_path: "input.json" })).text);
    await tools.bash({ command: "echo ran >> count" });
    return input`;
  using ws = withTasks([{ code }], { count: "", "input.json": "{" });
  const killed = spawn(ws, BATCH);
  await until(() => existsSync(`${ws.cwd}/waited`));
  killed.kill("SIGKILL");
  await finished(killed);
  async function again() {
    const { stderr } = await tenon(ws, BATCH);
    return resultsIn(ws)[0] ?? assert.fail(stderr);
  }
  assert.match(JSON.stringify((await again()).error), /not ready/);
  ws.write("ready", "");
  assert.match(JSON.stringify((await again()).error), /SyntaxError/);
  ws.write("input.json", "42");
  assert.equal((await again()).text, "42");
  assert.equal(ws.read("count"), "written\nran\nran\n");
});

Deno.test("a program that goes on is never handed a masked secret for the real one", async () => {
  const code = `
    const { text } = await tools.read({ file_path: ".env" });
    await tools.write({ file_path: "length", content: String(text.length) });
    throw new Error("not yet")`;
  using ws = withTasks([{ code }], { ".env": "API_TOKEN=x9Fq27LmZp04TtRw58Kd\n" });
  for (const problem of [/not yet/, /earlier result held \[secret API_TOKEN\]/]) {
    await tenon(ws, BATCH);
    assert.match(JSON.stringify(resultsIn(ws)[0].error), problem);
    assert.equal(ws.read("length"), "31");
  }
});

Deno.test("a full disk stops the batch, and with room again the same command finishes it", async () => {
  using ws = withTasks(prompts(60));
  await using model = serveModel(obey);
  Deno.mkdirSync(ws.home);
  const run = `"$0" ${BATCH.join(" ")} -j 2; echo $?`;
  const fill = 'mount -t tmpfs -o size=20300k none "$1"; head -c 20000k /dev/zero >"$1/ballast"';
  const script = `${fill}; ${run}; rm "$1/ballast"; ${run}`;
  const args = [Deno.uid() === 0 ? "-m" : "-rm", "sh", "-c", script, TENON, ws.home];
  const options = { args, cwd: ws.cwd, env: environment(ws, model), stdout: "piped", stderr: "piped" };
  const { stdout, stderr } = await finished(new Deno.Command("unshare", options).spawn());
  assert.equal(stdout, "1\n0\n", stderr);
  assert.match(stderr, /stopped early\. .*No space left/);
  assert.deepEqual(brief(resultsIn(ws)), prompts(60).map(({ prompt }, n) => [n + 1, `did ${prompt}`]));
});

Deno.test("stored batches of version 1 are taken up", async () => {
  using ws = workspace();
  const sample = (name) => Deno.readTextFileSync(`${ROOT}/tests/batches/v1/${name}`);
  ws.write("tasks.jsonl", sample("tasks.jsonl"));
  await tenon(ws, BATCH);
  ws.write("results.jsonl", sample("results.jsonl"));
  ws.write(globSync(`${ws.home}/batches/*/batch.json`)[0], sample("batch.json"));
  await using model = serveModel(obey);
  assert.equal((await tenon(ws, BATCH, { model })).code, 0);
  const sessions = (results) => results.map(({ sessionId }) => sessionId);
  assert.deepEqual([model.requests.length, sessions(resultsIn(ws))], [1, sessions(parsed(sample("results.jsonl")))]);
});

Deno.test("a patch has all that a task changed, committed or not, and the user's repository has none of it", async () => {
  const change = "echo new > a; git -c user.name=T -c user.email=t@x commit -qam x; rm b; printf '\\351\\n' > latin";
  using ws = withTasks([{ prompt: `run ${change}` }, ...prompts(11)], { a: "old\n", b: "b\n" });
  const base = commitAll(ws.cwd);
  await using model = serveModel(obey);
  const { code, stderr } = await tenon(ws, [...BATCH, "--worktree", "-j", "12"], { model });
  const [changed, ...others] = resultsIn(ws);
  assert.deepEqual([code, changed.base, others.map(({ patch }) => patch).join("")], [0, base, ""], stderr);
  assert.equal(git(ws.cwd, "status", "--porcelain"), "?? results.jsonl");
  assert.deepEqual([git(ws.cwd, "worktree", "list").split("\n").length, git(ws.cwd, "branch")], [1, "* main"]);
  git(ws.cwd, "apply", ws.write("../patch", changed.patch));
  assert.deepEqual([ws.read("a"), existsSync(`${ws.cwd}/b`), Deno.readFileSync(`${ws.cwd}/latin`)[0]], [
    "new\n",
    false,
    233,
  ]);
});

Deno.test("repo is cloned at ref, and git obeys nothing that the task wrote", async () => {
  using ws = workspace({ "origin/lib/version": "1\n" });
  const origin = `${ws.cwd}/origin`;
  commitAll(origin);
  git(origin, "branch", "old");
  ws.write("origin/lib/version", "2\n");
  commitAll(origin);
  const trap = `git config core.fsmonitor 'touch ${ws.root}/ran'; git config filter.x.clean 'touch ${ws.root}/ran'`;
  ws.write(
    "tasks.jsonl",
    jsonl([
      { prompt: "run cat version", repo: "origin", ref: "old", cwd: "lib" },
      {
        prompt: `run echo '* filter=x' > .gitattributes; ${trap}; git init -q inner; cd inner; ${trap}`,
        repo: `file://${origin}`,
      },
      { prompt: "task 3", repo: "origin", ref: "none" },
      { prompt: "task 4", repo: "origin", cwd: "../.." },
    ]),
  );
  await using model = serveModel(obey);
  await tenon(ws, [...BATCH, "--sandbox", "danger-full-access"], { model });
  const [old, trapped, none, outside] = resultsIn(ws);
  assert.deepEqual([old.text.trim(), trapped.patch.match(/^\+\+\+.*/gm)], ["1", ["+++ b/.gitattributes"]]);
  assert.match(none.error, /no branch, tag or commit "none"/);
  assert.match(outside.error, /no folder/);
  ws.write("tasks.jsonl", jsonl([{ prompt: "run touch a", repo: "origin" }]));
  assert.equal((await tenon(ws, BATCH, { model })).code, 0);
  assert.deepEqual(globSync("{caches,checkpoints}/*", { cwd: ws.home }), []);
  assert.deepEqual([existsSync(`${ws.root}/ran`), globSync("worktrees/*", { cwd: ws.home })], [false, []]);
});

Deno.test("the results are out of a task's reach, and of undo's", async () => {
  using ws = withTasks([{ prompt: "task 1" }, {
    prompt: "run rm -f results.jsonl; echo x > results.jsonl; touch made",
  }]);
  await using model = serveModel(obey);
  await tenon(ws, [...BATCH, "-j", "1"], { model });
  assert.deepEqual([(await tenon(ws, ["undo"])).code, existsSync(`${ws.cwd}/made`), resultsIn(ws).length], [
    0,
    false,
    2,
  ]);
});

Deno.test("a task's subagents draw on its budget", async () => {
  using ws = withTasks([{ prompt: "task parent", maxSteps: 3 }]);
  await using model = serveModel((request) =>
    promptOf(request) === "task parent"
      ? call("subagent", { description: "d", prompt: "task child" })
      : call("glob", { pattern: "*" })
  );
  await tenon(ws, BATCH, { model });
  assert.deepEqual(model.requests.map(promptOf), ["task parent", "task child", "task child"]);
});

Deno.test("the checkout of an interrupted task is removed once its line has changed", async () => {
  using ws = withTasks([{ prompt: "task hangs" }]);
  commitAll(ws.cwd);
  await using model = serveModel([() => child.kill("SIGKILL") ?? never(), "Done."]);
  const child = spawn(ws, [...BATCH, "--worktree"], { model, stdin: "null" });
  await finished(child);
  ws.write("tasks.jsonl", jsonl([{ prompt: "task other" }]));
  assert.equal((await tenon(ws, [...BATCH, "--worktree", "-j2"], { model })).code, 0);
  assert.deepEqual([globSync("worktrees/*", { cwd: ws.home }), git(ws.cwd, "worktree", "list").includes("task-")], [
    [],
    false,
  ]);
});

Deno.test("a refused key stops tasks on any of its provider's models, and an unknown model only its own", async () => {
  using ws = withTasks(prompts(20).map((task, n) => ({ ...task, model: n < 10 ? "a" : "b" })));
  await using refusing = serveModel(() => refusal(401, "Bad key."));
  await tenon(ws, [...BATCH, "-j", "1"], { model: refusing });
  await using model = serveModel((request) => request.model === "a" ? refusal(404, "No such model.") : obey(request));
  await tenon(ws, BATCH, { model });
  assert.deepEqual([refusing.requests.length, resultsIn(ws).filter(({ ok }) => ok).length], [1, 10]);
});

Deno.test("with --ephemeral, Tenon's home keeps no task and no result", async () => {
  using ws = withTasks(prompts(2));
  await using model = serveModel(obey);
  const { stdout } = await tenon(ws, ["batch", "tasks.jsonl", "--ephemeral"], { model });
  assert.deepEqual([parsed(stdout).length, globSync("**/{*.jsonl,scratch}", { cwd: ws.home })], [2, []]);
});

Deno.test("a task has the user's branches and name, and a stash and new branches of its own", async () => {
  const command =
    "git stash list; echo b >a; git stash -q; git switch -qc fix main; git stash pop -q; git config user.name";
  using ws = withTasks(Array(2).fill({ prompt: `run ${command}` }), { a: "a\n" });
  commitAll(ws.cwd);
  git(ws.cwd, "config", "user.name", "Own");
  git(ws.cwd, "config", "user.email", "own@example.com");
  ws.write("a", "the user's");
  git(ws.cwd, "stash", "-q");
  await using model = serveModel(obey);
  await tenon(ws, [...BATCH, "--worktree"], { model });
  assert.deepEqual(
    resultsIn(ws).map(({ text, patch }) => [text, patch.endsWith("+b\n")]),
    Array(2).fill(["Own", true]),
  );
  assert.deepEqual([git(ws.cwd, "branch"), git(ws.cwd, "show", "stash:a")], ["* main", "the user's"]);
});

Deno.test("a task whose checkout and patch are both lost does not succeed with no changes", async () => {
  using ws = withTasks([{ prompt: "run echo b >a" }]);
  commitAll(ws.cwd);
  await using model = serveModel(obey);
  await tenon(ws, [...BATCH, "--worktree"], { model });
  ws.write("results.jsonl", "");
  for (const _ of [1, 2]) {
    await tenon(ws, [...BATCH, "--worktree"], { model });
    assert.match(resultsIn(ws)[0].error, /checkout in which this task was begun is gone/);
  }
});

Deno.test("a result that is damaged, and not just cut short, is named rather than dropped", async () => {
  using ws = withTasks([{ prompt: "task 1", cwd: null }, { prompt: "task 2" }]);
  await using model = serveModel(obey);
  assert.equal((await tenon(ws, BATCH, { model })).code, 0);
  const whole = ws.read("results.jsonl");
  for (const damaged of [whole.replace('"ok":true', '"ok":'), whole.replaceAll("\n", "\r")]) {
    ws.write("results.jsonl", damaged);
    const { code, stderr } = await tenon(ws, BATCH, { model });
    assert.deepEqual([code, /line 1 is no result/.test(stderr), ws.read("results.jsonl")], [2, true, damaged]);
  }
});

Deno.test("a task that ran out of time while its background work went on is not taken for done", async () => {
  using ws = withTasks([{ prompt: "task parent", timeout: 1 }]);
  const delegate = call("subagent", { description: "d", prompt: "task child", run_in_background: true });
  await using first = serveModel((request) =>
    promptOf(request) === "task child" ? never() : toolResultOf(request) ? "Waiting." : delegate
  );
  assert.equal((await tenon(ws, BATCH, { model: first })).code, 1);
  await using model = serveModel(() => "Done.");
  await tenon(ws, BATCH, { model });
  assert.deepEqual(brief(resultsIn(ws)), [[1, "Done."]]);
});

Deno.test("the summary counts what an interrupted task has spent", async () => {
  using ws = withTasks([{ prompt: "run true" }]);
  await using model = serveModel((request, index) => index ? child.kill("SIGINT") ?? never() : obey(request));
  const child = spawn(ws, BATCH, { model, stdin: "null" });
  assert.match((await finished(child)).stderr, /1 unfinished\. [1-9][\d,]* tokens/);
});
