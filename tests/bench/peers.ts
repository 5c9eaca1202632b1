/** The same scripted work for Tenon and each peer, in turn. Every run is checked for having done it. */
import assert from "node:assert/strict";
import { workspace } from "../support/workspace.ts";
import { floor, peers, speaking, tenon } from "./harnesses.ts";
import { decode, figure, heading, median, prose, proseFiles, row, timed } from "./measure.ts";
import { serveFast } from "./server.ts";

const DONE = { text: "All done." };
const LONG = { text: [...Array(19_999).fill("word "), "All done."] };

/** One run in which the model makes `calls`, one a step, and then answers. `expect` is text of the last request. */
export async function converse(harness, ws, { calls = [], answer = DONE, expect = [], ...options }) {
  await using model = serveFast((index) => index < calls.length ? { calls: [calls[index]].flat() } : answer);
  const result = await timed(ws, harness.start(ws, model, options));
  assert.equal(model.times.length, calls.length + 1);
  if (harness.api) assert.equal(model.wire, harness.api);
  assert.ok(result.stdout.includes([answer.text].flat().join("")), `${harness.name} did not print the answer`);
  const last = decode(model.last);
  for (const text of expect) {
    assert.ok(last.includes(text), `${harness.name} did not send ${text}: ${last.slice(-1500)}`);
  }
  return { ...result, model, gaps: model.times.slice(1).map((time, index) => time - model.times[index]) };
}

const marks = (count) => Array.from({ length: count }, (_, n) => `mark${n}end`);

export const reads = (count) => (harness, ws) =>
  converse(harness, ws, { calls: marks(count).map((_, n) => harness.read(`notes/${n}.md`)), expect: marks(count) });

/** Each run writes into a folder of its own. */
const writes = (count) => async (harness, ws) => {
  if (!harness.write) return undefined;
  const folder = crypto.randomUUID();
  const calls = Array.from({ length: count }, (_, n) => harness.write(`${folder}/${n}.md`, prose(n)));
  const result = await converse(harness, ws, { calls });
  for (let n = 0; n < count; n++) assert.equal(ws.read(`${folder}/${n}.md`), prose(n));
  return result;
};

/** A program takes the time between two requests. Of several, the first is left out and the median taken. */
const programs = (write, expected) => async (harness, ws) => {
  if (!harness.program) return undefined;
  const result = await converse(harness, ws, {
    calls: write(harness).map(harness.program),
    expect: [expected],
    programs: true,
  });
  return { ...result, ms: median(result.gaps.slice(result.gaps.length > 1 ? 1 : 0)) };
};

export function counting(count, together) {
  const total = Object.values(proseFiles(count)).join(" ").match(/\S+/g).length;
  const loop = together
    ? "for (const n of await Promise.all(paths.map(words))) total += n;"
    : "for (const path of paths) total += await words(path);";
  return programs(({ readInProgram }) => [`
    const paths = Array.from({ length: ${count} }, (_, n) => "notes/" + n + ".md");
    const words = async (path) => ${readInProgram}.split(/\\s+/).filter(Boolean).length;
    let total = 0;
    ${loop}
    return "total=" + total;`], `total=${total}`);
}

const commandsAtOnce = programs(({ bashInProgram }) => [`
  const commands = Array.from({ length: 16 }, () => "sleep 0.2; echo $((6*7))ok");
  const results = await Promise.all(commands.map((command) => ${bashInProgram}));
  return "done=" + results.filter((result) => JSON.stringify(result).includes("42ok")).length;`], "done=16");

/** Each run adds a line of its own to every file, and the files are then checked for it. */
const rewriting = (count) => async (harness, ws) => {
  const line = `${crypto.randomUUID()}\n`;
  const result = await programs(({ readInProgram, writeInProgram }) => [`
    const paths = Array.from({ length: ${count} }, (_, n) => "notes/" + n + ".md");
    await Promise.all(paths.map(async (path) => {
      const content = ${readInProgram} + ${JSON.stringify(line)};
      await ${writeInProgram};
    }));
    return "rewritten=" + paths.length;`], `rewritten=${count}`)(harness, ws);
  for (let n = 0; result && n < count; n++) assert.ok(ws.read(`notes/${n}.md`).endsWith(line));
  return result;
};

