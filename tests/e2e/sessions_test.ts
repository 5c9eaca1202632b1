import assert from "node:assert/strict";
import { unzipSync } from "fflate";
import { scripted } from "../mcp/servers.ts";
import { until } from "../support/boot.ts";
import { call, serveModel } from "../support/model.ts";
import { finished, spawn, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const UNCONFINED = ["--sandbox", "danger-full-access"];

Deno.test("tenon sessions lists, shows, searches, forks, verifies, exports and deletes", async () => {
  using ws = workspace();
  await using model = serveModel(["One \x1b[31m.", "Two."]);
  const sessions = async (...args) => (await tenon(ws, ["sessions", ...args])).stdout;
  assert.equal(await sessions("list", "--json"), "[]\n");
  await tenon(ws, ["修复 the login"], { model });
  await tenon(ws, ["-c", "and the logout"], { model });
  const [{ header: { id, createdAt }, events, file }] = ws.logs();
  assert.deepEqual(JSON.parse(await sessions("list", "--json")), [{
    id,
    title: "修复 the login",
    cwd: ws.cwd,
    createdAt,
  }]);
  assert.match(await sessions("show", id), /user: 修复 the login\n.*assistant: One ␛\[31m\.\n.*turn 1 completed/s);

  const copy = (await sessions("fork", id, String(events.find(({ type }) => type === "turn/end").seq))).trim();
  const found = async (...words) =>
    JSON.parse(await sessions("search", ...words, "--json")).map((hit) => hit.id).sort();
  assert.deepEqual([await found("修复"), await found("THE", "logout")], [[id, copy].sort(), [id]]);
  assert.deepEqual(JSON.parse(await sessions("verify", id, "--json")), [{ id, ok: true, requests: 2 }]);
  const zip = Deno.readFileSync((await sessions("export", id)).trim());
  assert.deepEqual(unzipSync(zip)["session.jsonl"], Deno.readFileSync(file));

  ws.write(file, ws.read(file).replace("One ", "Uno "));
  const tampered = await tenon(ws, ["sessions", "verify"]);
  assert.equal(tampered.code, 1);
  assert.match(tampered.stdout, new RegExp(`^ok +${copy}.*\nFAIL +${id} +The request at seq \\d+`));
  await sessions("delete", id);
  assert.deepEqual(ws.logs().map(({ header }) => header.id), [copy]);
});

Deno.test("a wrong use of tenon sessions names the way out", async () => {
  using ws = workspace();
  for (
    const [args, code, words] of [
      [["serch", "x"], 2, /Did you mean "search"/],
      [["show"], 2, /Use: tenon sessions show ID/],
      [["fork", "a", "last"], 2, /SEQ is the number/],
      [["delete", "nope"], 1, /no session "nope"; see: tenon sessions list/],
    ]
  ) {
    const result = await tenon(ws, ["sessions", ...args]);
    assert.match(result.stderr, words);
    assert.equal(result.code, code);
  }
});

Deno.test("a second process is refused until the first is killed, and the open call is not run again", async () => {
  using ws = workspace({ ran: "" });
  await using model = serveModel([call("bash", { command: "echo $$ >> ran; exec sleep 60" }), "Forked.", "Resumed."]);
  const first = spawn(ws, [...UNCONFINED, "start"], { model, stdin: "null" });
  const sleeper = Number(await until(() => ws.read("ran")));
  const { id } = ws.logs()[0].header;
  try {
    assert.match((await tenon(ws, ["--resume", id, "me too"], { model })).stderr, /open in another Tenon.*--fork/);
    assert.match((await tenon(ws, ["sessions", "delete", id])).stderr, /open in another Tenon/);
    assert.equal((await tenon(ws, ["--fork", id, "me too"], { model })).stdout, "Forked.\n");
  } finally {
    first.kill("SIGKILL");
    await finished(first);
    await Promise.try(Deno.kill, sleeper, "SIGKILL").catch(() => {});
  }
  assert.equal((await tenon(ws, ["--resume", id, "go on"], { model })).stdout, "Resumed.\n");
  assert.match(model.requests[2].messages.find(({ role }) => role === "tool").content, /outcome is unknown/);
  assert.equal(ws.read("ran"), `${sleeper}\n`);
});

Deno.test("each request extends the last byte for byte, across resumes and forks and on another date", async () => {
  using ws = workspace({ "a.txt": "語\n", "AGENTS.md": "Be brief." });
  await using model = serveModel((_, index) =>
    index % 2 ? "Done." : { reasoning: "Hm.", ...call("read", { file_path: "a.txt" }) }
  );
  await tenon(ws, ["one"], { model, env: { TZ: "Etc/GMT+12" } });
  await tenon(ws, ["-c", "two"], { model, env: { TZ: "Etc/GMT-14" } });
  await tenon(ws, ["--fork", ws.logs()[0].header.id, "three"], { model });
  const before = ws.logs();
  await tenon(ws, ["-c", "--ephemeral", "four"], { model });
  assert.deepEqual([model.bodies.length, ws.logs()], [8, before]);
  model.bodies.reduce((last, body) => (assert.ok(body.startsWith(last.slice(0, -2))), body));
});

Deno.test("so it does with instructions, skills, todos and plans at work, whichever MCP server is up first", async () => {
  using ws = workspace({
    "AGENTS.md": "Be brief.",
    "sub/AGENTS.md": "Use tabs.",
    "sub/a.txt": "peg",
    ".claude/skills/cut/SKILL.md": "---\ndescription: Cut\n---\nSaw it.",
  });
  /** The server `late` starts only once the other has been asked for its tools. */
  const servers = (late) => {
    const seen = ws.write(`${ws.root}/seen`, "");
    const entries = ["a", "b"].map((name) => {
      const { command, args, env } = scripted({ tools: ["reply", "cwd"], instructions: `This is ${name}.` });
      const script = name === late
        ? 'until grep -q tools/list "$0"; do sleep 0.02; done; exec "$@"'
        : 'tee "$0" | "$@"';
      return [name, { command: "sh", args: ["-c", script, seen, command, ...args], env, startupTimeoutMs: 60_000 }];
    });
    return [
      "--mcp-config",
      ws.write(`${ws.root}/mcp.json`, JSON.stringify({ mcpServers: Object.fromEntries(entries) })),
    ];
  };
  const calls = [
    { name: "skill", args: { name: "cut" } },
    { name: "read", args: { file_path: "sub/a.txt" } },
    { name: "todo_write", args: { todos: [{ content: "Cut", status: "in_progress" }] } },
    { name: "mcp__b__cwd", args: {} },
  ];
  await using model = serveModel((_, index) => index % 2 ? "Done." : { calls });
  const run = async (late, ...args) =>
    assert.equal((await tenon(ws, [...servers(late), ...args], { model })).stderr, "");
  await run("a", "/plan one @sub/a.txt");
  await run("b", "-c", "two");
  ws.write("AGENTS.md", "Be thorough.");
  ws.write(".claude/skills/glue/SKILL.md", "---\ndescription: Glue\n---\nClamp it.");
  await run("a", "-c", "/cut three");
  assert.equal(model.bodies.length, 6);
  assert.match(model.bodies[5], /mcp__a__cwd.*Plan mode.*Be brief.*Saw it.*Be thorough/);
  assert.match(model.bodies[1], /Use tabs/);
  model.bodies.reduce((last, body) => (assert.equal(body.slice(0, last.length - 2), last.slice(0, -2)), body));
});

Deno.test("a session that begins with a goal is named after it", async () => {
  using ws = workspace();
  await using model = serveModel([]);
  await tenon(ws, ["/goal fix the login"], { model });
  assert.match((await tenon(ws, ["sessions", "list"])).stdout, / fix the login /);
});

Deno.test("a replay needs no key, runs the tools, and says where it first departs", async () => {
  using ws = workspace({ "a.txt": "old\n" });
  await using model = serveModel([
    call("read", { file_path: "a.txt" }),
    "Read.",
    call("subagent", { description: "Help", prompt: "Say hi" }),
    "Hi.",
    "Helped.",
  ]);
  await tenon(ws, ["read it"], { model });
  await tenon(ws, ["-c", "get help"], { model });
  const [{ header: { id }, file }] = ws.logs();
  const same = await tenon(ws, ["replay", id], { env: { TZ: "Etc/GMT-14" } });
  assert.deepEqual([same.stderr, same.code], ["", 0]);
  assert.match(same.stdout, /^Played 4 of 4 replies as session \S+: the same\.\n$/);
  assert.deepEqual(await tenon(ws, ["--replay", file, "read it"]), { code: 0, stdout: "Read.\n", stderr: "" });

  using elsewhere = workspace({ "a.txt": "old\n" });
  await using other = serveModel([call("read", { file_path: "a.txt" }), "Read."]);
  await tenon(elsewhere, ["--preset", "minimal", "read it"], { model: other });
  assert.equal((await tenon(ws, ["replay", elsewhere.logs()[0].file])).stderr, "");

  ws.write("a.txt", "new\n");
  const changed = await tenon(ws, ["replay", file]);
  assert.equal(changed.code, 1);
  assert.match(changed.stderr, /departs at turn 1, step 2 .* differs\.\n +recorded: .*old.*\n +now: .*new/);
});

Deno.test("a session is replayed on another branch too", async () => {
  using ws = workspace({ ".git/HEAD": "ref: refs/heads/v1.2\n" });
  await using model = serveModel(["Hello."]);
  await tenon(ws, ["go"], { model });
  assert.match(model.bodies[0], /on the branch v1\.2/);
  ws.write(".git/HEAD", "ref: refs/heads/other\n");
  const { code, stderr } = await tenon(ws, ["replay", ws.logs()[0].file]);
  assert.deepEqual([code, stderr], [0, ""]);
});
