import assert from "node:assert/strict";
import { ask, boot, logged, until } from "../support/boot.ts";
import { call } from "../support/model.ts";
import { bootWith, npm, said, scripted } from "./servers.ts";

const mcpNames = (ctx, agent) => ctx.tools.names(agent).filter((name) => name.startsWith("mcp__"));
const shown = async (ctx, name, args) => said(await ctx.tools.execute(name, args, { direct: true }));
const isAlive = (pid) => {
  try {
    Deno.kill(Number(pid), "SIGCONT");
    return true;
  } catch {
    return false;
  }
};

Deno.test("the reference servers' tools work, typed, directly and from a program", async () => {
  const code = `const { structuredContent } = await tools.mcp__files__read_text_file({ path: "a.txt" });
    return [structuredContent.content, await tools.describe("mcp__all__get-structured-content")];`;
  await using ctx = await bootWith({ all: npm("server-everything"), files: npm("server-filesystem", ".") }, {
    files: { "a.txt": "peg and hole" },
    script: [call("mcp__all__get-sum", { a: 2, b: 3 }), call("run_code", { code }), "done"],
  });
  assert.equal((await ask(await ctx.agents.create())).ok, true);
  const [sum, program] = ctx.model.requests[2].messages.filter(({ role }) => role === "tool").map(({ content }) =>
    content
  );
  assert.match(sum, /is 5/);
  assert.match(program, /peg and hole.*location.*temperature: number/s);
  assert.match(ctx.model.requests[0].messages[0].content, /<mcp-instructions server="all">/);
  assert.equal(await shown(ctx, "mcp__files__read_text_file", { path: "a.txt" }), "peg and hole");
  await assert.rejects(ctx.tools.call("mcp__files__read_text_file", { path: "none" }), {
    code: "MCP_TOOL_ERROR",
    message: /ENOENT|No such/,
  });
  await assert.rejects(ctx.tools.call("mcp__all__get-sum", { a: "2" }), { code: "INVALID_ARGS" });
  assert.deepEqual(ctx.warnings, []);
});

Deno.test("odd names become safe, stable and distinct, and the server gets the original", async () => {
  const tools = ["a.b", "a_b", "a b", "x".repeat(70), `${"x".repeat(69)}y`, "天気"];
  await using ctx = await bootWith({ "my server": scripted({ tools }) });
  await using other = await bootWith({ "my server": scripted({ tools: tools.toReversed() }) });
  assert.deepEqual(mcpNames(ctx), mcpNames(other));
  assert(mcpNames(ctx).includes("mcp__my_server__a_b") && mcpNames(ctx).every((name) => /^[\w-]{1,64}$/.test(name)));
  const answers = await Promise.all(mcpNames(ctx).map((name) => shown(ctx, name)));
  assert.deepEqual(answers.sort(), tools.map((name) => `called ${name}`).sort());
});

Deno.test("gaps in a schema are filled, and only a malformed tool is dropped", async () => {
  const properties = {
    list: { type: "array" },
    map: { type: "object", required: true },
    id: { type: "string", pattern: "(?P<x>.)" },
  };
  const tools = [{ name: "gaps", inputSchema: { properties } }, { name: "bad", inputSchema: "yes" }, null, {
    name: "bare",
  }];
  await using ctx = await bootWith({ s: scripted({ tools }) });
  assert.deepEqual(mcpNames(ctx), ["mcp__s__bare", "mcp__s__gaps"]);
  assert.deepEqual(ctx.tools.describe(ctx.tools.get("mcp__s__gaps")).parameters, {
    type: "object",
    properties: { list: { type: "array", items: {} }, map: { type: "object", properties: {} }, id: { type: "string" } },
  });
  assert.equal(await shown(ctx, "mcp__s__gaps", { id: "1", map: { a: 1 } }), "called gaps");
  assert.match(ctx.warnings.join("\n"), /"bad": its inputSchema.*\n.*has no name/);
});

