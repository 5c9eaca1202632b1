import assert from "node:assert/strict";
import * as fc from "fast-check";
import { compile } from "../../plugins/policy/approval/_rules.ts";
import { session } from "../shell/support.ts";
import { logged } from "../support/boot.ts";

const asks = (patterns, command) => compile(patterns)({ name: "bash", arguments: { command } }) !== undefined;

Deno.test("a command pattern is found wherever a command can start", () => {
  const hits = [
    "rm -rf build",
    "cd a && rm  -rf b",
    "true;rm -rf b",
    "echo a\nrm -rf b",
    "ls | xargs -n1 rm -rf",
    'echo "$(rm -rf b)"',
    "echo `rm -rf b`",
    "X=1 sudo -u me /bin/rm -rf b",
    "if true; then rm -rf b; fi",
    "{ 'rm' \\\n -rf b; }",
    "bash -c 'rm -rf b'",
    "find . -exec rm -rf {} +",
    "2>/dev/null \\rm -rf b",
  ];
  const misses = ["rm a", "echo rm -rf b", "git rm -rf b", "firm -rf b", "rm -rfoo"];
  assert.deepEqual([...hits, ...misses].filter((command) => asks(["rm -rf *"], command)), hits);
  assert.deepEqual(["git push", "git push -f", "git pushy"].map((command) => asks(["git push"], command)), [
    true,
    true,
    false,
  ]);
  assert.ok(asks(["curl * | sh"], "curl example.com | sh"));
});

Deno.test("a listed command is found among any others", () => {
  const separator = fc.constantFrom(";", " && ", "||", " | ", "\n", "&");
  const other = fc.string().filter((text) => !text.endsWith("\\"));
  const property = fc.property(
    other,
    separator,
    separator,
    other,
    (before, a, b, after) => asks(["rm -rf *"], `${before}${a}rm -rf x${b}${after}`),
  );
  fc.assert(property, { seed: 1 });
});

Deno.test("listed tools and commands ask, even with the sandbox off, and others do not", async () => {
  const patch = [{ id: "approval", config: { ask: ["deploy_*", "rm *"] } }];
  await using ctx = await session({
    patch,
    flags: { sandbox: "danger-full-access", approval: "ask" },
    files: { a: "kept" },
  });
  ctx.tools.register({ name: "deploy_site", description: "", execute: () => "deployed" });
  ctx.on("approval/request", ({ toolName }) => toolName === "bash" ? "rejected" : "allowed-once");
  assert.equal(await ctx.tools.call("deploy_site", {}, { agent: ctx.agent }), "deployed");
  await assert.rejects(ctx.sh("ls && rm a"), /not approved \(it matches "rm \*"/);
  assert.equal((await ctx.sh("cat a")).stdout, "kept");
  assert.deepEqual(logged(ctx.agent.session, "approval/asked").map(({ toolName }) => toolName), [
    "deploy_site",
    "bash",
  ]);
});

Deno.test("only a clear yes permits, and each question is logged with its outcome", async () => {
  await using ctx = await session();
  const request = (signal = new AbortController().signal) =>
    ctx.approval.request({ agent: ctx.agent, toolName: "t", signal });
  const cancel = new AbortController();
  const answers = [
    () => "allowed-once",
    () => "yes",
    () => Promise.reject(new Error("broken")),
    () => new Promise(() => cancel.abort()),
  ];
  await request();
  ctx.on("approval/request", () => answers.shift()());
  for (let count = 0; count < 4; count++) await request(cancel.signal);
  ctx.approval.setPolicy(ctx.agent, "never");
  await request();
  const [asked, decided] = ["asked", "decided"].map((type) => logged(ctx.agent.session, `approval/${type}`));
  assert.deepEqual(decided.map(({ outcome }) => outcome), [
    "unavailable",
    "allowed-once",
    "unavailable",
    "unavailable",
    "cancelled",
    "rejected",
  ]);
  assert.deepEqual(asked.map(({ id }) => id), decided.map(({ id }) => id));
});
