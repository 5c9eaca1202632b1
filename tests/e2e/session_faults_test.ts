/** One session, put through seeded faults. `TENON_FAULT_SEED` and `TENON_FAULT_ROUNDS` try others. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { call, framesOf, refusal, serveModel, sse } from "../support/model.ts";
import { environment, finished, spawn, TENON, tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const seed = Number(Deno.env.get("TENON_FAULT_SEED") ?? 7);
const rounds = Number(Deno.env.get("TENON_FAULT_ROUNDS") ?? 16);
const FLAGS = ["--sandbox", "danger-full-access", "--patch", "fast.yml", "--json"];
const PAGE = 4096;

const parsed = (text) =>
  text.split("\n").slice(0, -1).map((line) => JSON.parse(line)).filter((event) => "seq" in event);

/** Each runs or damages the session, and resolves to the events that were acknowledged. */
const FAULTS = {
  async kill({ ws, model, random }) {
    const child = spawn(ws, [...FLAGS, "-c", "work"], { model, stdin: "null" });
    let left = 1 + random(30);
    let text = "";
    for await (const piece of child.stdout.pipeThrough(new TextDecoderStream())) {
      text += piece;
      if (left > 0 && (left -= piece.split("\n").length - 1) <= 0) {
        await Promise.try(() => child.kill("SIGKILL")).catch(() => {});
      }
    }
    await Promise.all([child.status, child.stderr.cancel()]);
    return parsed(text);
  },

  /** As a power cut might, it takes the end of the log, and with it what was known of the last requests and calls. */
  cut({ ws, model, random, file }) {
    const bytes = Deno.readFileSync(file);
    Deno.truncateSync(file, Math.max(bytes.indexOf(10) + 1, bytes.length - 1 - random(4000)));
    model.bodies.length = 0;
    ws.write("ran", "");
    return [];
  },

  /** The sessions folder is a real file system with room for the log and less than one turn more. */
  async fullDisk({ ws, model, random, file }) {
    const folder = `${ws.home}/sessions`;
    const size = (Math.ceil(Deno.statSync(file).size / PAGE) + random(2)) * PAGE;
    const script = 'cp -p "$KEPT" "$LOG" && "$@"; code=$?; cp -p "$LOG" "$KEPT"; exit $code';
    const kept = `${ws.root}/kept`;
    Deno.renameSync(file, kept);
    const { code, stdout, stderr } = await finished(
      new Deno.Command("bwrap", {
        args: [
          "--dev-bind",
          "/",
          "/",
          "--size",
          `${size}`,
          "--tmpfs",
          folder,
          "sh",
          "-c",
          script,
          "sh",
          TENON,
          ...FLAGS,
          "-c",
          "work",
        ],
        cwd: ws.cwd,
        clearEnv: true,
        env: { ...environment(ws, model), LOG: file, KEPT: kept },
        stdin: "null",
        stdout: "piped",
        stderr: "piped",
      }).spawn(),
    );
    Deno.renameSync(kept, file);
    assert.match(stderr, /Cannot write .*No space left on device/);
    assert.doesNotMatch(stderr, /\n +at /);
    assert.deepEqual([code, Deno.readFileSync(file).at(-1)], [1, 10]);
    return parsed(stdout);
  },

  async badStreams(world) {
    world.flaky = true;
    const { stdout } = await tenon(world.ws, [...FLAGS, "-c", "work"], { model: world.model });
    world.flaky = false;
    return parsed(stdout);
  },
};

/** Makes three numbered calls after "work". No call is ever asked for twice, so any repeat is Tenon's. */
function respond(world, { messages }, index) {
  const since = messages.slice(messages.findLastIndex(({ content }) => content === "work" || content === "check"));
  const working = since[0].content === "work" && since.filter(({ role }) => role === "tool").length < 3;
  const reply = working
    ? { reasoning: "語".repeat(700), ...call("bash", { command: `echo n${index}n >> ran` }) }
    : { text: "Done." };
  if (!world.flaky || world.random(5) < 2) return reply;
  const frames = framesOf(reply);
  const start = frames.slice(0, world.random(frames.length - 2));
  return [
    () => refusal(500, "Oops"),
    () => sse(start),
    () => sse([...start, 'data: {"choi']),
    () => sse([...start, { error: { code: 502, message: "Upstream" } }]),
  ][world.random(4)]();
}

Deno.test("after kills, cut logs, a full disk and bad streams, the session goes on with nothing lost or repeated", async () => {
  const numbers = await fc.sample(fc.noBias(fc.nat()), { seed, numRuns: rounds * 100 });
  using ws = workspace({ "fast.yml": "- { id: retry, config: { initialDelayMs: 0, maxRetries: 2 } }", ran: "" });
  const world = { ws, random: (below) => numbers.pop() % below };
  await using model = world.model = serveModel((body, index) => respond(world, body, index));
  await tenon(ws, [...FLAGS, "work"], { model });
  const { file, header: { id } } = ws.logs()[0];
  world.file = file;

  const order = ["kill", "cut", "kill", "fullDisk", "kill", "badStreams", "kill", "fullDisk"];
  for (let round = 0; round < rounds; round++) {
    const fault = order[round % order.length];
    const where = `seed ${seed}, round ${round}, ${fault}`;
    const acknowledged = await FAULTS[fault](world);

    const next = await tenon(ws, [...FLAGS, "--resume", id, "check"], { model });
    assert.deepEqual([next.code, next.stderr, model.rejected], [0, "", []], where);
    assert.equal((await tenon(ws, ["sessions", "verify", id])).code, 0, where);
    const { events } = ws.logs()[0];
    for (const event of acknowledged) assert.deepEqual(events[event.seq], event, where);
    const ran = ws.read("ran").split("\n").filter(Boolean);
    const calls = events.filter(({ type }) => type === "tool/call").map(({ data }) => data.arguments).join();
    assert.deepEqual(ran, [...new Set(ran)].filter((mark) => calls.includes(mark)), where);
    model.bodies.reduce((last, body) => (assert.ok(body.startsWith(last.slice(0, -2)), where), body));
  }
});
