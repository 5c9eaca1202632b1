import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { ask, boot, checkup } from "../support/boot.ts";
import { call } from "../support/model.ts";

const headed = (header, body = "You review.") => `---\ndescription: Reviews\n${header}\n---\n${body}\n`;
const ok = () => "Ok.";
const offered = ({ tools }) => tools.map((tool) => tool.function.name);

/** Starts that agent, and resolves to the calls among `calls` that it is refused. */
async function refused(ctx, provider, calls) {
  const refusals = [];
  async function setup(child) {
    // As a slow server's does, it comes after the child's mask has been made.
    child.ctx.get("tools").register({ name: "mcp__docs__find", description: "", execute: () => "" });
    for (const [label, [name, args]] of Object.entries(calls)) {
      const { error } = await ctx.tools.execute(name, args, { agent: child });
      if (error && error.code !== "FS_NOT_FOUND") refusals.push(label);
    }
  }
  await ctx.subagents.start({ parent: await ctx.agents.create(), prompt: "go", provider, setup });
  return refusals;
}

Deno.test("an agent's file gives a subagent its prompt and only its tools, in programs and its own subagents too", async () => {
  const program = 'await tools.write({ file_path: "made", content: "" })';
  await using ctx = await boot({
    files: { ".claude/agents/team/any.md": headed("name: reviewer\ntools: Read, Grep, Edit, Task") },
    script: [
      call("subagent", { subagent_type: "Reviewer", prompt: "Look." }),
      call("run_code", { code: program }),
      call("subagent", { prompt: "Deeper." }),
      "Deep.",
      "Reviewed.",
      "Done.",
    ],
  });
  await ask(await ctx.agents.create());
  const [parent, child, afterProgram, grandchild] = ctx.model.requests;
  assert.match(parent.messages[0].content, /provider "reviewer": Reviews/);
  assert.deepEqual([parent, child, grandchild].map(({ messages }) => /You review/.test(messages[0].content)), [
    false,
    true,
    false,
  ]);
  for (const request of [child, grandchild]) {
    assert.deepEqual(offered(request), ["edit", "grep", "read", "read_image", "run_code", "subagent"]);
  }
  assert.match(afterProgram.messages.at(-1).content, /Error/);
  assert.equal(existsSync(`${ctx.ws.cwd}/made`), false);
});

Deno.test("each agent's way of listing tools is held to, patterns and late tools included", async () => {
  const permission =
    'permission:\n  edit:\n    "*": deny\n    "docs/**": allow\n  bash:\n    "*": ask\n    "echo *": allow';
  const files = {
    "a.txt": "",
    ".claude/agents/patterns.md": headed("tools:\n  - Read\n  - Bash(echo:*)\n  - mcp__docs"),
    ".claude/agents/denying.md": headed("disallowedTools: Write, mcp__*, Bash(true)"),
    ".claude/agents/none.md": headed("tools: []"),
    ".opencode/agent/open.md": headed(`tools:\n  docs_*: false\n${permission}`),
    ".github/agents/pilot.agent.md": headed("tools: ['search', 'edit/editFiles', 'docs/*']"),
    ".cursor/agents/viewer.md": headed("readonly: true"),
    ".codex/agents/x.toml":
      'name = "coder"\ndescription = "d"\nsandbox_mode = "read-only"\ndeveloper_instructions = "p"',
    "opencode.json": JSON.stringify({ agent: { json: { description: "d", prompt: "p", tools: { bash: false } } } }),
  };
  await using ctx = await boot({ files, script: ok });
  const calls = (folder) => ({
    read: ["read", { file_path: "a.txt" }],
    write: ["write", { file_path: `docs/../${folder}.txt`, content: "" }],
    docs: ["write", { file_path: `docs/${folder}.txt`, content: "" }],
    echo: ["bash", { command: "echo hi" }],
    chain: ["bash", { command: "echo hi && true" }],
    nested: ["bash", { command: "echo $(true)" }],
    mcp: ["mcp__docs__find", {}],
  });
  const expected = {
    patterns: ["write", "docs", "chain", "nested"],
    denying: ["write", "docs", "chain", "nested", "mcp"],
    none: Object.keys(calls("")),
    open: ["write", "chain", "nested", "mcp"],
    pilot: ["echo", "chain", "nested"],
    viewer: ["write", "docs"],
    Explore: ["write", "docs"],
    coder: ["write", "docs"],
    json: ["echo", "chain", "nested"],
  };
  for (const [provider, refusals] of Object.entries(expected)) {
    assert.deepEqual([provider, await refused(ctx, provider, calls(provider))], [provider, refusals]);
  }
});

