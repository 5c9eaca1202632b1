import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { scripted } from "../mcp/servers.ts";
import { ask, boot } from "../support/boot.ts";
import { call, toolResults } from "../support/model.ts";
import { ROOT, workspace } from "../support/workspace.ts";
import { hook } from "./support.ts";

const settings = (value) => ({ ".claude/settings.json": JSON.stringify(value) });
const inForce = async (ctx, agent) => (await ctx.approval.rules(agent)).map(({ effect, text }) => `${effect} ${text}`);

async function trust(ctx, folder) {
  await ctx.project.trust(folder, (await ctx.project.review(folder)).digest);
}

Deno.test("a project's settings reach only the sessions in it, their subagents and their end", async () => {
  const hooks = { ...hook("PreToolUse", "echo no >&2; exit 2", "Glob"), ...hook("SessionEnd", "touch ended") };
  const glob = call("glob", { pattern: "*" });
  const script = [glob, "Done.", call("subagent", { description: "look", prompt: "look" }), glob, "Seen.", "Done."];
  await using ctx = await boot({ files: settings({ hooks, permissions: { deny: ["Bash(rm *)"] } }), script });
  const { ws, model } = ctx;
  using other = workspace({ "a.txt": "" });
  await trust(ctx, ws.cwd);
  const [here, there] = [await ctx.agents.create(), await ctx.agents.create({ cwd: other.cwd })];
  assert.deepEqual([await inForce(ctx, here), await inForce(ctx, there)], [["deny Bash(rm *)"], []]);
  await ask(there);
  assert.deepEqual(toolResults(model), ["a.txt"]);
  await ask(here);
  assert.match(model.requests[4].messages.at(-1).content, /hook refused/);
  await here.dispose();
  await ctx.dispose();
  assert.deepEqual([existsSync(`${ws.cwd}/ended`), existsSync(`${other.cwd}/ended`)], [true, false]);
});

Deno.test("trust reaches an open session, and counts only for what was shown", async () => {
  await using ctx = await boot({ files: settings({ permissions: { allow: ["Bash(make *)"], ask: ["Bash(rm *)"] } }) });
  const { ws } = ctx;
  const agent = await ctx.agents.create();
  const shown = await ctx.project.review(ws.cwd);
  await ctx.project.trust(ws.cwd, shown.digest);
  assert.deepEqual(await inForce(ctx, agent), ["ask Bash(rm *)", "allow Bash(make *)"]);
  await ctx.project.revoke(ws.cwd);
  assert.deepEqual(await inForce(ctx, agent), ["ask Bash(rm *)"]);
  ws.write(".claude/settings.json", JSON.stringify({ permissions: { allow: ["Bash"] } }));
  await assert.rejects(ctx.project.trust(ws.cwd, shown.digest), /changed while you were reading/);
});

Deno.test("--trust does not reach a file that is made or changed during the run", async () => {
  const files = { ".tenon/tenon.patch.yml": "- { id: todo, disabled: true }" };
  await using ctx = await boot({ files, flags: { trust: true } });
  const { ws } = ctx;
  ws.write(".claude/settings.json", JSON.stringify({ permissions: { allow: ["Bash"] } }));
  await ctx.app.reload();
  assert.deepEqual(await inForce(ctx, await ctx.agents.create()), []);
  ws.write(".tenon/tenon.patch.yml", "- { id: sandbox, disabled: true }");
  await assert.rejects(ctx.app.reload(), /has changed since you trusted it/);
  assert.equal(ctx.app.rows().find(({ id }) => id === "todo").state, "DISABLED");
});

Deno.test("the rules of Claude Code, Cursor and both OpenCodes are read as their authors meant", async () => {
  const cases = [
    [".claude/settings.json", { permissions: { deny: ["Read($HOME/.aws/**)", "WebFetch(https://example.com/*)"] } }],
    [".cursor/cli.json", { permissions: { deny: ["Shell(rm)", "Shell(git:push*)", "Mcp(db:drop_*)"], allow: [] } }],
    ["opencode.json", { permission: { edit: "ask", bash: { "*": "deny", "ls *": "allow", "dd *": "deny" } } }],
    ["opencode.jsonc", { permissions: [{ action: "read", resource: "*.pem", effect: "deny" }] }],
  ];
  await using ctx = await boot({ files: Object.fromEntries(cases.map(([file, v]) => [file, JSON.stringify(v)])) });
  assert.deepEqual(await inForce(ctx, await ctx.agents.create()), [
    "deny Bash(dd *)",
    "ask Edit",
    "ask Bash",
    "deny Read(*.pem)",
    "deny Bash(rm *)",
    "deny Bash(git push*)",
    "deny mcp__db__drop_*",
    "deny Read(~/.aws/**)",
    "deny WebFetch(domain:example.com)",
  ]);
});

