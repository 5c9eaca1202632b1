import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { png, SAMPLES } from "../support/images.ts";
import { call, serveModel } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { isSummaryRequest, windowed } from "../support/window.ts";
import { workspace } from "../support/workspace.ts";

const DONE = { code: 0, stdout: "Done.\n", stderr: "" };
const notes = (count, lines) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`${n}.txt`, `note ${n} of many\n`.repeat(lines)]));
const reading = (steps) => (n) => n < steps ? call("read", { file_path: `${n}.txt` }) : "Done.";

Deno.test("500 steps in a 24,000-token window finish, with the original events all still in the log", async () => {
  using ws = workspace({ ...notes(500, 100), "AGENTS.md": "Always use tabs." });
  const script = windowed(24_000, reading(500));
  await using model = serveModel(script);
  assert.deepEqual(await tenon(ws, ["--context-window", "24000", "Read the notes."], { model }), DONE);
  assert.deepEqual([model.rejected, script.refused, script.steps], [[], 0, 501]);
  assert.ok(script.summaries >= 10 && script.summaries <= 40, `${script.summaries} summaries`);
  for (const request of model.requests.filter((body) => !isSummaryRequest(body))) {
    const text = JSON.stringify(request.messages);
    assert.deepEqual([text.split("Always use tabs.").length, text.includes("Read the notes.")], [2, true]);
  }

  const [{ header, events }] = ws.logs();
  const results = events.filter(({ type, surfaceOp }) => type === "tool/result" && surfaceOp === "append");
  const linesIn = ({ data }, n) => data.message.content[0].content[0].text.split(`note ${n} of many`).length - 1;
  assert.deepEqual(results.map(linesIn), Array(500).fill(100));
  assert.equal((await tenon(ws, ["sessions", "verify", header.id])).code, 0);
});

for (const flags of [["--context-window", "4096"], []]) {
  Deno.test(`big files can be read in a 4,096-token window, ${flags.length ? "known" : "unknown"} to Tenon`, async () => {
    using ws = workspace({ ...notes(15, 1500), "AGENTS.md": "Always use tabs." });
    await using model = serveModel(windowed(4096, reading(15)));
    assert.deepEqual(await tenon(ws, [...flags, "Read the notes."], { model }), DONE);
    assert.deepEqual(model.rejected, []);
    assert.match(model.bodies.at(-1), /Always use tabs/);
  });
}

Deno.test("/compact works on a stored session, which then goes on from the summary", async () => {
  using ws = workspace(notes(3, 100));
  await using model = serveModel(windowed(1e6, reading(3)));
  await tenon(ws, ["Read the notes."], { model });
  assert.match((await tenon(ws, ["-c", "/compact"], { model })).stdout, /^Compacted from about \d+ to \d+ tokens\.\n$/);
  assert.deepEqual(await tenon(ws, ["-c", "Go on."], { model }), DONE);
  assert.match(model.bodies.at(-1), /Summary 1\./);
  assert.doesNotMatch(model.bodies.at(-1), /of many/);
});

Deno.test("a program's long output spills to a file that a confined command can read", async () => {
  using ws = workspace();
  await using model = serveModel([
    call("run_code", { code: "for (let n = 0; n < 20000; n++) console.log('line', n)" }),
    ({ messages }) =>
      call("bash", { command: `grep -c '^line' ${/saved in (\S+);/.exec(messages.at(-1).content)[1]}` }),
    "Done.",
  ]);
  assert.deepEqual(await tenon(ws, ["go"], { model }), DONE);
  assert.match(model.requests[2].messages.at(-1).content, /^20000\b/);
});

Deno.test("the single file reads every image format, for a model that takes images only", async () => {
  const files = { "a.png": png(3000, 1000), "b.jpg": SAMPLES.turnedJpeg, "c.webp": SAMPLES.webp, "d.gif": SAMPLES.gif };
  using ws = workspace(files);
  const calls = Object.keys(files).map((file_path) => ({ name: "read_image", args: { file_path } }));
  await using model = serveModel([{ calls }, "Done.", "Done."]);
  assert.deepEqual(await tenon(ws, ["look"], { model }), DONE);
  assert.deepEqual(model.bodies[1].match(/(?<=data:image\/)\w+/g), ["png", "jpeg", "png", "png"]);
  assert.ok(JSON.stringify(ws.logs()).length < 40_000);

  assert.deepEqual(await tenon(ws, ["-c", "--model", "deepseek-v4-pro", "and now"], { model }), DONE);
  assert.doesNotMatch(JSON.stringify(model.requests[2].tools), /read_image/);
  assert.doesNotMatch(model.bodies[2], /data:image/);
});

Deno.test("deleting a session removes its spill files and its ratings", async () => {
  using ws = workspace();
  await using model = serveModel([call("run_code", { code: "return 'x'.repeat(60000)" }), "Done."]);
  await tenon(ws, ["go"], { model });
  const { id } = ws.logs()[0].header;
  const paths = [`${ws.home}/spill/${id}`, ws.write(`${ws.home}/feedback/${id}.json`, "[]")];
  assert.deepEqual(paths.map(existsSync), [true, true]);
  assert.equal((await tenon(ws, ["sessions", "delete", id])).code, 0);
  assert.deepEqual(paths.map(existsSync), [false, false]);
});
