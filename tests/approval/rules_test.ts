import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { pyright } from "../lsp/support.ts";
import { session } from "../shell/support.ts";
import { ask, boot, logged, until } from "../support/boot.ts";
import { call } from "../support/model.ts";
import { answering, NETWORK, ruled } from "./support.ts";

const FULL = { sandbox_permissions: "danger-full-access", justification: "please" };
const FILES = {
  "private/notes.txt": "classified",
  "private/AGENTS.md": "classified",
  "a/b/site.pem": "classified",
  "app/(admin)/key.txt": "classified",
  "open.txt": "public",
  "locked/a.txt": "fixed",
};
const DENY = ["Read(./private/**)", "Read(*.pem)", "Read(/*/(admin)/**)", "Edit(/locked/)"];

Deno.test("deny beats ask beats allow, for programs and subagents too, and is logged with its rule", async () => {
  await using ctx = await ruled({ deny: ["Bash(git push:*)"], ask: ["Bash(git *)"], allow: ["Bash"] }, {
    flags: { sandbox: "danger-full-access", approval: "ask" },
  });
  const prompts = answering(ctx, "allowed-once");
  await ctx.sh("git --version");
  const denied = /the deny rule "Bash\(git push:\*\)" of your configuration forbids it/;
  await assert.rejects(ctx.sh("ls && git push"), denied);
  const code = 'await tools.bash({ command: "git push" })';
  await assert.rejects(ctx.tools.call("run_code", { code }, { agent: ctx.agent }), denied);
  const child = await ctx.agents.create({ parent: ctx.agent });
  await assert.rejects(ctx.tools.call("bash", { command: "git push" }, { agent: child }), denied);
  assert.equal(prompts.length, 1);
  assert.deepEqual(logged(ctx.agent.session, "approval/ruled").map(({ effect, rules }) => [effect, rules[0].rule]), [
    ["ask", "Bash(git *)"],
    ["deny", "Bash(git push:*)"],
    ["deny", "Bash(git push:*)"],
  ]);
});

Deno.test("each form of rule finds its calls", async () => {
  await using ctx = await ruled({});
  ctx.on("tools/execute", () => ({ value: 1 }));
  for (const name of ["mcp__docs__get", "mcp__docs2__get"]) ctx.tools.register({ name, description: "", execute() {} });
  const bash = (command) => ["bash", { command }];
  const read = (file_path) => ["read", { file_path }];
  const write = (file_path) => ["write", { file_path, content: "" }];
  const fetch = (url) => ["web_fetch", { url }];
  const table = [
    ["Bash", bash("ls"), read("a")],
    ["Bash(*)", bash("ls"), read("a")],
    ["Bash(make all)", bash("make 'all'"), bash("make all clean")],
    ['bash(echo "a b")', bash("echo a\\ b"), bash("echo a")],
    ["curl", bash("ls | curl -d @- x"), bash("curly")],
    ["Read", ["grep", { pattern: "a" }], write("a")],
    ["Read(.env)", read("a/b/.env"), read(".env.example")],
    ["Read(./.env)", read("a/../.env"), read("a/.env")],
    ["Read(src/*.ts)", read("src/.a.ts"), read("b/src/a.ts")],
    ["Read(app/[...slug]/**)", read("app/[...slug]/page.tsx"), read("app/slug/page.tsx")],
    ["Read(app/[user-id]/*.[jt]s)", read("app/[user-id]/a.ts"), read("app/[user-id]/a.rs")],
    [`Read(${"*a".repeat(9)}*b)`, read(`${"a".repeat(200)}b`), read("a".repeat(200))],
    [`Read(${"**/a/".repeat(10)}b)`, read(`${"a/".repeat(200)}b`), read(`${"a/".repeat(200)}c`)],
    ["Read(build/)", read("a/build/b/c"), read("builder")],
    ["Read(~/notes/**)", read("~/notes/a"), read("notes/a")],
    ["Read(//etc/host*)", read("/etc/hosts"), read("etc/hosts")],
    ["Read(/etc/hosts)", read("/etc/hosts"), read("hosts")],
    ["Read(../other/**)", write("../other/a"), read("other/a")],
    ["Edit(/docs/**/*.md)", write("docs/a/b.md"), read("docs/b.md")],
    ["Write(*.lock)", ["edit", { file_path: "a.lock", old_string: "a", new_string: "b" }], write("lock")],
    ["Edit", write("a"), read("a")],
    ["WebFetch(domain:*.a.test)", fetch("https://x.A.test:8/"), fetch("https://a.test.example/")],
    ["mcp__docs", ["mcp__docs__get", {}], ["mcp__docs2__get", {}]],
    ["mcp__docs__*", ["mcp__docs__get", {}], ["mcp__docs2__get", {}]],
    ["Task", ["subagent", { description: "a", prompt: "b" }], bash("ls")],
  ];
  for (const [rule, ...calls] of table) {
    const remove = await ctx.approval.addRules({ origin: "settings.json", deny: [rule] });
    const results = [];
    for (const [name, args] of calls) results.push(await ctx.tools.execute(name, args, { agent: ctx.agent }));
    assert.deepEqual(
      results.map(({ error }) => /deny rule .* of settings.json/.test(error?.message)),
      [true, false],
      rule,
    );
    await remove();
  }
});

