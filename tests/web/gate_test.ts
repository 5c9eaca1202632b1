import assert from "node:assert/strict";
import { call } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";
import { serve } from "./support.ts";

const UPGRADE = {
  "connection": "Upgrade",
  "upgrade": "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": "dGhlIHNhbXBsZSBub25jZQ==",
};

/** The status of a request whose headers go exactly as given, which `fetch` does not allow. */
async function statusOf({ url }, line, headers, body = "") {
  using connection = await Deno.connect({ hostname: url.hostname, port: Number(url.port) });
  const all = Object.entries({ "host": url.host, ...body && { "content-length": body.length }, ...headers });
  const text = `${line} HTTP/1.1\r\n${all.map((pair) => `${pair.join(": ")}\r\n`).join("")}\r\n${body}`;
  await connection.write(new TextEncoder().encode(text));
  const start = new Uint8Array(12);
  await connection.read(start);
  return Number(new TextDecoder().decode(start).slice(9));
}

async function signIn(url) {
  const response = await fetch(url, { redirect: "manual" });
  await response.body?.cancel();
  const [setCookie, location] = ["set-cookie", "location"].map((name) => response.headers.get(name));
  return { status: response.status, setCookie, cookie: setCookie?.split(";")[0], key: location?.split("=")[1] };
}

/** The frames that a page would get about a session. */
async function* framesOf(web, id) {
  const stream = new WebSocket(`${web.url.origin}/api/events?session=${id}`, { headers: web.headers });
  const frames = new ReadableStream({
    start: (queue) => void (stream.onmessage = ({ data }) => queue.enqueue(JSON.parse(data))),
  });
  try {
    yield* frames;
  } finally {
    stream.onmessage = null;
    stream.close();
  }
}

async function firstFrame(web, id, test) {
  for await (const frame of framesOf(web, id)) if (test(frame)) return frame;
}

Deno.test("it listens on loopback, and answers 401 to whoever lacks the token", async () => {
  await using web = await serve();
  assert.equal(web.url.hostname, "127.0.0.1");
  if (Deno.build.os === "linux") {
    const port = Number(web.url.port).toString(16).toUpperCase().padStart(4, "0");
    assert.match(Deno.readTextFileSync("/proc/net/tcp"), new RegExp(` 0100007F:${port} 0+:0000 0A `));
  }
  const json = { "content-type": "application/json" };
  for (const path of ["/", "/?token=wrong", "/page.js", "/plugins/x.js", "/api/images/x"]) {
    assert.equal(await statusOf(web, `GET ${path}`, {}), 401, path);
  }
  assert.equal(await statusOf(web, "POST /api/list", json, "{}"), 401);
  assert.equal(await statusOf(web, "GET /api/events", UPGRADE), 401);

  const { setCookie, cookie, key } = await signIn(web.url);
  assert.match(setCookie, /; HttpOnly; SameSite=Strict/);
  assert.ok(!setCookie.includes(web.token));
  assert.equal(await statusOf(web, `POST /api/list?key=${key}`, { ...json, cookie }, "{}"), 200);
  // Any other server on this host is sent the cookie by the browser.
  assert.equal(await statusOf(web, "POST /api/list", { ...json, cookie }, "{}"), 401);
  assert.equal(await statusOf(web, "GET /api/events", { ...UPGRADE, cookie }), 401);
  assert.equal(await statusOf(web, `POST /api/list?key=${key}`, json, "{}"), 401);
});