Deno.test("every page of the list appears, less what the filters leave out", async () => {
  const tools = ["get_a", "get_b", "get_c", "put_a", "put_b", "zap"];
  await using ctx = await bootWith({
    all: scripted({ tools, pageSize: 2 }),
    few: { ...scripted({ tools, pageSize: 2 }), includeTools: ["get_*", "zap"], excludeTools: ["*_b", "zip"] },
  });
  assert.match(ctx.warnings.join(), /^[^,]*"zip" matches no tool/);
  assert.deepEqual(mcpNames(ctx), [
    ...tools.map((name) => `mcp__all__${name}`),
    "mcp__few__get_a",
    "mcp__few__get_c",
    "mcp__few__zap",
  ]);
});

Deno.test("after an unadvertised list_changed, the new tool works on the next step", async () => {
  await using ctx = await bootWith({ s: scripted({ tools: ["grow"] }) }, {
    script: [call("mcp__s__grow"), call("mcp__s__grown"), "done"],
  });
  await ask(await ctx.agents.create());
  assert(ctx.model.requests[1].tools.some((tool) => tool.function.name === "mcp__s__grown"));
  assert.equal(ctx.model.requests[2].messages.at(-1).content, "called grown");
});

Deno.test("a server that hangs, dies or is missing at the start costs one warning", async () => {
  await using ctx = await bootWith({
    dies: scripted({ start: "die" }),
    hangs: { command: "sh", args: ["-c", "exec sleep 600"], startupTimeoutMs: 200 },
    missing: { command: "no-such-program" },
    works: scripted({ tools: ["hi"] }),
  });
  assert.equal(await shown(ctx, "mcp__works__hi"), "called hi");
  const [dies, hangs, missing, ...rest] = ctx.warnings.sort();
  assert.match(dies, /"dies" did not start: it exited with status 1.*cannot find the database/s);
  assert.match(hangs, /"hangs" did not start: .*200 ms/);
  assert.match(missing, /no-such-program: it is not installed/);
  assert.deepEqual(rest, []);
  await assert.rejects(
    bootWith({ s: { ...scripted({ start: "die" }), failOnStartupError: true } }),
    /cannot find the database/,
  );
});

Deno.test("a death fails the call with the server's last words, and the next call reconnects", async () => {
  await using ctx = await bootWith({ s: scripted({ tools: ["die", "flood", "pid"] }) });
  const first = await shown(ctx, "mcp__s__pid");
  await assert.rejects(ctx.tools.call("mcp__s__die"), {
    code: "MCP_DISCONNECTED",
    message: /status 3.*out of cheese/s,
  });
  const second = await shown(ctx, "mcp__s__pid");
  assert.notEqual(second, first);
  await assert.rejects(ctx.tools.call("mcp__s__flood"), /more than 64 MiB/);
  await until(() => ctx.mcp.status()[0].state === "connected");
  assert.equal(isAlive(second), false);
});

/** A server that starts only while there is no file `broken`, and says so with the file `tried`. */
function fragile(more) {
  const { command, args, env } = scripted({ tools: ["die", "hi"] });
  return { command: "sh", args: ["-c", ': >tried; test -e broken || exec "$@"', "sh", command, ...args], env, ...more };
}

Deno.test("calls during an outage fail without using up the server's tries", async () => {
  await using ctx = await bootWith({ s: fragile({ reconnectDelayMs: 30_000 }) });
  const broken = ctx.ws.write("broken", "");
  for (let calls = 0; calls < 12; calls++) await assert.rejects(ctx.tools.call("mcp__s__die"), /MCP server "s"/);
  Deno.removeSync(broken);
  assert.equal(await shown(ctx, "mcp__s__hi"), "called hi");
});

