import assert from "node:assert/strict";
import { openMention } from "../../plugins/context/context/mod.ts";
import { pluginMessage, textOf } from "../../plugins/core/llm/mod.ts";
import { ask, boot, logged } from "../support/boot.ts";
import { png } from "../support/images.ts";
import { call } from "../support/model.ts";

const files = { "a.txt": "alpha\n", "my notes/b c.md": "beta\n", "src/main.ts": "gamma\n", "key.pem": "SECRET\n" };
const attached = ({ model }) =>
  model.requests[0].messages.flatMap(({ content }) => /^<(?:file|folder) path="(.*)">/.exec(content)?.[1] ?? []);

for (const tools of ["both", "code"]) {
  Deno.test(`a mention shows the file as read does, ahead of the message (tools: ${tools})`, async () => {
    await using ctx = await boot({ files, script: ["Ok."], flags: { tools } });
    const task = 'See @a.txt, @"my notes/b c.md" and @src. Ask @alice or me@key.pem about @a.txt';
    await ask(await ctx.agents.create(), task);
    assert.deepEqual([attached(ctx), ctx.warnings], [["a.txt", "my notes/b c.md", "src"], []]);
    const [first, , folder, last] = ctx.model.requests[0].messages.slice(-4).map(({ content }) => content);
    assert.match(first, /\n\s*1\W+alpha\n/);
    assert.match(folder, /src\/main.ts/);
    assert.equal(last, task);
  });
}

Deno.test("a mention that looks like a file here and names none is reported, and other words are not", async () => {
  await using ctx = await boot({ files, script: ["Ok."] });
  await ask(await ctx.agents.create(), "See @src/mian.ts, @b.txt and @./c. Not @alice, @types/node or @app.route");
  assert.deepEqual(ctx.warnings, ["Not attached, as there is no such file: @src/mian.ts, @b.txt, @./c"]);
});

Deno.test("a mentioned file counts as read", async () => {
  const script = [call("edit", { file_path: "a.txt", old_string: "alpha", new_string: "omega" }), "Ok."];
  await using ctx = await boot({ files, script });
  await ask(await ctx.agents.create(), "Fix @a.txt");
  assert.equal(ctx.ws.read("a.txt"), "omega\n");
});

Deno.test("guards and the sandbox stop a mention as they stop read", async () => {
  await using ctx = await boot({ files: { ...files, "../user/.tenon/notes": "SECRET" }, script: ["Ok."] });
  ctx.tools.guard(({ arguments: args }) => args.file_path?.endsWith(".pem") ? "Keys are off limits" : undefined);
  const agent = await ctx.agents.create();
  await ask(agent, `@key.pem @${ctx.ws.home}/notes`);
  assert.doesNotMatch(ctx.model.bodies[0], /SECRET/);
  assert.equal(ctx.warnings[0], "@key.pem was not attached: Keys are off limits");
  const sources = logged(agent.session, "user/message").map(({ source }) => source);
  assert.deepEqual(sources.find(({ data }) => data?.path === "key.pem").data, { path: "key.pem", failed: true });
});

Deno.test("only a person can mention a file", async () => {
  await using ctx = await boot({ files: { ...files, "more.md": "See @key.pem" }, script: ["Ok."] });
  const agent = await ctx.agents.create();
  agent.inject(pluginMessage("test", "@a.txt"));
  await ask(agent, "@more.md");
  assert.deepEqual(attached(ctx), ["more.md"]);
});

Deno.test("a mentioned image is shown to a model that takes images, and read_image follows the model", async () => {
  await using ctx = await boot({ files: { "a.png": png(4, 4), "b.png": "text" }, script: () => "Ok." });
  const agent = await ctx.agents.create();
  await ask(agent, "@a.png");
  assert.match(ctx.model.bodies[0], /data:image\/png;base64/);
  const { content } = await ctx.tools.execute("read_image", { file_path: "b.png" }, { agent });
  assert.match(textOf(content), /b.png" is not a PNG/);
  agent.configure({ model: "deepseek-v4-pro" });
  await ask(agent);
  assert.equal(ctx.tools.get("read_image", agent), undefined);
});

Deno.test("completion offers files and folders, best first, quoted where need be", async () => {
  const hidden = { "node_modules/x/main.js": "", ".git/main": "", ".venv/.gitignore": "*", ".venv/main.py": "" };
  await using ctx = await boot({ files: { ...files, ...hidden, "src/domain.ts": "" } });
  const agent = await ctx.agents.create();
  const complete = async (text) =>
    (await ctx.fileReferences.list(agent, openMention(text).query)).map(({ mention }) => mention);
  assert.deepEqual(await complete("see @MAIN"), ["@src/main.ts", "@src/domain.ts"]);
  assert.deepEqual(await complete("@src/"), ["@src/main.ts", "@src/domain.ts"]);
  assert.deepEqual(await complete('@"my n'), ['@"my notes/"', '@"my notes/b c.md"']);
  assert.deepEqual(await complete("@"), ["@src/", "@a.txt", "@key.pem", '@"my notes/"']);
  assert.equal(openMention("me@example"), undefined);
});

Deno.test("a mention may be typed as a terminal types a dragged file", async () => {
  const names = ["my notes (1).txt", "it's here.md", "Shot 1.02\u202fPM.txt", "b c.txt", "plain.txt"];
  await using ctx = await boot({ files: Object.fromEntries(names.map((name) => [name, "x"])), script: ["Ok."] });
  const task = "@my\\ notes\\ \\(1\\).txt, @'it'\\''s here.md' @Shot\\ 1.02\u202fPM.txt @“b c.txt” @plain.txt\u3000too";
  await ask(await ctx.agents.create(), task);
  assert.deepEqual(attached(ctx), names);
});
