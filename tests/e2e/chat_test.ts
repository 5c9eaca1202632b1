import assert from "node:assert/strict";
import { until } from "../support/boot.ts";
import { call, refusal, serveModel } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";
import { chat, DOWN, ESC, held, launch, paste, PROMPT, UP } from "../tui/chat.ts";

const lastSaid = (model) => model.requests.at(-1).messages.findLast(({ role }) => role === "user").content;
const count = (text, part) => text.split(part).length - 1;

Deno.test("an answer streams as Markdown into the scrollback, once, with its reasoning folded", async () => {
  const lines = Array.from({ length: 60 }, (_, n) => `code ${n};`);
  const reply = held("# Title\n\nSome **bold** words", {
    text: ["\n\n```\n", ...lines.map((l) => `${l}\n`), "```\nEnd"],
  });
  await using t = await chat([reply, { reasoning: "a private thought", text: "Second" }]);
  t.type("hello\r");
  await t.waitFor("  Title\n\n  Some bold words");
  reply.release();
  const text = await t.settled("End");
  assert.ok(
    text.includes(`› hello\n\n  Title\n\n  Some bold words\n\n    ${lines.join("\n    ")}\n\n  End\n\n─ `),
    text,
  );
  assert.equal(count(text, "Title"), 1);
  for (const clearing of ["[2J", "[3J", "[?1049h"]) assert.ok(!t.raw().includes(ESC + clearing));

  t.type("again\r");
  assert.doesNotMatch(await t.settled("Reasoning (ctrl+o)\n\n  Second"), /private/);
  t.type("\x0f");
  await t.waitFor("Reasoning\n  a private thought");
});

Deno.test("calls show a coloured diff, output and errors, and the status line shows the costs", async () => {
  const usage = { prompt_tokens: 50_000, prompt_cache_hit_tokens: 49_000, completion_tokens: 0 };
  await using t = await chat([
    call("read", { file_path: "a.txt" }),
    call("edit", { file_path: "a.txt", old_string: "two", new_string: "2" }),
    call("bash", { command: "seq 9; exit 3" }),
    call("read", { file_path: "none.txt" }),
    { text: "Done", usage },
  ], { files: { "a.txt": "one\ntwo\n" } });
  t.type("go\r");
  const text = await t.settled("Done");
  assert.ok(text.includes("● edit a.txt  +1 -1\n  │ 1   one\n  │ 2 - two\n  │ 2 + 2\n"), text);
  assert.ok(
    text.includes("✗ bash seq 9; exit 3\n  │ 1\n  │ 2\n  │ … 6 more lines (ctrl+o)\n  │ 9\n  │ [exit code: 3]"),
    text,
  );
  assert.match(text, /✗ read none.txt\n {2}│ Error/);
  assert.ok(t.raw().includes(`${ESC}[31mtwo`) && t.raw().includes(`${ESC}[32m2`));
  assert.match(t.screen(), /─ deepseek-flash · workspace-write ─+ context 50k \(5%\) · cache \d\d% · \$[\d.]+ ─\n/);
});

Deno.test("an endless program counts its calls live, typing goes on, and Esc stops it", async () => {
  const code = 'for (let n = 0; n < 7; n++) await tools.read({ file_path: "a" });\nwhile (true);';
  await using t = await chat([call("run_code", { code })], { files: { a: "a" } });
  t.type("go\r");
  await t.waitFor("7 calls · read 7");
  t.type("still here");
  await t.waitFor("› still here");
  t.type(ESC);
  await t.waitFor("Stopped.");
  assert.equal(t.ws.logs()[0].events.findLast(({ type }) => type === "turn/end").data.reason.kind, "aborted");
});

