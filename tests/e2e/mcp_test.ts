import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { readLines } from "../../lib/text/mod.ts";
import { protectedServer } from "../mcp/oauth_server.ts";
import { browserIn, consent } from "../mcp/people.ts";
import { npm, said, scripted } from "../mcp/servers.ts";
import { until } from "../support/boot.ts";
import { call, serveModel } from "../support/model.ts";
import { environment, finished, spawn, TENON, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const serversFile = (mcpServers) => ({ "mcp.json": JSON.stringify({ mcpServers }) });

async function connect(ws, args, capabilities = {}) {
  const client = new Client({ name: "test", version: "1" }, { capabilities });
  await client.connect(
    new StdioClientTransport({ command: TENON, args: ["mcp", ...args], cwd: ws.cwd, env: environment(ws) }),
  );
  const run = (code, options?) => client.callTool({ name: "run_code", arguments: { code } }, undefined, options);
  return { client, run, [Symbol.asyncDispose]: () => client.close() };
}

Deno.test("a task uses stdio servers, which get no key, and goes on without one that dies", async () => {
  using ws = workspace({
    "a.txt": "peg",
    ...serversFile({
      files: npm("server-filesystem", "."),
      s: scripted({ tools: ["env"] }),
      bad: scripted({ start: "die" }),
    }),
  });
  await using model = serveModel([
    call("mcp__files__read_text_file", { path: "a.txt" }),
    call("mcp__s__env", { name: "DEEPSEEK_API_KEY" }),
    "Done.",
  ]);
  const { code, stdout, stderr } = await tenon(ws, ["--mcp-config", "mcp.json", "go"], { model });
  assert.deepEqual([code, stdout], [0, "Done.\n"]);
  assert.match(stderr, /^tenon: MCP server "bad" did not start.*\n +cannot find the database\n$/);
  assert.deepEqual(model.requests.slice(1).map(({ messages }) => messages.at(-1).content), ["peg", "undefined"]);

  const doctor = await tenon(ws, ["doctor", "--mcp-config", "mcp.json"], { model });
  assert.equal(doctor.code, 1);
  assert.match(doctor.stdout, /mcp s\b.*connected, 1 tool/);
  assert.match(doctor.stdout, /mcp bad\b.*status 1/);
});

Deno.test("a broken file stops the run, and a signal ends a wait for a server along with the server", async () => {
  using ws = workspace({
    "broken.json": "{",
    ...serversFile({
      s: { command: "sh", args: ["-c", "echo $$ >pid.new; mv pid.new pid; exec sleep 600"], startupTimeoutMs: 600_000 },
    }),
  });
  const broken = await tenon(ws, ["--mcp-config", "broken.json", "go"]);
  assert.equal(broken.code, 2);
  assert.match(broken.stderr, /broken\.json:1: invalid JSON/);

  const child = spawn(ws, ["--mcp-config", "mcp.json", "go"], { stdin: "null" });
  const pid = await until(() => Deno.readTextFile(`${ws.cwd}/pid`).catch(() => false));
  child.kill("SIGINT");
  assert.equal((await finished(child)).code, 130);
  assert.throws(() => Deno.kill(Number(pid), "SIGCONT"), Deno.errors.NotFound);
});

Deno.test("the official client runs programs in tenon mcp, with no key, under policy, in a log", async () => {
  using ws = workspace({ "a.txt": "peg", ...serversFile({ all: npm("server-everything") }) });
  {
    await using host = await connect(ws, ["--mcp-config", "mcp.json"]);
    const { tools } = await host.client.listTools();
    assert.deepEqual(tools.map(({ name }) => name), ["run_code"]);
    assert.match(tools[0].description, /mcp__all__echo\(args.*\bread\(args/s);

    const both =
      'return (await tools.mcp__all__echo({ message: (await tools.read({ file_path: "a.txt" })).text })).content[0].text';
    assert.equal(said(await host.run(both)), "Echo: peg");
    const image = await host.run('await tools["mcp__all__get-tiny-image"]({})');
    assert.equal(image.content.filter(({ type }) => type === "image").length, 1);
    for (const file_path of [`${ws.user}/outside.txt`, "mcp.json"]) {
      const refused = await host.run(`const file_path = ${JSON.stringify(file_path)};
        await tools.read({ file_path }).catch(() => {}); await tools.write({ file_path, content: "" })`);
      assert.equal(refused.isError, true);
      assert.match(said(refused), /workspace-write/);
    }

    const stop = new AbortController();
    const endless = host.run("await new Promise((resolve) => setTimeout(resolve, 1e9))", { signal: stop.signal });
    await host.client.ping();
    stop.abort();
    await assert.rejects(endless);
    assert.equal(said(await host.run("return 1 + 1")), "2");
    await assert.rejects(host.client.callTool({ name: "read" }), /run_code/);
  }
  const [{ header, events }] = ws.logs();
  assert.equal(header.origin, "mcp");
  assert.deepEqual(
    events.filter(({ type }) => type === "tool/code-dispatch").slice(0, 2).map(({ data }) => data.name),
    ["read", "mcp__all__echo"],
  );
});

Deno.test("tenon mcp puts approvals to a host that can ask, and refuses them otherwise", async () => {
  using ws = workspace(serversFile({ s: scripted({ tools: ["put"] }) }));
  const [args, code] = [
    ["--mcp-config", "mcp.json", "--sandbox", "read-only"],
    "return (await tools.mcp__s__put({})).content[0].text",
  ];
  await using mute = await connect(ws, args);
  assert.match(said(await mute.run(code)), /nobody to ask/);
  await using host = await connect(ws, args, { elicitation: {} });
  const answers = [{ action: "decline" }, { action: "accept", content: { allow: true } }];
  host.client.setRequestHandler(ElicitRequestSchema, () => answers.shift());
  assert.match(said(await host.run(code)), /not approved/);
  assert.equal(said(await host.run(code)), "called put");
});

Deno.test("tenon mcp login takes a pasted address, and the sign-in lasts until tenon mcp logout", async () => {
  await using server = protectedServer();
  using ws = workspace({
    ...serversFile({ s: { url: server.url, required: true } }),
    "p.ts": "await tools.mcp__s__token({}); return 1",
  });
  const [config, env] = [["--mcp-config", "mcp.json"], { PATH: browserIn(ws, environment(ws).PATH) }];
  const run = (...args) => tenon(ws, [...args, ...config], { env });
  assert.match((await run("code", "p.ts")).stderr, /run `tenon mcp login s --mcp-config \S+mcp\.json`/);
  assert.throws(() => Deno.statSync(`${ws.user}/opened`), Deno.errors.NotFound);

  const child = spawn(ws, ["mcp", "login", "s", ...config], { env });
  const input = child.stdin.getWriter();
  await readLines(child.stderr, async (url) => {
    if (url.startsWith("http")) await input.write(new TextEncoder().encode(`${await consent({ url })}\n`));
  });
  assert.equal(await child.stdout.text(), 'Signed in to "s": connected, 2 tools.\n');
  await Promise.all([child.status, input.close()]);
  server.state.access.clear();
  const both = await Promise.all([run("code", "p.ts"), run("code", "p.ts")]);
  assert.deepEqual([...both.map(({ stdout }) => stdout), server.state.refreshes], ["1\n", "1\n", 1]);
  assert.equal((await run("mcp", "logout", "s")).stdout, 'Signed out of "s".\n');
  assert.equal((await run("mcp", "login")).code, 2);
});
