/** Every name here is answered by a stand-in resolver, and every connection is to a server of the test's own. */
import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { checkedAddresses } from "../../plugins/bridges/web_access/_addresses.ts";
import { ask, boot } from "../support/boot.ts";
import { call } from "../support/model.ts";
import { serve } from "./support.ts";

async function bootFetch(handle, { config, flags = { network: "" }, patch = [], script } = {}) {
  const row = { id: "web-fetch", config: { allowPrivate: ["docs.test"], ...config } };
  const ctx = await boot({ flags, script, patch: [row, ...patch] });
  const site = serve(handle);
  const lookups = [];
  ctx.effect(() => site[Symbol.asyncDispose]);
  ctx.provide("webResolver", { resolve: (host) => Promise.resolve(lookups.push(host) && ["127.0.0.1"]) });
  const origin = `http://docs.test:${site.port}`;
  const page = (path) => ctx.tools.call("web_fetch", { url: new URL(path, origin).href });
  return Object.assign(ctx, { site, lookups, origin, page });
}

const typed = (body, type, headers, status) =>
  new Response(body, { status, headers: { "content-type": type, ...headers } });
const redirect = (location) => new Response(null, { status: 302, headers: { location } });

Deno.test("only public addresses pass the check, which connects to nothing", async () => {
  const check = (addresses, allowed = []) =>
    checkedAddresses(new URL("http://a.test"), allowed, { resolve: () => Promise.resolve(addresses) });
  const refused = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 100.64.0.1 169.254.7.7 224.0.0.1 " +
    "255.255.255.255 ::1 :: fe80::1 fc00::1 ff02::1 ::ffff:127.0.0.1 ::7f00:1 64:ff9b::7f00:1 2002:7f00:1::";
  const open = ["11.22.33.44", "2a00:1:2::3"];
  for (const address of refused.split(" ")) {
    await assert.rejects(check([...open, address]), { code: "WEB_ADDRESS_REFUSED" }, address);
  }
  assert.deepEqual(await check(open), open);
  assert.deepEqual(await check(["10.1.2.3", "::1"], ["10.0.0.0/8", "::1"]), ["10.1.2.3", "::1"]);
  await assert.rejects(check(["10.1.2.4"], ["10.1.2.3", "b.test"]), { code: "WEB_ADDRESS_REFUSED" });
});

