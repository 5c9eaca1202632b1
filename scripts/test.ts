/** Installs what the tests need, builds the single file, runs them and prints the totals. In CI a skip fails. */
import { DIST, ROOT } from "./bundle.ts";
import { testFiles } from "./test_files.ts";

const deno = (...args: string[]) =>
  new Deno.Command(Deno.execPath(), { args, cwd: ROOT, stdin: "null" }).spawn().status;

if (!(await new Deno.Command(`${ROOT}/scripts/setup.sh`).spawn().status).success) Deno.exit(1);
Deno.env.set("PATH", `${Deno.env.get("PATH")}:/usr/sbin:${DIST}/tools/bin`);
const { files, leftOut } = testFiles(Deno.args.length ? Deno.args : ["tests"]);
if (leftOut.length && Deno.env.get("CI")) throw new Error(`In CI every test must run.\n${leftOut.join("\n")}`);
if (!Deno.env.get("TENON_BIN") && !(await deno("task", "build", "--pack")).success) Deno.exit(1);

const report = `${DIST}/tests.xml`;
await Deno.mkdir(DIST, { recursive: true });
await Deno.writeTextFile(report, "");
const { success } = await deno(
  "test",
  "-A",
  "--no-check",
  "--parallel",
  `--junit-path=${report}`,
  ...files,
);

const count = (tag: RegExp) => Deno.readTextFileSync(report).match(tag)?.length ?? 0;
const skipped = count(/<skipped\b/g);
const failed = count(/<(failure|error)\b/g) || Number(!success);
const passed = Math.max(0, count(/<testcase\b/g) - failed - skipped);
for (const line of leftOut) console.log(line);
console.log(`${passed} passed, ${failed} failed${skipped ? `, ${skipped} skipped` : ""}`);
Deno.exit(failed || (skipped && Deno.env.get("CI")) ? 1 : 0);
