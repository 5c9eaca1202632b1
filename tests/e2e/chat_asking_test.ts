import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { call } from "../support/model.ts";
import { chat, DOWN, ESC, held, paste } from "../tui/chat.ts";

const patch = "- id: approval\n  config: { ask: [bash, edit] }\n";
const READY = "enter confirms";
const outcomes = (ws) =>
  ws.logs()[0].events.filter(({ type }) => type === "approval/decided").map((e) => e.data.outcome);
const result = (model) => model.requests.at(-1).messages.findLast(({ role }) => role === "tool").content;

Deno.test("an approval shows the exact diff or command, however long, and yes, no and Esc are obeyed", async () => {
  const lines = Array.from({ length: 40 }, (_, n) => `touch  made${n}`);
  await using t = await chat([
    call("read", { file_path: "a.txt" }),
    call("edit", { file_path: "a.txt", old_string: "old", new_string: "new" }),
    call("bash", { command: lines.join("\n"), workdir: "." }),
    call("bash", { command: "touch last" }),
  ], { patch, files: { "a.txt": "old\n" } });
  t.type("go\r");
  await t.waitFor(/edit needs your approval[^]*file_path: a.txt\n {2}1 - old\n {2}1 \+ new[^]*enter confirms/);
  assert.equal(t.ws.read("a.txt"), "old\n");
  t.type("y\r");
  assert.ok(
    (await t.waitFor(/made39[^]*scroll up[^]*enter confirms/)).includes(`  $ ${lines.join("\n    ")}\n  workdir: .`),
  );
  t.type(`${DOWN}${DOWN}\r`);
  await t.waitFor(/\$ touch last[^]*enter confirms/);
  t.type(ESC);
  await t.settled("Stopped.");
  assert.deepEqual(outcomes(t.ws), ["allowed-once", "rejected", "cancelled"]);
  assert.deepEqual([...Deno.readDirSync(t.ws.cwd)].map(({ name }) => name), ["a.txt"]);
  assert.equal(t.ws.read("a.txt"), "new\n");
});

Deno.test("keys typed ahead, a message being written and a paste answer no approval", async () => {
  const reply = held("Thinking", call("bash", { command: "touch made" }));
  await using t = await chat([reply, "Refused"], { patch });
  t.type("go\r");
  await t.waitFor("Thinking");
  t.type("ma");
  await t.waitFor("› ma");
  reply.release();
  await t.waitFor("Send your message first");
  t.type("y1");
  await t.waitFor("› may1");
  t.type("\r\r\r");
  await t.waitFor(READY);
  t.type("why not");
  await t.waitFor("› why not");
  t.type("\r");
  await t.shows((screen) => !screen.includes("why not"));
  await t.waitFor(READY);
  t.type(`${paste("y\r")}\ty`);
  await t.waitFor("› y\n  y");
  t.type("\t");
  await t.waitFor(READY);
  t.type("n\r");
  await t.waitFor("Refused");
  assert.deepEqual(outcomes(t.ws), ["rejected"]);
  assert.match(t.model.bodies[1], /may1.*why not/);
});

Deno.test("a bare Enter answers no approval, and a message that starts like an answer arrives whole", async () => {
  await using t = await chat([call("bash", { command: "touch made" }), "Refused"], { patch });
  const messages = ["you should wait", "1 more thing", "no hurry"];
  t.type("go\r");
  for (const message of messages) {
    await t.shows((screen) => screen.includes(READY));
    t.type(`\r${message}`);
    await t.shows((screen) => screen.includes(`› ${message}`) && !screen.includes(READY));
    t.type("\r");
  }
  await t.shows((screen) => screen.includes(READY));
  t.type("\r2\r");
  await t.waitFor("Refused");
  assert.deepEqual(outcomes(t.ws), ["rejected"]);
  assert.match(t.model.bodies[1], new RegExp(messages.join(".*")));
});

Deno.test("one yes answers one approval, and a program's inner call asks too", async () => {
  const code = 'await tools.bash({ command: "touch a" });\nawait tools.bash({ command: "touch b" });';
  await using t = await chat([call("run_code", { code }), "Over"], { patch });
  t.type("go\r");
  await t.waitFor(/\$ touch a[^]*enter confirms/);
  t.type("y\ry\r\r");
  await t.waitFor(/\$ touch b[^]*enter confirms/);
  t.type("n\r");
  await t.settled("2 calls · bash 2 · 1 failed");
  assert.deepEqual(["a", "b"].map((name) => existsSync(`${t.ws.cwd}/${name}`)), [true, false]);
});

Deno.test("a sandboxed command cannot reach the chat's terminal", async () => {
  await using t = await chat([call("bash", { command: "echo y > /dev/tty || echo no terminal" }), "Over"]);
  t.type("go\r");
  await t.settled("Over");
  assert.match(result(t.model), /no terminal/);
});

Deno.test("questions take one choice, several, or the person's own words", async () => {
  const options = [{ label: "Oak", description: "Hard" }, { label: "Ash" }, { label: "Elm" }];
  const questions = [
    { id: "a", question: "Which wood?", options },
    { id: "b", question: "Which others?", options, multi_select: true },
    { id: "c", question: "Why?", options },
  ];
  await using t = await chat([call("ask_user_question", { questions }), "Noted"]);
  t.type("go\r");
  await t.waitFor(/Which wood\? \(1 of 3\)\n\n› 1. Oak\n {5}Hard[^]*enter answers/);
  t.type("2\r");
  await t.waitFor("Which others?");
  t.type(" 3\r");
  await t.waitFor("Why?");
  t.type(`\rwrong\x03it is 1 tree\r`);
  await t.settled("│ Which wood? Ash\n  │ Which others? Oak, Elm");
  assert.deepEqual(JSON.parse(result(t.model)).answers, [
    { id: "a", selected: ["Ash"] },
    { id: "b", selected: ["Oak", "Elm"] },
    { id: "c", selected: [], custom: "it is 1 tree" },
  ]);
});

Deno.test("a plan is shown whole, sent back with feedback, and approved", async () => {
  const plan = (text) => call("exit_plan_mode", { plan: `## Steps\n1. ${text}` });
  await using t = await chat([plan("Saw"), plan("Measure"), "Under way"]);
  t.type(`${ESC}[Z`);
  await t.waitFor("read-only · plan mode");
  t.type("go\r");
  await t.waitFor(/│ 1. Saw[^]*enter answers/);
  t.type("\r1. measure first\r");
  await t.waitFor(/│ 1. Measure[^]*enter answers/);
  assert.match(result(t.model), /1\. measure first/);
  t.type(`and sand it${DOWN}\r`);
  await t.settled("Under way");
  assert.match(result(t.model), /approved.*and sand it/);
  assert.doesNotMatch(t.screen().split("\n").at(-2), /plan mode/);
});

Deno.test("a command's question is shown whole, however long, and Esc skips it", async () => {
  await using t = await chat([]);
  const command = Array.from({ length: 40 }, (_, n) => `step${n}`).join(` ${"-".repeat(60)} `);
  t.ws.write(".claude/settings.json", JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } }));
  t.type("/trust\r");
  await t.waitFor(/step0 [^]*step39[^]*scroll up[^]*esc skips/);
  t.type(ESC);
  assert.doesNotMatch(await t.settled("Ask anything"), /aborted/);
});
