import assert from "node:assert/strict";
import { call, serveModel } from "../support/model.ts";
import { connect } from "../support/sdk.ts";
import { environment, finished, spawn, TENON } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

Deno.test("a prompt makes its session, whose events are the log's, and shutdown exits 0", async () => {
  using ws = workspace({ "sub/a.txt": "peg" });
  await using model = serveModel([call("read", { file_path: "a.txt" }), "A peg."]);
  await using sdk = connect(ws, { model });
  const { result } = await sdk.request("initialize", {
    cwd: `${ws.cwd}/sub`,
    provider: "deepseek",
    model: "deepseek-v4-pro",
    maxTokens: 99,
  });
  assert.equal(result.serverInfo.name, "tenon");
  await sdk.ask("one", "look");
  assert.deepEqual((await sdk.request("shutdown")).result, {});
  assert.deepEqual([(await sdk.child.status).code, await sdk.stderr], [0, ""]);
  assert.deepEqual(sdk.events("one"), ws.logs()[0].events);
  assert.deepEqual([model.requests[1].model, model.requests[1].max_tokens], ["deepseek-v4-pro", 99]);
  assert.match(model.requests[1].messages.at(-1).content, /peg/);
});

Deno.test("bad frames get JSON-RPC errors and the connection lives", async () => {
  using ws = workspace();
  await using sdk = connect(ws);
  const unreadable = sdk.next(({ id }) => id === null);
  sdk.write("{oops\r\n");
  assert.equal((await unreadable).error.code, -32700);
  const codeOf = async (...request) => (await sdk.request(...request)).error?.code;
  const contentBlocks = [{ type: "text", text: "hi" }];
  assert.equal(await codeOf("constructor"), -32601);
  assert.equal(await codeOf("session/prompt", { sessionId: "a" }), -32602);
  assert.equal(await codeOf("initialize", { cwd: "/no/such/folder" }), -32602);
  assert.equal(await codeOf("session/prompt", { sessionId: "../a", contentBlocks }), -32603);
  assert.equal(await codeOf("initialize", {}), undefined);
});

Deno.test("a session that was closed goes on where it was, and a cancel ends its turn", async () => {
  using ws = workspace();
  const cancel = () => sdk.request("session/cancel", { sessionId: "s" }).then(() => "Late.");
  await using model = serveModel(["One.", cancel]);
  await using sdk = connect(ws, { model });
  await sdk.ask("s", "first");
  await sdk.request("session/close", { sessionId: "s" });
  await sdk.ask("s", "second");
  assert.deepEqual(model.requests[1].messages.slice(-3).map(({ content }) => content), ["first", "One.", "second"]);
  assert.equal(sdk.events("s").findLast(({ type }) => type === "turn/end").data.reason.kind, "aborted");
});

Deno.test("approvals go to a client that said it answers them, and are refused otherwise", async () => {
  for (const approvals of [true, false]) {
    using ws = workspace({ "ask.yml": "- {id: approval, config: {ask: [write]}}" });
    await using model = serveModel([call("write", { file_path: "a.txt", content: "x" }), "Ok."]);
    const asked = [];
    const answers = { "approval/request": (request) => (asked.push(request.arguments), { outcome: "allowed-once" }) };
    await using sdk = connect(ws, { model, answers, args: ["sdk", "--patch", "ask.yml"] });
    await sdk.request("initialize", { capabilities: { approvals } });
    await sdk.ask("s", "go");
    assert.deepEqual(asked, approvals ? [{ file_path: "a.txt", content: "x" }] : []);
    assert.equal(/nobody to ask/.test(model.requests[1].messages.at(-1).content), !approvals);
  }
});

