import assert from "node:assert/strict";
import { pluginMessage, userMessage } from "../../plugins/core/llm/mod.ts";
import {
  callOf,
  compactNumber,
  diffLines,
  outputOf,
  subjectOf,
  transcriptOf,
} from "../../plugins/history/transcript/mod.ts";
import { ask, boot } from "../support/boot.ts";
import { call } from "../support/model.ts";

const logOf = (...events) => ({
  events: events.map(([type, data, surfaceOp], seq) => ({ type, seq, data, surfaceOp })),
});
const result = (text) => ({
  message: userMessage([{ type: "tool-result", toolCallId: "c", content: [{ type: "text", text }] }]),
});

Deno.test("a call gathers its approval, inner calls, subagents and result, and keeps them through compaction", () => {
  const inner = { parentCallId: "c", name: "constructor", arguments: {} };
  const { entries } = transcriptOf(logOf(
    ["tool/call", { callId: "c", name: "run_code", arguments: '{"code":"1"}' }],
    ["approval/asked", { id: "a", callId: "c:code:1" }],
    ["approval/decided", { id: "a", outcome: "rejected" }],
    ["tool/code-dispatch", { ...inner, isError: true, error: { message: "No" } }],
    ["subagent/started", { id: "s", label: "Look", callId: "c:code:2" }],
    ["subagent/ended", { id: "s", stopReason: "completed" }],
    ["tool/result", result("whole"), "append"],
    ["tool/result", result("cut"), { op: "replace", start: 6, end: 6 }],
    ["compaction/summary", { text: "In short" }],
    ["user/message", pluginMessage("compaction/summary", "In short"), { op: "replace", start: 7, end: 7 }],
  ));
  assert.deepEqual(entries, [{
    kind: "call",
    seq: 0,
    callId: "c",
    name: "run_code",
    traits: { kind: "delegate", roles: { program: "code" } },
    arguments: { code: "1" },
    approval: "rejected",
    inner: {
      counts: { constructor: 1 },
      failed: 1,
      recent: [{ name: "constructor", traits: {}, diff: undefined, arguments: {}, error: "No" }],
    },
    children: [{ id: "s", label: "Look", callId: "c:code:2", status: "completed" }],
    result: { content: [{ type: "text", text: "whole" }], isError: false, meta: undefined },
  }, { kind: "summary", seq: 8, text: "In short" }]);
});

Deno.test("only a turn's last answer can be branched from, and a failed turn says why", () => {
  const answer = (text) => ["assistant/message", { turn: 1, message: userMessage(text) }];
  const end = ["turn/end", { turn: 1, reason: { kind: "error", error: { message: "Down" } } }];
  const { entries } = transcriptOf(logOf(answer("a"), answer("b"), answer(" "), end));
  assert.deepEqual(entries.map(({ turnEnd, text }) => turnEnd ?? text), [undefined, 3, "Down"]);
});

Deno.test("a call's subject is its most telling argument, on one line", () => {
  const subjects = [
    '{"description":"d","command":"a\\nb"}',
    '{"queries":["x","y"]}',
    '{"n":1,"other":"z"}',
    "{bad",
    "[]",
    "",
  ];
  assert.deepEqual(subjects.map((text) => subjectOf(callOf({ arguments: text }))), [
    "a b",
    "x, y",
    "z",
    "{bad",
    "[]",
    "",
  ]);
});

Deno.test("a diff's lines are numbered, and a removed line that looks like a heading stays a line", () => {
  assert.deepEqual(diffLines("--- a\n+++ a\n@@ -4,2 +7,2 @@\n x\r\n--- y\n+z\n\\ Cut\n"), [
    { kind: "hunk", text: "@@ -4,2 +7,2 @@" },
    { kind: "same", text: "x", number: 7 },
    { kind: "removed", text: "-- y", number: 5 },
    { kind: "added", text: "z", number: 8 },
    { kind: "note", text: "Cut" },
  ]);
  assert.deepEqual(diffLines("--- a\n+++ a\n"), []);
});

Deno.test("large numbers are shortened", () => {
  assert.deepEqual([950, 1000, 12_345, 999_499, 999_500].map(compactNumber), ["950", "1k", "12.3k", "999k", "1M"]);
});

Deno.test("a command's output is shown without its colours, and one that fails inside a program is counted", async () => {
  const code = 'await tools.bash({ command: "exit 3" })';
  const script = [call("bash", { command: "printf '\\e[1;31mred\\e[0m \\e[2J'" }), call("run_code", { code }), "Done."];
  await using ctx = await boot({ script });
  const agent = await ctx.agents.create();
  await ask(agent);
  const [command, program] = transcriptOf(agent.session).entries.filter(({ kind }) => kind === "call");
  assert.equal(outputOf(command), "red \x1b[2J");
  assert.deepEqual([program.inner.failed, program.inner.recent[0].error], [1, "exit code 3"]);
});
