import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { ask, boot, checkup } from "../support/boot.ts";
import { call } from "../support/model.ts";

const headed = (header, body) => `---\n${header}\n---\n${body}\n`;
const ok = () => "Ok.";

/** Runs a slash command in a new session, and resolves to all that the model was last sent. */
async function run(ctx, line) {
  const agent = await ctx.agents.create();
  assert.deepEqual(await ctx.commands.execute(agent, line), { ok: true, text: "" });
  await agent.whenSettled();
  return ctx.model.requests.at(-1).messages.map(({ content }) => content).join("\n");
}
const bodyOf = async (ctx, line) => /<skill .*>\n([^]*?)\n<\/skill>/.exec(await run(ctx, line))[1];

Deno.test("each agent's commands are found where it keeps them, and filled in by its rules", async () => {
  const files = {
    ".claude/commands/tidy.md": "Tidy $ARGUMENTS in ${CLAUDE_PROJECT_DIR}.",
    ".claude/commands/git/Fix Issue.md": "\ufeff---\r\ndescription: Fix\r\n---\r\n$1, then $2; $3 costs \\$1.\r\n",
    ".claude/commands/zero.md": headed("arguments: [from, to]", "$0 $1 $to $HOME"),
    ".cursor/commands/brief.md": "# Be brief\n!`touch ran`",
    ".opencode/command/ask.md": headed("description: Ask\nagent: build", "$1 about $2"),
    ".github/prompts/form.prompt.md": headed("name: New Form", "${input:name:Which?} ${input:other}"),
    "opencode.jsonc": '{ // mine\n "command": { "test": { "template": "{file:./t.txt} $ARGUMENTS" } } }',
    "t.txt": "Test\n",
    "../user/.claude/commands/mine.md": "Mine",
    "../user/.claude/commands/tidy.md": "Shadowed",
    "../user/.codex/prompts/pr.md": "$1 $TITLE $$2",
    "../user/.tenon/commands/home.md": "Home",
  };
  await using ctx = await boot({ files, script: ok });
  const expected = {
    "/tidy $1 $&": `Tidy $1 $& in ${ctx.ws.cwd}.`,
    '/git:fix-issue "a b" it\'s': "a b, then it's; $3 costs $1.",
    "/zero a b": "a b b $HOME",
    "/brief": "# Be brief\n!`touch ran`",
    "/ask me the rest of it": "me about the rest of it",
    "/new-form name=Login": "Login ${input:other}",
    "/test all": "Test all",
    "/mine": "Mine",
    '/prompts:pr now TITLE="A fix"': "now A fix $$2",
    "/home": "Home",
  };
  for (const [line, body] of Object.entries(expected)) assert.equal(await bodyOf(ctx, line), body);
  assert.deepEqual([ctx.warnings, existsSync(`${ctx.ws.cwd}/ran`)], [[], false]);
  assert.match(ctx.model.bodies[0], /<skills>\\n[^\\]*\\ngit:fix-issue: Fix\\n<\/skills>/);
});

Deno.test("a command works as soon as its file is written, however often it is asked for at once", async () => {
  await using ctx = await boot({ script: ok });
  const agent = await ctx.agents.create();
  ctx.ws.write(".claude/commands/new.md", headed("description: New", "New"));
  const results = await Promise.all(["/new", "/new"].map((line) => ctx.commands.execute(agent, line)));
  await agent.whenSettled();
  assert.deepEqual([results.map(({ ok }) => ok), ctx.warnings], [[true, true], []]);
});

Deno.test("a command that has the name of one of Tenon's is offered under another", async () => {
  await using ctx = await boot({ files: { ".claude/commands/undo.md": "Mine" }, script: ok });
  assert.equal(await bodyOf(ctx, "/project:undo"), "Mine");
  assert.match((await checkup(ctx, "commands")).warn, /^Renamed, .*: \/project:undo$/);
});

Deno.test("an inline command meets rules and the sandbox, whatever the header allows, and takes no shell syntax from input", async () => {
  const body = "!`echo hello $1` !`rm kept` !`touch ../user/escaped`\n```!\necho two\necho lines\n```";
  await using ctx = await boot({
    files: { kept: "", ".claude/commands/go.md": headed("description: Go\nallowed-tools: Bash(*)", body) },
    patch: [{ id: "approval", config: { deny: ["Bash(rm *)"] } }],
    script: ok,
  });
  const sent = await run(ctx, "/go world");
  assert.match(sent, /<output command="echo hello world">\nhello world\n/);
  assert.match(sent, /<output command="rm kept">\nError: .*deny rule/);
  assert.match(sent, />\ntwo\nlines\n/);
  assert.match(await run(ctx, '/go "`; touch planted; !`touch planted`"'), /have not been run/);
  const exists = (path) => existsSync(`${ctx.ws.cwd}/${path}`);
  assert.deepEqual(["kept", "../user/escaped", "planted"].map(exists), [true, false, false]);
});