Deno.test("while it works Enter steers, Tab queues, and Up takes a message back", async () => {
  const reply = held("Looking", call("bash", { command: "true" }));
  await using t = await chat([reply, "Steered", "Queued"]);
  t.type("go\r");
  await t.waitFor("Looking");
  t.type("left\r");
  await t.waitFor("steering left");
  t.type("later\tmistake\t");
  await t.waitFor("steering left\n  queued later\n  queued mistake");
  t.type(UP);
  await t.waitFor(/queued later\n\n─.*\n› mistake/);
  t.type("\x15");
  reply.release();
  await t.settled("Queued");
  const said = t.model.requests.map(({ messages }) => messages.at(-1).content);
  assert.deepEqual(said.slice(1), ["left", "later"]);
});

Deno.test("Esc keeps what was said, and gives waiting messages back", async () => {
  await using t = await chat([held("Half an answer")]);
  t.type("go\r");
  await t.waitFor("Half an answer");
  t.type("not lost\r");
  await t.waitFor("steering not lost");
  t.type(ESC);
  assert.equal(count(await t.waitFor(/Stopped\.\n\n─.*\n› not lost/), "Half an answer"), 1);
});

Deno.test("a message can have lines, pastes and edits, and history outlasts the process", async () => {
  await using t = await chat(() => "Heard");
  const long = Array.from({ length: 1200 }, (_, n) => `row ${n}`);
  t.type(`one\\\rtwo\nthree${ESC}[13;2u${paste("4\r5")} wrong\x17👨‍👩‍👧\x7f${paste(long.join("\r"))}`);
  await t.waitFor("› one\n  two\n  three\n  4\n  5 [paste 1: 1,200 lines]");
  assert.equal(t.model.requests.length, 0);
  t.type("\r");
  await t.settled("Heard");
  assert.equal(lastSaid(t.model), `one\ntwo\nthree\n4\n5 ${long.join("\n")}`);
  t.type("second\r");
  await t.settled(/Heard[^]*Heard/);
  t.type("/exit\r");
  assert.equal((await t.done).exitCode, 0);

  await using next = await launch(t.ws, { model: t.model });
  await next.waitFor(PROMPT);
  next.type(`draft${UP}`);
  await next.waitFor("› second");
  next.type(DOWN);
  await next.waitFor("› draft");
});

