/** Timing one process, and the figures that are printed. */
import assert from "node:assert/strict";

export const decode = (bytes) => new TextDecoder().decode(bytes);

/** Runs `argv` to its end and insists that it succeeds. `mib` is the peak memory of its largest process. */
export async function timed(ws, { argv, env, cwd = ws.cwd }) {
  const report = `${ws.root}/peak`;
  const args = ["-f", "%M", "-o", report, ...argv];
  const start = performance.now();
  const { code, stdout, stderr } = await new Deno.Command("/usr/bin/time", {
    args,
    cwd,
    env,
    clearEnv: true,
    stdin: "null",
  }).output();
  const ms = performance.now() - start;
  assert.equal(code, 0, `${argv.join(" ")}: ${decode(stderr).slice(-2000)}`);
  return { ms, mib: Number(ws.read(report)) / 1024, stdout: decode(stdout) };
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export function figure(value) {
  return value.toLocaleString("en", { maximumFractionDigits: value < 1 ? 2 : value < 10 ? 1 : 0 });
}

export function row(...cells) {
  console.log(`| ${cells.join(" | ")} |`);
}

export function heading(...cells) {
  console.log();
  row(...cells);
  row(...cells.map(() => "-"));
}

/** 2 KB of prose that differs for each `n` and ends in a mark that a check can look for. */
export function prose(n) {
  const words = "the peg fits its hole when both are cut square and true to one line".split(" ");
  let text = "";
  for (let i = n; text.length < 2030; i++) text += words[(i * 7 + text.length) % words.length] + (i % 12 ? " " : "\n");
  return `${text}mark${n}end\n`;
}

export function proseFiles(count) {
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [`notes/${n}.md`, prose(n)]));
}

/** The median time of each job over `runs` rounds, in which they take turns, after one round to warm up. */
export async function medians(runs, ...jobs) {
  const samples = jobs.map(() => []);
  for (let round = 0; round <= runs; round++) {
    for (const [index, job] of jobs.entries()) samples[index].push(await job());
  }
  return samples.map(([_warmUp, ...results]) => {
    const [ms, mib] = ["ms", "mib"].map((key) => median(results.map((result) => result[key])));
    return { ms, mib, toString: () => `${figure(ms)} ms${mib ? `, ${figure(mib)} MiB` : ""}` };
  });
}

/** The time that each of `count` calls takes, one after another. */
export async function each(count, call) {
  const start = performance.now();
  for (let index = 0; index < count; index++) await call(index);
  return { ms: (performance.now() - start) / count };
}