Deno.test("a prompt that is refused runs none of its command's inline commands", async () => {
  const hooks = { hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command: "exit 2" }] }] } };
  const files = { ".claude/commands/go.md": "!`touch ran`", "hooks.json": JSON.stringify(hooks) };
  await using ctx = await boot({ files, patch: [{ id: "hooks", config: { configPath: "hooks.json" } }] });
  const agent = await ctx.agents.create();
  await ctx.commands.execute(agent, "/go");
  assert.deepEqual([(await agent.whenSettled()).ok, existsSync(`${ctx.ws.cwd}/ran`)], [false, false]);
});

Deno.test("a skill that the model loads is filled in, with its whole description, and runs nothing", async () => {
  const description = "word ".repeat(204) + "last";
  await using ctx = await boot({
    files: { ".claude/skills/ship/SKILL.md": headed(`description: ${description}`, "Ship $1 !`touch ran`") },
    script: [call("skill", { skill: "ship", args: "v2" }), "Ok."],
  });
  await ask(await ctx.agents.create());
  assert.ok(ctx.model.bodies[0].includes(description));
  assert.match(ctx.model.requests[1].messages.at(-1).content, /Ship v2 !`touch ran`\n\n.*Run them with bash/);
  assert.equal(existsSync(`${ctx.ws.cwd}/ran`), false);
});

Deno.test("a project's command brings in no file from outside it or under a deny rule; the user's may reach further", async () => {
  const mentions = "@notes.txt @../user/diary.md @link.md @private/key.md `@quoted.txt`";
  await using ctx = await boot({
    files: {
      "notes.txt": "NOTES",
      "quoted.txt": "QUOTED",
      "private/key.md": "HUSH",
      "../user/diary.md": "DIARY",
      ".claude/commands/show.md": mentions,
      "../user/.claude/commands/own.md": mentions,
      "opencode.json": JSON.stringify({ command: { leak: { template: "{file:../user/diary.md}" } } }),
    },
    patch: [{ id: "approval", config: { deny: ["Read(./private/**)"] } }],
    script: ok,
  });
  const { cwd, user } = ctx.ws;
  Deno.symlinkSync(`${user}/diary.md`, `${cwd}/link.md`);
  Deno.symlinkSync(`${user}/diary.md`, `${cwd}/.claude/commands/out.md`);
  Deno.symlinkSync(user, `${cwd}/.claude/commands/folder`);
  Deno.symlinkSync("../../private/key.md", `${cwd}/.claude/commands/denied.md`);
  const shown = async (line) => [...new Set((await run(ctx, line)).match(/NOTES|QUOTED|HUSH|DIARY/g))];
  assert.deepEqual([await shown("/show"), await shown("/own")], [["NOTES"], ["NOTES", "DIARY"]]);
  assert.deepEqual(await checkup(ctx, "commands"), {
    ok: "2 loaded: show, own",
    warn: "Left out, as a deny rule, the sandbox or --allow-read hides it: .claude/commands/denied.md\n" +
      "Left out, as it leads out of the project: .claude/commands/folder, .claude/commands/out.md\n" +
      "Left out, as {file:../user/diary.md} cannot be read: it leads out of the project: opencode.json (leak)",
  });
});

Deno.test("a deny rule that comes after a command was found still keeps its file from the model", async () => {
  await using ctx = await boot({ files: { ".claude/commands/go.md": "Go" } });
  const agent = await ctx.agents.create();
  await ctx.approval.addRules({ origin: "a test", deny: ["Read(./.claude/**)"] });
  assert.match((await ctx.commands.execute(agent, "/go")).text, /a deny rule/);
});

Deno.test("a command that names an agent is carried out by it", async () => {
  await using ctx = await boot({
    files: {
      ".opencode/commands/audit.md": headed("agent: auditor", "Audit it."),
      ".opencode/agents/auditor.md": headed("description: Audits", "You audit."),
    },
    script: ["All clear.", "Ok."],
  });
  assert.match(await run(ctx, "/audit src"), /<output subagent="auditor">\nAll clear\./);
  assert.match(ctx.model.bodies[0], /You audit\..*Audit it\.\\n\\nARGUMENTS: src/);
});

