import assert from "node:assert/strict";
import { until } from "../support/boot.ts";
import { bootWith, npm, said } from "./servers.ts";

/** The reference server over `transport`, on a port that was free a moment ago. */
async function everything(transport) {
  const probe = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const { port } = probe.addr;
  probe.close();
  const { command, args, env } = npm("server-everything", transport);
  const child = new Deno.Command(command, { args, env: { ...env, PORT: String(port) }, stdout: "null", stderr: "null" })
    .spawn();
  await until(() => Deno.connect({ hostname: "127.0.0.1", port }).then((socket) => !socket.close(), () => false));
  const kill = () => Promise.try(() => child.kill("SIGKILL")).catch(() => {}).then(() => child.status);
  return { origin: `http://127.0.0.1:${port}`, kill, [Symbol.asyncDispose]: kill };
}

/** A server of one tool, `t`, whose calls `answer` may take over. */
function serve(answer) {
  const state = { sessions: 0, calls: 0, deleted: 0 };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    if (request.headers.get("authorization") !== "Bearer sesame") return new Response(null, { status: 401 });
    if (request.method === "DELETE") state.deleted++;
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const { id, method, params } = await request.json();
    if (id === undefined) return new Response(null, { status: 202 });
    const reply = (result, headers?) => Response.json({ jsonrpc: "2.0", id, result }, { headers });
    if (method === "initialize") {
      const result = {
        protocolVersion: params.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "s", version: "1" },
      };
      return reply(result, { "mcp-session-id": String(++state.sessions) });
    }
    if (method !== "tools/call") return reply(method === "ping" ? {} : { tools: [{ name: "t" }] });
    return answer(request.headers.get("mcp-session-id")) ??
      reply({ content: [{ type: "text", text: `call ${++state.calls}` }] });
  });
  const entry = {
    url: `http://127.0.0.1:${server.addr.port}/mcp?key=hush`,
    headers: { Authorization: "Bearer sesame" },
  };
  return { state, entry, [Symbol.asyncDispose]: () => server.shutdown() };
}

Deno.test("streamable HTTP works, and a server that dies in mid-call fails it", async () => {
  await using server = await everything("streamableHttp");
  await using ctx = await bootWith({ s: { type: "http", url: `${server.origin}/mcp?key=hush`, timeoutMs: 600_000 } });
  const long = ctx.tools.execute("mcp__s__trigger-long-running-operation", { duration: 600, steps: 1 });
  assert.match(said(await ctx.tools.call("mcp__s__echo", { message: "hi" })), /hi/);
  await server.kill();
  const { error } = await long;
  assert.match(error.message, /cannot reach/);
  assert.doesNotMatch(error.message, /hush/);
});

Deno.test("a bare url of a server with the older SSE transport works", async () => {
  await using server = await everything("sse");
  await using ctx = await bootWith({ s: { url: `${server.origin}/sse` } });
  assert.deepEqual(ctx.warnings, []);
  assert.match(said(await ctx.tools.call("mcp__s__echo", { message: "hi" })), /hi/);
});

Deno.test("after a 404 the session is made anew, and the call runs once", async () => {
  await using server = serve((session) => session === "1" ? new Response(null, { status: 404 }) : undefined);
  {
    await using ctx = await bootWith({ s: server.entry });
    assert.equal(said(await ctx.tools.call("mcp__s__t")), "call 1");
  }
  assert.deepEqual(server.state, { sessions: 2, calls: 1, deleted: 2 });
});

Deno.test("a refusal, a server error and an endless reply each cost a clear error", async () => {
  const endless = new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(2 ** 20).fill(32)) });
  const answers = [
    new Response("overloaded", { status: 503 }),
    new Response(endless, { headers: { "content-type": "application/json" } }),
  ];
  await using server = serve(() => answers.shift());
  await using ctx = await bootWith({ s: server.entry, anonymous: { url: server.entry.url } });
  assert.match(ctx.warnings.join(), /"anonymous" did not start: it refused access \(HTTP 401\).*headers/);
  await assert.rejects(ctx.tools.call("mcp__s__t"), /HTTP 503 overloaded/);
  await assert.rejects(ctx.tools.call("mcp__s__t"), /more than 64 MiB/);
  assert.equal(said(await ctx.tools.call("mcp__s__t")), "call 1");
});
