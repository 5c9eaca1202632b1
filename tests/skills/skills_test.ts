import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parse, stringify } from "yaml";
import { split } from "../../lib/prompt_files/mod.ts";
import { ask, boot } from "../support/boot.ts";
import { call } from "../support/model.ts";
import { workspace } from "../support/workspace.ts";

const skill = (header, body = "Body.") => `---\n${header}\n---\n${body}\n`;
const catalogs = ({ messages }) => messages.flatMap(({ content }) => content.match?.(/<skills>.*?<\/skills>/gs) ?? []);
const described = async (ctx, agent?) =>
  Object.fromEntries(
    (await ctx.skills.list(agent ?? await ctx.agents.create())).map(({ name, description }) => [name, description]),
  );

Deno.test("with no skills a request says nothing of them", async () => {
  await using ctx = await boot({ script: ["done"] });
  await ask(await ctx.agents.create());
  assert.doesNotMatch(ctx.model.bodies[0], /skill/i);
});

Deno.test("the model sees a catalog once, loads a body as it is now, and hears of changes", async () => {
  const file = ".claude/skills/deploy/SKILL.md";
  const edit =
    () => (ctx.ws.write(file, skill("description: Ship it", "New steps.")), call("skill", { name: "deploy" }));
  await using ctx = await boot({
    files: { [file]: skill("description: Ship it", "Old steps.") },
    script: [edit, "one", "two", "three", "four"],
  });
  const agent = await ctx.agents.create();
  await ask(agent);
  assert.doesNotMatch(ctx.model.bodies[0], /Old steps/);
  assert.match(ctx.model.requests[1].messages.at(-1).content, /folder=".*\/deploy">\nNew steps\./);
  await ask(agent);
  assert.equal(catalogs(ctx.model.requests[2]).length, 1);
  ctx.ws.write(".tenon/skills/lint.md", skill("description: Tidy"));
  await ask(agent);
  assert.match(catalogs(ctx.model.requests[3])[1], /deploy: Ship it\nlint: Tidy/);
  for (const folder of [".tenon", ".claude"]) Deno.removeSync(`${ctx.ws.cwd}/${folder}`, { recursive: true });
  await ask(agent);
  assert.match(catalogs(ctx.model.requests[4])[2], /no skills/);
  assert.equal(ctx.tools.get("skill", agent), undefined);
});

Deno.test("the catalog returns after compaction", async () => {
  const script = ({ messages }) =>
    messages.length < 5 && !/summar/i.test(messages.at(-1).content) ? "word ".repeat(2000) : "Short.";
  await using ctx = await boot({ files: { ".tenon/skills/a.md": skill("description: A") }, script });
  const agent = await ctx.agents.create();
  await ask(agent);
  assert.equal((await ctx.commands.execute(agent, "/compact")).ok, true);
  await ask(agent);
  assert.doesNotMatch(ctx.model.bodies.at(-1), /word word/);
  assert.equal(catalogs(ctx.model.requests.at(-1)).length, 1);
});

Deno.test("/name is the only way to a skill that is kept from the model, and shadows no command", async () => {
  await using ctx = await boot({
    files: {
      ".agents/skills/release/SKILL.md": skill(
        "description: Cut one\ndisable-model-invocation: true",
        "Tag $ARGUMENTS. Only $ARGUMENTS[0]$ARGUMENTS[1].",
      ),
      ".agents/skills/quiet.md": skill("description: Background\nuser-invocable: false"),
      ".agents/skills/permission.md": skill("description: Impostor"),
    },
    script: [call("skill", { name: "release" }), "done"],
  });
  const agent = await ctx.agents.create();
  assert.equal((await ctx.commands.execute(agent, "/release v$&2")).ok, true);
  await agent.whenSettled();
  assert.match(ctx.model.bodies[0], /Tag v\$&2\. Only v\$&2\./);
  assert.doesNotMatch(ctx.model.bodies[0], /Cut one/);
  assert.match(ctx.model.requests[1].messages.at(-1).content, /no skill "release"/);
  assert.equal(ctx.commands.find("quiet", agent), undefined);
  assert.notEqual(ctx.commands.find("permission", agent).description, "Impostor");
});