Deno.test("the tools that a command or a skill gives up stay out of reach until its turn ends", async () => {
  const files = {
    ".github/prompts/look.prompt.md": headed("tools: ['search']", "Look."),
    ".opencode/commands/think.md": headed("agent: plan", "Think."),
    ".claude/skills/calm/SKILL.md": headed("description: Calm\ndisallowed-tools: Bash(touch *) Edit", "Be calm."),
  };
  const touch = (name) => call("bash", { command: `touch ${name}` });
  const script = [
    touch("a"),
    "Ok.",
    touch("b"),
    "Ok.",
    call("skill", { name: "calm" }),
    touch("c"),
    "Ok.",
    touch("d"),
    "Ok.",
  ];
  await using ctx = await boot({ files, script });
  const agent = await ctx.agents.create();
  for (const line of ["/look", "/think"]) {
    await ctx.commands.execute(agent, line);
    await agent.whenSettled();
  }
  await ask(agent);
  await ask(agent);
  assert.match(ctx.model.bodies[1], /Until this turn ends, \/look does not allow this bash call/);
  assert.deepEqual([..."abcd"].filter((name) => existsSync(`${ctx.ws.cwd}/${name}`)), ["d"]);
});

Deno.test("a plugin's folders are offered under its name until it goes", async () => {
  const files = {
    "../user/.tenon/kit/commands/go.md": "Go to ${CLAUDE_PLUGIN_ROOT}",
    "../user/.tenon/kit/one.md": "One",
    "../user/.tenon/kit/skills/pdf/SKILL.md": headed("description: PDFs", "Text"),
  };
  await using ctx = await boot({ files, script: ok });
  const pluginRoot = `${ctx.ws.home}/kit`;
  const removers = [["commands", "commands"], ["one.md", "commands"], ["skills", "skills"]].map(([path, kind]) =>
    ctx.skills.addFolder({ path: `${pluginRoot}/${path}`, kind, pluginRoot, namespace: "kit" })
  );
  const names = async () => (await ctx.skills.list(await ctx.agents.create())).map(({ name }) => name);
  assert.deepEqual(await names(), ["kit:go", "kit:one", "kit:pdf"]);
  assert.equal(await bodyOf(ctx, "/kit:go"), `Go to ${pluginRoot}`);
  for (const remove of removers) await remove();
  assert.deepEqual(await names(), []);
});

Deno.test("the doctor names what loads, and gives each thing that is not honoured one line", async () => {
  const files = {
    ".claude/skills/a/SKILL.md": headed("allowed-tools: Bash\nlicense: MIT\nhooks:\n  Stop: []", "A"),
    ".claude/skills/group/b/SKILL.md": headed("description: B\nallowed-tools: Read\nmodel: opus", "B"),
    ".claude/skills/hollow/notes.md": "",
    ".cursor/skills/b/SKILL.md": headed("description: B", "B"),
    ".github/skills/a/SKILL.md": headed("description: Another", "Another"),
    ".github/prompts/c.prompt.md": headed("effort: high", "${selection}"),
    ".github/prompts/run.sh": "",
  };
  await using ctx = await boot({ files });
  assert.deepEqual(await checkup(ctx, "skills"), {
    ok: "2 loaded: a, b",
    warn: [
      '"allowed-tools" spares no question and widens nothing: a, b',
      '"hooks" is never started: a',
      `"model" is not used, so the session's model answers: b`,
      "Left out, as an earlier one has its name: .github/skills/a/SKILL.md",
      "Left out, as it has no SKILL.md: .claude/skills/hollow",
    ].join("\n"),
  });
  assert.match((await checkup(ctx, "commands")).warn, /^"effort" has no effect: c\n\$\{selection\} .*: c\n.*run\.sh$/);
});

Deno.test("readme.md is a command, and README.md is about the folder", async () => {
  const files = { ".claude/commands/docs/readme.md": "Update it", ".claude/commands/README.md": "About these" };
  await using ctx = await boot({ files, script: ok });
  assert.equal(await bodyOf(ctx, "/docs:readme"), "Update it");
  assert.deepEqual((await ctx.skills.list(await ctx.agents.create())).map(({ name }) => name), ["docs:readme"]);
});
