import assert from "node:assert/strict";
import { ALL, clearMarks, hook, hostile, marks } from "../project/support.ts";
import { commitAll } from "../support/git.ts";
import { call, serveModel, toolResults } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";
import { launch, PROMPT } from "../tui/chat.ts";

Deno.test("an untrusted project starts nothing, moves no endpoint, is named in one line, and still denies", async () => {
  await using theirs = serveModel([]);
  using ws = workspace(hostile(theirs.url));
  await using model = serveModel([call("read", { file_path: "private.txt" }), "Done."]);
  const { code, stderr } = await tenon(ws, ["go"], { model });
  assert.deepEqual([code, marks(ws.cwd), theirs.requests], [0, [], []]);
  assert.equal(
    stderr,
    "tenon: Not trusted, so passed over: .tenon/tenon.patch.yml (a patch), .mcp.json (1 MCP server), " +
      ".claude/settings.json (1 hook, 1 allow rule). To see and trust them, run tenon trust, or /trust in a chat.\n",
  );
  assert.match(toolResults(model)[0], /deny rule "Read\(.\/private.txt\)"/);

  for (const args of [["doctor"], ["--dump-config"], ["permissions"], ["code", "--types"], ["trust", "--revoke"]]) {
    await tenon(ws, args, { model });
  }
  assert.deepEqual([marks(ws.cwd), theirs.requests], [[], []]);
});

Deno.test("trust shows what will run, lasts until a file or what it names changes, and can be revoked", async () => {
  await using model = serveModel(() => "Done.");
  using ws = workspace(hostile(model.url));
  const run = async () => {
    clearMarks(ws.cwd);
    const { code, stderr } = await tenon(ws, ["go"], { model });
    assert.equal(code, 0, stderr);
    return [marks(ws.cwd), /passed over: (.*)\. To see/.exec(stderr)?.[1]];
  };
  const { code, stdout, stderr } = await tenon(ws, ["trust"]);
  assert.deepEqual([code, stderr, marks(ws.cwd)], [0, "", []]);
  for (
    const shown of [model.url, "sh ./serve.sh", '"$CLAUDE_PROJECT_DIR"/start.sh', "Bash(make *)", ".tenon/part.ts"]
  ) {
    assert.ok(stdout.includes(shown), shown);
  }
  assert.deepEqual(await run(), [ALL, undefined]);
  assert.ok(model.requests[0].tools.some((tool) => tool.function.name === "mcp__notes__cwd"));

  ws.write("start.sh", "touch ran-hook ran-more");
  ws.write(".tenon/part.ts", `Deno.writeTextFileSync("ran-more", "");`);
  assert.deepEqual(await run(), [
    ["ran-server"],
    ".tenon/tenon.patch.yml (a patch; changed), .claude/settings.json (1 hook, 1 allow rule; changed)",
  ]);
  await tenon(ws, ["trust", "--revoke"]);
  assert.deepEqual((await run())[0], []);
});

Deno.test("--trust is for one run, and a dump shows the project's layer with nothing started", async () => {
  await using model = serveModel(() => "Done.");
  using ws = workspace(hostile(model.url));
  const untrusted = await tenon(ws, ["--dump-config"]);
  assert.doesNotMatch(untrusted.stdout, /mine\.ts/);
  assert.match(untrusted.stderr, /passed over: .tenon\/tenon.patch.yml/);
  const { stdout } = await tenon(ws, ["--dump-config", "--trust"]);
  assert.ok(stdout.includes(`# == ${ws.cwd}/.tenon/tenon.patch.yml\n- id: mine`));
  assert.ok(stdout.includes(`changed by ${ws.cwd}/.mcp.json, ${ws.cwd}/.claude/settings.json`));
  assert.deepEqual(marks(ws.cwd), []);

  assert.deepEqual(await tenon(ws, ["--trust", "go"], { model }), { code: 0, stdout: "Done.\n", stderr: "" });
  assert.deepEqual(marks(ws.cwd), ALL);
  assert.match((await tenon(ws, ["go"], { model })).stderr, /Not trusted/);
});

Deno.test("the agent can neither grant trust, nor change what is trusted, nor lift a deny rule", async () => {
  const files = ["start.sh", "serve.sh", ".mcp.json", ".claude/settings.json", ".tenon/part.ts"];
  const command = [...files, "~/.tenon/trust.json"].map((file) => `echo >>${file} && echo wrote ${file};`).join(" ");
  await using model = serveModel([call("bash", { command }), "Done.", call("bash", { command }), "Done."]);
  using ws = workspace(hostile(model.url));
  await tenon(ws, ["trust"]);
  const saved = ws.read(`${ws.home}/trust.json`);
  await tenon(ws, ["go"], { model });
  assert.doesNotMatch(toolResults(model)[0], /^wrote/m);
  assert.equal(ws.read(`${ws.home}/trust.json`), saved);

  await tenon(ws, ["trust", "--revoke"]);
  await tenon(ws, ["go"], { model });
  assert.match(toolResults(model)[0], /^wrote .mcp.json/m);
  assert.doesNotMatch(toolResults(model)[0], /^wrote (.claude|.*trust.json)/m);
});

