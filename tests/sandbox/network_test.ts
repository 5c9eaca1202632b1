import assert from "node:assert/strict";
import { createServer } from "node:net";
import { matchesHost } from "../../lib/hosts/mod.ts";
import { backend, session } from "../shell/support.ts";
import { ask, boot, logged, until } from "../support/boot.ts";
import { serveGit, shell } from "../support/hosts.ts";
import { call, toolResults } from "../support/model.ts";

/** To a sandbox, 127.0.0.2 is another machine. */
function site(handler = () => new Response("hello"), hostname = "127.0.0.2") {
  const requests = [];
  const server = Deno.serve({ hostname, port: 0, onListen() {} }, (request) => {
    requests.push(request);
    return handler(request);
  });
  const { port } = server.addr;
  return { port, host: `${hostname}:${port}`, requests, [Symbol.asyncDispose]: () => server.shutdown() };
}

function answer(ctx, decide) {
  const hosts = [];
  ctx.on("approval/request", (request) => {
    hosts.push(request.host);
    return decide(request);
  });
  return hosts;
}

const output = async (ctx, command, more?) => (await ctx.sh(command, more)).stdout;

Deno.test("a pattern covers a host by its name, its port and its domain, however it is spelled", () => {
  for (
    const [pattern, host, expected] of [
      ["Example.com", "example.com.:443", true],
      ["example.com", "a.example.com:443", false],
      ["example.com:443", "example.com:80", false],
      ["*.example.com", "a.b.example.com:22", true],
      ["*.example.com", "badexample.com:443", false],
      ["*.example.com", "example.com:443", false],
      ["bücher.test", "xn--bcher-kva.test:80", true],
      ["10.0.0.1", "0x0a.1:80", true],
      ["localhost:5432", "[::1]:5432", true],
      ["example.com", "example.com@other.test:80", false],
    ]
  ) assert.equal(matchesHost(pattern, host), expected, `${pattern} ${host}`);
});

Deno.test("a list of hosts that holds a URL stops the boot", async () => {
  await assert.rejects(boot({ flags: { network: "https://example.com/" } }), /host, host:port or \*\.domain/);
});

Deno.test("commands reach a listed host, by request and by tunnel, and nothing else", async () => {
  await using listed = site(async (request) => new Response(`${request.headers.get("host")} ${await request.text()}`));
  await using other = site();
  await using ctx = await session({ flags: { network: listed.host } });
  assert.equal(await output(ctx, `curl -s -d up -H 'Host: other.test' ${listed.host}`), `${listed.host} up`);
  assert.equal(await output(ctx, `curl -sp -d through ${listed.host}`), `${listed.host} through`);
  // On one connection to the proxy.
  assert.match(await output(ctx, `curl -s ${listed.host} ${other.host}`), /^127.* The sandbox blocked/);
  assert.match(await ctx.direct(`curl -sp ${other.host} | cat`), new RegExp(`blocked.* --network=${other.host}`));
  assert.match(
    await ctx.direct(`echo >/dev/tcp/127.0.0.2/1 2>&1; curl -sS --noproxy '*' ${listed.host}`),
    /exit code: 7/,
  );
  assert.deepEqual([listed.requests.length, other.requests.length], [3, 0]);
  assert.deepEqual(ctx.warnings, [
    `The sandbox blocked a connection to ${other.host}; --network=${other.host} allows it.`,
  ]);
});

Deno.test("much data goes both ways unchanged", async () => {
  await using echo = site((request) => new Response(request.body));
  await using ctx = await session({ flags: { network: echo.host } });
  const send = (flags) => `curl -s ${flags} -H Expect: --data-binary @a ${echo.host} | cmp - a`;
  assert.equal(
    await output(ctx, `head -c 5000000 /dev/urandom >a; ${send("")} && ${send("-p")} && echo same`),
    "same\n",
  );
});

