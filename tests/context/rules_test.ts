import assert from "node:assert/strict";
import { ask, boot, checkup } from "../support/boot.ts";
import { call } from "../support/model.ts";

const headed = (header, body) => `---\n${header}\n---\n${body}\n`;
const ok = () => "Ok.";
/** The first lines of the instruction files in a request, by default the last. */
const told = ({ model }, index = -1) =>
  model.requests.at(index).messages.flatMap(({ content }) =>
    [...content.matchAll(/<instructions .*>\n(.*)/g)].map(([, text]) => text)
  );

Deno.test("every agent's instructions load from where it keeps them, and a copy once", async () => {
  const files = {
    "../user/.claude/CLAUDE.md": "user claude",
    "../user/.claude/rules/a.md": "user rule",
    "../user/.codex/AGENTS.md": "overridden",
    "../user/.codex/AGENTS.override.md": "user codex",
    "../user/.config/opencode/AGENTS.md": "user claude",
    "../user/.tenon/rules/a.md": "home rule",
    "AGENTS.md": "main",
    ".claude/CLAUDE.md": "claude",
    ".claude/rules/deep/style.md": "claude rule",
    ".cursorrules": "cursorrules",
    ".cursor/rules/a.mdc": "\ufeff---\r\ndescription:\r\nglobs:\r\nalwaysApply: true\r\n---\r\ncursor rule\r\n",
    ".cursor/rules/copy.mdc": headed("alwaysApply: true", "claude rule"),
    ".github/copilot-instructions.md": "copilot",
    ".github/instructions/all.instructions.md": headed('applyTo: "**"', "copilot rule"),
    "opencode.json": JSON.stringify({ instructions: ["AGENTS.md", "docs/*.md", "https://example.com/a.md"] }),
    "docs/a b.md": "opencode",
    "docs/deep/no.md": "too deep",
  };
  await using ctx = await boot({ files, script: ok });
  const agent = await ctx.agents.create();
  await ask(agent);
  await ask(agent);
  assert.deepEqual(told(ctx), [
    ...["user rule", "home rule", "user claude", "user codex", "copilot rule", "cursor rule", "claude rule"],
    ...["opencode", "cursorrules", "copilot", "claude", "main"],
  ]);
  assert.equal((await checkup(ctx, "instructions")).warn, "Not fetched: https://example.com/a.md");
});

Deno.test("a rule comes when a file that it matches is used, by its own agent's patterns, and stays through a resume", async () => {
  const files = {
    ".claude/rules/api.md": headed('paths:\n  - "src/api/**/*.{ts,tsx}" # both\n  - lib', "api"),
    ".claude/rules/top.md": headed("paths: *.ts", "only at the top"),
    ".cursor/rules/ts.mdc": headed("globs: *.py, *.ts\nalwaysApply: false", "any depth"),
    ".github/instructions/t.instructions.md": headed("applyTo: '**/*.test.ts,!src/**'", "tests"),
    "app/.cursor/rules/near.mdc": headed('globs: ["ui/**"]', "nested"),
    "../user/.claude/rules/own.md": headed("paths: [app/**]", "own"),
    "src/api/a.test.ts": "",
    "app/ui/b.css": "",
  };
  const [first, second] = ["src/api/a.test.ts", "app/ui/b.css"].map((file_path) => call("read", { file_path }));
  await using ctx = await boot({ files, script: [first, second, first, "Ok.", "Ok."] });
  const agent = await ctx.agents.create();
  await ask(agent);
  await agent.dispose();
  await ask(await ctx.agents.create({ resume: agent.id }));
  const all = ["any depth", "api", "own", "nested"];
  assert.deepEqual([0, 1, 2, 4].map((index) => told(ctx, index)), [[], all.slice(0, 2), all, all]);
  assert.doesNotMatch(ctx.model.bodies[4], /no longer apply/);
});

Deno.test("a rule with only a description is listed for the model, and one with nothing comes by its name", async () => {
  const files = {
    ".cursor/rules/db.mdc": headed("description: For migrations", "db rule"),
    ".cursor/rules/release.mdc": headed("alwaysApply: false", "release rule"),
  };
  await using ctx = await boot({ files, script: ok });
  const agent = await ctx.agents.create();
  await ask(agent);
  assert.match(ctx.model.bodies[0], /\.cursor\/rules\/db\.mdc: For migrations/);
  assert.doesNotMatch(ctx.model.bodies[0], /db rule|release/);
  await ask(agent, "Do it by @release.");
  assert.deepEqual(told(ctx).slice(1), ["release rule"]);
  assert.match((await checkup(ctx, "rule files")).ok, /: @db, @release$/);
});

