/** The servers here follow the providers' API documentation. */
import assert from "node:assert/strict";
import { boot, logged } from "../support/boot.ts";
import { serve } from "./support.ts";

/** Both providers are pointed at one local server. The test support sets the DeepSeek key, which Exa borrows here. */
async function bootSearch(handle, { searchProvider, exaKey = "DEEPSEEK_API_KEY" } = {}) {
  const api = serve(handle);
  const ctx = await boot({
    flags: { "base-url": `${api.url}/v1` },
    patch: [
      { id: "web-access", config: { searchProvider } },
      { id: "web-search-exa", config: { baseUrl: api.url, apiKeyEnv: exaKey } },
    ],
  });
  ctx.effect(() => api[Symbol.asyncDispose]);
  const agent = await ctx.agents.create();
  return Object.assign(ctx, { api, agent, find: (...queries) => ctx.tools.call("web_search", { queries }, { agent }) });
}

Deno.test("Exa's results for several queries are interleaved, each URL once, eight at most", async () => {
  const results = (query) =>
    ["shared", ...[1, 2, 3, 4].map((n) => query + n)].map((id) => ({
      url: `https://e.test/${id}`,
      title: null,
      publishedDate: "2026-01-02",
      highlights: [`About ${id}`, "More"],
    }));
  await using ctx = await bootSearch(({ body }) => Response.json({ results: results(body.query) }), {
    searchProvider: "exa",
  });
  const { sources, truncated } = await ctx.find("a", "b");
  assert.deepEqual(sources[0], { url: "https://e.test/shared", snippet: "About shared", publishedAt: "2026-01-02" });
  assert.deepEqual([sources.map(({ url }) => url.slice(15)).join(" "), truncated], [
    "shared a1 b1 a2 b2 a3 b3 a4",
    true,
  ]);
  const { url, headers, body } = ctx.api.requests.find(({ body }) => body.query === "a");
  assert.deepEqual([url.pathname, headers.get("authorization")], ["/search", "Bearer sk-scripted"]);
  assert.deepEqual(body, { query: "a", numResults: 8, contents: { highlights: true } });
});

Deno.test("DeepSeek, the only provider with a key, is asked at the model's endpoint and only its results count", async () => {
  const result = { type: "web_search_result", url: "https://e.test/a", title: "A", page_age: "May 1, 2026" };
  const citations = ["a", "invented"].map((id) => ({ url: `https://e.test/${id}`, cited_text: `Quote ${id}` }));
  const replies = [
    [{ type: "server_tool_use" }, { type: "web_search_tool_result", content: [result] }, {
      type: "text",
      text: "So",
      citations,
    }],
    [{ type: "text", text: "From memory: https://e.test/invented" }],
    [{ type: "web_search_tool_result", content: { type: "web_search_tool_result_error", error_code: "unavailable" } }],
  ];
  await using ctx = await bootSearch(() => Response.json({ content: replies.shift() }), { exaKey: "NO_SUCH_KEY" });
  assert.deepEqual(await ctx.find("q"), {
    sources: [{ url: "https://e.test/a", title: "A", snippet: "Quote a", publishedAt: "May 1, 2026" }],
    truncated: false,
  });
  const [{ url, headers, body }] = ctx.api.requests;
  assert.deepEqual([url.pathname, headers.get("x-api-key")], ["/anthropic/v1/messages", "sk-scripted"]);
  assert.deepEqual(body.tools, [{ type: "web_search_20250305", name: "web_search", max_uses: 5 }]);
  assert.equal(logged(ctx.agent.session, "web/deepseek-search-llm-request")[0].query, "q");
  await assert.rejects(ctx.find("q"), /the model did not search/);
  await assert.rejects(ctx.find("q"), /unavailable/);
});

Deno.test("with no single usable provider, the call fails and says how to get one", async () => {
  for (
    const [options, message] of [
      [
        {},
        /deepseek and exa are each usable.*tenon\.patch\.yml.*\n- { id: web-access, config: { searchProvider: exa } }$/,
      ],
      [{ searchProvider: "exa", exaKey: "NO_SUCH_KEY" }, /set NO_SUCH_KEY/],
      [{ searchProvider: "bing" }, /no search provider named "bing"/],
    ]
  ) {
    await using ctx = await bootSearch(() => Response.json({}), options);
    await assert.rejects(ctx.find("q"), message);
    assert.deepEqual(ctx.api.requests, []);
  }
});

Deno.test("a redirect is not followed, and no error repeats the key", async () => {
  const replies = [
    new Response(null, { status: 307, headers: { location: "/elsewhere" } }),
    new Response("Bad key sk-scripted", { status: 401 }),
    new Response("<html>"),
    Response.json({ results: 1 }),
  ];
  await using ctx = await bootSearch(() => replies.shift(), { searchProvider: "exa" });
  for (const message of [/HTTP 307/, /check DEEPSEEK_API_KEY\. Bad key \[key\]$/, /not JSON/, /unexpected shape/]) {
    await assert.rejects(ctx.find("q"), message);
  }
  assert.equal(ctx.api.requests.length, 4);
});