Deno.test("git pushes a pack that is too large to send twice", async () => {
  await using ctx = await session();
  await using remote = serveGit(ctx.ws.root, "127.0.0.2");
  answer(ctx, () => "allowed-once");
  shell(ctx.ws.cwd, "git init -q --bare ../r.git; git init -q -b main; head -c 3000000 /dev/urandom >a; git add a");
  shell(ctx.ws.cwd, "git -c user.name=a -c user.email=a@example.com commit -qm a");
  assert.equal((await ctx.sh(`git push -q http://${remote.host}/r.git main`)).stderr, "");
});

Deno.test("a new host is asked about once while the command waits, and that time is not the command's", async () => {
  await using server = site();
  await using ctx = await session();
  const asked = answer(ctx, async ({ callId }) => {
    // Until well after the command's time would have run out.
    await ctx.sh("sleep 1.5");
    return callId ? "allowed-once" : "rejected";
  });
  const result = await ctx.sh(`for i in 1 2 3; do curl -s ${server.host} & done; wait; curl -s ${server.host}`, {
    timeoutMs: 1400,
  });
  assert.deepEqual([result.stdout, result.timedOut, asked], ["hello".repeat(4), false, [server.host]]);
});

Deno.test("a yes for once ends with its command, and a no is not asked again by its retries", async () => {
  await using server = site();
  await using ctx = await session();
  const outcomes = ["allowed-once", "rejected"];
  const asked = answer(ctx, () => outcomes.shift());
  assert.equal(await output(ctx, `curl -s ${server.host}`), "hello");
  assert.match(await ctx.direct(`curl -sp ${server.host}; curl -sp ${server.host}`), /blocked.*not approved/);
  assert.deepEqual([asked.length, server.requests.length, ctx.warnings], [2, 1, []]);
  assert.equal(logged(ctx.agent.session, "approval/asked").length, 2);
});

Deno.test("the question goes away when its command ends", async () => {
  await using server = site();
  await using ctx = await session();
  const asked = answer(ctx, () => new Promise(() => {}));
  const stop = new AbortController();
  const running = ctx.direct(`curl ${server.host}`, {}, stop.signal);
  await until(() => asked.length);
  stop.abort();
  await running;
  await until(() => logged(ctx.agent.session, "approval/decided")[0]?.outcome === "cancelled");
  assert.equal(server.requests.length, 0);
});

Deno.test("plan mode and subagents reach the listed hosts, and ask for no other", async () => {
  await using listed = site();
  await using other = site();
  await using ctx = await session({ flags: { network: listed.host } });
  const asked = answer(ctx, () => "allowed-once");
  const command = `curl -sf ${listed.host}; curl -sf ${other.host}`;
  const agent = await ctx.agents.create({ parent: ctx.agent });
  assert.equal((await ctx.tools.call("bash", { command }, { agent })).stdout, "hello");
  await ctx.commands.execute(ctx.agent, "/plan");
  assert.deepEqual([await output(ctx, command), asked], ["hello", []]);
});

Deno.test("a job asks during a turn, and finds a refusal in its output", async () => {
  await using server = site();
  await using ctx = await session({
    script: [
      call("bash", {
        command: `until [ -e go ]; do sleep 0.02; done; curl -sp ${server.host}`,
        run_in_background: true,
      }),
      call("write", { file_path: "go", content: "" }),
      call("job_output", { job_id: "bash-1", wait: true }),
      "done",
      "done",
    ],
  });
  const asked = answer(ctx, () => "rejected");
  await ask(ctx.agent);
  assert.match(toolResults(ctx.model)[2], /blocked a connection.*not approved/);
  assert.deepEqual(asked, [server.host]);
});