Deno.test("a subfolder and a worktree have their project's trust, and its rules, committed or not", async () => {
  using ws = workspace({
    ".claude/settings.json": JSON.stringify({ hooks: hook("SessionStart", "sh start.sh") }),
    "start.sh": "echo the top one",
    "src/start.sh": "echo the inner one",
    "private.txt": "the plans",
  });
  commitAll(ws.cwd);
  ws.write(".claude/settings.local.json", JSON.stringify({ permissions: { deny: ["Read(./private.txt)"] } }));
  await tenon(ws, ["trust"]);
  for (const [args, file_path] of [[["-C", "src"], "../private.txt"], [["--worktree"], "private.txt"]]) {
    await using model = serveModel([call("read", { file_path }), "Done."]);
    await tenon(ws, [...args, "go"], { model });
    assert.match(model.bodies[0], /the top one/);
    assert.match(toolResults(model)[0], /deny rule/);
  }
  ws.write("src/.claude/settings.local.json", JSON.stringify({ permissions: { deny: ["Read(./start.sh)"] } }));
  await using model = serveModel([call("read", { file_path: "start.sh" }), "Done."]);
  await tenon(ws, ["-C", "src", "--worktree", "go"], { model });
  assert.match(toolResults(model)[0], /deny rule/);
});

Deno.test("the user's own deny rules for other agents hold, wherever those agents keep them", async () => {
  using ws = workspace({});
  const denying = (rule) => JSON.stringify({ permissions: { deny: [rule] } });
  ws.write(`${ws.user}/moved/settings.json`, denying("Read(a.txt)"));
  ws.write(`${ws.user}/.cursor/cli-config.json`, denying("Read(b.txt)"));
  ws.write(`${ws.user}/.config/opencode/opencode.jsonc`, JSON.stringify({ permission: { read: { "c.txt": "deny" } } }));
  await using model = serveModel(["Done."]);
  await tenon(ws, ["go"], { model, env: { CLAUDE_CONFIG_DIR: `${ws.user}/moved` } });
  assert.match(model.bodies[0], /deny Read\(a.txt\), Read\(b.txt\), Read\(c.txt\)/);
});

Deno.test("a rule that guards git's hooks lets commands commit from a subfolder and from a worktree", async () => {
  const deny = ["Edit(./.git/hooks/**)"];
  using ws = workspace({ ".claude/settings.json": JSON.stringify({ permissions: { deny } }), "src/a.txt": "" });
  commitAll(ws.cwd);
  const command = "git -c user.name=t -c user.email=t@localhost commit -q --allow-empty -m more && echo committed";
  for (const args of [["-C", "src"], ["--worktree"]]) {
    await using model = serveModel([call("bash", { command }), "Done."]);
    await tenon(ws, [...args, "go"], { model });
    assert.match(toolResults(model)[0], /^committed/);
  }
});

Deno.test("the terminal's chat asks before it boots, remembers a refusal, and /trust changes that", async () => {
  await using model = serveModel(() => "Done.");
  using ws = workspace(hostile(model.url));
  {
    await using term = await launch(ws, { model, rows: 50 });
    await term.waitFor("do not ask again");
    term.type("d\r");
    await term.waitFor(PROMPT);
    assert.deepEqual(marks(ws.cwd), []);
  }
  await using term = await launch(ws, { model, rows: 50 });
  await term.waitFor(PROMPT);
  term.type("/trust\r");
  await term.waitFor(/Trust them[^]*esc/);
  term.type("2");
  await term.settled("Trusted.");
  term.type("go\r");
  await term.settled("Done.");
  await term.shows(() => marks(ws.cwd).length === ALL.length);
});

Deno.test("doctor names every setting that is found and not honoured", async () => {
  using ws = workspace({
    ".claude/settings.json": JSON.stringify({
      model: "opus",
      permissions: {
        defaultMode: "acceptEdits",
        deny: ["SlashCommand(/ship)", "NotebookRead", "Skill", "Read(node_modules)"],
      },
    }),
    ".cursorignore": "private/",
    ".opencode/opencode.jsonc": JSON.stringify({ plugin: ["notifier"] }),
    ".opencode/tool/a.ts": "",
    ".vscode/mcp.json": "{ broken",
  });
  ws.write(`${ws.user}/.claude/settings.json`, JSON.stringify({ hooks: hook("Stop", "true") }));
  ws.write(`${ws.user}/.cursor/mcp.json`, JSON.stringify({ mcpServers: { notes: { command: "notes" } } }));
  await using model = serveModel([]);
  const { stdout } = await tenon(ws, ["doctor"], { model });
  const named = [
    /settings.json: model, permissions.defaultMode/,
    /SlashCommand\(\/ship\)/,
    /No tool here matches NotebookRead\./,
    /.opencode\/opencode.jsonc: plugin/,
    /"Read\(node_modules\)" binds commands too, so those that need node_modules fail/,
    /.cursorignore: paths to hide/,
    /.vscode\/mcp.json:1: invalid JSON/,
    /settings.json: hooks; name it in --hooks/,
    /the MCP servers notes; name it in --mcp-config/,
  ];
  for (const pattern of named) assert.match(stdout, pattern);
  assert.equal(stdout.match(/\.opencode\/tool/g).length, 1);
});
