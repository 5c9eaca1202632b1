/** Long sessions, and many of them. */
import assert from "node:assert/strict";
import { connect } from "../support/sdk.ts";
import { environment, TENON } from "../support/tenon.ts";
import { tenon } from "./harnesses.ts";
import { decode, figure, medians, prose, timed } from "./measure.ts";
import { converse } from "./peers.ts";
import { serveFast } from "./server.ts";

/** Reports what the process holds once its garbage is gone. */
const HEAP = `import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
export const inject = ["commands"];
export function apply(ctx) {
  setFlagsFromString("--expose-gc");
  ctx.commands.register({ name: "heap", description: "", async execute() {
    for (let round = 0; round < 3; round++) await new Promise((resolve) => setTimeout(resolve, 50, runInNewContext("gc")()));
    return String(Deno.memoryUsage().heapUsed + Deno.memoryUsage().external);
  } });
}`;

export const SESSIONS = {
  async "A long session of short reads, then its resume"(ws, runs) {
    const results = [];
    for (const steps of [1000, 10_000]) {
      const calls = Array.from(
        { length: steps },
        (_, n) => tenon.read(ws.write(`${n % 100}.txt`, `mark${n % 100}end`)),
      );
      const { ms } = await converse(tenon, ws, { calls, expect: ["mark99end"] });
      const [resume] = await medians(runs, () => converse(tenon, ws, { resume: true, expect: ["mark99end"] }));
      results.push(`${figure(steps)} steps: ${figure(ms / steps)} ms a step, resume ${resume}`);
    }
    return results.join("; ");
  },

  async "5,000 stored sessions"(ws, runs) {
    const resume = () => converse(tenon, ws, { resume: true });
    await converse(tenon, ws, {});
    const [alone] = await medians(runs, resume);
    {
      await using model = serveFast((index) => ({ text: prose(index) }));
      await using sdk = connect(ws, { model, onNotification() {} });
      await Promise.all(Array.from({ length: 10 }, async (_, lane) => {
        for (let n = lane; n < 5000; n += 10) {
          await sdk.ask(`s${n}`, `Task number ${n}`);
          await sdk.request("session/close", { sessionId: `s${n}` });
        }
      }));
    }
    const command = (expected, ...args) => async () => {
      const result = await timed(ws, { argv: [TENON, "sessions", ...args], env: environment(ws) });
      assert.ok(result.stdout.includes(expected));
      return result;
    };
    const [among, list, search] = await medians(
      runs,
      resume,
      command("s4999", "list", "--json"),
      command("mark77end", "search", "mark77end"),
    );
    return `\`-c\` ${figure(among.ms)} ms (${figure(alone.ms)} with one), \`list\` ${figure(list.ms)} ms, ` +
      `\`search\` ${figure(search.ms)} ms`;
  },

  async "1,000 sessions at once through `tenon sdk`, ten steps each"(ws) {
    const count = 1000;
    for (let n = 0; n < count; n++) ws.write(`${n}.txt`, `mark${n}end`);
    ws.write("heap.ts", HEAP);
    ws.write("heap.yml", "- insert: [{id: heap, name: ./heap.ts, permissions: inherit}]");
    await using model = serveFast((_index, body) => {
      const text = decode(body);
      const seen = text.match(/mark\d+end/g) ?? [];
      return seen.length < 9 ? { calls: [tenon.read(`${/Task (\d+)/.exec(text)[1]}.txt`)] } : { text: seen.join() };
    });
    const answers = new Map();
    const onNotification = ({ params: { sessionId, event } }) => {
      if (event?.type === "assistant/message") answers.set(sessionId, event.data.message.content[0].text);
    };
    await using sdk = connect(ws, { model, onNotification, args: ["sdk", "--patch=heap.yml"] });
    const heap = async () =>
      Number((await sdk.request("session/command", { sessionId: "heap", line: "/heap" })).result.text);
    await sdk.ask("warm", "Task 0");
    const before = await heap();
    const start = performance.now();
    await Promise.all(Array.from({ length: count }, (_, n) => sdk.ask(`s${n}`, `Task ${n}`)));
    const ms = performance.now() - start;
    for (let n = 0; n < count; n++) assert.equal(answers.get(`s${n}`), Array(9).fill(`mark${n}end`).join());
    const idle = (await heap() - before) / count / 1000;
    return `${figure(ms)} ms, none crossed or lost; ${figure(idle)} KB of heap for each idle session`;
  },
};