Deno.test("commands and files are completed, and a wrong command is kept for mending", async () => {
  await using t = await chat(["Seen"], { files: { "src/my notes.md": "the secret word" } });
  t.type("/per");
  await t.waitFor(/ {2}\/permission +\[read-only/);
  t.type("\tread-only\r");
  await t.waitFor("deepseek-flash · read-only");
  t.type("/hlep\r");
  await t.waitFor(/There is no command \/hlep[^]*› \/hlep/);
  t.type("\x15/he\r");
  await t.waitFor(/\/resume +Go on[^]*ctrl\+o/);
  t.type("see @note");
  await t.waitFor("  src/my notes.md");
  t.type("\t\r");
  await t.settled("Seen");
  assert.match(t.model.bodies[0], /the secret word/);
});

Deno.test("/new starts afresh, and the picker, -c and --fork bring a conversation back", async () => {
  await using t = await chat(["About pegs", "About holes", "More pegs"]);
  t.type("pegs\r");
  await t.settled("About pegs");
  t.type("/new\r");
  await t.shows((screen) => !screen.includes("pegs") && screen.includes(PROMPT));
  t.type("holes\r");
  await t.settled("About holes");
  assert.doesNotMatch(t.model.bodies[1], /pegs/);
  t.type("/resume nowhere\r");
  await t.waitFor(/✗ .*nowhere/);
  t.type("/resume\r");
  await t.waitFor("› just now pegs");
  t.type("zz");
  await t.waitFor("None matches");
  t.type("\x15peg\r");
  await t.shows((screen) => screen.includes("About pegs") && !screen.includes("holes"));
  t.type("more\r");
  await t.settled("More pegs");
  assert.match(t.model.bodies[2], /About pegs/);
  t.type("\x04");
  const { id } = t.ws.logs()[0].header;
  await t.waitFor(`tenon --resume ${id}`);
  await t.done;

  for (const args of [["-c"], ["--fork", id]]) {
    await using next = await launch(t.ws, { model: t.model, args });
    await next.settled("› more\n\n  More pegs");
  }
});

Deno.test("the first run asks for a key, refuses a bad paste, stores a good one and never shows it", async () => {
  await using t = await chat(["Welcome"]);
  await using first = await launch(t.ws);
  await first.waitFor("Paste your API key (DEEPSEEK_API_KEY)");
  first.type(`${paste('DEEPSEEK_API_KEY="sk-secret"')}\r`);
  await first.waitFor("That is not a key");
  first.type(`${paste(" sk-secret\r")}\r`);
  await first.settled("The key is stored");
  assert.doesNotMatch(first.raw(), /secret/);
  assert.equal(Deno.statSync(`${t.ws.home}/credentials.yml`).mode & 0o777, 0o600);
  first.type("/login sk-typed\r");
  await first.waitFor("Paste your API key");
  assert.doesNotMatch(JSON.stringify(t.ws.logs()), /sk-/);
  await tenon(t.ws, ["--base-url", t.model.url, "hello"]);
  assert.equal(t.model.headers[0].get("authorization"), "Bearer sk-secret");
});

Deno.test("todos, jobs, subagents and the goal are shown while they last", async () => {
  const todos = [{ content: "Measure", status: "completed" }, { content: "Cut", status: "in_progress" }];
  const child = held("…", { text: "Child done" });
  await using t = await chat([
    call("todo_write", { todos }),
    call("bash", { command: "sleep 600", run_in_background: true }),
    call("subagent", { prompt: "look", description: "Survey the wood" }),
    child,
    "All done",
    held("On it"),
  ]);
  t.type("go\r");
  await t.waitFor(
    /esc to stop\n {2}✓ Measure\n {2}● Cut\n {2}subagent Survey the wood\n {2}job sleep 600\n {2}ctrl\+t/,
  );
  child.release();
  await t.settled("All done");
  await t.waitFor(/All done\n\n {2}to do \(1 of 2\) Cut\n {2}job sleep 600\n/);
  t.type(`${ESC}[27u/goal a sound joint\r`);
  await t.waitFor(/goal \(active, round 1 of \d+\) a sound joint\n {2}job/);
});

Deno.test("a retry is reported once", async () => {
  await using t = await chat([refusal(503, "Overloaded", { "retry-after": "0" }), "Better"]);
  t.type("go\r");
  assert.equal(count(await t.settled("Better"), "Overloaded"), 1);
});

Deno.test("a failed request is shown, and the chat goes on", async () => {
  await using t = await chat([refusal(401, "Bad key"), "Better"]);
  t.type("go\r");
  await t.settled(/✗ .*Bad key[^]*Type \/login/);
  t.type("again\r");
  await t.settled("Better");
});

Deno.test("the conversation outlives a reload of the rows under it", async () => {
  await using t = await chat(["First", "Second"]);
  t.type("one\r");
  await t.settled("First");
  t.ws.write(`${t.ws.home}/tenon.patch.yml`, "- id: agents\n  config: { temperature: 0.5 }\n");
  await until(() => t.ws.logs()[0].events.some(({ type }) => type === "session/end-seed"));
  t.type("two\r");
  assert.equal(count(await t.settled("Second"), "First"), 1);
  assert.match(t.model.bodies[1], /First/);
});

Deno.test("a first message can be an argument, another session can be mentioned, and Esc stops a command", async () => {
  await using t = await chat(["Old answer", `New answer ${"and more ".repeat(500)}`, held("Summary")]);
  t.type("old question\r");
  await t.settled("Old answer");
  await using next = await launch(t.ws, { model: t.model, args: ["--profile", "terminal", "new question"] });
  await next.settled("New answer");
  next.type("@session:old");
  await next.waitFor("\n  old question");
  next.type("\t");
  await next.waitFor(`› @session:${t.ws.logs()[0].header.id}`);
  next.type("\x15/compact\r");
  await next.waitFor("Summarising");
  next.type(ESC);
  await next.settled("Stopped.");
});

Deno.test("what a program edits is shown as a diff, however many calls follow", async () => {
  const code = `await tools.read({ file_path: "a.txt" });
await tools.edit({ file_path: "a.txt", old_string: "oak", new_string: "ash" });
await tools.edit({ file_path: "a.txt", old_string: "elm", new_string: "yew" }).catch(() => {});
for (let n = 0; n < 60; n++) await tools.read({ file_path: "a.txt" });`;
  await using t = await chat([call("run_code", { code }), "Over"], { files: { "a.txt": "oak\n" } });
  t.type("go\r");
  const text = await t.settled("Over");
  assert.ok(text.includes("  │ a.txt  +1 -1\n  │ 1 - oak\n  │ 1 + ash\n"), text);
  assert.ok(!text.includes("+ yew"));
});

Deno.test("a command's diff is shown, and /rewind takes files and conversation back to a chosen message", async () => {
  const sed = (script) => call("bash", { command: `sed -i ${script} a.txt` });
  const script = [sed("s/old/new/"), "One.", sed("s/new/newer/"), "Two.", "Three.", "Four."];
  await using t = await chat(script, { files: { "a.txt": "old\n" } });
  t.type("first\r");
  assert.match(await t.settled("Turn 1: 1 file changed, +1 -1"), /│ a\.txt {2}\+1 -1\n {2}│ 1 - old\n {2}│ 1 \+ new/);
  for (const [message, answer] of [["second", "Two."], ["third", "Three."]]) {
    t.type(`${message}\r`);
    await t.settled(answer);
  }
  t.type("/rewind\r");
  await t.waitFor("before which message?");
  t.type(`${DOWN}\r`);
  await t.waitFor("What should go back?");
  t.type("\r");
  await t.shows((screen) => /Went back to before turn 2[^]*› second/.test(screen));
  assert.equal(t.ws.read("a.txt"), "new\n");
  t.type(" again\r");
  await t.settled("Four.");
  assert.doesNotMatch(t.model.bodies.at(-1), /Two\.|third/);
  assert.equal(lastSaid(t.model), "second again");
});

Deno.test("with no key the ready providers are offered, /model is a picker, and cost shows live and at exit", async () => {
  using ws = workspace();
  const row = "{ models: [{ id: small, contextWindow: 10000000 }, { id: big, price: { input: 1000, output: 1000 } }] }";
  ws.write(`${ws.home}/tenon.patch.yml`, `- { id: llm-groq, config: ${row} }`);
  await using model = serveModel([{ text: "One.", usage: { prompt_tokens: 900, completion_tokens: 100 } }, "Two."]);
  await using t = await launch(ws, { env: { GROQ_API_KEY: "key-of-groq", GROQ_BASE_URL: model.url } });
  await t.waitFor("› Use groq");
  t.type("\r");
  await t.waitFor("$1000 in, $1000 out");
  t.type("big\r");
  await t.settled("tenon --model groq/big");
  t.type("hello\r");
  await t.shows((screen) => /─ groq\/big.*\$1\.00 ─/.test(screen));
  t.type("/model\r");
  await t.waitFor("› groq/big");
  t.type("small\r");
  await t.shows((screen) => /─ groq\/small.*\(<1%\)/.test(screen));
  t.type("/model\r");
  await t.waitFor("in place of groq/small");
  t.type("groq/unlisted\r");
  await t.settled("Model: groq/unlisted");
  t.type("again\r");
  await t.settled("Two.");
  t.type("/quit\r");
  await t.waitFor("110 out, $1.00 + unknown");
  assert.deepEqual(model.requests.map(({ model }) => model), ["big", "unlisted"]);
});
