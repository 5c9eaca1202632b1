/** The programs in examples/programs, run as their headers say. */
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { npm } from "../mcp/servers.ts";
import { refusal, serveModel } from "../support/model.ts";
import { finished, tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

const source = (name) => Deno.readTextFileSync(`${ROOT}/examples/programs/${name}`);
const withExample = (name, files) => workspace({ [name]: source(name), ...files });

Deno.test("the examples type-check against tenon code --types, and a wrong call does not", async () => {
  const names = globSync("*.ts", { cwd: `${ROOT}/examples/programs` });
  using ws = workspace({
    ...Object.fromEntries(names.map((name) => [name, source(name)])),
    "wrong.ts": "await tools.read({ file: 1 });",
    "deno.json": JSON.stringify({ compilerOptions: { types: ["./tenon.d.ts"] } }),
  });
  ws.write("tenon.d.ts", (await tenon(ws, ["code", "--types"])).stdout);
  const options = { args: ["check", "-q", ...names, "wrong.ts"], cwd: ws.cwd, env: { NO_COLOR: "1" } };
  const { stderr } = await finished(
    new Deno.Command(Deno.execPath(), { ...options, stdout: "piped", stderr: "piped" }).spawn(),
  );
  assert.deepEqual(stderr.match(/\w+(\.d)?\.ts(?=:\d)/g), ["wrong.ts"], stderr);
});

Deno.test("rename_import shows its diff in a dry run, makes it, and is undone", async () => {
  const before = `import a from "old";\r\nconst b = require('old/sub'), c = require("older"), d = "old";\r\n`;
  using ws = withExample("rename_import.ts", { "src/a.js": before, "src/b.md": before });
  const run = (...flags) => tenon(ws, ["code", "rename_import.ts", "old", "@new/$&", "src", ...flags]);
  assert.match((await run("--dry-run")).stdout, /^diff --git a\/src\/a.js[^]*\+import a from "@new\/\$&"/);
  assert.equal(ws.read("src/a.js"), before);
  assert.equal((await run()).code, 0);
  assert.equal(ws.read("src/a.js"), before.replace(/old(?=";\r\nc|\/)/g, () => "@new/$&"));
  assert.match((await run()).stderr, /Nothing in src imports "old"/);
  await tenon(ws, ["undo"]);
  assert.deepEqual([ws.read("src/a.js"), ws.read("src/b.md")], [before, before]);
});

Deno.test("classify_csv labels a file as a spreadsheet saves it, and pays nothing for a broken one", async () => {
  using ws = withExample("classify_csv.ts");
  await using model = serveModel(({ messages }) =>
    `{"label":"${/crash/.test(messages.at(-1).content) ? "bug" : "other"}"}`
  );
  const run = (input) => tenon(ws, ["code", "classify_csv.ts", "message", "bug", "other"], { model, input });
  assert.match((await run("id,message\n1,a,b\n")).stderr, /3 fields/);
  assert.match((await run("id,text\n1,a\n")).stderr, /no column "message"/);
  assert.equal(model.requests.length, 0);
  assert.deepEqual(await run('\ufeffid;Message\r\n1;"It\r\ncrashes"\r\n2;Hi, there\r\n3;\r\n'), {
    code: 0,
    stdout: 'id;Message;model_label\n1;"It\ncrashes";bug\n2;Hi, there;other\n3;;\n',
    stderr: "",
  });
});

Deno.test("review_gate passes a clean diff under --allow flags, and fails on a finding or when the model does", async () => {
  using ws = withExample("review_gate.ts");
  const diff = "diff --git a/a.js b/a.js\n--- a/a.js\n+++ b/a.js\n@@ -1 +1 @@\n-a\n+b\n";
  const [, line] = source("review_gate.ts").replace("\\\n//", "").match(/\| tenon (.*)/);
  async function run(reply, input = diff) {
    await using model = serveModel(() => reply instanceof Response ? reply.clone() : reply);
    const args = line.replace("api.deepseek.com", new URL(model.url).host).split(/ +/);
    return await tenon(ws, [...args, "--base-url", model.url], { model, input });
  }
  const clean = await run('{"findings":[]}');
  assert.deepEqual([clean.code, clean.stdout], [0, "Files reviewed: 1. Nothing blocks.\n"]);
  const blocked = await run('{"findings":[{"line":1,"problem":"Wrong.","blocking":true}]}');
  assert.deepEqual([blocked.code, blocked.stdout], [1, "a.js:1: error: Wrong.\n"]);
  for (const reply of ["Looks good!", refusal(401, "Bad key.")]) assert.equal((await run(reply)).code, 1);
  assert.match((await run("", "")).stderr, /no diff/);
});

Deno.test("tenon code --types waits for the tools of MCP servers", async () => {
  using ws = workspace({ "mcp.json": JSON.stringify({ mcpServers: { all: npm("server-everything") } }) });
  assert.match((await tenon(ws, ["code", "--types", "--mcp-config=mcp.json"])).stdout, /mcp__all__echo\(args/);
});
