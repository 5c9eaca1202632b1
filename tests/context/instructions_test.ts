import assert from "node:assert/strict";
import { ask, boot } from "../support/boot.ts";
import { call } from "../support/model.ts";

/** The texts of the instruction files in a request, by default the last. */
const told = ({ model }, index = -1) =>
  model.requests.at(index).messages.flatMap(({ content }) =>
    [...content.matchAll(/<instructions .*>\n([^]*?)\n<\/instructions>/g)].map(([, text]) => text)
  );
const ok = () => "Ok.";

Deno.test("the home's file comes first, then each folder's from the repository's root down, ahead of the task", async () => {
  const files = {
    "../AGENTS.md": "outside",
    "../user/.tenon/AGENTS.md": "home",
    ".git/HEAD": "",
    "CLAUDE.local.md": "root local",
    "AGENTS.md": "root",
    "app/CLAUDE.md": "app",
    "app/deep/AGENTS.md": "deep",
  };
  await using ctx = await boot({ files, script: ok });
  const agent = await ctx.agents.create({ cwd: `${ctx.ws.cwd}/app` });
  await ask(agent);
  await ask(agent);
  assert.deepEqual(told(ctx), ["home", "root", "root local", "app"]);
  assert.equal(ctx.model.requests[0].messages.at(-1).content, "go");
});

Deno.test("outside a repository only the working folder counts", async () => {
  await using ctx = await boot({ files: { "../AGENTS.md": "above", "AGENTS.md": "here" }, script: ok });
  await ask(await ctx.agents.create());
  assert.deepEqual(told(ctx), ["here"]);
});

Deno.test("a file that is reachable twice is loaded once, and a symlink out of the project not at all", async () => {
  const files = { "AGENTS.md": "a\nb\n", "AGENTS.local.md": "\ufeffa\r\nb\r\n", "../secret": "secret", "sub/x": "" };
  await using ctx = await boot({ files, script: [call("read", { file_path: "sub/x" }), "Ok."] });
  const { cwd, home } = ctx.ws;
  Deno.mkdirSync(home, { recursive: true });
  for (const link of [`${cwd}/CLAUDE.md`, `${cwd}/sub/AGENTS.md`, `${home}/AGENTS.md`]) {
    Deno.symlinkSync(`${cwd}/AGENTS.md`, link);
  }
  Deno.symlinkSync("../secret", `${cwd}/CLAUDE.local.md`);
  await ask(await ctx.agents.create());
  assert.deepEqual(told(ctx), ["a\nb"]);
});

Deno.test("using a file brings in its folders' instructions once; changes and removals are announced", async () => {
  const files = { "a/AGENTS.md": "of a", "a/b/c.txt": "", "z/AGENTS.md": "of z" };
  const read = call("read", { file_path: "a/b/c.txt" });
  const script = [read, read, call("write", { file_path: "AGENTS.md", content: "new" }), "Ok.", "Ok.", "Ok."];
  await using ctx = await boot({ files, script });
  const agent = await ctx.agents.create();
  await ask(agent);
  assert.deepEqual([0, 1, 2, 3].map((index) => told(ctx, index)), [[], ["of a"], ["of a"], ["of a", "new"]]);

  ctx.ws.write("a/AGENTS.md", "of a, changed");
  await ask(agent);
  assert.deepEqual(told(ctx), ["of a", "new", "of a, changed"]);
  Deno.removeSync(`${ctx.ws.cwd}/a/AGENTS.md`);
  await ask(agent);
  assert.match(ctx.model.requests.at(-1).messages.at(-2).content, /a\/AGENTS.md" no longer apply/);
});

Deno.test("a resume repeats nothing, and a compaction brings the files back", async () => {
  await using ctx = await boot({ files: { "AGENTS.md": "rule" }, script: ["word ".repeat(500), "Ok.", "Sum.", "Ok."] });
  const first = await ctx.agents.create();
  await ask(first);
  await first.dispose();
  const agent = await ctx.agents.create({ resume: first.id });
  await ask(agent);
  await ctx.commands.execute(agent, "/compact");
  await ask(agent);
  assert.deepEqual([told(ctx, 1), told(ctx, 3)], [["rule"], ["rule"]]);
});

Deno.test("over the budget the broadest file goes first, and what cannot be read is named, once", async () => {
  const files = {
    "AGENTS.md": "a".repeat(100),
    "CLAUDE.md": "b".repeat(65_536),
    "AGENTS.local.md": "c".repeat(2 << 20),
    "CLAUDE.local.md": Buffer.from("\ufeffhello", "utf16le"),
  };
  await using ctx = await boot({ files, script: ok });
  const agent = await ctx.agents.create();
  await ask(agent);
  await ask(agent);
  assert.deepEqual(told(ctx), [files["CLAUDE.md"]]);
  assert.match(
    ctx.warnings.join("\n"),
    /^.*over 1 MiB.*\n.*save it as UTF-8.*\n.*\/AGENTS.md was cut short or left out.*$/,
  );
});