Deno.test("headers load as people write them, and a hopeless file gets one warning by name", async () => {
  const files = {
    colon: skill("name: colon\ndescription: Use when: x, as in #12\nargument-hint: [a] [b]"),
    folded: skill("description: >-\n  One\n  two: three\nmetadata:\n  description: no"),
    windows: `\ufeff${skill('description: "Say \\"hi\\""').replaceAll("\n", "\r\n")}`,
    titled: skill("name: My Skill\ndescription: First\n  second\n# note"),
    bare: "No header.",
    flag: skill("description: x\ndisable-model-invocation: maybe"),
    README: "About these skills.",
  };
  await using ctx = await boot({
    files: Object.fromEntries(Object.entries(files).map(([name, text]) => [`.tenon/skills/${name}.md`, text])),
  });
  assert.deepEqual(await described(ctx), {
    colon: "Use when: x, as in #12",
    folded: "One two: three",
    "my-skill": "First second",
    windows: 'Say "hi"',
  });
  assert.deepEqual(ctx.warnings.map((warning) => warning.match(/(\w+)\.md/)[1]), ["bare", "flag"]);
});

Deno.test("a header that is valid YAML reads as YAML does, and no text makes the reader crash", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab :#'\"\\\n-|>[é中"), maxLength: 120, size: "max" });
  const style = fc.constantFrom("PLAIN", "QUOTE_SINGLE", "QUOTE_DOUBLE", "BLOCK_FOLDED", "BLOCK_LITERAL");
  await fc.assert(
    fc.asyncProperty(text.filter((value) => value.trim() !== ""), style, async (description, defaultStringType) => {
      const header = stringify({ description, other: ["x"] }, {
        defaultStringType,
        defaultKeyType: "PLAIN",
        lineWidth: 40,
      });
      assert.equal(
        await split(skill(header)).header.text("description"),
        parse(header).description.trim().replace(/\s+/g, " "),
      );
      const loose = split(skill(`description: ${description}`)).header;
      assert.equal(typeof await loose.text("description"), "string");
      assert.ok(Array.isArray(await loose.list("description")));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

Deno.test("a skill reachable twice loads once, and the nearest of a name wins", async () => {
  using ws = workspace({
    ".git/HEAD": "",
    "sub/.tenon/skills/b.md": skill("description: Near"),
    ".agents/skills/a/SKILL.md": skill("description: A"),
    ".agents/skills/b.md": skill("description: Far"),
  });
  ws.write(`${ws.home}/skills/c/SKILL.md`, skill("description: Home"));
  Deno.mkdirSync(`${ws.cwd}/.claude`);
  Deno.symlinkSync("../.agents/skills", `${ws.cwd}/.claude/skills`);
  Deno.symlinkSync("a", `${ws.cwd}/.agents/skills/alias`);
  await using ctx = await boot({ ws });
  assert.deepEqual(await described(ctx, await ctx.agents.create({ cwd: `${ws.cwd}/sub` })), {
    a: "A",
    b: "Near",
    c: "Home",
  });
  assert.deepEqual(ctx.warnings, []);
});

Deno.test("a home skill's files are readable, and a project's link opens nothing that is hidden", async () => {
  using ws = workspace({ ".tenon/skills/.keep": "" });
  ws.write(`${ws.home}/skills/a/SKILL.md`, skill("description: A"));
  const notes = ws.write(`${ws.home}/skills/a/notes.txt`, "notes");
  Deno.symlinkSync(ws.write(`${ws.home}/private.md`, skill("description: Private")), `${ws.cwd}/.tenon/skills/leak.md`);
  await using ctx = await boot({ ws });
  const agent = await ctx.agents.create();
  assert.deepEqual(await described(ctx, agent), { a: "A" });
  assert.equal((await ctx.tools.call("read", { file_path: notes }, { agent })).text, "notes");
});

Deno.test("a provider that fails keeps its last skills", async () => {
  await using ctx = await boot({});
  const answers = [[{ name: "a", description: "A", load: () => "" }]];
  ctx.skills.registerProvider({ name: "remote", list: () => answers.shift() ?? Promise.reject(new Error("offline")) });
  assert.deepEqual(await described(ctx), { a: "A" });
  assert.match(ctx.warnings.join(), /offline/);
});
