import assert from "node:assert/strict";
import { Authorization } from "../../plugins/bridges/mcp/_oauth.ts";
import { ask, until } from "../support/boot.ts";
import { call } from "../support/model.ts";
import { workspace } from "../support/workspace.ts";
import { protectedServer } from "./oauth_server.ts";
import { answering, browser, consent } from "./people.ts";
import { bootWith, said } from "./servers.ts";

/** A chat with a server `s`, at which nobody has signed in yet. */
async function chat(replies, options = {}) {
  const stack = new AsyncDisposableStack();
  const ws = stack.use(workspace());
  const server = stack.use(protectedServer());
  const { opened } = stack.use(browser(ws));
  const entries = { s: { url: server.url, headers: { "X-Tenant": "private" } } };
  const ctx = stack.use(await bootWith(entries, { ws, ...options }));
  const agent = await ctx.agents.create();
  return {
    ...server,
    ctx,
    agent,
    opened,
    asked: answering(ctx, replies),
    type: (line) => ctx.commands.execute(agent, line),
    use: async (tool) => said(await ctx.tools.call(`mcp__s__${tool}`, {}, { agent })),
    /** Another Tenon with the same home, and nobody to ask. */
    another: async (servers = entries, more = {}) => stack.use(await bootWith(servers, { ws, ...more })),
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

/** Lets the browser come back to the port, and never answers the question. */
const visit = async (question) => {
  await (await fetch(await consent(question))).text();
  return new Promise(() => {});
};

Deno.test("/mcp offers a sign-in, after which the tools work, in later runs too, and the token is masked", async () => {
  await using s = await chat(["Sign in", visit]);
  assert.match(s.ctx.warnings.join(), /"s" did not start: it refused access \(HTTP 401\).*`tenon mcp login s`/);
  assert.equal(await s.opened(), undefined);
  assert.deepEqual(await s.type("/mcp"), { ok: true, text: "s: connected, 2 tools" });
  assert.deepEqual(await until(s.opened), [s.asked[1].url]);

  const later = await s.another(undefined, { script: [call("mcp__s__token", {}), "done"] });
  await ask(await later.agents.create());
  assert.equal(later.model.requests[1].messages.at(-1).content, "[secret MCP_ACCESS_TOKEN]");
  assert.deepEqual([s.state.scopes, s.state.leaks, later.warnings], [["read"], [], []]);
});

Deno.test("with no browser here, the address is pasted; one of another sign-in is refused, here and at the port", async () => {
  const forged = async (question) => {
    const address = (await consent(question)).replace("state=", "state=x");
    const response = await fetch(address);
    assert.deepEqual([response.status, await response.text()], [
      400,
      "This is not the sign-in that Tenon is waiting for.",
    ]);
    return address;
  };
  await using s = await chat([forged, consent]);
  assert.deepEqual(await s.type("/mcp login s"), { ok: true, text: 'Signed in to "s": connected, 2 tools.' });
  assert.match(s.asked[1].question, /^That is not the address/);
});

Deno.test("a server of the same name at another address gets no token", async () => {
  await using s = await chat([consent]);
  await s.type("/mcp login s");
  const other = await s.another({ s: { url: `${s.url}/other` } });
  assert.deepEqual([other.mcp.status()[0].state, s.state.leaks], ["failed", []]);
});

Deno.test("a server of the older SSE transport is signed in to in the same way", async () => {
  await using s = await chat([]);
  const ctx = await s.another({ s: { type: "sse", url: s.url } });
  assert.match(ctx.warnings.join(), /refused access \(HTTP 401\).*`tenon mcp login s`/);
  answering(ctx, ["Sign in", consent]);
  // It takes the token, and then has no stream to give.
  assert.match((await ctx.commands.execute(await ctx.agents.create(), "/mcp")).text, /^Signed in to "s", but .*405/);
});

Deno.test("two Tenons that find their token refused at once refresh it once", async () => {
  await using s = await chat([consent]);
  await s.type("/mcp login s");
  const other = await s.another();
  s.state.access.clear();
  const tokens = await Promise.all([s.ctx, other].map((ctx) => ctx.tools.call("mcp__s__token")));
  assert.deepEqual([tokens.length, s.state.refreshes, s.state.access.size], [2, 1, 1]);
});

Deno.test("a token that has expired is refreshed before it is sent", async () => {
  await using s = await chat([consent]);
  await s.type("/mcp login s");
  await new Authorization(s.ctx, { url: s.url }, "").update((stored) => ({ ...stored, refreshAt: 0 }));
  await s.use("token");
  await s.use("token");
  assert.equal(s.state.refreshes, 1);
});

Deno.test("an outage keeps the sign-in; a refusal to refresh asks for another, and the call then runs once", async () => {
  await using s = await chat([consent, "Sign in", consent]);
  await s.type("/mcp login s");
  const other = await s.another();
  s.state.access.clear();
  s.state.isDown = true;
  await assert.rejects(other.tools.call("mcp__s__token"), /could not be refreshed.*503/);
  s.state.isDown = false;
  await s.use("token");
  s.state.access.clear();
  s.state.refresh.clear();
  await s.use("token");
  assert.deepEqual([s.state.calls, s.state.scopes.length], [2, 2]);
});

Deno.test("more access is asked for on top of what there is, and once for a call", async () => {
  await using s = await chat([consent, "Sign in", consent, "Sign in", consent]);
  await s.type("/mcp login s");
  assert.equal(await s.use("write"), "written");
  assert.match(s.asked[1].question, /sign in for: write/);
  s.state.isNeverEnough = true;
  await assert.rejects(s.use("write"), { code: "MCP_SIGN_IN", message: /needs more access \(write\)/ });
  assert.deepEqual(s.state.scopes, ["read", "read write", "read write"]);
});

Deno.test("with nobody to ask no browser opens, and the sign-in that is named asks for what was lacking", async () => {
  await using s = await chat([consent, consent]);
  await s.type("/mcp login s");
  const other = await s.another();
  const agent = await other.agents.create();
  await assert.rejects(other.tools.call("mcp__s__write", {}, { agent }), /`tenon mcp login s`/);
  assert.match((await other.commands.execute(agent, "/mcp login s")).text, /nobody here.*tenon mcp login s/);
  assert.deepEqual(s.state.scopes, ["read"]);
  await s.type("/mcp login s");
  assert.equal(said(await other.tools.call("mcp__s__write")), "written");
  assert.equal((await until(async () => (await s.opened())?.length > 1 && s.opened())).length, 2);
});

Deno.test("signing out revokes the token, empties the store and withdraws the tools", async () => {
  await using s = await chat([consent]);
  await s.type("/mcp login s");
  assert.equal((await s.type("/mcp logout s")).text, 'Signed out of "s".');
  assert.equal(Deno.readTextFileSync(`${s.ctx.ws.home}/credentials.yml`).trim(), "{}");
  assert.deepEqual([s.state.refresh.size, s.ctx.mcp.status()[0].tools], [0, []]);
  assert.equal((await s.type("/mcp logout s")).text, 'Nothing is stored for "s".');
  assert.match((await s.type("/mcp login t")).text, /no MCP server "t"/);
});

Deno.test("a sign-in that is unsafe, refused or cancelled says why, and stores nothing", async () => {
  await using s = await chat([consent, consent, undefined]);
  for (
    const [change, reason] of [
      [{ resource: `${s.issuer}/mcp` }, /not its own address/],
      [{ metadata: { code_challenge_methods_supported: undefined } }, /PKCE/],
      [{ metadata: { authorization_endpoint: "file:///nothing" } }, /needs https, not file:/],
      [{ metadata: { registration_endpoint: undefined } }, /did not register Tenon.*"clientId"/],
      [{ answer: { code: "x", iss: s.url } }, /the answer is not from/],
      [{ answer: { error: "access_denied" } }, /access_denied/],
      [{}, /it was cancelled/],
    ]
  ) {
    Object.assign(s.state, { resource: undefined, metadata: undefined, answer: undefined }, change);
    assert.match((await s.type("/mcp login s")).text, reason);
  }
  assert.equal(s.asked.length, 3);
  assert.throws(() => Deno.statSync(`${s.ctx.ws.home}/credentials.yml`), Deno.errors.NotFound);
});

Deno.test("a server elsewhere can name neither this machine nor plain http for OAuth", () => {
  const authorization = new Authorization(undefined, { url: "https://mcp.example.com/" }, "");
  assert.equal(authorization.check("https://id.example.com/token").host, "id.example.com");
  assert.throws(() => authorization.check("http://id.example.com/token"), /needs https/);
  for (const host of ["localhost:1", "127.0.0.1", "127.0.0.2", "0.0.0.0", "[::1]", "a.localhost"]) {
    assert.throws(() => authorization.check(`https://${host}/token`), /this machine/, host);
  }
});

Deno.test("a token or key that a failing server repeats is masked in warnings and states", async () => {
  await using s = await chat([consent]);
  await s.type("/mcp login s");
  s.state.access.clear();
  s.state.isDown = true;
  const [token] = s.state.refresh.keys();
  const other = await s.another({
    s: { url: s.url },
    local: { command: "sh", args: ["-c", 'echo "bad key $KEY" >&2; exit 1'], env: { KEY: token } },
  });
  const { text } = await other.commands.execute(await other.agents.create(), "/mcp");
  const shown = [...other.warnings, text].join("\n");
  assert.match(shown, /down for \[secret MCP_REFRESH_TOKEN\]/);
  assert.match(shown, /bad key \[secret MCP_REFRESH_TOKEN\]/);
  assert.ok(!shown.includes(token), shown);
});
