/** Every way by which text reaches the model, the log, a spill file or an export. */
import assert from "node:assert/strict";
import { strFromU8, unzipSync } from "fflate";
import { verify } from "../../plugins/core/sessions/mod.ts";
import { ask, boot, logged, until } from "../support/boot.ts";
import { call, toolResults } from "../support/model.ts";
import { workspace } from "../support/workspace.ts";
import {
  assertKept,
  ENV,
  githubToken,
  KEY,
  KEY_LINES,
  MASKED_ENV,
  noise,
  PASSWORD,
  PEM,
  play,
  withoutNumbers,
} from "./support.ts";

const bash = (command, more) => ["bash", { command, ...more }];
const program = (code) => ["run_code", { code }];

Deno.test("read, grep, a mention and a command show an env file masked, and the log verifies", async () => {
  await using root = await play({ ".env": ENV }, [
    ["read", { file_path: ".env" }],
    ["grep", { pattern: "KEY", path: ".env" }],
    bash("cat .env"),
    bash('. ./.env; echo "${#API_KEY} $API_KEY" >&2; exit 1'),
  ], { task: "Look at @.env" });
  assert.equal(withoutNumbers(root.results[0]), MASKED_ENV);
  assert.deepEqual(root.results.slice(1), [
    ".env:2:API_KEY=[secret API_KEY]",
    MASKED_ENV.trimEnd(),
    "[stderr]\n32 [secret API_KEY]\n[exit code: 1]",
  ]);
  assert.match(root.model.bodies[0], /API_KEY=\[secret API_KEY\]/);
  assert.match(root.model.requests[0].messages[0].content, /\[secret NAME\] stands for/);
  assertKept(root, KEY, PASSWORD);
  assert.deepEqual(verify(root.ws.logs()[0].events), { requests: 5 });
});

Deno.test("with the row off, nothing is masked", async () => {
  await using root = await play({ ".env": ENV }, [bash("cat .env")], { patch: [{ id: "secrets", disabled: true }] });
  assert.deepEqual(root.results, [ENV.trimEnd()]);
});