Deno.test("an allowed name that leads to a private address needs that address too", async () => {
  await using server = site();
  const lookedUp = [];
  for (
    const [network, expected] of [["*.corp.test", /leads to this private address/], [
      `*.corp.test,${server.host}`,
      /^hello$/,
    ]]
  ) {
    await using ctx = await session({ flags: { network } });
    ctx.provide("webResolver", { resolve: (name) => Promise.resolve(lookedUp.push(name) && ["127.0.0.2"]) });
    assert.match(await output(ctx, `curl -s pkg.corp.test:${server.port}`), expected);
    assert.match(await output(ctx, `curl -s data.other.test:${server.port}`), /blocked/);
  }
  assert.deepEqual([lookedUp, server.requests.length], [["pkg.corp.test", "pkg.corp.test"], 1]);
});

Deno.test("a host that is allowed but does not answer is said to be that", async () => {
  const gone = site();
  await gone[Symbol.asyncDispose]();
  await using ctx = await session({ flags: { network: gone.host } });
  assert.match(await ctx.direct(`curl -sp ${gone.host}`), /allows 127\S+, but could not reach it: .*ECONNREFUSED/);
});

Deno.test("a server that answers nonsense costs only that request", async () => {
  await using server = createServer((socket) => socket.once("data", () => socket.end("HTTP/1.1 007 Odd\r\n\r\n")));
  await new Promise((resolve) => server.listen(0, "127.0.0.2", resolve));
  const host = `127.0.0.2:${server.address().port}`;
  await using ctx = await session({ flags: { network: host } });
  assert.match(await output(ctx, `curl -s ${host}`), /could not reach it/);
});

Deno.test("a listed port of the user's is reached as localhost by any protocol, also after the sandbox changes", async () => {
  // It answers only once the client has finished sending.
  await using database = createServer({ allowHalfOpen: true }, (socket) => {
    let heard = "";
    socket.on("data", (data) => heard += data).on("end", () => socket.end(heard.toUpperCase()));
  });
  await new Promise((resolve) => database.listen(0, "127.0.0.1", resolve));
  const { port } = database.address();
  await using ctx = await session({ patch: [{ id: "sandbox", config: { network: [`localhost:${port}`] } }] });
  const query = `python3 -c 'import socket; s = socket.create_connection(("localhost", ${port}))
s.send(b"rows"); s.shutdown(1); print(s.recv(9).decode())'`;
  assert.equal(await output(ctx, query), "ROWS\n");
  await ctx.sh("git init -q .");
  assert.equal(await output(ctx, query), "ROWS\n");
});

Deno.test("a port of the user's that is not listed is named, and one call can ask for it", async () => {
  await using server = site(undefined, "127.0.0.1");
  await using ctx = await session();
  const command = `curl -sS localhost:${server.port}`;
  const host = `localhost:${server.port}`;
  assert.ok((await ctx.direct(command)).includes(`sandbox_access ["${host}"]`));
  const outcomes = ["allowed-once", "rejected"];
  answer(ctx, () => outcomes.shift());
  assert.equal(await output(ctx, command, { sandbox_access: [host], justification: "the app" }), "hello");
  assert.deepEqual([await output(ctx, command), server.requests.length], ["", 1]);
});

Deno.test("localhost with no port is every port of the user's, after the sandbox's own", async () => {
  await using server = site(undefined, "127.0.0.1");
  await using ctx = await session({ flags: { network: "localhost" }, files: { "index.html": "inner" } });
  assert.equal(await output(ctx, `curl -s localhost:${server.port}`), "hello");
  await ctx.sh(`python3 -m http.server ${server.port} --bind 127.0.0.1`, { run_in_background: true });
  await until(async () => await output(ctx, `curl -s localhost:${server.port}`) === "inner");
});