Deno.test("plans, questions and subagents reach the client", async () => {
  using ws = workspace();
  await using model = serveModel([
    call("ask_user_question", { questions: [{ id: "q", question: "Which?" }] }),
    call("exit_plan_mode", { plan: "# Plan" }),
    call("subagent", { prompt: "help" }),
    "Helped.",
    "Done.",
  ]);
  const answer = ({ id, plan, options }) => plan ? { id, selected: [options[0].label] } : { id, custom: "oak" };
  await using sdk = connect(ws, {
    model,
    answers: { "question/request": ({ questions }) => ({ answers: questions.map(answer) }) },
  });
  await sdk.request("initialize", { capabilities: { questions: true } });
  assert.equal((await sdk.request("session/command", { sessionId: "s", line: "/plan" })).result.ok, true);
  await sdk.ask("s", "go");
  assert.match(model.requests[1].messages.at(-1).content, /oak/);
  assert.deepEqual(sdk.events("s").filter(({ type }) => type === "plan/mode").map(({ data }) => data.active), [
    true,
    false,
  ]);
  const [started, { params: ended }] = sdk.notifications.filter(({ method }) => method.startsWith("subagent."));
  assert.deepEqual([ended.childSessionId, ended.status, ended.lastAssistantMessage], [
    started.params.childSessionId,
    "ok",
    "Helped.",
  ]);
});

Deno.test("sdk-minimal offers four tools", async () => {
  using ws = workspace();
  await using model = serveModel(["Ok."]);
  await using sdk = connect(ws, { model, args: ["--profile", "sdk-minimal"] });
  await sdk.ask("s", "go");
  assert.deepEqual(model.requests[0].tools.map((tool) => tool.function.name), ["bash", "edit", "read", "write"]);
});

Deno.test("the example client prints the answer", async () => {
  using ws = workspace();
  await using model = serveModel(["Hello."]);
  const args = ["run", "-A", "--no-config", `${ROOT}/examples/sdk_client.ts`, TENON, "hi"];
  const options = { args, cwd: ws.cwd, env: environment(ws, model), stdout: "piped", stderr: "piped" };
  assert.deepEqual(await finished(new Deno.Command(Deno.execPath(), options).spawn()), {
    code: 0,
    stdout: "Hello.\n",
    stderr: "",
  });
});

const hi = [{ type: "text", text: "hi" }];

Deno.test("a prompt sent on the heels of initialize waits for it, and fails with it", async () => {
  using ws = workspace({ "sub/a.txt": "peg" });
  await using model = serveModel(["One."]);
  await using sdk = connect(ws, { model });
  const both = async (params) => {
    const replies = [1, 2].map((n) => sdk.next(({ id }) => id === `r${n}`));
    const frames = [{ id: "r1", method: "initialize", params }, {
      id: "r2",
      method: "session/prompt",
      params: { sessionId: "s", contentBlocks: hi },
    }];
    await sdk.write(frames.map((frame) => `${JSON.stringify(frame)}\n`).join(""));
    return (await Promise.all(replies)).map(({ error }) => error?.message);
  };
  for (const message of await both({ provider: "deepsek" })) {
    assert.match(message, /no model provider "deepsek".*deepseek/);
  }
  const idle = sdk.idle("s");
  assert.deepEqual(await both({ cwd: `${ws.cwd}/sub`, model: "deepseek/deepseek-v4-pro" }), [undefined, undefined]);
  await idle;
  assert.deepEqual([ws.logs()[0].header.cwd, model.requests[0].model], [`${ws.cwd}/sub`, "deepseek-v4-pro"]);
});

Deno.test("a frame over the limit costs an error, and the connection lives", async () => {
  using ws = workspace();
  await using sdk = connect(ws);
  const refusal = sdk.next(({ id }) => id === null);
  await sdk.write(`"${"x".repeat(65 * 2 ** 20)}"\n`);
  assert.match((await refusal).error.message, /over 64 MiB/);
  assert.equal((await sdk.request("initialize")).result.serverInfo.name, "tenon");
});

Deno.test("SIGTERM closes the turn of a client that has stopped reading", async () => {
  using ws = workspace();
  const asked = Promise.withResolvers();
  await using model = serveModel([() => (asked.resolve(), child.status.then(() => "Late."))]);
  const child = spawn(ws, ["sdk"], { model });
  const params = { sessionId: "s", contentBlocks: [{ type: "text", text: "word ".repeat(60_000) }] };
  const writer = child.stdin.getWriter();
  await writer.write(new TextEncoder().encode(`${JSON.stringify({ id: 1, method: "session/prompt", params })}\n`));
  await asked.promise;
  child.kill("SIGTERM");
  assert.equal((await child.status).code, 143);
  assert.equal(ws.logs()[0].events.findLast(({ type }) => type.startsWith("turn/")).type, "turn/end");
  await Promise.all([writer.close().catch(() => {}), finished(child)]);
});