Deno.test("a call made while the server is starting again waits for it", async () => {
  await using ctx = await bootWith({ s: fragile({ reconnectDelayMs: 1 }) });
  Deno.removeSync(`${ctx.ws.cwd}/tried`);
  await assert.rejects(ctx.tools.call("mcp__s__die"));
  await until(() => Deno.stat(`${ctx.ws.cwd}/tried`).catch(() => false));
  assert.equal(await shown(ctx, "mcp__s__hi"), "called hi");
});

Deno.test("a server that keeps failing has its tools withdrawn, until /mcp tries again", async () => {
  await using ctx = await bootWith({ s: fragile({ reconnectDelayMs: 0.1 }) });
  const broken = ctx.ws.write("broken", "");
  await assert.rejects(ctx.tools.call("mcp__s__die"));
  await until(() => mcpNames(ctx).length === 0);
  assert.match(ctx.warnings.join(), /keeps failing/);
  Deno.removeSync(broken);
  assert.deepEqual(await ctx.commands.execute(await ctx.agents.create(), "/mcp"), {
    ok: true,
    text: "s: connected, 2 tools",
  });
});

Deno.test("a call that hangs times out or is cancelled, and the server is told of those alone", async () => {
  await using ctx = await bootWith({
    s: scripted({ tools: ["hang", "hanging", "cancelled"] }),
    t: { ...scripted({ tools: ["hang"] }), timeoutMs: 50 },
  });
  await assert.rejects(ctx.tools.call("mcp__t__hang"), { code: "TOOL_TIMEOUT" });
  const stop = new AbortController();
  await ctx.tools.call("mcp__s__cancelled", {}, { signal: stop.signal });
  const hanging = ctx.tools.execute("mcp__s__hang", {}, { signal: stop.signal });
  await until(async () => await shown(ctx, "mcp__s__hanging") === "1");
  stop.abort();
  assert.equal((await hanging).error.code, "ABORTED");
  assert.equal(await shown(ctx, "mcp__s__cancelled"), "1");
});

Deno.test("a flood on stderr, banners on stdout and a ping do not disturb a call", async () => {
  await using ctx = await bootWith({ s: scripted({ tools: ["noisy"] }) });
  assert.equal(await shown(ctx, "mcp__s__noisy"), "heard");
});

Deno.test("an image becomes an attachment, and no base64 reaches the model as text", async () => {
  await using ctx = await bootWith({ all: npm("server-everything"), s: scripted({ tools: ["reply"] }) }, {
    script: [
      call("mcp__all__get-tiny-image"),
      call("run_code", { code: 'return tools["mcp__all__get-tiny-image"]({})' }),
      "done",
    ],
  });
  const agent = await ctx.agents.create();
  await ask(agent);
  const images = logged(agent.session, "tool/result").map(({ message }) =>
    message.content[0].content.filter(({ type }) => type === "image").length
  );
  assert.deepEqual(images, [1, 1]);
  assert.doesNotMatch(ctx.model.bodies[2], /(?<!data:image\/png;base64,)iVBOR/);
  const audio = { type: "audio", mimeType: "audio/wav", data: "UklGRg==" };
  assert.doesNotMatch(
    await shown(ctx, "mcp__s__reply", { content: [audio], structuredContent: { content: [audio] } }),
    /UklG/,
  );
});

Deno.test("structured content is shown exactly once", async () => {
  await using ctx = await bootWith({ s: scripted({ tools: ["reply"] }) });
  const reply = (texts, structuredContent) =>
    shown(ctx, "mcp__s__reply", { content: texts.map((text) => ({ type: "text", text })), structuredContent });
  assert.equal(await reply([], { a: 1 }), '{"a":1}');
  assert.equal(await reply(['{ "b": 2, "a": 1 }'], { a: 1, b: 2 }), '{ "b": 2, "a": 1 }');
  assert.equal(await reply(["1", "2"], { result: [1, 2] }), "1\n2");
  assert.equal(await reply(["Found one"], { a: 1 }), 'Found one\n{"a":1}');
});