Deno.test("a deny rule that cannot be read stops the session, and an allow rule does not", async () => {
  await using ctx = await boot({ files: settings({ permissions: { allow: ["Bash(make"], deny: ["LS(./x)"] } }) });
  const { ws } = ctx;
  await trust(ctx, ws.cwd);
  assert.deepEqual(await inForce(ctx, await ctx.agents.create()), []);
  ws.write(".claude/settings.json", JSON.stringify({ permissions: { deny: ["Read(./private"] } }));
  await assert.rejects(ctx.agents.create(), /deny rule "Read\(.\/private" of .*settings.json: it must end with/);
  ws.write(".claude/settings.json", '{"permissions": {"deny": [');
  await assert.rejects(ctx.agents.create(), /settings.json:1: invalid JSON/);
});

Deno.test("a file that --hooks names brings its rules, with or without hooks", async () => {
  const files = { "team.json": JSON.stringify({ permissions: { deny: ["Read(./private.txt)"] } }), "private.txt": "x" };
  const script = [call("read", { file_path: "private.txt" }), "Done."];
  await using ctx = await boot({ files, script, flags: { hooks: "team.json" } });
  await ask(await ctx.agents.create());
  assert.match(toolResults(ctx.model)[0], /deny rule "Read\(.\/private.txt\)" of .*team.json/);
});

Deno.test("a project's links to devices and pipes are not read", async () => {
  await using ctx = await boot({
    files: { ".tenon/tenon.patch.yml": "- insert: [{ id: a, name: ./a.ts }]", ".tenon/a.ts": 'import "/dev/zero";' },
  });
  Deno.symlinkSync("/dev/zero", `${ctx.ws.cwd}/.mcp.json`);
  const { files } = await ctx.project.review(ctx.ws.cwd);
  assert.deepEqual(files.map(({ problem }) => problem), ["/dev/zero is no ordinary file."]);
});

Deno.test("trust that was stored in version 1 holds", async () => {
  await using ctx = await boot({ files: settings({ permissions: { allow: ["Bash(make *)"] } }) });
  const { ws } = ctx;
  ws.write(`${ws.home}/trust.json`, ws.read(`${ROOT}/tests/project/trust_version_1.json`).replace("/srv/shop", ws.cwd));
  assert.deepEqual(await inForce(ctx, await ctx.agents.create()), ["allow Bash(make *)"]);
});

Deno.test("deny rules are taken from every file that their own agent reads, and told to the model once", async () => {
  const openCode = (pattern) => JSON.stringify({ permission: { read: { [pattern]: "deny" } } });
  const files = {
    "opencode.json": openCode("a.txt"),
    ".opencode/opencode.jsonc": openCode("a.txt"),
    ".opencode/opencode.json": openCode("b.txt"),
  };
  await using ctx = await boot({ files, script: ["Ok."] });
  const agent = await ctx.agents.create();
  await ask(agent);
  const told = /rules deny (.*?)\. To/.exec(ctx.model.bodies[0])[1].split(", ");
  assert.deepEqual(told.toSorted(), ["Read(a.txt)", "Read(b.txt)"]);
});

Deno.test("the agent can add no script beside trusted hooks, which they could load or lose their trust by", async () => {
  for (const others of [{}, { ".claude/hooks/guard.py": "import json" }]) {
    const script = [call("write", { file_path: ".claude/hooks/json.py", content: "" }), "Done."];
    await using ctx = await boot({ files: { ...settings({ hooks: hook("Stop", "true") }), ...others }, script });
    await trust(ctx, ctx.ws.cwd);
    await ask(await ctx.agents.create());
    assert.match(toolResults(ctx.model)[0], /protect/);
    assert.equal((await ctx.project.review(ctx.ws.cwd)).files[0].status, "trusted");
  }
});

Deno.test("what is trusted in answer to the first step's question is in force for that step", async () => {
  const hooks = { ...hook("SessionStart", "echo started"), ...hook("UserPromptSubmit", "echo submitted") };
  const files = {
    ...settings({ hooks }),
    ".mcp.json": JSON.stringify({ mcpServers: { notes: scripted({ tools: ["cwd"] }) } }),
  };
  const patch = [{ insert: [{ id: "project-question", name: "project/question" }] }];
  await using ctx = await boot({ files, patch, script: ["Ok."] });
  ctx.userQuestions.registerProvider({ ask: () => [{ id: "trust", selected: ["Trust them"] }] });
  await ask(await ctx.agents.create());
  const [{ messages, tools }] = ctx.model.requests;
  assert.deepEqual(JSON.stringify(messages).match(/started|submitted/g).toSorted(), ["started", "submitted"]);
  assert.ok(tools.some((tool) => tool.function.name === "mcp__notes__cwd"));
});