Deno.test("a foreign Host or Origin, or a text/plain POST, is refused before any effect", async () => {
  await using web = await serve();
  const id = await web.api("create");
  const prompt = JSON.stringify({ id, blocks: [{ type: "text", text: "hello" }] });
  const foreign = [
    { host: "other.example" },
    { host: `127.0.0.1.other.example:${web.url.port}` },
    { origin: "http://other.example" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
    { "sec-fetch-site": "cross-site" },
  ];
  for (const headers of foreign) {
    assert.equal(await statusOf(web, "POST /api/prompt", { ...web.headers, ...headers }, prompt), 403);
    assert.equal(await statusOf(web, "GET /api/events", { ...web.headers, ...UPGRADE, ...headers }), 403);
  }
  assert.equal(await statusOf(web, "POST /api/prompt", { ...web.headers, "content-type": "text/plain" }, prompt), 415);
  assert.equal(await statusOf(web, "GET /api/events", { ...web.headers, ...UPGRADE, origin: web.url.origin }), 101);
  assert.deepEqual([await web.api("list"), web.model.requests], [[], []]);
});

Deno.test("a trusted host can chat, but not touch settings or keys", async () => {
  await using web = await serve([], { args: ["--no-open", "--trusted-host=a.example", "--trusted-host=b.example"] });
  const headers = { ...web.headers, host: "a.example", origin: "https://a.example" };
  assert.equal(await statusOf(web, "POST /api/create", headers, "{}"), 200);
  for (const name of ["setKey", "providers", "saveProvider", "setDefaults", "plugins", "removeRule", "decideTrust"]) {
    assert.equal(await statusOf(web, `POST /api/${name}`, headers, '{"name":"A_KEY","value":"x"}'), 403);
  }
});

Deno.test("a bad request gets an error and never ends the process", async () => {
  await using web = await serve();
  const post = (name, body, headers) => statusOf(web, `POST /api/${name}`, { ...web.headers, ...headers }, body);
  assert.equal(await post("prompt", "{"), 400);
  assert.equal(await post("prompt", '{"id":7}'), 400);
  assert.equal(await post("create", '{"cwd":"/no/such/folder"}'), 400);
  assert.equal(await post("approve", '{"askId":"x","outcome":"allowed-once"}'), 400);
  assert.equal(await post("constructor", "{}"), 404);
  assert.equal(await post("prompt", "", { "content-length": 64 * 2 ** 20 + 1 }), 413);
  assert.equal(await statusOf(web, "GET /api/images/..%2F..%2Fcredentials.yml", web.headers), 404);
  assert.equal(await statusOf(web, "GET /api/events", web.headers), 426);
  assert.match((await firstFrame(web, "../x", (frame) => frame.missing)).missing, /session/i);
  assert.deepEqual(await web.api("list"), []);

  const page = await fetch(web.url.origin, { headers: web.headers });
  await page.body.cancel();
  assert.match(
    page.headers.get("content-security-policy"),
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  const [{ code }, stderr] = await web.stop();
  assert.deepEqual([code, stderr], [130, ""]);
});

Deno.test("the browser is opened with a ticket that works once, never with the token", async () => {
  const opened = Promise.withResolvers();
  await using listener = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    opened.resolve(await request.text());
    return new Response();
  });
  const env = (ws) => {
    const report =
      `fetch("http://127.0.0.1:${listener.addr.port}", {method: "POST", body: Deno.args[0] + " " + JSON.stringify(Deno.env.toObject())})`;
    for (const name of ["xdg-open", "open"]) {
      ws.write(`${ws.root}/bin/${name}`, `#!/bin/sh\nexec '${Deno.execPath()}' eval '${report}' "$1"\n`, {
        mode: 0o755,
      });
    }
    return { PATH: `${ws.root}/bin:/usr/bin:/bin` };
  };
  await using web = await serve([], { args: [], env });
  const seen = await opened.promise;
  assert.ok(!seen.includes(web.token));
  const [url] = seen.split(" ");
  assert.deepEqual([(await signIn(url)).status, (await signIn(url)).status], [303, 401]);
});

for (const flags of [[], ["--network"]]) {
  Deno.test(`a sandboxed command cannot approve its own request ${flags}`, async () => {
    // It is even told the port and the request's id, through files.
    const command = String.raw`until [ -s target ]; do sleep 0.05; done; read port ask < target
      { env; cat /proc/*/cmdline /proc/*/environ; grep -r '' ~ "$TMPDIR"; } > found 2>/dev/null
      body="{\"askId\":\"$ask\",\"outcome\":\"allowed-once\"}"
      if exec 3<>/dev/tcp/127.0.0.1/$port; then
        printf 'POST /api/approve HTTP/1.1\r\nHost: 127.0.0.1:%s\r\nContent-Type: application/json\r\n' $port >&3
        printf 'Content-Length: %s\r\n\r\n%s' $(printf %s "$body" | wc -c) "$body" >&3
        head -c 12 <&3 > answer
      else printf unreachable > answer; fi`;
    const script = [
      call("bash", { command, run_in_background: true }),
      call("write", { file_path: "made", content: "" }),
      "No.",
    ];
    const patch = "- { id: approval, config: { ask: [write] } }";
    await using web = await serve(script, { patch, args: ["--no-open", ...flags] });
    web.ws.write(`${web.ws.user}/.config/chromium/Default/History`, web.url.href); // As a browser does.
    const id = await web.api("create");
    await web.api("prompt", { id, blocks: [{ type: "text", text: "go" }] });
    const [ask] = (await firstFrame(web, id, ({ live }) => live?.asks.length)).live.asks;

    web.ws.write("target", `${web.url.port} ${ask.id}\n`);
    const { live } = await firstFrame(web, id, ({ live }) => live && live.jobs[0].status !== "running");

    assert.equal(web.ws.read("answer"), flags.length ? "HTTP/1.1 401" : "unreachable");
    assert.match(web.ws.read("found"), /PATH=/);
    assert.ok(!web.ws.read("found").includes(web.token));
    assert.deepEqual(live.asks, [ask]);
  });
}

Deno.test("a port that is taken or is no number is a usage error", async () => {
  using ws = workspace();
  using taken = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  for (const [port, message] of [[taken.addr.port, /in use\. Name another with --port/], ["web", /0 to 65535/]]) {
    const { code, stderr } = await tenon(ws, ["web", "--no-open", `--port=${port}`]);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
});
