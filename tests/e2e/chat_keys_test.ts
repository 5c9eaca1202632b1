import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { until } from "../support/boot.ts";
import { call } from "../support/model.ts";
import { chat, DOWN, ESC, held, paste, PROMPT, UP } from "../tui/chat.ts";

const PNG = Uint8Array.fromBase64(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
);
const sent = (model) => JSON.stringify(model.requests.at(-1).messages);
const lastSaid = (model) => model.requests.at(-1).messages.findLast(({ role }) => role === "user").content;
const WAIT = "until [ -e go ]; do sleep .05; done";

Deno.test("!command shows its output live, asks no model, can be undone, and is read at the next turn", async () => {
  await using t = await chat(["Seen"]);
  t.type(`!echo li""ve; ${WAIT}; echo x >made; exit 3\r`);
  await t.waitFor("│ live");
  t.ws.write("go", "");
  assert.match(await t.settled("[exit code: 3]"), /✗ !echo/);
  t.type("/undo\r");
  await until(() => !existsSync(`${t.ws.cwd}/made`));
  t.type(`!echo ha""lf; sleep 600\r`);
  await t.waitFor("│ half");
  t.type(ESC);
  await t.settled("Stopped.");
  assert.equal(t.model.requests.length, 0);
  t.type("what happened?\r");
  await t.settled("Seen");
  assert.match(sent(t.model), /The user ran.*live.*exit code: 3.*The user ran.*half.*what happened/);
  t.type("\x12made\r");
  await t.shows((screen) => /─\n› !echo li/.test(screen));
});

Deno.test("live output keeps its colours, and cannot hide itself", async () => {
  await using t = await chat([]);
  t.type(`!printf '\\e[1;32mPA''SS\\e[0m \\e[8;38;5;31mse''en\\n'; ${WAIT}\r`);
  await t.waitFor("│ PASS seen");
  assert.ok(t.raw().includes("\x1b[32mPASS\x1b[39m\x1b[2m \x1b[22m\x1b[2mseen"));
  t.ws.write("go", "");
});

Deno.test("!command obeys rules and the sandbox, and runs at once while the model works", async () => {
  const reply = held("Thinking", { text: " done" });
  const patch = '- { id: approval, config: { deny: ["Bash(touch *)"] } }';
  await using t = await chat([reply, "Noted"], { patch });
  t.type("/permission read-only\r");
  await t.waitFor("· read-only");
  t.type("!touch a\r");
  await t.settled(/✗ !touch a\n.*Error/);
  t.type("go\r");
  await t.waitFor("Thinking");
  t.type("!mkdir b\r");
  await t.waitFor("Read-only file system");
  reply.release();
  await t.settled("Noted");
  assert.match(lastSaid(t.model), /Read-only file system/);
  assert.ok(!existsSync(`${t.ws.cwd}/a`) && !existsSync(`${t.ws.cwd}/b`));
});

Deno.test("Ctrl-G gives the editor the terminal and the message, which stays if the editor fails", async () => {
  const script = 'echo "editing $(cat "$2")"; read -r line; [ "$line" ] && printf "%s\\r\\n%s\\n" "$1" "$line" >"$2"';
  await using t = await chat(["Done"], { files: { "my editor": script }, env: { VISUAL: 'sh "my editor" one' } });
  t.type("draft\x07");
  await t.waitFor("editing draft");
  t.type("\r");
  await t.waitFor(/exit code 1[^]*› draft/);
  t.type("ed\x07");
  await t.waitFor("editing drafted");
  t.type("two\r");
  await t.waitFor("› one\n  two");
  t.type("\r");
  await t.settled("Done");
  assert.equal(lastSaid(t.model), "one\ntwo");
  assert.ok(![...Deno.readDirSync(t.ws.home)].some(({ name }) => name.endsWith(".md")));
});

