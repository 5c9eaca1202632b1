/** `deno task bench [--runs N] [PATTERN]`: prints Markdown tables of the rows whose names match. Linux only. */
import { existsSync } from "node:fs";
import { parseArgs } from "node:util";
import { TENON } from "../support/tenon.ts";
import { ROOT } from "../support/workspace.ts";
import { features } from "./features.ts";
import { manyTasks } from "./fleet.ts";
import { HOW_TO_ADD_PEERS, peers, tenon } from "./harnesses.ts";
import { decode } from "./measure.ts";
import { besidePeers } from "./peers.ts";
import { terminalChat } from "./terminal.ts";
import { webApp } from "./web.ts";

const { values, positionals } = parseArgs({
  args: Deno.args,
  allowPositionals: true,
  options: { runs: { type: "string", default: "7" }, isolated: { type: "boolean" } },
});
const status = (command, args, env = {}) => new Deno.Command(command, { args, env, cwd: ROOT }).spawn().status;

if (!values.isolated) {
  if (!existsSync("/usr/bin/time")) throw new Error("Peak memory is read with GNU time; install the package `time`.");
  if (!Deno.env.get("TENON_BIN") && !(await status(Deno.execPath(), ["task", "-q", "build", "--pack"])).success) {
    Deno.exit(1);
  }
  // With only loopback up, no harness can reach out or wait on the network. Codex refuses a home in the temp folder.
  const scratch = `${Deno.env.get("HOME")}/.cache/tenon-bench`;
  await Deno.mkdir(scratch, { recursive: true });
  const again = [Deno.execPath(), "run", "-A", import.meta.filename, "--isolated", ...Deno.args];
  const namespace = [Deno.uid() === 0 ? "-n" : "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
  Deno.exit((await status("unshare", [...namespace, ...again], { TMPDIR: scratch })).code);
}

for (const { name, version: [command, ...args] } of [tenon, ...peers]) {
  const { stdout } = await new Deno.Command(command, { args, env: { XDG_CACHE_HOME: `${TENON}.cache` } }).output();
  console.log(`${name} ${decode(stdout).match(/\d+\.\d+\.\d+/)}`);
}
const options = { runs: Number(values.runs), only: new RegExp(positionals.join("|"), "i") };
await besidePeers(options);
await features(options);
await manyTasks(options);
await terminalChat(options);
await webApp(options);
if (peers.length < 2) console.log(`\n${HOW_TO_ADD_PEERS}`);