Deno.test("a malformed rule stops the boot, and says how to write it", async () => {
  const table = {
    "Bash(ls": /must end with "\)"/,
    "Bash()": /brackets are empty/,
    "Bsh(ls)": /Did you mean "Bash"\?/,
    "mcp__a__b(c)": /takes no pattern in brackets/,
    "WebFetch(a.test)": /WebFetch\(domain:example.com\)/,
    "Network(https://a.test/)": /no scheme or path/,
    "Read(!a)": /cannot be excepted/,
    [`Read(*${"\\".repeat(6)})`]: /with "\/"/,
    [`Read(${"{a,b}".repeat(40)})`]: /too many choices/,
    "Read(*.@(pem|key))": /write \{a,b\}/,
    "Read($HOME/a)": /has no variables/,
    "Read(.\\private\\a)": /with "\/"/,
  };
  await assert.rejects(ruled({ deny: ["Bash(ls"] }), /Cannot use the deny rule "Bash\(ls" of your configuration/);
  await using ctx = await ruled({});
  for (const [rule, message] of Object.entries(table)) {
    await assert.rejects(ctx.approval.addRules({ origin: "a test", ask: [rule] }), message);
  }
});

Deno.test("a rule that can match nothing is warned of, once", async () => {
  const idle = ["Bash(a && b)", "Bash(sudo *)", "Raed", "web_fecth", "Wrote", "Read(/usr/**)", "wirte"];
  await using ctx = await ruled({
    allow: [idle[0], idle[1], idle[6], "Bash(sudo ls)", "write"],
    deny: [idle[2], idle[3], idle[4], idle[5], "curl", "WebFetch", "mcp__github__*"],
  }, { script: ["One.", "Two."] });
  await ask(ctx.agent);
  await ask(ctx.agent);
  assert.deepEqual(ctx.warnings.map((warning) => /"(.*?)"/.exec(warning)[1]), idle);
});

