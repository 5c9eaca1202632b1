/**
 * Drives `dist/tenon` through a real model on llama.cpp's server. Not part of CI:
 *
 *     deno run -A tests/real/llama.ts MODEL.gguf [more flags for llama-server]
 *
 * `ONLY` is a pattern for the checks to run. The model chooses its own calls, so it must be one that is trained for tools.
 */
import assert from "node:assert/strict";
import { until } from "../support/boot.ts";
import { finished, spawn, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const WINDOW = 4096;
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

using ws = workspace({ "config.txt": "host = example.internal\nport = 48213\n" });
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
const eventsOf = ({ stdout }) => stdout.trim().split("\n").map((line) => JSON.parse(line));
const dataOf = (events, type) => events.filter((event) => event.type === type).map(({ data }) => data);
const run = async (...args) => eventsOf(await tenon(ws, flags(...args)));

const checks = {
  async "doctor finds the model and its window"() {
    const [findings] = await run({}, "doctor");
    assert.equal(findings.find(({ subject }) => subject === "model").status, "ok");
    assert.equal(findings.find(({ subject }) => subject === "window").fix, `Add --context-window ${WINDOW}.`);
  },
  async "the model reads a file of its own accord, and answers from it"() {
    const events = await run({}, "--max-steps", "5", "Read config.txt and tell me the port");
    const { text, usage } = events.at(-1);
    assert.match(text, /48213/);
    assert.ok(usage.inputTokens && usage.outputTokens);
    return [dataOf(events, "tool/call").map((call) => `${call.name} ${call.arguments}`), text];
  },
  async "a resume is served from the prompt cache"() {
    const { usage } = (await run({}, "-c", "--max-steps", "5", "And the host?")).at(-1);
    assert.ok(usage.cacheReadTokens > usage.inputTokens);
    return usage;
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
      const events = await run({}, "-c", "--max-steps", "1", `Note ${turn}: ${"The joint is tight. ".repeat(120)}`);
      assert.equal(dataOf(events, "assistant/message").length, 1, JSON.stringify(events.at(-1)));
      if (dataOf(events, "compaction/start")[0]?.trigger === "overflow") return dataOf(events, "compaction/end");
    }
    assert.fail("The window never overflowed.");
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
