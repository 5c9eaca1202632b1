/** An MCP server behind OAuth. Its refresh tokens work once, and its tool `write` needs the scope of that name. */
import { createHash } from "node:crypto";

/** `state` is what it has seen, and what a test may change: `metadata` and `resource` go on top of the true ones. */
export function protectedServer() {
  const state = {
    access: new Map(),
    refresh: new Map(),
    scopes: [],
    refreshes: 0,
    calls: 0,
    leaks: [],
    lifetime: 3600,
  };
  const codes = new Map();
  const listen = (handler) => Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);
  const issue = (scope) => {
    const [access_token, refresh_token] = [`access-${crypto.randomUUID()}`, `refresh-${crypto.randomUUID()}`];
    state.access.set(access_token, scope);
    state.refresh.set(refresh_token, scope);
    return Response.json({ access_token, refresh_token, token_type: "Bearer", expires_in: state.lifetime });
  };
  const take = (map, key) => [map.get(key), map.delete(key)][0];

  const authority = listen(async (request) => {
    const { pathname, searchParams: query } = new URL(request.url);
    if (request.headers.has("x-tenant")) state.leaks.push(pathname);
    if (pathname === "/.well-known/oauth-authorization-server") {
      const endpoints = ["authorization", "token", "registration", "revocation"].map((
        name,
      ) => [`${name}_endpoint`, `${issuer}/${name}`]);
      const supported = { response_types_supported: ["code"], code_challenge_methods_supported: ["S256"] };
      return Response.json({ issuer, ...Object.fromEntries(endpoints), ...supported, ...state.metadata });
    }
    if (pathname === "/registration") return Response.json({ ...await request.json(), client_id: "tenon" });
    if (pathname === "/authorization") {
      const code = crypto.randomUUID();
      codes.set(code, query);
      state.scopes.push(query.get("scope"));
      const answer = new URLSearchParams({ state: query.get("state"), ...state.answer ?? { code, iss: issuer } });
      return Response.redirect(`${query.get("redirect_uri")}?${answer}`);
    }
    const form = new URLSearchParams(await request.text());
    if (pathname === "/revocation") return Response.json(state.refresh.delete(form.get("token")));
    if (pathname !== "/token") return new Response(null, { status: 404 });
    if (state.isDown) return new Response(`down for ${form.get("refresh_token")}`, { status: 503 });
    if (form.get("resource") !== url) return Response.json({ error: "invalid_target" }, { status: 400 });
    if (form.has("refresh_token")) state.refreshes++;
    const [asked, scope] = [take(codes, form.get("code")), take(state.refresh, form.get("refresh_token"))];
    const challenge = createHash("sha256").update(form.get("code_verifier") ?? "").digest("base64url");
    if (asked?.get("code_challenge") === challenge) return issue(asked.get("scope"));
    return scope ? issue(scope) : Response.json({ error: "invalid_grant" }, { status: 400 });
  });

  const server = listen(async (request) => {
    if (request.url.endsWith("/about")) {
      return Response.json({ resource: state.resource ?? url, authorization_servers: [issuer] });
    }
    const refuse = (status, fields) =>
      new Response(null, {
        status,
        headers: { "www-authenticate": `Bearer ${fields}, resource_metadata="${url}/about"` },
      });
    const token = request.headers.get("authorization")?.slice("Bearer ".length);
    if (token && request.url !== url) state.leaks.push(request.url);
    if (!state.access.has(token)) return refuse(401, 'scope="read"');
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const { id, method, params } = await request.json();
    if (id === undefined) return new Response(null, { status: 202 });
    const reply = (result) => Response.json({ jsonrpc: "2.0", id, result });
    const serverInfo = { name: "s", version: "1" };
    if (method === "initialize") {
      return reply({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
    }
    if (method !== "tools/call") {
      return reply(method === "ping" ? {} : { tools: [{ name: "token" }, { name: "write" }] });
    }
    const mayWrite = state.access.get(token).includes("write") && !state.isNeverEnough;
    if (params.name === "write" && !mayWrite) return refuse(403, 'error="insufficient_scope", scope="write"');
    state.calls++;
    return reply({ content: [{ type: "text", text: params.name === "write" ? "written" : token }] });
  });

  const issuer = `http://127.0.0.1:${authority.addr.port}`;
  const url = `http://127.0.0.1:${server.addr.port}/mcp`;
  return { state, url, issuer, [Symbol.asyncDispose]: () => Promise.all([authority.shutdown(), server.shutdown()]) };
}
