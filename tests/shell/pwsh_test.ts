import assert from "node:assert/strict";
import { session } from "./support.ts";

const patch = [
  { id: "shell-bash", disabled: true },
  { id: "shell-pwsh", when: { os: [Deno.build.os] } },
  { insert: [{ id: "test-terminals", name: "terminal/tools" }] },
];

Deno.test("with the pwsh provider the same tool runs PowerShell, inside the sandbox", async () => {
  await using ctx = await session({ patch });
  assert.match(ctx.tools.get("bash").description, /PowerShell/);
  const { stdout, stderr, exitCode } = await ctx.sh(
    `Set-Content 'a b.txt' "中 ""$(1 + 1)"""\nGet-Content 'a b.txt' # done`,
  );
  assert.deepEqual({ stdout, stderr, exitCode }, { stdout: '中 "2"\n', stderr: "", exitCode: 0 });
  assert.equal((await ctx.sh("/bin/sh -c 'exit 7'")).exitCode, 7);
  assert.match(
    await ctx.direct("Set-Content ../outside.txt x"),
    /Read-only file system[^]*exit code: 1[^]*sandbox_permissions/,
  );
});

Deno.test("a terminal runs PowerShell too", async () => {
  await using ctx = await session({ patch });
  const call = (name, args) => ctx.tools.call(name, args, { agent: ctx.agent });
  const { sessionId } = await call("terminal_open", {});
  await call("terminal_send", { sessionId, text: "$n = 6" });
  const { viewport, waitReason } = await call("terminal_send", { sessionId, text: "$n * 7" });
  assert.deepEqual([/^42$/m.test(viewport), waitReason], [true, "stdin_read"]);
});