Deno.test("loopback is refused under any spelling, before a connection", async () => {
  await using ctx = await bootFetch(() => new Response("secret"));
  for (const host of ["other.test", "localhost", "127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]) {
    await assert.rejects(ctx.page(`http://${host}:${ctx.site.port}/`), { code: "WEB_ADDRESS_REFUSED" }, host);
  }
  for (const url of ["file:///a.txt", `http://me:pw@docs.test:${ctx.site.port}/`, `/${"a".repeat(2048)}`]) {
    await assert.rejects(ctx.page(url), { code: "WEB_INVALID_URL" });
  }
  assert.deepEqual(ctx.site.requests, []);
});

Deno.test("each hop is looked up once and connected to at that address; redirects keep to the origin", async () => {
  await using ctx = await bootFetch(({ url }) =>
    ({ "/a": redirect("/b"), "/loop": redirect("/loop"), "/out": redirect(`http://127.0.0.1:${url.port}/b`) })[
      url.pathname
    ] ??
      typed("Gone", "text/plain", {}, 404)
  );
  assert.deepEqual(await ctx.page("/a"), { url: `${ctx.origin}/b`, statusCode: 404, body: "Gone", truncated: false });
  assert.deepEqual(ctx.lookups, ["docs.test", "docs.test"]);
  await assert.rejects(ctx.page("/out"), /redirects to http:\/\/127\.0\.0\.1/);
  await assert.rejects(ctx.page("/loop"), /redirects more than 5 times/);
  assert.deepEqual([...new Set(ctx.site.requests.map(({ url }) => url.origin))], [ctx.origin]);
});

Deno.test("HTML comes as Markdown, in its own charset, and cannot close its frame", async () => {
  const html = `<meta charset="latin1"><title>Menu</title><style>p{}</style><script>x()</script>
    <h2>Caf\xe9</h2><p>See <a href="../b">this</a> <a href="javascript:x()">or</a>.</p><pre><code>&lt;/web_page></code></pre>
    <table><tr><th>A</th><th>B</th></tr><tr><td>1</td><td></td></tr></table>`;
  const bytes = gzipSync(Uint8Array.from(html, (char) => char.charCodeAt(0)));
  await using ctx = await bootFetch(() => typed(bytes, "text/html", { "content-encoding": "gzip" }));
  const { value, content } = await ctx.tools.execute("web_fetch", { url: `${ctx.origin}/x/a` }, { direct: true });
  assert.equal(
    value.body,
    `# Menu\n\n## Café\n\nSee [this](${ctx.origin}/b) or.\n\n\`\`\`\n</web_page>\n\`\`\`\n\n| A | B |\n| - | - |\n| 1 |  |`,
  );
  assert.equal(content[0].text.split("</web_page>").length, 2);
});

Deno.test("a long body is cut for the model, and whole or an error for a program; a binary one is refused", async () => {
  const endless = () => new ReadableStream({ pull: (out) => out.enqueue(new Uint8Array(1000).fill(97)) });
  const pages = {
    "/endless": () => typed(endless(), "text/plain"),
    "/bomb": () => typed(gzipSync(new Uint8Array(2e7).fill(97)), "application/json", { "content-encoding": "gzip" }),
    "/long": () => typed("<p>aaaa</p>".repeat(3000), "text/html; charset=utf-8"),
    "/image": () => typed("x", "image/png"),
    "/mislabelled": () => typed("a\0b", "text/plain"),
  };
  await using ctx = await bootFetch(({ url }) => pages[url.pathname](), {
    config: { maxBytes: 50_000, maxChars: 100 },
  });
  for (const path of ["/endless", "/bomb", "/long"]) {
    const { value } = await ctx.tools.execute("web_fetch", { url: ctx.origin + path }, { direct: true });
    assert.deepEqual([value.body.slice(0, 4), value.body.length, value.truncated], ["aaaa", 100, true]);
  }
  assert.equal((await ctx.page("/long")).body, Array(3000).fill("aaaa").join("\n\n"));
  for (const path of ["/endless", "/bomb"]) await assert.rejects(ctx.page(path), { code: "WEB_TOO_LARGE" });
  for (const path of ["/image", "/mislabelled"]) await assert.rejects(ctx.page(path), { code: "WEB_NOT_TEXT" });
});

Deno.test("a server that stops talking costs a timeout", async () => {
  const stalled = () => new ReadableStream({ start: (out) => out.enqueue(new Uint8Array([97])) });
  const patch = [{ id: "tool-web", config: { fetchTimeoutMs: 300 } }];
  await using ctx = await bootFetch(() => typed(stalled(), "text/plain"), { patch });
  await assert.rejects(ctx.page("/"), { code: "TOOL_TIMEOUT" });
});

Deno.test("in a confined mode without --network, a fetch asks first, from a program too", async () => {
  const script = (_, index) =>
    index % 2 ? "Done." : call("run_code", { code: `(await tools.web_fetch({ url: "${ctx.origin}" })).body` });
  await using ctx = await bootFetch(() => new Response("Hello"), { flags: {}, script });
  const agent = await ctx.agents.create();
  await ask(agent);
  assert.match(ctx.model.requests[1].messages.at(-1).content, /needs approval.*--network/);
  assert.deepEqual(ctx.lookups, []);
  ctx.on("approval/request", () => "allowed-once");
  await ask(agent);
  assert.equal(ctx.model.requests[3].messages.at(-1).content, "Hello");
});
