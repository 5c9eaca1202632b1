import assert from "node:assert/strict";
import { npm } from "../mcp/servers.ts";
import { editor } from "../support/editor.ts";
import { call, refusal, serveModel } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const texts = (updates) => updates.map(({ content }) => content.text);

Deno.test("an editor sees thoughts, text, diffs and the plan, live and again after a load", async () => {
  using ws = workspace({ "a.txt": "peg\n" });
  await using model = serveModel([
    { reasoning: "Hm.", ...call("read", { file_path: "a.txt" }) },
    call("edit", { file_path: "a.txt", old_string: "peg", new_string: "hole" }),
    call("todo_write", { todos: [{ content: "Cut", status: "completed" }] }),
    { text: ["Do", "ne."] },
  ]);
  const check = (client) => {
    assert.deepEqual([texts(client.of("agent_thought_chunk")), texts(client.of("agent_message_chunk")).join("")], [[
      "Hm.",
    ], "Done."]);
    assert.deepEqual(client.of("tool_call").map(({ kind }) => kind), ["read", "edit", "other"]);
    assert.deepEqual(client.of("tool_call_update")[1].content, [{
      type: "diff",
      path: `${ws.cwd}/a.txt`,
      oldText: "peg\n",
      newText: "hole\n",
    }]);
    assert.equal(client.of("plan")[0].entries[0].content, "Cut");
  };
  let sessionId;
  {
    await using client = await editor(ws, model);
    assert.equal(await client.prompt(sessionId = await client.start(), "fix it"), "end_turn");
    check(client);
  }
  await using client = await editor(ws, model);
  await client.agent.request("session/load", { sessionId, cwd: ws.cwd, mcpServers: [] });
  check(client);
  assert.deepEqual(texts(client.of("user_message_chunk")), ["fix it"]);
});

Deno.test("the editor allows one call and rejects the next", async () => {
  using ws = workspace({ "ask.yml": "- {id: approval, config: {ask: [bash]}}" });
  await using model = serveModel([
    call("bash", { command: "touch yes" }),
    call("bash", { command: "touch no" }),
    "Ok.",
  ]);
  const choose = ({ toolCall }) => toolCall.title === "bash touch yes" ? "allow" : "reject";
  await using client = await editor(ws, model, { args: ["--patch", "ask.yml"], choose });
  await client.prompt(await client.start(), "go");
  assert.deepEqual([...Deno.readDirSync(ws.cwd)].map(({ name }) => name).sort(), ["ask.yml", "yes"]);
  assert.deepEqual(client.of("tool_call_update").map(({ status }) => status), ["completed", "failed"]);
});

Deno.test("a prompt ends cancelled, cut off or with the provider's error, and a second one must wait", async () => {
  using ws = workspace();
  const cancelled = Promise.withResolvers();
  const interrupt = async () => {
    await assert.rejects(client.prompt(sessionId, "again"), /answering a prompt/);
    await client.agent.notify("session/cancel", { sessionId });
    return cancelled.promise;
  };
  await using model = serveModel([interrupt, { text: "Lo", finish: "length" }, () => refusal(400, "Bad model.")]);
  await using client = await editor(ws, model);
  const sessionId = await client.start();
  assert.equal(await client.prompt(sessionId, "one"), "cancelled");
  cancelled.resolve("Late.");
  assert.equal(await client.prompt(sessionId, "two"), "max_tokens");
  await assert.rejects(client.prompt(sessionId, "three"), /Bad model/);
  await assert.rejects(client.agent.request("session/new", { cwd: "relative", mcpServers: [] }), /absolute path/);
});