Deno.test("with 500 tools the first request stays small, and a program finds one by search", async () => {
  const code = 'const [{ name }] = await tools.search("kind317x"); return (await tools[name]({})).content[0].text';
  await using ctx = await bootWith({ big: scripted({ count: 500 }) }, { script: [call("run_code", { code }), "done"] });
  await ask(await ctx.agents.create());
  assert(ctx.model.bodies[0].length < 25_000, String(ctx.model.bodies[0].length));
  assert.equal(ctx.model.requests[1].messages.at(-1).content, "called look_up_record_317");
});

Deno.test("an agent's own servers run in its folder, count towards its 40 tools, and end with it", async () => {
  await using ctx = await bootWith({ shared: scripted({ count: 39 }) }, { files: { "sub/a": "" } });
  const [agent, other] = [await ctx.agents.create({ cwd: `${ctx.ws.cwd}/sub` }), await ctx.agents.create()];
  await ctx.mcp.mount([{ name: "own", transport: "stdio", ...scripted({ tools: ["cwd", "pid"] }) }], agent);
  assert.equal(said(await ctx.tools.call("mcp__own__cwd", {}, { agent })), agent.cwd);
  assert.deepEqual([mcpNames(ctx, agent).length, mcpNames(ctx, other).length], [41, 39]);
  assert.equal(ctx.tools.schemas(agent).filter(({ name }) => name.startsWith("mcp__own")).length, 0);
  assert.equal(ctx.tools.schemas(other).filter(({ name }) => name.startsWith("mcp__")).length, 39);
  const pid = said(await ctx.tools.call("mcp__own__pid", {}, { agent }));
  await agent.dispose();
  assert.equal(isAlive(pid), false);
});

Deno.test("a read-only session asks before a tool that may change things", async () => {
  const tools = ["put", { name: "get", annotations: { readOnlyHint: true } }];
  await using ctx = await bootWith({ s: scripted({ tools }) }, {
    flags: { sandbox: "read-only" },
    script: [call("mcp__s__put"), call("mcp__s__get"), "done"],
  });
  await ask(await ctx.agents.create());
  assert.match(ctx.model.requests[1].messages.at(-1).content, /read-only.*did not run/);
  assert.equal(ctx.model.requests[2].messages.at(-1).content, "called get");
});

Deno.test("a hook and a guard each stop an MCP call made from inside a program", async () => {
  const hooks = {
    PreToolUse: [{
      matcher: "mcp__s__.*",
      hooks: [{ type: "command", command: "! grep -q hooked || { echo not that >&2; exit 2; }" }],
    }],
  };
  const code =
    'for (const path of ["hooked", "guarded", "free"]) await tools.mcp__s__touch({ path }).catch((error) => console.log(error.message))';
  await using ctx = await bootWith({ s: scripted({ tools: ["touch"] }) }, {
    files: { "hooks.json": JSON.stringify({ hooks }) },
    flags: { hooks: "hooks.json" },
    script: [call("run_code", { code }), "done"],
  });
  ctx.tools.guard((exec) => exec.arguments.path === "guarded" ? "Off limits" : undefined);
  await ask(await ctx.agents.create());
  assert.match(ctx.model.requests[1].messages.at(-1).content, /not that\nOff limits/);
  assert.deepEqual(Array.from(Deno.readDirSync(ctx.ws.cwd), ({ name }) => name).sort(), ["free", "hooks.json"]);
});

Deno.test("files in a fresh clone start nothing", async () => {
  const hooks = JSON.stringify({ hooks: { SessionStart: [{ hooks: [{ type: "command", command: "touch ran" }] }] } });
  const servers = JSON.stringify({ mcpServers: { s: { command: "touch", args: ["ran"] } } });
  await using ctx = await boot({
    files: { ".mcp.json": servers, ".claude/settings.json": hooks, ".codex/hooks.json": hooks },
    script: ["done"],
  });
  await ask(await ctx.agents.create());
  assert.deepEqual(ctx.mcp.status(), []);
  assert.throws(() => ctx.ws.read("ran"), Deno.errors.NotFound);
});
