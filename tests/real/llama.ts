/**
 * Drives `dist/tenon` through a real model on llama.cpp's server. Not part of CI:
 *
 *     deno run -A tests/real/llama.ts MODEL.gguf [more flags for llama-server]
 *
 * `ONLY` is a pattern for the checks to run. It checks the plumbing, never the quality of an answer, so calls are forced with `tool_choice`.
 */
import assert from "node:assert/strict";
import { until } from "../support/boot.ts";
import { finished, spawn, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const WINDOW = 3072;
const [model, ...more] = Deno.args;
const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
const { port } = listener.addr;
listener.close();
await using _server = new Deno.Command("llama-server", {
  args: [
    "-m",
    model,
    "--alias",
    "m",
    "--jinja",
    "-t",
    "1",
    "-np",
    "1",
    "-c",
    `${WINDOW}`,
    "--port",
    `${port}`,
    ...more,
  ],
  stdout: "null",
  stderr: "null",
}).spawn();
await until(() =>
  fetch(`http://127.0.0.1:${port}/health`).then(async (response) => (await response.text(), response.ok), () => false)
);

using ws = workspace({ "a.txt": "peg and hole\n" });
const flags = (body = {}, ...rest) => {
  const config = { baseUrl: `http://127.0.0.1:${port}/v1`, maxTokens: 96, body: { temperature: 0, ...body } };
  return [
    "--patch",
    ws.write("p.yml", JSON.stringify([{ id: "llm-openai", config }])),
    "--model",
    "openai/m",
    "--json",
    ...rest,
  ];
};
const SMALL = ["--preset", "minimal"];
const eventsOf = ({ stdout }) => stdout.trim().split("\n").map((line) => JSON.parse(line));
const dataOf = (events, type) => events.filter((event) => event.type === type).map(({ data }) => data);
const run = async (...args) => eventsOf(await tenon(ws, flags(...args)));

const checks = {
  async "doctor finds the model and its window"() {
    const [findings] = await run({}, "doctor");
    assert.equal(findings.find(({ subject }) => subject === "model").status, "ok");
    assert.equal(findings.find(({ subject }) => subject === "window").fix, `Add --context-window ${WINDOW}.`);
  },
  async "a reply streams, with usage"() {
    const { text, usage } = (await run({ tool_choice: "none" }, ...SMALL, "What is the capital of France?")).at(-1);
    assert.ok(text && usage.inputTokens && usage.outputTokens);
    return text;
  },
  async "a resume is served from the prompt cache"() {
    const { usage } = (await run({ tool_choice: "none" }, "-c", "And of Spain?")).at(-1);
    assert.ok(usage.cacheReadTokens > usage.inputTokens);
    return usage;
  },
  async "tool calls run, and the server takes their results"() {
    const events = await run({ tool_choice: "required" }, ...SMALL, "--max-steps", "2", "Read the file a.txt.");
    assert.deepEqual([dataOf(events, "assistant/message").length, dataOf(events, "assistant/attempt")], [2, []]);
    assert.ok(dataOf(events, "tool/result").length);
    return [dataOf(events, "tool/call")[0], dataOf(events, "tool/result")[0].message.content[0]];
  },
  async "a cancelled turn is closed, and the session goes on"() {
    const requests = () => dataOf(ws.logs().at(-1).events, "request/sent").length;
    const before = requests();
    const child = spawn(ws, flags({ ignore_eos: true }, "-c", "Count to a thousand."), { stdin: "null" });
    await until(() => requests() > before);
    child.kill("SIGINT");
    assert.equal((await finished(child)).code, 130);
    assert.equal(dataOf(await run({}, "-c", "--max-steps", "1", "Say hi."), "assistant/message").length, 1);
  },
  async "an overflow is compacted away"() {
    for (let turn = 0; turn < 6; turn++) {
      const events = await run({ tool_choice: "none" }, "-c", `Note ${turn}: ${"The joint is tight. ".repeat(120)}`);
      assert.equal(dataOf(events, "assistant/message").length, 1, JSON.stringify(events.at(-1)));
      if (dataOf(events, "compaction/start")[0]?.trigger === "overflow") return dataOf(events, "compaction/end");
    }
    assert.fail("The window never overflowed.");
  },
  async "a program reaches the code runtime"() {
    const events = await run(
      { tool_choice: "required" },
      "--tools",
      "code",
      "--max-steps",
      "1",
      "Use run_code with the code: return 6 * 7",
    );
    assert.equal(dataOf(events, "tool/call")[0].name, "run_code");
    return [dataOf(events, "tool/call")[0], dataOf(events, "tool/result")[0].message.content[0]];
  },
  async "every request is rebuilt from the logs"() {
    const { code, stdout } = await tenon(ws, ["sessions", "verify"]);
    assert.equal(code, 0, stdout);
  },
};

for (const [name, check] of Object.entries(checks)) {
  if (!name.match(Deno.env.get("ONLY") ?? "")) continue;
  await check().then(
    (seen) => console.log(`ok    ${name}  ${JSON.stringify(seen) ?? ""}`),
    (error) => (Deno.exitCode = 1, console.log(`FAIL  ${name}  ${error.message}`)),
  );
}