Deno.test("questions are forms, and a plan is approved like a permission", async () => {
  using ws = workspace();
  const questions = [{ id: "q", question: "Which wood?", options: [{ label: "oak" }, { label: "ash" }] }];
  await using model = serveModel([
    call("ask_user_question", { questions }),
    call("exit_plan_mode", { plan: "# Cut" }),
    "Ok.",
  ]);
  const fill = ({ requestedSchema }) => ({ selected: requestedSchema.properties.selected.enum[1] });
  const choose = ({ toolCall, options }) => options[toolCall.content[0].content.text === "# Cut" ? 0 : 1].optionId;
  await using client = await editor(ws, model, { fill, choose });
  await client.prompt(await client.start(), "/plan make a joint");
  assert.match(model.requests[1].messages.at(-1).content, /ash/);
  assert.deepEqual(client.of("tool_call_update").map(({ status }) => status), ["completed", "completed"]);
  assert.ok(client.of("available_commands_update")[0].availableCommands.some(({ name }) => name === "plan"));
});

Deno.test("the editor's MCP servers are mounted for its session alone", async () => {
  using ws = workspace();
  await using model = serveModel([call("mcp__all__echo", { message: "peg" }), "Ok.", "Ok."]);
  await using client = await editor(ws, model);
  const { command, args, env } = npm("server-everything");
  const server = {
    name: "all",
    command,
    args,
    env: Object.entries(env ?? {}).map(([name, value]) => ({ name, value })),
  };
  await client.prompt(await client.start([server]), "go");
  await client.prompt(await client.start(), "go");
  assert.match(model.requests[1].messages.at(-1).content, /Echo: peg/);
  assert.ok(!model.bodies[2].includes("mcp__all"));
});

Deno.test("a frame over the limit ends the connection, saying why", async () => {
  using ws = workspace();
  const { code, stderr } = await tenon(ws, ["acp"], { input: `"${"x".repeat(65 * 2 ** 20)}"\n` });
  assert.equal(code, 1);
  assert.match(stderr, /over 64 MiB/);
});

Deno.test("an approval shows what a write would replace, to the last byte, and a write of the same says so", async () => {
  using ws = workspace({ "a.txt": "peg\n", "ask.yml": "- {id: approval, config: {ask: [write]}}" });
  const write = () => call("write", { file_path: "a.txt", content: "hole" });
  await using model = serveModel([call("read", { file_path: "a.txt" }), write, write, "Ok."]);
  const shown = [];
  const choose = ({ toolCall }) => (shown.push(toolCall.content.at(-1)), "allow");
  await using client = await editor(ws, model, { args: ["--patch", "ask.yml"], choose });
  await client.prompt(await client.start(), "go");
  assert.deepEqual(shown[0], { type: "diff", path: `${ws.cwd}/a.txt`, oldText: "peg\n", newText: "hole" });
  assert.match(JSON.stringify(client.of("tool_call_update").at(-1).content), /is unchanged/);
});

Deno.test("a running command's question about a host is a call of its own, so a no fails only that", async () => {
  const plugin =
    `export const apply = (ctx) => void ctx.on("tools/execute", async ({ agent, callId, signal }, next) => {
    await ctx.get("approval").request({ agent, toolName: "bash", callId, host: "pkg.test:443", signal });
    return next();
  });`;
  using ws = workspace({
    "asks.ts": plugin,
    "asks.yml": "- insert: [{id: asks, name: ./asks.ts, permissions: inherit}]",
  });
  await using model = serveModel([call("bash", { command: "true" }), "Ok."]);
  const asked = [];
  const choose = (request) => (asked.push(request), "reject");
  await using client = await editor(ws, model, { args: ["--patch", "asks.yml"], choose });
  await client.prompt(await client.start(), "go");
  const [{ toolCall, options }] = asked;
  assert.equal(toolCall.title, "bash wants to connect to pkg.test:443");
  assert.deepEqual(options.map(({ kind }) => kind), ["allow_once", "reject_once", "allow_always", "allow_always"]);
  const ends = client.of("tool_call_update").map((
    { toolCallId, status },
  ) => [toolCallId === toolCall.toolCallId, status]);
  assert.deepEqual(ends, [[true, "failed"], [false, "completed"]]);
});