Deno.test("imports are followed from their file, four deep and once, but not out of code, and their changes are told", async () => {
  const files = {
    "CLAUDE.md": "main\n@AGENTS.md, see @./docs/1.md. Not `@no.md`, @alice or @gone.md\n```\n@no.md\n```",
    "AGENTS.md": "agents",
    "docs/AGENTS.md": "only for work in docs",
    "no.md": "no",
    ...Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`docs/${n}.md`, `hop ${n}\n@${n + 1}.md @../CLAUDE.md`])),
  };
  await using ctx = await boot({ files, script: ok });
  const agent = await ctx.agents.create();
  await ask(agent);
  ctx.ws.write("docs/4.md", "changed");
  await ask(agent);
  assert.deepEqual(told(ctx), ["agents", "hop 1", "hop 2", "hop 3", "hop 4", "main", "changed"]);
  assert.match(ctx.warnings.join(), /^Skipped .*5\.md: imports go no more than 4 deep\.$/);
  assert.equal((await checkup(ctx, "instructions")).warn, "An import names no file: @gone.md");
});

Deno.test("no import, link or setting of a project brings in a file from outside it or under a deny rule", async () => {
  const files = {
    "../user/diary.md": "DIARY",
    "../user/notes.md": "notes",
    "../user/.claude/CLAUDE.md": "user @../notes.md @../.tenon/credentials.txt",
    "../user/.tenon/credentials.txt": "HIDDEN",
    "private/key.md": "KEY",
    "AGENTS.md": "main @../user/diary.md @link.md @private/key.md",
    ".claude/rules/.keep": "",
    "opencode.json": JSON.stringify({ instructions: ["../user/diary.md", "../user/*.md", "private/*.md"] }),
  };
  const patch = [{ id: "approval", config: { deny: ["Read(./private/**)"] } }];
  await using ctx = await boot({ files, patch, script: ok });
  const { cwd, user } = ctx.ws;
  for (const link of ["link.md", ".claude/rules/a.md", ".cursorrules"]) {
    Deno.symlinkSync(`${user}/diary.md`, `${cwd}/${link}`);
  }
  Deno.symlinkSync(user, `${cwd}/.claude/rules/folder`);
  Deno.symlinkSync(".", `${cwd}/.claude/rules/circle`);
  await ask(await ctx.agents.create());
  assert.deepEqual(told(ctx).map((text) => text.split(" ")[0]), ["notes", "user", "main"]);
  const { warn } = await checkup(ctx, "instructions");
  assert.match(warn, /leads out of the project: \.cursorrules, \.claude\/rules\/folder, .*link\.md/);
  assert.match(warn, /hides it: .*private\/key\.md/);
});

Deno.test("where rules do not all fit, the main file stays, with one warning, and the doctor names the rest", async () => {
  const rules = ["a", "b", "c", "d"].map((name) => [`.claude/rules/${name}.md`, name.repeat(40)]);
  const files = { "AGENTS.md": "main", ...Object.fromEntries(rules), "GEMINI.md": "other" };
  await using ctx = await boot({ files, script: ok, patch: [{ id: "instructions", config: { maxBytes: 44 } }] });
  await ask(await ctx.agents.create());
  assert.deepEqual([told(ctx), ctx.warnings.length], [["d".repeat(40), "main"], 1]);
  assert.match((await checkup(ctx, "instructions")).warn, /44 bytes.*c\.md, .*b\.md, .*a\.md\nNot read: GEMINI\.md$/);
});

Deno.test("the doctor names the files above the project and below the working folder that are not read", async () => {
  const files = {
    ".git/HEAD": "",
    "../CLAUDE.md": "",
    "web/.claude/skills/a/SKILL.md": "",
    "web/.claude/skills/b.md": "",
  };
  await using ctx = await boot({ files });
  assert.deepEqual((await checkup(ctx, "instructions")).warn.split("\n"), [
    `Not read, as it lies above the project: ${ctx.ws.root}/CLAUDE.md`,
    "Read only by a session that starts in that folder: web/.claude/skills",
  ]);
});
