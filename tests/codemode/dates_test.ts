import assert from "node:assert/strict";
import { ROOT } from "../support/workspace.ts";

/** Every half hour of the days on which some zone below changes its clocks. */
const PROGRAM = `const found = [];
  class Day extends Date {}
  for (const [month, day] of [[3, 10], [3, 31], [4, 7], [10, 6], [10, 27], [11, 3]]) {
    for (let half = -24; half < 48; half++) {
      const text = new Date(Date.UTC(2024, month - 1, day, 0, half * 30)).toISOString().slice(0, 16);
      const date = new Date(2024, month - 1, day, 0, half * 30);
      found.push([
        text, +date, date.getHours(), +new Day(text), Date.parse(text.replace("T", " ")), Date.parse(text + "+02:00"),
        new Date(2024, month - 1, day, 12).setHours(0, half * 30), new Date(date).setMinutes(45),
        new Date(date).setSeconds(1), new Date(date).setMilliseconds(1), new Date(date).setDate(date.getDate() + 1),
        new Date(2023, 0, 1, 0, half * 30).setFullYear(2024, month - 1, day), new Date(date).setMonth(2, 10),
      ].join());
    }
  }
  return [...found, [
    new Day(0) instanceof Day, new Day(0) instanceof Date, new Date().constructor === Date, typeof Date(), Date.name,
    +new Date(99, 0), +new Date(2024, NaN), new Date(NaN).setHours(1), new Date(NaN).setFullYear(2024), +new Date("no"),
    +new Date("2024-03-10"), +new Date("March 10, 2024 3:30 AM"), +new Date(null), +structuredClone(new Date(5)),
  ].join()];`;

for (const TZ of ["America/New_York", "Europe/Berlin", "Australia/Lord_Howe"]) {
  Deno.test(`local times around a change of the clocks are V8's, in each program of a session (${TZ})`, async () => {
    const script = `import { bootCode } from "${ROOT}/tests/codemode/support.ts";
      await using ctx = await bootCode();
      const run = async () => (await ctx.result(Deno.args[0])).value?.value;
      console.log(JSON.stringify([new Function(Deno.args[0])(), await run(), await run()]));`;
    const options = { args: ["eval", script, PROGRAM], cwd: ROOT, env: { TZ }, stderr: "inherit" };
    const { stdout } = await new Deno.Command(Deno.execPath(), options).output();
    const [expected, ...runs] = JSON.parse(new TextDecoder().decode(stdout));
    for (const run of runs) expected.forEach((line, index) => assert.equal(run[index], line));
  });
}
