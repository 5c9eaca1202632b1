import assert from "node:assert/strict";
import { npm } from "../mcp/servers.ts";
import { finished } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

const CLIENT = [Deno.execPath(), "run", "-A", `--config=${ROOT}/deno.json`, `${ROOT}/tests/mcp/conformance_client.ts`];
const SCENARIOS = ["initialize", "tools_call", "sse-retry", "elicitation-sep1034-client-defaults"];

async function conformance(...words) {
  using ws = workspace();
  const { command, args, env } = npm("conformance", ...words);
  const options = { args, env, cwd: ws.cwd, stdout: "piped", stderr: "piped" };
  const { code, stdout, stderr } = await finished(new Deno.Command(command, options).spawn());
  assert.equal(code, 0, stdout + stderr);
  return stdout + stderr;
}

const run = (...which) =>
  conformance("client", ...which, "--timeout", "120000", "--command", CLIENT.map((word) => `'${word}'`).join(" "));

for (const scenario of SCENARIOS) {
  Deno.test(`the official conformance suite passes the client scenario ${scenario}`, async () => {
    assert.match(await run("--scenario", scenario), /Passed: ([1-9]\d*)\/\1, 0 failed/);
  });
}

Deno.test("it passes every other client scenario too, which are those of OAuth, but for the extensions", async () => {
  const passed = [...SCENARIOS];
  for (const suite of ["auth", "backcompat", "draft"]) {
    const output = await run("--suite", suite);
    assert.match(output, /Total: [1-9]\d* passed, 0 failed, 0 warnings/);
    passed.push(...output.matchAll(/✓ (\S+): [1-9]\d* passed/g).map(([, name]) => name));
  }
  const listed = (await conformance("list", "--client")).matchAll(/- (\S+) \[(?!extension)/g).map(([, name]) => name);
  assert.deepEqual(passed.sort(), [...listed].sort());
});
