import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { ask, boot } from "../support/boot.ts";
import { call } from "../support/model.ts";
import { answering } from "./people.ts";
import { bootWith, npm, said, scripted } from "./servers.ts";

const sent = (ctx, index = -1) => JSON.stringify(ctx.model.requests.at(index).messages.slice(1));
const resources = [{ uri: "note://a b", name: "first" }, { uri: "note://(b)", name: "second" }];

Deno.test("the reference server's resources are mentions and tools, and its prompts commands", async () => {
  const code = `const { structuredContent: page } = await tools.mcp__all__list_mcp_resources({});
    const uri = page.resourceTemplates[0].uriTemplate.replace(/{.*}/, "7");
    return [page.resources.length > 1, (await tools.mcp__all__read_mcp_resource({ uri })).content[0].text];`;
  await using ctx = await bootWith({ all: npm("server-everything") }, {
    script: [call("run_code", { code }), "a", "b", "c"],
  });
  const agent = await ctx.agents.create();
  const [{ mention }] = await ctx.fileReferences.list(agent, "all:archit");
  assert.equal(mention, "@all:demo://resource/static/document/architecture.md");
  await ask(agent, `Read ${mention}.`);
  assert.match(sent(ctx, 0), /<mcp-resource server=\\"all\\" uri=\\"demo:[^>]*architecture.md\\">.*Architecture/);
  assert.match(sent(ctx), /true,.*Resource 7: /);

  assert.equal(ctx.commands.find("all:args-prompt", agent).hint, "<city> [state]");
  await ctx.conversation.run(agent, '/all:args-prompt "New York" NY', { signal: new AbortController().signal });
  assert.match(sent(ctx), /weather in New York, NY\?/);
  await ctx.conversation.run(agent, "/mcp__all__resource-prompt Text 3", { signal: new AbortController().signal });
  assert.match(sent(ctx), /Resource 3: /);
  assert.deepEqual(ctx.warnings, []);
});

Deno.test("a server that declares resources and has none adds nothing to a request", async () => {
  const requestWith = async (behaviour) => {
    await using ctx = await bootWith({ s: scripted({ tools: ["t"], ...behaviour }) }, { script: ["done"] });
    await ask(await ctx.agents.create());
    return JSON.stringify(ctx.model.requests[0]).replaceAll(/tenon-[\w-]+/g, "");
  };
  const plain = await requestWith({});
  assert.equal(await requestWith({ resources: [], prompts: [{ name: "p" }] }), plain);
  assert.doesNotMatch(plain, /resource/i);
});

Deno.test("a mention takes the tools' chain, and one that cannot be attached is said to be so", async () => {
  await using ctx = await bootWith({
    open: scripted({ resources }),
    shut: scripted({ resources }),
    few: { ...scripted({ tools: ["t"], resources }), includeTools: ["t"] },
  }, { script: ["done"], patch: [{ id: "approval", config: { deny: ["mcp__shut"] } }] });
  const agent = await ctx.agents.create();
  const offered = await ctx.fileReferences.list(agent, "op");
  assert.deepEqual(offered.map(({ mention }) => mention), ['@"open:note://a b"', "@open:note://(b)"]);
  await ask(agent, '@"open:note://a b" @open:note://(b) @open:note://none, @shut:note://(b) @few:note://(b) me@open:x');
  assert.deepEqual(sent(ctx).match(/text of [^\\]*/g), ["text of note://a b", "text of note://(b)"]);
  assert.deepEqual(ctx.warnings.map((warning) => warning.split(" was not attached: ")[0]), [
    "@open:note://none",
    "@shut:note://(b)",
    "@few:note://(b)",
  ]);
});

Deno.test("a prompt takes words, names or answers, waits for its server, and mentions no file", async () => {
  const prompts = [{ name: "Fix It", arguments: [{ name: "file", required: true }, { name: "how" }] }, { name: 7 }];
  await using ctx = await boot({
    files: { "private.txt": "hush" },
    script: ["a", "b", "c"],
    patch: [{ id: "mcp", config: { servers: { "My Notes": scripted({ prompts }) } } }],
  });
  const agent = await ctx.agents.create();
  const given = async (line) => {
    const result = await ctx.conversation.run(agent, line, { signal: new AbortController().signal });
    return result.problem ??
      JSON.parse(sent(ctx).match(/given (\S+) end/g).at(-1).split(" ")[1].replace(/.+/, decodeURIComponent));
  };
  assert.deepEqual(await given("/my-notes:fix-it a.ts don't  use x=1"), { file: "a.ts", how: "don't  use x=1" });
  assert.equal(agent.session.latest("session/title")?.data.title, "/my-notes:fix-it a.ts don't use x=1");
  assert.deepEqual(await given("/fix-it how='with care' b.ts"), { how: "with care", file: "b.ts" });
  assert.equal(await given("/fix-it"), "It needs file. Usage: /my-notes:fix-it <file> [how]");
  answering(ctx, ["c.ts"]);
  assert.deepEqual(await given("/fix-it"), { file: "c.ts" });
  assert.match(sent(ctx), /<assistant>\\nSee @private.txt/);
  assert.doesNotMatch(sent(ctx), /hush/);
  assert.match(ctx.warnings.join(), /left out a prompt/);
});

Deno.test("roots are the folders that agents work in, unless the entry ends in a folder of its own", async () => {
  const entry = scripted({ tools: ["relay", "notices"] });
  const narrow = { ...entry, args: [...entry.args, "sub"] };
  await using ctx = await bootWith({ s: entry, narrow, forced: { ...narrow, roots: true } }, {
    files: { "sub/a b/x": "" },
  });
  const roots = async (name) =>
    JSON.parse(said(await ctx.tools.call(`mcp__${name}__relay`, { method: "roots/list" }))).roots?.map(({ uri }) =>
      uri
    );
  const [top, sub] = [ctx.ws.cwd, `${ctx.ws.cwd}/sub/a b`].map((folder) => pathToFileURL(folder).href);
  await ctx.agents.create();
  assert.deepEqual(await Promise.all(["s", "narrow", "forced"].map(roots)), [[top], undefined, [top]]);
  const second = await ctx.agents.create({ cwd: `${ctx.ws.cwd}/sub/a b` });
  assert.deepEqual(await roots("s"), [top, sub]);
  await second.dispose();
  assert.deepEqual(await roots("s"), [top]);
  assert.equal(said(await ctx.tools.call("mcp__s__notices")).match(/roots\/list_changed/g).length, 2);
});

Deno.test("a server that speaks only a later revision is said to", async () => {
  const data = { supported: ["2026-07-28"], requested: "2025-11-25" };
  const error = { code: -32022, message: "Unsupported protocol version", data };
  await using http = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => Response.json({ jsonrpc: "2.0", id: 0, error }, { status: 400 }),
  );
  await using ctx = await bootWith({
    http: { url: `http://127.0.0.1:${http.addr.port}` },
    stdio: scripted({ initialize: { error } }),
    answers: scripted({
      initialize: {
        result: { protocolVersion: "2026-07-28", capabilities: {}, serverInfo: { name: "s", version: "1" } },
      },
    }),
    silent: scripted({ initialize: { error: { code: -32601, message: "Method not found" } } }),
  });
  const problems = ctx.mcp.status().map(({ problem }) => problem);
  assert.match(problems.pop(), /may speak only a later revision of MCP\. Tenon speaks 2025-11-25/);
  for (const problem of problems) {
    assert.match(problem, /^it speaks only a later revision of MCP \(2026-07-28\), and Tenon speaks 2025-11-25/);
  }
});