/** The work that a wire bears on. */
const STEPS = [
  { name: "One request, then exit", quick: true, run: (harness, ws) => converse(harness, ws, {}) },
  { name: "200 steps of `read`", files: 200, run: reads(200) },
  { name: "1,000 steps of `read`", files: 1000, run: reads(1000), slow: true },
  { name: "200 steps of `write`", run: writes(200) },
  {
    name: "50 steps of `true`",
    run: (harness, ws) =>
      converse(harness, ws, {
        calls: [...Array(49).fill("true"), "echo $((6*7))ok"].map(harness.bash),
        expect: ["42ok"],
      }),
  },
  { name: "One answer in 20,000 chunks", quick: true, run: (harness, ws) => converse(harness, ws, { answer: LONG }) },
  {
    name: "Resume 1,000 steps, one answer",
    files: 1000,
    quick: true,
    prepare: reads(1000),
    run: (harness, ws) => converse(harness, ws, { resume: true, expect: marks(1000) }),
  },
];

const WITH_SKILLS = {
  name: "One request with 200 skills",
  quick: true,
  prepare(_, ws) {
    for (let n = 0; n < 200; n++) {
      const header = `---\nname: s${n}\ndescription: Cuts joint ${n}.\n---\n`;
      ws.write(`${ws.user}/.agents/skills/s${n}/SKILL.md`, header + "Measure twice.\n".repeat(200));
    }
  },
  run: (harness, ws) => harness === floor ? undefined : converse(harness, ws, { expect: ["s199"] }),
};

const PROGRAMS = [
  {
    name: "Trivial program, after the first",
    run: programs(() => Array.from({ length: 11 }, (_, n) => `return "sum=" + (32 + ${n})`), "sum=42"),
  },
  ...[300, 3000].flatMap((files) => [
    { name: `Count words of ${figure(files)} files, one by one`, files, run: counting(files, false) },
    { name: `Count words of ${figure(files)} files, all at once`, files, run: counting(files, true) },
  ]),
  { name: "16 commands of `sleep 0.2` at once", files: 3000, run: commandsAtOnce },
  { name: "Rewrite 1,000 files at once", files: 3000, run: rewriting(1000) },
];

export async function besidePeers(options) {
  await compare([tenon, ...peers, floor], [...STEPS, WITH_SKILLS, ...PROGRAMS], options);
  for (const [api, title] of [["responses", "Responses"], ["messages", "Messages"]]) {
    const harnesses = [tenon, ...peers.filter(({ wire }) => wire === api)].map((harness) => speaking(harness, api));
    await compare(harnesses, STEPS.map((work) => ({ ...work, name: `${title}: ${work.name}` })), options);
  }
}

async function compare(harnesses, works, { runs, only }) {
  const ratios = harnesses.slice(1).map(({ name }) => `${name} ÷ Tenon`);
  heading("Work", ...harnesses.map(({ name }) => `${name}, ms / MiB`), ...ratios);
  for (const { name, files = 0, prepare, run, slow, quick } of works.filter(({ name }) => only.test(name))) {
    using cleanup = new DisposableStack();
    const entrants = [];
    for (const harness of harnesses) {
      const ws = cleanup.use(workspace(proseFiles(files)));
      await new Deno.Command("git", { args: ["init", "-q"], cwd: ws.cwd }).output();
      await converse(harness, ws, {}); // Fills the harness's caches.
      await prepare?.(harness, ws);
      entrants.push({ harness, ws, results: [] });
    }
    const rounds = slow ? Math.min(runs, 3) : quick ? 3 * runs : runs;
    for (let round = 0; round < rounds; round++) {
      for (const { harness, ws, results } of entrants) results.push(await run(harness, ws));
    }
    const [own, ...others] = entrants.map(({ results }) =>
      results[0] && { ms: median(results.map(({ ms }) => ms)), mib: median(results.map(({ mib }) => mib)) }
    );
    const cells = [own, ...others].map((result) => result ? `${figure(result.ms)} / ${figure(result.mib)}` : "");
    row(name, ...cells, ...others.map((result) => result ? `${(result.ms / own.ms).toFixed(1)}x` : ""));
  }
}