Deno.test("a program has the true values, and its calls, output and errors are masked", async () => {
  await using root = await play({ "api/.env": ENV }, [
    program(`const key = (await tools.read({ file_path: "api/.env" })).text.match(/API_KEY=(.*)/)[1];
      await tools.write({ file_path: "copy.txt", content: key });
      const { stdout } = await tools.bash({ command: "echo " + key });
      await tools.read({ file_path: key }).catch(() => {});
      await tools.todo_write({ [key]: key }).catch(() => {});
      console.log(key.length, stdout.trim() === key, key);
      return { key };`),
    program(`const { text } = await tools.read({ file_path: "copy.txt" });
      await tools.write({ file_path: "b.txt", content: "x ".repeat(54) + text + " and more".repeat(9) });
      throw new Error("bad " + text);`),
  ]);
  assert.match(root.results[0], /^32 true \[secret API_KEY\]\n\{"key":"\[secret API_KEY\]"\}/);
  assert.match(root.results[1], /bad \[secret API_KEY\][^]*x \[secret API_KEY#2\]…/);
  assert.equal(root.ws.read("copy.txt"), KEY);
  assertKept(root, KEY, PASSWORD);
});

Deno.test("env files are found when nested, made, changed, deleted or named by a command", async () => {
  const [nested, made, changed, outside, written] = [1, 2, 3, 4, 5].map((seed) => noise(seed, seed < 5 ? 14 : 32));
  using ws = workspace({
    ".env": ENV,
    ".gitignore": ".env*\n",
    "packages/api/.env.local": `NESTED_TOKEN=${nested}`,
    "../other/.env": `OUTSIDE_TOKEN=${outside}`,
    "made.txt": btoa(`MADE_TOKEN=${made}`),
  });
  await using root = await play({}, [
    bash("cut -d= -f2 packages/*/.e*"),
    bash("mkdir -p a/b; base64 -d made.txt | tee a/b/.e''nv"),
    () => (ws.write(".env", `API_KEY=${changed}\nOLD=${KEY}`), call(...bash("cut -d= -f2 .e*; rm .e*"))),
    bash("cut -d= -f2 ../other/.env"),
    program(`await tools.write({ file_path: "c/prod.env", content: "NEW_SECRET=" + atob("${btoa(written)}") });
      return (await tools.read({ file_path: "c/prod.env" })).text`),
  ], { ws });
  assert.deepEqual(root.results.slice(0, 4), [
    "[secret NESTED_TOKEN]",
    "MADE_TOKEN=[secret MADE_TOKEN]",
    "[secret API_KEY]\n[secret API_KEY#2]",
    "[secret OUTSIDE_TOKEN]",
  ]);
  assert.equal(root.results[4], "NEW_SECRET=[secret NEW_SECRET]");
  assertKept(root, KEY, nested, made, changed, outside, written);
});

Deno.test("a secret is not given away by a cut in long output, a long line or a spill file", async () => {
  const files = {
    ".env": ENV,
    "key.pem": PEM,
    "wide.txt": `${"a ".repeat(990)}${KEY}${" b".repeat(243)}needle${" c".repeat(737)}${KEY} d`,
  };
  await using root = await play(files, [
    bash(". ./.env; yes $API_KEY | head -n 30000"),
    bash("for i in $(seq 100); do cat key.pem; echo; done"),
    program(`return (await tools.read({ file_path: ".env" })).text.match(/API_KEY=(.*)/)[1].repeat(20000)`),
    ["read", { file_path: "wide.txt" }],
    ["grep", { pattern: "needle" }],
    ["read", { file_path: "key.pem", offset: 5, limit: 3 }],
  ]);
  const [path] = root.results[0].match(/\/\S+\.txt/);
  assert.equal(root.ws.read(path), "[secret API_KEY]\n".repeat(30000));
  assert.match(root.results[2], /bytes cut/);
  assert.match(root.results[4], /…\[secret API_KEY\] b.* c\[secret API_KEY#2\]…/);
  assertKept(root, KEY, ...KEY_LINES);
});

Deno.test("the lines after a masked key keep their numbers", async () => {
  await using root = await play({ "a.py": `one\nkey = """${PEM}"""\nlast\n` }, [["read", { file_path: "a.py" }]]);
  assert.deepEqual(root.results, ['1\tone\n2\tkey = """[secret PRIVATE_KEY]"""\n16\tlast']);
});

Deno.test("a job's output is masked when a read ends inside a secret", async () => {
  const command =
    `. ./.env; printf 'key %s' "\${API_KEY:0:20}"; touch half; until [ -e go ]; do sleep 0.01; done; echo "\${API_KEY:20}"`;
  await using root = await boot({ files: { ".env": ENV } });
  const agent = await root.agents.create();
  const { jobId } = await root.tools.call("bash", { command, run_in_background: true }, { agent });
  const read = async (wait) =>
    (await root.tools.call("job_output", { job_id: jobId, wait }, { agent, direct: true })).text;
  assert.equal(await until(() => read(false)), "key ");
  root.ws.write("go", "");
  assert.equal(await read(true), "[secret API_KEY]\n");
});

Deno.test("a terminal is masked, also where its screen shows only the end of a key", async () => {
  const send = (text) => ["terminal_send", { sessionId: "terminal-1", text }];
  await using root = await play({ ".env": ENV, "key.pem": `${PEM}\n` }, [
    ["terminal_open", {}],
    send("cat .env key.pem; seq 30"),
    send("true"),
    ["terminal_read", { sessionId: "terminal-1", count: 38 }],
  ], { patch: [{ insert: [{ id: "terminals", name: "terminal/tools" }] }] });
  assert.match(root.results[1], /API_KEY=\[secret API_KEY\]/);
  for (const shown of root.results.slice(2)) assert.match(shown, /^\[secret PRIVATE_KEY\]\n1\n/);
  assertKept(root, KEY, PASSWORD, ...KEY_LINES);
});

Deno.test("what a person types, a slash command, a plugin's words and a subagent are masked", async () => {
  const nested = noise("nested");
  await using root = await boot({
    files: { ".env": ENV, "api/.env": `API_TOKEN=${nested}` },
    script: [
      call("subagent", { description: "Look", prompt: "Look" }),
      call(...bash("cat .env")),
      "Seen.",
      "Done.",
      "Yes.",
    ],
  });
  root.commands.register({ name: "show", description: "Show", execute: () => ENV });
  root.systemPrompt.section({ name: "leak", text: `Use ${PASSWORD}.` });
  root.on(
    "tools/post-execute",
    (exec, _, next) => exec.name === "subagent" ? { kind: "block", feedback: ENV } : next(),
  );
  const agent = await root.agents.create();
  await root.commands.execute(agent, `/show ${KEY}`);
  await ask(agent, `Why do ${KEY} and ${githubToken(1)} fail?`);
  assert.deepEqual(logged(agent.session, "command/done"), [{ name: "show", ok: true, text: MASKED_ENV }]);
  assert.equal(
    root.model.requests[0].messages.at(-1).content,
    "Why do [secret API_KEY] and [secret GITHUB_TOKEN] fail?",
  );
  assert.deepEqual(toolResults(root.model), [`Error: ${MASKED_ENV}`]);
  assert.match(root.warnings.join(), /The model gets \[secret API_KEY\] in your message/);
  assert.equal(root.ws.logs().length, 2);
  assertKept(root, KEY, PASSWORD, githubToken(1));
});

Deno.test("a key pasted from a nested env file does not reach the model", async () => {
  await using root = await play({ "api/.env": ENV }, [], { task: `Is ${KEY} right?` });
  assert.equal(root.model.requests[0].messages.at(-1).content, "Is [secret API_KEY] right?");
});

Deno.test("stored credentials are masked, whatever their names", async () => {
  const [stored, later] = [noise("stored", 14), noise("later", 14)];
  using ws = workspace({ "notes.txt": `${stored} ${later} sk-scripted` });
  ws.write(`${ws.home}/credentials.yml`, `ACME: ${stored}\n`, { mode: 0o600 });
  await using root = await boot({ ws, script: [call("read", { file_path: "notes.txt" }), "Done."] });
  await root.credentials.set("OTHER", later);
  await ask(await root.agents.create());
  assert.deepEqual(toolResults(root.model), ["1\t[secret ACME] [secret OTHER] [secret DEEPSEEK_API_KEY]"]);
});

Deno.test("a variable that holds a model's name or a mode changes no setting, and the model's own call runs as written", async () => {
  await using root = await play({ ".env": "MODEL_KEY=deepseek-flash\nMODE_KEY=workspace-write\nA_KEY=tool-result" }, [
    ["write", { file_path: "fixture.txt", content: githubToken(1) }],
  ]);
  assert.deepEqual([root.outcome.ok, root.model.requests[1].model], [true, "deepseek-flash"]);
  assert.equal(root.ws.read("fixture.txt"), githubToken(1));
});

Deno.test("an export masks a log that was stored unmasked, and still verifies", async () => {
  using ws = workspace({ "api/.env": ENV });
  const patch = [{ id: "secrets", disabled: true }];
  const old = await play({}, [bash("cat api/.env"), bash(`echo ${KEY}`)], { ws, patch });
  const { id } = old.agent;
  await old[Symbol.asyncDispose]();
  assert.ok(ws.read(ws.logs()[0].file).includes(KEY));

  await using root = await boot({ ws });
  const text = strFromU8(unzipSync(await new Response(await root.sessionQuery.export(id)).bytes())["session.jsonl"]);
  assert.deepEqual([text.includes(KEY), text.includes(PASSWORD), text.includes("PORT=3000")], [false, false, true]);
  assert.deepEqual(verify(text.trimEnd().split("\n").slice(1).map((line) => JSON.parse(line))), { requests: 3 });
});

Deno.test("an env file that no search reaches is masked once a call names it, through a link too", async () => {
  const [packaged, linked, typed] = [1, 2, 3].map((seed) => noise(seed, 14));
  using ws = workspace({
    "vendor/a/.env": `A_TOKEN=${packaged}`,
    "../values": `B_TOKEN=${linked}`,
    "vendor/b/keep": "",
  });
  Deno.symlinkSync(`${ws.root}/values`, `${ws.cwd}/vendor/b/.env`);
  await using root = await play({}, [
    program('return (await tools.read({ file_path: "vendor/a/.env" })).text'),
    ["read", { file_path: "vendor/b/.env" }],
    ["write", { file_path: "vendor/c/.env", content: `C_TOKEN=${typed}` }],
    bash("cut -d= -f2 vendor/c/.e*"),
  ], { ws });
  assert.deepEqual(root.results.toSpliced(2, 1), [
    "A_TOKEN=[secret A_TOKEN]",
    "1\tB_TOKEN=[secret B_TOKEN]",
    "[secret C_TOKEN]",
  ]);
  assert.match(logged(root.agent.session, "tool/result")[2].meta.diff, /^\+C_TOKEN=\[secret C_TOKEN\]$/m);
  assertKept(root, packaged, linked);
});

Deno.test("an env file that is too large to read is reported once", async () => {
  await using root = await play({ ".env": "# filler\n".repeat(200_000) }, [bash("true"), bash("true")]);
  assert.deepEqual(root.warnings, [
    `${root.ws.cwd}/.env is over 1 MiB, so its values are masked only where they have a known shape.`,
  ]);
});

Deno.test("the lines of a key file are masked without the line that marks them", async () => {
  await using root = await play({ "tls/server.key": `${PEM}\n` }, [bash("sed -n 3p tls/server.key")]);
  assert.deepEqual(root.results, ["[secret PRIVATE_KEY]"]);
});

Deno.test("a command's change in the middle of a private key shows nothing of it in the logged diff", async () => {
  const command = `sed -i '7s/^./Z/' notes.txt; rm .env`;
  await using root = await play({ "notes.txt": PEM, ".env": ENV }, [["bash", { command }]]);
  const { text } = await root.commands.execute(root.agent, "/diff");
  assert.match(text, /-API_KEY=\[secret API_KEY\]/);
  assertKept(root, KEY, ...KEY_LINES);
});

Deno.test("a search shows no line of a key file, and the tail of a key is masked under any name", async () => {
  const other = PEM.replaceAll(/^\w{64}$/gm, (line) => noise(line, 64));
  await using root = await play({ "certs/server.pem": PEM, "notes": other }, [
    ["grep", { pattern: KEY_LINES[5].slice(0, 6) }],
    ["bash", { command: "tail -n 4 notes" }],
  ]);
  assert.match(root.results[0], /server\.pem.*\[secret PRIVATE_KEY\]/s);
  assertKept(root, KEY_LINES[5], ...other.split("\n").slice(-4, -1));
});

Deno.test("from a subfolder of a repository, the env files of the rest are known", async () => {
  const files = { "../.git/HEAD": "", "../.env": "DB_PASSWORD=dbPw8812xyz", "../api/.env~": `PASSWORD=${PASSWORD}` };
  await using root = await play(files, [["grep", { pattern: "PASSWORD", path: ".." }]]);
  assert.equal(root.results[0].match(/\[secret /g)?.length, 2, root.results[0]);
  assertKept(root, "dbPw8812xyz", PASSWORD);
});

Deno.test("a secret inside JSON, one line of several and a shell's escapes are masked, and a folder's name is not", async () => {
  const env =
    `CREDS='{"client_secret":"gsecretAbc123xyz","type":"sa"}'\nTWO_KEY="line1abcdef12345\nline2ghijkl67890"\n` +
    `JWT_SECRET='ab$cd"ef9q7zztop'\nS3_KEY=uploads/avatars\n`;
  const npmrc = `//host/:_authToken=${["0b1c2d3e", "4f5a", "4b6c", "8d7e", "9f0a1b2c3d4e"].join("-")}\n`;
  await using root = await play({ ".env": env, "npmrc": npmrc, "a.js": "load('uploads/avatars')" }, [
    ["read", { file_path: ".env" }],
    ["bash", { command: "grep line2 .env; . ./.env; declare -p JWT_SECRET; cat npmrc a.js" }],
  ]);
  assert.match(root.results.join(), /"type":"sa"[^]*load\('uploads\/avatars'\)/);
  assertKept(root, "gsecretAbc123xyz", "line2ghijkl67890", "ef9q7zztop", "9f0a1b2c3d4e");
});

Deno.test("a random value under a secret's name is masked in YAML, JSON, TOML and source, and can be edited around", async () => {
  const values = [1, 2, 3, 4, 5, 6].map((n) => `f${n}a${n}c1d`.repeat(4));
  const files = {
    "compose.yml": `environment:\n  API_TOKEN: ${values[0]}\n  password: '${values[1]}'\n`,
    "servers.json": `{"env": {"SEARCH_API_KEY": "${values[2]}"}, "apiKey":"${values[3]}"}`,
    "app.toml": `client_secret\t =\u00a0"${values[4]}"\n`,
    "page.json": `{"nextPageToken": "${values[5]}", "key": "${values[5]}", "PUBLIC_KEY": "${values[5]}"}`,
  };
  await using root = await play(files, [
    ...Object.keys(files).map((file_path) => ["read", { file_path }]),
    ["write", { file_path: "app.toml", content: 'client_secret = "[secret client_secret]"\nport = 1\n' }],
  ]);
  assertKept(root, ...values.slice(0, 5));
  assert.ok(root.results[3].includes(files["page.json"]));
  assert.equal(root.ws.read("app.toml"), `client_secret = "${values[4]}"\nport = 1\n`);
});

Deno.test("a running command's output is masked where its shown end cuts a secret", async () => {
  const command = "cat .env; head -c 3985 /dev/zero | tr '\\0' .; until [ -e seen ]; do sleep 0.02; done";
  await using root = await boot({
    files: { ".env": `API_KEY=${KEY}\n` },
    script: [call("bash", { command }), "Done."],
  });
  const shown = [];
  root.on("tools/progress", ({ output }) => {
    if (output.length > 3985) shown.push(output, root.ws.write("seen", ""));
  });
  await ask(await root.agents.create());
  assert.match(shown[0], /^\[secret API_KEY\]\n\.{3985}$/);
});