Deno.test("a pasted path attaches its image, and Esc twice goes back to that message with the image", async () => {
  await using t = await chat(["A dot", "Still a dot"]);
  Deno.writeFileSync(`${t.ws.user}/my shot.png`, PNG);
  t.type(`see ${paste(`${t.ws.user}/my\\ shot.png `)}and ${paste("/no/such.png")}\r`);
  await t.settled("A dot");
  const [text, image] = lastSaid(t.model);
  assert.equal(text.text, `see [image 1: ${t.ws.user}/my shot.png] and /no/such.png`);
  Deno.removeSync(`${t.ws.user}/my shot.png`);
  t.type(ESC + ESC);
  await t.waitFor("which message?");
  t.type("\r");
  await t.waitFor("What should go back?");
  t.type("\r");
  await t.shows((screen) => /─\n› see \[image 1/.test(screen));
  t.type("\r");
  await t.settled("Still a dot");
  assert.deepEqual(lastSaid(t.model), [text, image]);
  assert.doesNotMatch(sent(t.model), /A dot/);
  t.type("\x16");
  await t.waitFor("No image was found on the clipboard.");
});

Deno.test("lines pasted with no brackets are one message, and /copy copies a block of the answer", async () => {
  await using t = await chat(["Run:\n\n1. this\n   ```sh\n   echo 木\n   ```"]);
  const copied = [];
  t.terminal.parser.registerOscHandler(52, (data) => copied.push(data) > 0);
  t.type("one\rtwo\rthree\r");
  await t.waitFor("› one\n  two\n  three");
  assert.equal(t.model.requests.length, 0);
  t.type("\r");
  await t.settled("echo 木");
  assert.equal(lastSaid(t.model), "one\ntwo\nthree");
  t.type("/copy\r");
  await t.waitFor("Code: echo 木");
  t.type(`${DOWN}\r`);
  await t.waitFor("copy 1 line");
  assert.deepEqual(copied, [`c;${new TextEncoder().encode("echo 木").toBase64()}`]);
});

Deno.test("Ctrl-T shows each job's output and stops one, which the model is told; a job's failure is announced", async () => {
  const job = (command, description) => ({ name: "bash", args: { command, description, run_in_background: true } });
  const calls = [job("echo serving; sleep 600", "Server"), job(`${WAIT}; echo broke; exit 2`, "Build")];
  await using t = await chat([{ calls }, "Started", "It failed", "Noted"]);
  t.type("go\r");
  await t.settled("job Server · serving");
  t.ws.write("go", "");
  assert.match(await t.settled("It failed"), /Build failed \(exit code 2\)/);
  t.type("next\x14");
  await t.waitFor(/› running +Server\n +failed +Build · exit code 2\n\n {2}│ serving/);
  t.type(DOWN);
  await t.waitFor("│ broke");
  t.type(`${UP}xx`);
  await t.waitFor(/stopped +Server/);
  t.type(ESC);
  await t.shows((screen) => screen.includes("› next"));
  t.type("\r");
  await t.settled("Noted");
  assert.match(sent(t.model), /The user stopped it/);
});

Deno.test("one subagent is watched and stopped while the turn goes on", async () => {
  const child = held("");
  await using t = await chat([
    call("subagent", { prompt: "Look around", description: "Scout" }),
    call("bash", { command: "echo fo''und" }),
    child,
    "Went on",
  ]);
  t.type("go\r");
  await until(() => t.model.requests.length === 3);
  t.type("/jobs\r");
  await t.waitFor(/running +Subagent: Scout[^]*│ found/);
  t.type("xx");
  await t.waitFor(/stopped +Subagent: Scout/);
  t.type(ESC);
  assert.match(await t.settled("Went on"), /○ subagent Scout {2}Stopped/);
  assert.doesNotMatch(t.text(), /[\da-f]{8}-[\da-f]{4}-/);
  child.release();
});

Deno.test("the bell rings for an approval and for the end of long work, unless the terminal has the focus", async () => {
  const patch = "- { id: approval, config: { ask: [bash] } }\n- { id: terminal, config: { notifyAfterMs: 0 } }";
  await using t = await chat(["Watched", call("bash", { command: "true" }), "Unwatched"], { patch });
  const bells = () => t.raw().split("\x07").length - 1;
  t.type(`${ESC}[Ione\r`);
  await t.settled("Watched");
  assert.equal(bells(), 0);
  t.type(`two\r${ESC}[O`);
  await t.waitFor("enter confirms");
  assert.equal(bells(), 1);
  t.type("y\r");
  await t.settled("Unwatched");
  assert.equal(bells(), 2);
});

Deno.test("keys echo while a command prints without end, past 100 MB, and little of it reaches the terminal", async () => {
  const command = "seq 1e9 | head -c 100000000; touch past; seq 1e12";
  await using t = await chat([call("bash", { command })]);
  t.type("go\r");
  await t.waitFor(/│ \d+\n/);
  t.type("early");
  await t.waitFor("› early");
  await until(() => existsSync(`${t.ws.cwd}/past`));
  t.type(" and late");
  await t.waitFor("› early and late");
  t.type(`\x15${ESC}`);
  await t.shows((screen) => screen.includes("Stopped.") && screen.includes(PROMPT));
  assert.ok(t.raw().length < 1_000_000);
});

Deno.test("history holds a message once, however much space it ended in", async () => {
  await using t = await chat(["Done"]);
  t.type("only once \r");
  await t.settled("Done");
  t.type("\x12");
  assert.equal((await t.waitFor("enter edits it")).split("only once").length - 1, 2);
});
