/** Input past the limits in docs/limits.md. The caps end a run that swallows it; they time nothing. */
import assert from "node:assert/strict";
import { png } from "../support/images.ts";
import { call, serveModel } from "../support/model.ts";
import { environment, finished, TENON } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const MIB = 2 ** 20;
const DEEP = "[".repeat(100_000) + "]".repeat(100_000);
const BOMB = Array.from({ length: 12 }, (_, n) => `- &a${n} [${Array(9).fill(n ? `*a${n - 1}` : "x")}]`).join("\n");

/** Runs the shell words `args` in 1.5 GB of memory and a minute of CPU. */
function capped(ws, args, model) {
  const script = `ulimit -c 0; ulimit -d 1500000; ulimit -t 60; exec "$0" ${args}`;
  const options = { cwd: ws.cwd, clearEnv: true, env: environment(ws, model), stdout: "piped", stderr: "piped" };
  return finished(new Deno.Command("/bin/sh", { ...options, stdin: "null", args: ["-c", script, TENON] }).spawn());
}

/** A file of `content`, or of that many zero bytes. */
function make(ws, path, content) {
  if (typeof content === "number") Deno.truncateSync(ws.write(path, ""), content);
  else ws.write(path, content);
}

const REFUSED = [
  ["endless piped input", "go </dev/zero", "", 2, /Piped input is over 32 MiB/],
  ["a huge patch", "--patch input go", 2048 * MIB, 2, /input is over 1 MiB/],
  ["a deeply nested patch", "--patch input go", DEEP, 2, /input.*nested too deeply/],
  ["a patch that holds itself", "--patch input go", "- { id: agents, config: &a { x: *a } }", 2, /input.*alias/],
  ["an alias bomb", "--patch input go", BOMB, 2, /input.*alias/],
  ["a huge MCP file", "--mcp-config input go", 2048 * MIB, 2, /input is over 32 MiB/],
  ["a deeply nested MCP file", "--mcp-config input go", `{"mcpServers":${DEEP}}`, 2, /input.*nested too deeply/],
  ["a huge hooks file", "--hooks input go", 2048 * MIB, 2, /input is over 32 MiB/],
  ["a deeply nested hooks file", "--hooks input go", `{"hooks":${DEEP}}`, 2, /input.*nested too deeply/],
  ["a huge program", "code input", 2048 * MIB, 2, /over 1 MiB/],
  ["an endless piped program", "code - </dev/zero", "", 2, /over 1 MiB/],
  ["a deeply nested program", "code input", `return ${DEEP}`, 1, /too deep/],
  ["a program's flood of calls", "code input", `for (;;) tools.glob({ pattern: "x" })`, 1, /over 100000 tool calls/],
  [
    "a program's deeply nested arguments",
    "code input",
    "let a = []; for (let n = 0; n < 1000; n++) a = [a]; await tools.read({ file_path: a })",
    1,
    /deeper than 500/,
  ],
  [
    "a glob of too many choices",
    "code input",
    `tools.glob({ pattern: "{a/**/,b/}".repeat(40) })`,
    1,
    /too many choices/,
  ],
];

for (const [what, args, content, expected, message] of REFUSED) {
  Deno.test(`${what} is refused with the cause`, async () => {
    using ws = workspace();
    await using model = serveModel([]);
    make(ws, "input", content);
    const { code, stderr } = await capped(ws, args, model);
    assert.match(stderr, message);
    assert.deepEqual([code, model.requests.length], [expected, 0]);
  });
}

for (const path of ["AGENTS.md", ".tenon/skills/big/SKILL.md"]) {
  Deno.test(`a huge ${path} is skipped with a warning`, async () => {
    using ws = workspace();
    await using model = serveModel(["done"]);
    make(ws, path, 2048 * MIB);
    const { code, stdout, stderr } = await capped(ws, "go", model);
    assert.deepEqual([code, stdout], [0, "done\n"]);
    assert.ok(stderr.includes(path), stderr);
    assert.match(stderr, /1 MiB/);
  });
}

const image = () => call("read_image", { file_path: "input" });
const FAILED_CALLS = [
  ["deeply nested arguments", () => call("read", `{"file_path":${DEEP}}`), "", /Invalid arguments for read/],
  ["a huge write", () => call("write", { file_path: "new", content: "x".repeat(33 * MIB) }), "", /32 MiB/],
  ["a huge program", () => call("run_code", { code: "1;".repeat(3 * MIB) }), "", /over 1 MiB/],
  ["a huge image", image, 2048 * MIB, /20 MiB/],
  ["an image that is too wide", image, png(8193, 1), /8,?192/],
];

for (const [what, reply, content, message] of FAILED_CALLS) {
  Deno.test(`a call with ${what} fails with the cause, and the run goes on`, async () => {
    using ws = workspace();
    await using model = serveModel([reply, "done"]);
    make(ws, "input", content);
    const args = "--model deepseek-flash --context-window 100000000 go";
    const { code, stdout, stderr } = await capped(ws, args, model);
    assert.deepEqual([code, stdout], [0, "done\n"], stderr.slice(-500));
    assert.match(model.requests[1].messages.at(-1).content, message);
  });
}

Deno.test("each of ten thousand calls in one reply is answered", async () => {
  using ws = workspace({ input: "text" });
  const calls = Array.from(
    { length: 10_000 },
    (_, n) => ({ name: "read", args: { file_path: "input", limit: n + 1 } }),
  );
  await using model = serveModel([{ calls }, "done"]);
  const { code, stderr } = await capped(ws, "go", model);
  assert.equal(code, 0, stderr.slice(-500));
  assert.equal(model.requests[1].messages.filter(({ content }) => content === "1\ttext").length, calls.length);
});