Deno.test("/forward shows the user a server in the sandbox, on another port if theirs is taken, until it is stopped", async () => {
  await using taken = site(undefined, "127.0.0.1");
  await using ctx = await session({ files: { "index.html": "inner" } });
  const run = async (line) => (await ctx.commands.execute(ctx.agent, line)).text;
  const [, url] = (await run(`/forward ${taken.port}`)).match(/is taken\. (\S+) leads .* Nothing listens there yet/);
  const get = () => fetch(url.replace("localhost", "127.0.0.1")).then((response) => response.text(), () => undefined);
  await ctx.sh(`python3 -m http.server ${taken.port} --bind 127.0.0.1`, { run_in_background: true });
  assert.equal(await until(get), "inner");
  assert.ok((await run("/forward")).startsWith(url));
  assert.match(await run("/forward web"), /Give a port/);
  await run(`/forward stop ${taken.port}`);
  assert.equal(await get(), undefined);
});

Deno.test("landlock refuses what it cannot do by host, at once, and says so", async () => {
  await using server = site();
  await using ctx = await session({ flags: { network: server.host }, patch: backend("landlock") });
  assert.match(await ctx.direct(`curl -sS ${server.host}`), /Landlock .*cannot allow single hosts.*"network"/);
  assert.match((await ctx.commands.execute(ctx.agent, "/forward 3000")).text, /only with --network/);
  assert.deepEqual([await output(ctx, "echo $npm_config_fetch_retries"), server.requests.length], ["0\n", 0]);
});

Deno.test("web_fetch reaches a listed host unasked, and asks about another", async () => {
  await using listed = site();
  await using other = site();
  const patch = [{ id: "web-fetch", config: { allowPrivate: ["127.0.0.2"] } }];
  await using ctx = await session({ flags: { network: listed.host }, patch });
  const get = ({ host }) => ctx.tools.call("web_fetch", { url: `http://${host}/` }, { agent: ctx.agent });
  assert.equal((await get(listed)).body, "hello");
  await assert.rejects(get(other), new RegExp(`nobody to ask.*--network=${other.host}`));
});

Deno.test("a host that is allowed for the session is asked about once, and a denied one is out of reach in any mode", async () => {
  await using server = site();
  await using denied = site();
  const patch = [{ id: "approval", config: { deny: [`Network(${denied.host})`] } }];
  for (const flags of [{}, { network: "" }, { sandbox: "danger-full-access" }]) {
    await using ctx = await session({ patch, flags });
    const asked = answer(ctx, () => "allowed-session");
    for (const _ of [1, 2]) assert.equal(await output(ctx, `curl -s ${server.host}`), "hello");
    assert.match(await ctx.direct(`curl -sp ${denied.host}; curl -s --noproxy '*' ${denied.host}`), /deny rule/);
    assert.deepEqual([asked, denied.requests], [Object.keys(flags).length ? [] : [server.host], []]);
  }
});

Deno.test("a terminal is told what was refused, once", async () => {
  await using server = site();
  await using ctx = await session({ flags: { preset: "full" } });
  const { sessionId } = await ctx.tools.call("terminal_open", {}, { agent: ctx.agent });
  const send = async (text) =>
    (await ctx.tools.call("terminal_send", { sessionId, text }, { agent: ctx.agent })).refusals;
  assert.match((await send(`curl -sp ${server.host}; touch ../a`)).join(), /blocked a connection.*blocked a write/);
  assert.equal(await send("true"), undefined);
});

Deno.test("an ask rule asks about a host that is listed, and under --network", async () => {
  await using server = site();
  const patch = [{ id: "approval", config: { ask: [`Network(${server.host})`] } }];
  for (const network of [server.host, ""]) {
    await using ctx = await session({ patch, flags: { network } });
    const asked = answer(ctx, () => "rejected");
    await ctx.sh(`curl ${server.host}`);
    assert.deepEqual([asked, server.requests], [[server.host], []]);
  }
});

for (const name of ["bubblewrap", "landlock"]) {
  Deno.test(`${name}: with nobody to ask, pip does not try again, and the result names the flag`, async () => {
    await using server = site();
    await using ctx = await session({ patch: backend(name) });
    const result = await ctx.direct(`python3 -m pip download x -i https://${server.host}`);
    assert.match(result, /allow it with --network/);
    assert.doesNotMatch(result, /Retrying/);
  });
}
