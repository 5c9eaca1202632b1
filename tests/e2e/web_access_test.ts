import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";
import { serve } from "../web_access/support.ts";

/** Every name resolves to loopback. */
const FILES = {
  "resolver.ts": `export function apply(ctx) { ctx.provide("webResolver", { resolve: async () => ["127.0.0.1"] }) }`,
  "web.yml": `- { id: web-fetch, config: { allowPrivate: [127.0.0.1] } }
- insert: [{ id: resolver, name: ./resolver.ts, permissions: inherit }]`,
};
const page = () => new Response("<h1>Hello</h1>", { headers: { "content-type": "text/html" } });
const fetchWith = (ws, url, flags, env) =>
  tenon(ws, ["code", "-", "--patch", "web.yml", ...flags], {
    input: `(await tools.web_fetch({ url: "${url}" })).body`,
    env,
  });

Deno.test("web_fetch speaks TLS to the checked address and verifies the certificate by name", async () => {
  using ws = workspace(FILES);
  const make = (name, rest) =>
    execFileSync(
      "openssl",
      `req -x509 -newkey rsa:2048 -nodes -keyout ${name}.key -out ${name}.pem -subj /CN=${name} ${rest}`.split(" "),
      { cwd: ws.cwd, stdio: "ignore" },
    );
  make("ca", "-days 2");
  make("site", "-CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:docs.test -addext basicConstraints=CA:FALSE");
  await using site = serve(page, { cert: ws.read("site.pem"), key: ws.read("site.key") });
  const env = { NODE_EXTRA_CA_CERTS: `${ws.cwd}/ca.pem` };
  const good = await fetchWith(ws, `https://docs.test:${site.port}/`, ["--network"], env);
  assert.deepEqual(good, { code: 0, stdout: "# Hello\n", stderr: "" });
  assert.match((await fetchWith(ws, `https://other.test:${site.port}/`, ["--network"], env)).stderr, /cert/i);
  assert.match((await fetchWith(ws, `https://docs.test:${site.port}/`, ["--network"])).stderr, /cert/i);
  assert.equal(site.requests.length, 1);
});

Deno.test("web_fetch needs --network, and keeps within --allow-net", async () => {
  using ws = workspace(FILES);
  await using site = serve(page);
  const url = `http://docs.test:${site.port}/`;
  assert.match((await fetchWith(ws, url, [])).stderr, /needs approval.*--network/);
  assert.match((await fetchWith(ws, url, ["--network", "--allow-net=127.0.0.1"])).stderr, /--allow-net=docs\.test/);
  assert.equal(site.requests.length, 0);
  const { stdout, stderr } = await fetchWith(ws, url, ["--network", "--allow-net=docs.test,127.0.0.1"]);
  assert.equal(stdout, "# Hello\n", stderr);
});

Deno.test("web_search uses Exa when that is the only key", async () => {
  await using api = serve(() => Response.json({ results: [{ url: "https://e.test/" }] }));
  using ws = workspace({ "exa.yml": `- { id: web-search-exa, config: { baseUrl: "${api.url}" } }` });
  const options = { input: `tools.web_search({ queries: ["q"] })`, env: { EXA_API_KEY: "exa-key" } };
  const { stdout } = await tenon(ws, ["code", "-", "--patch", "exa.yml"], options);
  assert.equal(stdout, '{"sources":[{"url":"https://e.test/"}],"truncated":false}\n');
});

Deno.test("web_fetch goes through the proxy of the environment, and still checks the address", async () => {
  using ws = workspace({ ...FILES, "closed.yml": "- { id: web-fetch, config: {} }" });
  await using site = serve(page);
  await using proxy = serve(() => new Response("Proxied"));
  const [url, env] = [`http://docs.test:${site.port}/`, { http_proxy: proxy.url }];
  assert.equal((await fetchWith(ws, url, ["--network"], env)).stdout, "Proxied\n");
  assert.equal(
    (await fetchWith(ws, url, ["--network"], { HTTP_PROXY: `localhost:${proxy.port}` })).stdout,
    "Proxied\n",
  );
  assert.equal(
    (await fetchWith(ws, url, ["--network"], { ...env, NO_PROXY: "a.test, docs.test" })).stdout,
    "# Hello\n",
  );
  assert.match((await fetchWith(ws, url, ["--network", "--patch", "closed.yml"], env)).stderr, /not a public address/);
  assert.deepEqual(proxy.requests.map((request) => request.url.href), [url, url]);
});

Deno.test("a name that only the proxy can resolve is fetched only with trustProxy", async () => {
  using ws = workspace({
    ...FILES,
    "resolver.ts": `export function apply(ctx) { ctx.provide("webResolver", { resolve: async () => [] }) }`,
    "trust.yml": "- { id: web-fetch, config: { trustProxy: true } }",
  });
  await using proxy = serve(() => new Response("Proxied"));
  const attempt = (flags, env) =>
    fetchWith(ws, "http://docs.test/", ["--network", ...flags], { HTTP_PROXY: proxy.url, ...env });
  assert.match((await attempt([])).stderr, /set trustProxy/);
  assert.match((await attempt(["--patch", "trust.yml"], { NO_PROXY: "docs.test" })).stderr, /no address/);
  assert.equal(proxy.requests.length, 0);
  assert.equal((await attempt(["--patch", "trust.yml"])).stdout, "Proxied\n");
});
