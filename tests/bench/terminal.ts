/** The terminal chat on a real pseudo-terminal. Each figure runs from a launch or a key until the screen shows it. */
import assert from "node:assert/strict";
import { call, delta, framesOf, serveModel, sse } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";
import { ESC, launch, PROMPT } from "../tui/chat.ts";
import { figure, heading, median, row } from "./measure.ts";

const CHUNKS = 20_000;
const SAMPLE = "## Fit\n\nThe **peg** fits its `hole` when both are cut square and true to one line, as a joiner " +
  "will tell you.\n\n- mark it out\n- saw it\n\n```ts\nconst gap = hole - peg;\nreturn gap < 0.1;\n```\n\n";
const pieces = SAMPLE.match(/\S+\s*/g);

export async function terminalChat({ runs, only }) {
  const wanted = Object.entries(CASES).filter(([name]) => only.test(`terminal: ${name}`));
  if (wanted.length) heading("Terminal chat", "Until", "Median, ms", "Worst, ms");
  for (const [name, prepare] of wanted) {
    using ws = workspace({ "a.txt": "a" });
    const measure = await prepare(ws);
    await measure(); // The first launch unpacks the program and compiles it.
    const results = [];
    for (let run = 0; run < runs; run++) results.push(await measure());
    for (const until of Object.keys(results[0])) {
      const values = results.flatMap((result) => result[until]);
      row(name, until, figure(median(values)), figure(Math.max(...values)));
    }
  }
}

const CASES = {
  "Launch": (ws) => () => opening(ws, [], PROMPT),
  "Opening a session of 10,000 events": async (ws) => {
    let steps = 0;
    await using model = serveModel(() =>
      ++steps > 1700 ? "The last answer." : { text: SAMPLE, ...call("read", { file_path: `a.txt`, limit: steps }) }
    );
    assert.equal((await tenon(ws, ["work"], { model })).code, 0);
    assert.ok(ws.logs()[0].events.length >= 10_000);
    return () => opening(ws, ["-c"], "The last answer.", model);
  },
  "An endless program": (ws) => () => busy(ws, call("run_code", { code: "while (true);" }), "while (true)"),
  "An endless program that calls tools": (ws) => () =>
    busy(ws, call("run_code", { code: 'while (true) await tools.read({ file_path: "a.txt" });' }), "calls · read"),
  "An answer of 20,000 chunks": (ws) => () => busy(ws, () => sse(answer(false)), "joiner"),
  "The same answer, sent at once": (ws) => async () => {
    await using model = serveModel(() => sse(answer(true)));
    await using term = await launch(ws, { model });
    await seen(term, PROMPT);
    return { "all of it is shown": await after(term, "go\r", "The end.") };
  },
};

/** Unless it comes at once, it takes about two seconds and then stays open. */
async function* answer(atOnce) {
  for (let n = 0; n < CHUNKS; n += 100) {
    const frames = Array.from({ length: 100 }, (_, k) => delta({ content: pieces[(n + k) % pieces.length] }));
    yield frames.map((frame) => `data: ${JSON.stringify(frame)}\n\n`).join("");
    if (!atOnce) await pause(10);
  }
  if (!atOnce) await new Promise(() => {});
  yield* framesOf({ text: "\n\nThe end." });
}

async function opening(ws, args, wanted, model = { url: "http://127.0.0.1/v1" }) {
  const start = performance.now();
  await using term = await launch(ws, { model, args });
  await seen(term, wanted);
  const shown = performance.now() - start;
  await after(term, "x", "› x");
  const ready = performance.now() - start;
  await quit(term);
  return { "it is drawn": shown, "a first key is echoed": ready };
}

async function busy(ws, reply, wanted) {
  await using model = serveModel([reply]);
  await using term = await launch(ws, { model });
  await seen(term, PROMPT);
  await after(term, "go\r", wanted);
  const echoes = [];
  for (let n = 1; n <= 20; n++) {
    await pause(50);
    echoes.push(await after(term, "x", `› ${"x".repeat(n)}`));
  }
  const stopped = await after(term, ESC, "Stopped.");
  await quit(term);
  return { "a key is echoed": echoes, "Esc has stopped it": stopped };
}

async function after(term, keys, wanted) {
  const start = performance.now();
  term.type(keys);
  await seen(term, wanted);
  return performance.now() - start;
}

/** Looks after every write, where the tests' `waitFor` would poll. */
function seen(term, wanted) {
  const { promise, resolve, reject } = Promise.withResolvers();
  const look = () => term.screen().includes(wanted) && resolve();
  const listener = term.terminal.onWriteParsed(look);
  const timer = setTimeout(() => reject(new Error(`Never saw "${wanted}":\n${term.screen()}`)), 30_000);
  look();
  return promise.finally(() => (listener.dispose(), clearTimeout(timer)));
}

async function quit(term) {
  term.type("\x15\x04");
  assert.equal((await term.done).exitCode, 0);
}

function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