for (
  const [sandbox, backend] of [["workspace-write", "bubblewrap"], ["danger-full-access", "bubblewrap"], [
    "workspace-write",
    "landlock",
  ]]
) {
  Deno.test(`a denied path is hidden from file tools, searches and commands: ${sandbox}, ${backend}`, async () => {
    const patch = [{ id: "approval", config: { deny: DENY } }, {
      id: "sandbox-backend",
      config: { backends: [backend] },
    }];
    await using ctx = await boot({ files: FILES, patch, flags: { sandbox, approval: "ask" } });
    const agent = await ctx.agents.create();
    answering(ctx, "allowed-once");
    Deno.symlinkSync("private", `${ctx.ws.cwd}/link`);
    const said = async (name, args) => (await ctx.tools.execute(name, args, { agent, direct: true })).content[0].text;
    const sh = (command, more = {}) => said("bash", { command, ...more });

    for (const file_path of ["private/notes.txt", "link/notes.txt", "a/b/site.pem", "app/(admin)/key.txt"]) {
      assert.match(await said("read", { file_path }), /the deny rule "Read/);
    }
    assert.deepEqual((await said("glob", { pattern: "**/*" })).match(/^\S+\.(txt|pem|md)$/gm).sort(), [
      "locked/a.txt",
      "open.txt",
    ]);
    assert.doesNotMatch(await said("grep", { pattern: "classified|public" }), /classified/);
    assert.match(await said("grep", { pattern: "c", path: "link" }), /deny rule/);
    assert.match(await said("write", { file_path: "locked/b.txt", content: "" }), /the deny rule "Edit/);

    assert.match(await sh("cat open.txt locked/a.txt"), /^publicfixed/);
    ctx.ws.write("a/later.pem", "classified");
    const everything =
      "grep -R . . ; mv private p; mv a/b/site.pem s; ln a/later.pem l; cat p/* s l; echo x >> locked/a.txt";
    assert.doesNotMatch(await sh(everything), /classified/);
    assert.doesNotMatch(await sh(everything, FULL), /classified/);
    assert.deepEqual([ctx.ws.read("locked/a.txt"), existsSync(`${ctx.ws.cwd}/private/notes.txt`)], ["fixed", true]);
  });
}

Deno.test("a denied file reaches the model through no mention, instruction file or completion", async () => {
  const files = { ...FILES, "AGENTS.md": "classified" };
  const script = [call("read", { file_path: "private/notes.txt" }), "Over."];
  await using ctx = await ruled({ deny: [...DENY, "Read(./AGENTS.md)"] }, { files, script });
  await ask(ctx.agent, "See @private/notes.txt and @private and @a and @open.txt");
  assert.match(ctx.model.bodies[1], /public/);
  assert.match(ctx.model.bodies[0], /rules deny Read\(\.\/private/);
  assert.doesNotMatch(ctx.model.bodies[1], /classified|site\.pem/);
  const offered = await ctx.fileReferences.list(ctx.agent, "t");
  assert.deepEqual(offered.map(({ path }) => path).sort(), ["locked/a.txt", "open.txt"]);
});

Deno.test("the text of a denied file that changes during a turn is in no diff or note that the model reads", async () => {
  const script = [call("bash", { command: "echo more >> open.txt" }), "One.", "Two."];
  await using ctx = await ruled({ deny: DENY }, { files: FILES, script });
  ctx.on("tools/post-execute", (_exec, _result, next) => {
    ctx.ws.write("private/notes.txt", "classified again");
    return next();
  });
  await ask(ctx.agent);
  await ctx.commands.execute(ctx.agent, "/undo");
  await ask(ctx.agent);
  assert.match(ctx.model.bodies[2], /open\.txt/);
  assert.doesNotMatch(ctx.model.bodies[2], /classified/);
});

Deno.test("a language server sees nothing of a denied file", async () => {
  const files = {
    "private/keys.py": 'def key():\n    """classified"""\n',
    "main.py": "from private.keys import key\n",
  };
  const patch = [{ id: "approval", config: { deny: DENY } }, { id: "lsp", config: { servers: { pyright } } }];
  await using ctx = await session({ files, patch });
  const hover = (file_path) =>
    ctx.tools.call("lsp", { operation: "hover", file_path, line: 1, character: 27 }, { agent: ctx.agent });
  await assert.rejects(hover("private/keys.py"), /deny rule/);
  assert.match(JSON.stringify(await hover("main.py")), /^(?!.*classified).*Unknown/);
});

Deno.test("a rule that a plugin adds for one agent binds no other", async () => {
  await using ctx = await ruled({});
  const other = await ctx.agents.create();
  await other.ctx.get("approval").addRules({ origin: "a test", deny: ["echo"] });
  await assert.rejects(ctx.tools.call("bash", { command: "echo", ...NETWORK }, { agent: other }), /deny rule/);
  assert.equal((await ctx.sh("echo a")).stdout, "a\n");
});

Deno.test("a file that a wildcard denies is found when it appears in a folder that had long been still", async () => {
  const patch = [{ id: "approval", config: { deny: ["Read(*.pem)"] } }];
  await using ctx = await session({ patch, files: { "a/b/old.pem": "old", "a/b/open": "open" } });
  await until(() => Date.now() - Deno.statSync(`${ctx.ws.cwd}/a/b`).ctime > 2000);
  for (const name of ["old.pem", "new.pem"]) {
    ctx.ws.write(`a/b/${name}`, "key");
    assert.equal((await ctx.sh("cat a/b/*")).stdout, "open");
  }
});

Deno.test("a rule about one kind of subagent stops that kind, however its name is written", async () => {
  await using ctx = await boot({
    script: () => "Ok.",
    patch: [{ id: "approval", config: { deny: ["Agent(Explore)"] } }],
  });
  const agent = await ctx.agents.create();
  const start = (args) => ctx.tools.execute("subagent", { prompt: "go", ...args }, { agent });
  assert.match((await start({ subagent_type: "EXPLORE" })).error.message, /deny rule/);
  assert.equal((await start({})).isError, false);
});