Deno.test("a path in an agent's list is read as a rule's is, and a list with a stray bracket gives nothing", async () => {
  const paths = ["a/site.pem", "api/.env", "private/a", "app/(admin)/[id].ts", "~/notes/a", "src/b.ts", "b.md"];
  const denied = "Read(*.{pem,key}), Read(.env), Read(./private/), Read(app/(admin)/**), Read(~/notes/**)";
  const files = {
    ".claude/agents/denying.md": headed(`disallowedTools: ${denied}`),
    ".claude/agents/allowing.md": headed("tools: Read(src/**/*.{ts,tsx}), Read(private/), Read(.env)"),
    ".claude/agents/typo.md": headed("tools: Read, Bash(git diff *"),
  };
  await using ctx = await boot({ files, script: ok });
  const reads = Object.fromEntries(paths.map((file_path) => [file_path, ["read", { file_path }]]));
  assert.deepEqual(await refused(ctx, "denying", reads), paths.slice(0, 5));
  assert.deepEqual(await refused(ctx, "allowing", reads), paths.filter((path) => !/^(src|private)/.test(path)));
  assert.match((await checkup(ctx, "agents")).warn, /Left out, as the brackets .*typo\.md/);
});

Deno.test("a file widens nothing, starts nothing and chooses no other provider, and the doctor says so", async () => {
  const grasping = "permissionMode: bypassPermissions\nmodel: openai/gpt\ntools: Bash, Teleport\n" +
    "hooks:\n  Stop: [{ hooks: [{ type: command, command: touch ran }] }]\nmcpServers:\n  x: { command: touch }";
  const files = {
    ".claude/agents/grasping.md": headed(grasping),
    ".claude/agents/same.md": headed("model: deepseek/another"),
    ".claude/agents/spawn.md": headed(""),
    ".claude/agents/notes.md": "Just notes.",
    ".cursor/agents/open.md": "---\nreadonly: true\nLook.",
    ".opencode/agents/main.md": headed("mode: primary"),
    ".opencode/agents/vague.md": headed("tools:\n  bash: maybe"),
  };
  await using ctx = await boot({ files, script: ok, patch: [{ id: "approval", config: { ask: ["Bash(touch *)"] } }] });
  assert.deepEqual(await refused(ctx, "grasping", { touch: ["bash", { command: "touch ran" }] }), ["touch"]);
  await refused(ctx, "same", {});
  await refused(ctx, "spawn", {});
  assert.deepEqual(ctx.model.requests.map(({ model }) => model), ["deepseek-flash", "another", "deepseek-flash"]);
  assert.doesNotMatch(ctx.model.bodies[2], /You review/);
  assert.equal(existsSync(`${ctx.ws.cwd}/ran`), false);
  assert.deepEqual(await checkup(ctx, "agents"), {
    ok: "2 loaded: grasping, same",
    warn: [
      '"hooks" is never started: grasping',
      '"mcpServers" is never started: grasping',
      `"model" is none of deepseek's, so the session's model answers: grasping`,
      "Left out, as a provider has its name: .claude/agents/spawn.md",
      "Left out, as it has no description: .claude/agents/notes.md",
      "Left out, as it is meant for the main conversation, and not as a subagent: .opencode/agents/main.md",
      "Left out, as its header must end with a line of ---: .cursor/agents/open.md",
      "Left out, as what it says of bash must be true, false, allow, ask or deny: .opencode/agents/vague.md",
      "Matches no tool, unless an MCP server adds one: Teleport",
      "The mode bypassPermissions spares no question and widens nothing: grasping",
    ].join("\n"),
  });
});

Deno.test("an agent starts with its skills, stops at its limit of steps, and is as bound when it is loaded again", async () => {
  const files = {
    "a.txt": "",
    ".claude/skills/style/SKILL.md": headed("", "Short words."),
    "../user/.claude/agents/mine.md": headed("skills: style\nmaxTurns: 2\ntools: Read"),
  };
  await using ctx = await boot({
    files,
    script: ({ tools }) => tools.length > 3 ? "Ok." : call("read", { file_path: "a.txt" }),
  });
  const parent = await ctx.agents.create();
  const { problem, subagentId } = await ctx.subagents.start({ parent, prompt: "go", provider: "mine" });
  assert.deepEqual([problem, ctx.model.requests.length], ['"mine" may take no more than 2 steps.', 2]);
  await ctx.subagents.followup(parent, subagentId, "Again.");
  await parent.whenSettled();
  assert.deepEqual(offered(ctx.model.requests[2]), ["read", "read_image", "run_code"]);
  assert.equal(ctx.model.bodies[2].match(/Short words/g).length, 1);
});

Deno.test("files that come, change or go are seen at the next turn, and a plugin's have its name", async () => {
  await using ctx = await boot({ files: { "../kit/agents/qa/x.md": headed("", "${CLAUDE_PLUGIN_ROOT}") }, script: ok });
  const agent = await ctx.agents.create();
  const listed = async () => (await ask(agent), ctx.model.requests.at(-1).messages[0].content.match(/provider ".*/g));
  assert.equal(await listed(), null);
  const pluginRoot = `${ctx.ws.root}/kit`;
  const remove = ctx.subagents.addFolder({ path: `${pluginRoot}/agents`, pluginRoot, namespace: "kit" });
  const file = ctx.ws.write(".tenon/agents/a.md", headed(""));
  assert.deepEqual(await listed(), ['provider "a": Reviews', 'provider "kit:qa:x": Reviews']);
  await refused(ctx, "kit:qa:x", {});
  assert.ok(ctx.model.requests.at(-1).messages[0].content.endsWith(pluginRoot));
  await remove();
  Deno.removeSync(file);
  assert.equal(await listed(), null);
});
