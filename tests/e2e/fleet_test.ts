import assert from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { BATCH, jsonl, obey, promptOf, prompts, resultsIn, toolResultOf } from "../support/batch.ts";
import { commitAll } from "../support/git.ts";
import { call, refusal, serveModel } from "../support/model.ts";
import { PASSWORD, startPostgres } from "../support/postgres.ts";
import { finished, spawn, tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

/** A worker with a home and a folder of its own, as on another machine. `prepare` sees them first. */
function worker(database, model, { flags = [], env, prepare } = {}) {
  const ws = workspace();
  prepare?.(ws);
  const child = spawn(ws, ["worker", ...flags], { model, stdin: "null", env: { TENON_QUEUE: database.url, ...env } });
  const ended = finished(child);
  let isOver = false;
  ended.then(() => isOver = true);
  return {
    ws,
    ended,
    kill: (signal) => child.kill(signal),
    async [Symbol.asyncDispose]() {
      if (!isOver) child.kill("SIGKILL");
      await ended;
      ws[Symbol.dispose]();
    },
  };
}

const submitting = (database) => [...BATCH, "--queue", database.url];
const never = () => new Promise(() => {});

Deno.test("with one of three workers killed and the database restarted, every task has exactly one result", async () => {
  await using database = await startPostgres();
  using ws = workspace({ "tasks.jsonl": jsonl(prompts(60)) });
  ws.write("patch.yml", `- { id: queue, config: { url: "${database.url}", heartbeatSeconds: 10 } }`);
  const [claimed, restarted] = [Promise.withResolvers(), Promise.withResolvers()];
  await using doomedModel = serveModel(() => claimed.resolve() ?? never());
  await using model = serveModel(async (request, index) => {
    await claimed.promise;
    if (index === 20) await database.stop();
    // The answer of the twenty-first task is ready while the database is down.
    if (index === 20) database.start().then(restarted.resolve, restarted.reject);
    return obey(request);
  });
  await using doomed = worker(database, doomedModel, { flags: ["-j", "2"] });
  await using first = worker(database, model, { flags: ["-j", "2"] });
  await using second = worker(database, model, { flags: ["-j", "2"] });
  claimed.promise.then(() => doomed.kill("SIGKILL"));

  const { code, stderr } = await tenon(ws, [...submitting(database), "--patch", "patch.yml"]);
  await restarted.promise;
  assert.equal(code, 0, stderr);
  assert.deepEqual(
    resultsIn(ws).map(({ id, text }) => [id, text]),
    prompts(60).map(({ prompt }, n) => [n + 1, `did ${prompt}`]),
  );
  assert.equal(await database.query("SELECT count(*) FROM tenon.job"), "0");
  assert.match((await tenon(ws, ["sessions", "show", resultsIn(ws)[0].sessionId])).stdout, /did task 1\b/);
  assert.equal((await tenon(ws, ["sessions", "verify"])).code, 0);
  for (const { kill } of [first, second]) kill("SIGTERM");
  assert.deepEqual([(await first.ended).code, (await second.ended).code], [0, 0]);
});

Deno.test("a fleet", async (t) => {
  await using database = await startPostgres();
  const args = submitting(database);

  await t.step("drains on SIGTERM, and keeps the results for a submitter that has gone", async () => {
    using ws = workspace({ "tasks.jsonl": jsonl([{ prompt: "run printf 'a\\0b'" }]) });
    const submitter = spawn(ws, args, { stdin: "null" });
    await using model = serveModel(async (request, index) => {
      if (index > 0) return `\0 ${obey(request)}`;
      submitter.kill("SIGKILL");
      await finished(submitter);
      leaving.kill("SIGTERM");
      return obey(request);
    });
    await using leaving = worker(database, model);
    assert.equal((await leaving.ended).code, 0);
    assert.deepEqual([(await tenon(ws, args)).code, resultsIn(ws).length, model.requests.length], [0, 1, 2]);
  });

  await t.step(
    "takes a failed task further on another worker, with its changes and none of its permissions",
    async () => {
      using ws = workspace({ "tasks.jsonl": jsonl([{ prompt: "run echo once >> count" }]) });
      const prepare = (ws) => ws.write("a", "") && commitAll(ws.cwd);
      await using failing = serveModel((request) => toolResultOf(request) ? refusal(400, "No.") : obey(request));
      await using first = worker(database, failing, { prepare, flags: ["--sandbox", "danger-full-access"] });
      assert.equal((await tenon(ws, [...args, "--worktree"])).code, 1);
      first.kill("SIGTERM");
      await first.ended;

      const escaped = `${ws.root}/escaped`;
      await using model = serveModel([call("write", { file_path: escaped, content: "" }), "Done."]);
      const copy = ({ cwd }) => new Deno.Command("git", { args: ["clone", "-q", first.ws.cwd, cwd] }).outputSync();
      await using _second = worker(database, model, { prepare: copy });
      assert.equal((await tenon(ws, [...args, "--worktree"])).code, 0, ws.read("results.jsonl"));
      assert.deepEqual([resultsIn(ws)[0].patch.match(/^\+once/gm), existsSync(escaped)], [["+once"], false]);
      assert.ok(toolResultOf(model.requests[0]));
      assert.deepEqual(ws.logs().map(({ events }) => events.filter(({ type }) => type === "turn/end").length), [2]);
    },
  );

  await t.step("holds every task to the worker's folder, rules and network, and hides the password", async () => {
    using ws = workspace();
    commitAll(ws.write("a", "") && ws.cwd);
    const outside = [{ cwd: ".." }, { cwd: "link" }, { repo: ws.cwd }, { repo: "http://127.0.0.1:1/x" }, {
      cwd: "private",
    }];
    ws.write(
      "tasks.jsonl",
      jsonl([
        ...outside.map((task) => ({ prompt: "task out", ...task })),
        { prompt: "run cat ../private/a", cwd: "sub" },
        { prompt: "run env; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ | tr '\\0' ' ' | tail -c 5000" },
        { prompt: "task parent" },
      ]),
    );
    const delegate = call("subagent", { description: "d", prompt: "task child" });
    await using model = serveModel((request) =>
      promptOf(request) === "task parent" && !toolResultOf(request) ? delegate : obey(request)
    );
    await using bounded = worker(database, model, {
      flags: ["--queue", database.url],
      prepare(own) {
        own.write("private/a", "classified");
        own.write("sub/a", "");
        own.write(`${own.home}/tenon.patch.yml`, '- { id: approval, config: { deny: ["Read(./private/**)"] } }');
        Deno.symlinkSync(ws.cwd, `${own.cwd}/link`);
      },
    });
    const { stderr } = await tenon(ws, args);
    const results = resultsIn(ws);
    for (const { error } of results.slice(0, outside.length)) assert.match(error, /^This worker does not/);
    assert.deepEqual(results.slice(outside.length).map(({ ok }) => ok), [true, true, true]);
    assert.equal(ws.logs().filter(({ header }) => header.origin === "subagent").length, 1);

    bounded.kill("SIGTERM");
    const logs = globSync(`{${ws.home},${bounded.ws.home}}/sessions/*.jsonl`).map(ws.read);
    const dump = await tenon(ws, [...args, "--dump-config"]);
    const refused = await tenon(ws, [...BATCH, "--queue", `${database.url}-none`]);
    const unparsed = await tenon(ws, ["worker", "--queue", `postgres://tenon:${PASSWORD}@127.0.0.1/x`]);
    assert.deepEqual([dump.code, refused.code, unparsed.code], [0, 1, 2]);
    const all = JSON.stringify([stderr, results, logs, model.bodies, await bounded.ended, dump, refused, unparsed]);
    assert.doesNotMatch(all, /s3cr3t|ue-pw|classified|secret TENON_QUEUE/);
  });

  await t.step("stops when its last worker's key is refused, or its budget is spent", async () => {
    using ws = workspace({ "tasks.jsonl": jsonl(prompts(30)) });
    await using refusing = serveModel(() => refusal(401, "Bad key."));
    await using keyless = worker(database, refusing, { flags: ["-j", "1"] });
    assert.match((await tenon(ws, args)).stderr, /stopped early\. The last worker gave up\. .*Bad key/);
    assert.deepEqual([(await keyless.ended).code, refusing.requests.length], [1, 1]);

    await using model = serveModel((request, index) => index < 3 ? obey(request) : never());
    await using _working = worker(database, model, { flags: ["-j", "1"] });
    assert.match((await tenon(ws, [...args, "--max-steps", "3"])).stderr, /budget of 3 steps/);
    assert.deepEqual([resultsIn(ws).length, await database.query("SELECT count(*) FROM tenon.job")], [30, "0"]);
  });

  await t.step("keeps the changes of a task that is withdrawn just as it ends", async () => {
    using ws = workspace({ "tasks.jsonl": jsonl([{ prompt: "run echo once >> count" }]) });
    await using model = serveModel(async (request) => {
      if (toolResultOf(request)) await database.query("DELETE FROM tenon.job");
      return obey(request);
    });
    await using _working = worker(database, model, { prepare: (ws) => ws.write("a", "") && commitAll(ws.cwd) });
    assert.equal((await tenon(ws, [...args, "--worktree"])).code, 1);
    assert.equal((await tenon(ws, [...args, "--worktree"])).code, 0, ws.read("results.jsonl"));
    assert.deepEqual([resultsIn(ws)[0].patch.match(/^\+once/gm), model.requests.length], [["+once"], 2]);
  });

  await t.step("does a stored job of version 1", async () => {
    const data = Deno.readTextFileSync(`${ROOT}/tests/batches/v1/job.json`);
    await database.query(`INSERT INTO tenon.job (name, data, policy) VALUES ('tasks', $$${data}$$, 'standard')`);
    await using model = serveModel((request) => doing.kill("SIGTERM") ?? obey(request));
    await using doing = worker(database, model);
    await doing.ended;
    const { version, json } = JSON.parse(await database.query("SELECT output FROM tenon.job"));
    assert.deepEqual([version, JSON.parse(json).ending.text], [1, "did task one"]);
  });
});

Deno.test("a guard that would bind no task is refused where a fleet's batch is started", async () => {
  using ws = workspace({ "tasks.jsonl": jsonl(prompts(1)) });
  const { code, stderr } = await tenon(ws, [...BATCH, "--queue", "postgres://127.0.0.1:1/x", "--sandbox", "read-only"]);
  assert.deepEqual([code, stderr], [
    2,
    "tenon: With a queue, --sandbox would bind no task. Give it to tenon worker.\n",
  ]);
});
