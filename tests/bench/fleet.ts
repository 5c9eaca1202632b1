/** Many tasks: in one process beside a peer under `xargs`, and on workers behind PostgreSQL. */
import assert from "node:assert/strict";
import { createRoot } from "tenon";
import * as postgres from "../../plugins/machines/queue/postgres.ts";
import { BATCH, jsonl, resultsIn } from "../support/batch.ts";
import { commitAll } from "../support/git.ts";
import { framesOf, sse } from "../support/model.ts";
import { startPostgres } from "../support/postgres.ts";
import { environment, finished, spawn, TENON } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";
import { peers, tenon } from "./harnesses.ts";
import { figure, heading, medians, prose, proseFiles, row, timed } from "./measure.ts";

const SLOTS = 8;
/** A peer takes minutes over a thousand tasks, so it does this many, and its time is scaled. */
const PEER_SAMPLE = 48;

/** Makes the one `call`, if there is one, and answers once it has seen the mark in the result. */
function serveTasks({ call, delayMs = 0 } = {}) {
  const model = { url: "", answers: 0 };
  const [calling, answering] = [{ calls: [call ?? []].flat() }, { text: "All done." }].map((reply) =>
    sse(framesOf(reply, 8000)).bytes()
  );
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    if (request.method !== "POST") return Response.json({ data: [] });
    const isLast = (await request.text()).includes("mark0end") || !call;
    if (isLast) model.answers++;
    if (delayMs) await new Promise((resolve) => setTimeout(resolve, delayMs));
    return new Response(await (isLast ? answering : calling), { headers: { "content-type": "text/event-stream" } });
  });
  model.url = `http://127.0.0.1:${server.addr.port}/v1`;
  return Object.assign(model, { [Symbol.asyncDispose]: () => server.shutdown() });
}

/** From an empty home and no results. */
async function batch(ws, count, { model, flags = [] }) {
  ws.write("tasks.jsonl", jsonl(Array(count).fill({ prompt: "go" })));
  for (const path of [ws.home, `${ws.cwd}/results.jsonl`]) await Deno.remove(path, { recursive: true }).catch(() => {});
  const result = await timed(ws, { argv: [TENON, ...BATCH, ...flags], env: environment(ws, model) });
  assert.equal(resultsIn(ws).filter(({ text }) => text === "All done.").length, count);
  return result;
}

async function local(ws, count, call) {
  await using model = serveTasks({ call });
  return await batch(ws, count, { model, flags: ["-j", `${SLOTS}`] });
}

async function underXargs(peer, ws, count, call) {
  await using model = serveTasks({ call });
  const { argv, env } = peer.start(ws, model, {});
  const script = `seq ${PEER_SAMPLE} | xargs -P${SLOTS} -I{} "$@"`;
  const { ms } = await timed(ws, { argv: ["/bin/sh", "-c", script, "sh", ...argv], env });
  assert.equal(model.answers, PEER_SAMPLE);
  return { ms: ms * count / PEER_SAMPLE };
}

/** The workers have connected before the clock starts. */
async function onFleet(ws, database, { workers, slots, count, delayMs }) {
  await using model = serveTasks({ delayMs });
  const flags = ["--queue", database.url];
  const children = Array.from({ length: workers }, (_, n) => {
    const env = { TENON_HOME: `${ws.home}-${n}` };
    return spawn(ws, ["worker", "-j", `${slots}`, ...flags], { model, env, stdin: "null" });
  });
  const endings = children.map(finished);
  try {
    await batch(ws, workers * slots, { flags });
    return await batch(ws, count, { flags });
  } finally {
    for (const child of children) child.kill("SIGTERM");
    await Promise.all(endings);
  }
}

/** With no session behind a job. The answer is about as large as the log of a short task. */
async function queueRate(database, count) {
  const roots = [createRoot(console.error), createRoot(console.error)];
  for (const root of roots) await root.plugin(postgres, { url: database.url });
  const [submitter, worker] = roots.map((root) => root.get("queue"));
  const drain = new AbortController();
  const answer = [0, 1, 2, 3, 4, 5].map(prose).join("");
  const working = worker.work({ slots: 32, drain: drain.signal, perform: (claim) => claim.answer(answer) });
  let received = 0;
  const submit = (length) => {
    const jobs = ReadableStream.from(Array.from({ length }, () => ({ id: crypto.randomUUID(), data: "go" })));
    return submitter.submit({ group: "bench", jobs, receive: () => received++, signal: drain.signal });
  };
  await submit(1);
  const start = performance.now();
  await submit(count);
  const seconds = (performance.now() - start) / 1000;
  drain.abort();
  await working;
  for (const root of roots) await root.dispose();
  assert.equal(received, count + 1);
  return count / seconds;
}

const besidePi = (count, callOf) => async (ws, runs) => {
  const pi = peers.find(({ name }) => name === "pi");
  const jobs = [() => local(ws, count, callOf(tenon)), ...pi ? [() => underXargs(pi, ws, count, callOf(pi))] : []];
  const [own, peer] = await medians(runs, ...jobs);
  return peer ? `${own}; pi ${peer}, scaled from ${PEER_SAMPLE}; ${figure(peer.ms / own.ms)}x` : `${own}`;
};

const ROWS = {
  "Batch: 1,000 two-step tasks that read, 8 at once": besidePi(1000, (harness) => harness.read("notes/0.md")),
  "Batch: 100 two-step tasks that run a command, 8 at once": besidePi(100, (harness) => harness.bash("cat notes/0.md")),
  async "Batch: peak memory at 1,000 and 10,000 tasks"(ws) {
    const few = await local(ws, 1000, tenon.read("notes/0.md"));
    const many = await local(ws, 10_000, tenon.read("notes/0.md"));
    return `${figure(few.mib)} MiB in ${figure(few.ms)} ms; ${figure(many.mib)} MiB in ${figure(many.ms)} ms`;
  },
  async "Fleet: 96 tasks of a second, on one worker and on four, with -j 4"(ws) {
    await using database = await startPostgres({ durable: true });
    const one = await onFleet(ws, database, { workers: 1, slots: 4, count: 96, delayMs: 1000 });
    const four = await onFleet(ws, database, { workers: 4, slots: 4, count: 96, delayMs: 1000 });
    return `${figure(one.ms)} ms; ${figure(four.ms)} ms; ${figure(one.ms / four.ms)}x`;
  },
  async "Fleet: 1,000 tasks with a model that answers at once, on two workers with -j 16"(ws) {
    await using database = await startPostgres({ durable: true });
    const { ms } = await onFleet(ws, database, { workers: 2, slots: 16, count: 1000 });
    return `${figure(1e6 / ms)} tasks a second`;
  },
  async "Fleet: the queue alone, with 1,000 and 10,000 jobs that answer with 12 KB"() {
    await using database = await startPostgres({ durable: true });
    return `${figure(await queueRate(database, 1000))}; ${figure(await queueRate(database, 10_000))} jobs a second`;
  },
};

export async function manyTasks({ runs, only }) {
  const rows = Object.entries(ROWS).filter(([name]) => only.test(name));
  if (!rows.length) return;
  heading("Work", "Tenon");
  for (const [name, measure] of rows) {
    using ws = workspace(proseFiles(3000));
    commitAll(ws.cwd);
    row(name, await measure(ws, runs));
  }
}
