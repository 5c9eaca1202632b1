import assert from "node:assert/strict";
import { attempt, bootWith, EVALUATE, isAlive, probe } from "../boot/support.ts";
import { ask, boot, until } from "../support/boot.ts";
import { workspace } from "../support/workspace.ts";

const SECRETS = { "secret.txt": "s3cret", "secret.json": '"s3cret"', "secret.ts": 'export default "s3cret";' };

Deno.test("with no grant a plugin reaches no file, host, program or variable, and is told the line to add", async () => {
  await using ctx = await bootWith(EVALUATE, { files: SECRETS, permissions: { memoryMb: 2048 } });
  const { cwd } = ctx.ws;
  const { host } = new URL(ctx.model.url);
  for (
    const [code, expected] of [
      [`Deno.readTextFile("${cwd}/secret.txt")`, `add read: [${cwd}/secret.txt] to its permissions`],
      [`(await import("node:fs")).readFileSync("${cwd}/secret.txt", "utf8")`, "add read: ["],
      [`Deno.writeTextFile("${cwd}/new.txt", "")`, `add write: [${cwd}/new.txt]`],
      [`fetch("${ctx.model.url}")`, `add net: [${host}]`],
      [`new Deno.Command("/bin/echo").output()`, "add run: [/bin/echo]"],
      [`Deno.env.get("DEEPSEEK_API_KEY")`, "add env: [DEEPSEEK_API_KEY]"],
      [`import("file://${cwd}/secret.json", { with: { type: "json" } })`, "add read: ["],
      [`import("file://${cwd}/secret.txt", { with: { type: "text" } })`, "add read: ["],
      [`import("file://${cwd}/secret.ts")`, "add read: ["],
      [`import("data:text/javascript,export { default } from 'file://${cwd}/secret.ts'")`, "add read: ["],
      [
        `new Promise((resolve) => {
          const worker = new Worker("data:text/javascript,import s from 'file://${cwd}/secret.ts'; postMessage(s)", { type: "module" });
          worker.onmessage = ({ data }) => resolve(data);
          worker.onerror = (event) => resolve(event.message, event.preventDefault());
        })`,
        "read access",
      ],
      [`ctx.tools.call("probe")`, "add services: [tools]"],
    ]
  ) {
    const outcome = await attempt(ctx, code);
    assert.ok(String(outcome).includes(expected), `${code} gave ${JSON.stringify(outcome)}`);
  }
  assert.deepEqual(await attempt(ctx, "Object.keys(exec).sort()"), [
    ...["annotate", "arguments", "callId", "concludeTurn", "deferContext", "direct", "name", "report", "signal"],
  ]);
});

Deno.test("a static import reaches only code in the module's own folder, by real path", async () => {
  const files = { ...SECRETS, "plugin/data.json": "1" };
  const prepare = (ws) => Deno.symlinkSync(`${ws.cwd}/secret.ts`, `${ws.cwd}/plugin/link.ts`);
  for (const what of ['"../secret.ts"', '"./link.ts"', '"./data.json" with { type: "json" }']) {
    await assert.rejects(bootWith(`import s from ${what};${probe("return s")}`, { files, prepare }), /add read: \[/);
  }
  await assert.rejects(bootWith('import "npm:yaml";'), /the only packages are zod and tenon/);

  const source = `import s from "./data.json" with { type: "json" };${probe("return s")}`;
  await using ctx = await bootWith(source, { files, permissions: (ws) => ({ read: [`${ws.cwd}/plugin`] }) });
  assert.equal(await ctx.tools.call("probe"), 1);
});

Deno.test("a plugin has the hosts and variables that its row lists, and no others", async () => {
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => new Response("hi"));
  const host = `127.0.0.1:${server.addr.port}`;
  await using ctx = await bootWith(EVALUATE, { permissions: { net: [host], env: ["DEEPSEEK_API_*"] } });
  assert.equal(await attempt(ctx, `(await fetch("http://${host}")).text()`), "hi");
  assert.match(await attempt(ctx, `fetch("${ctx.model.url}")`), /add net: /);
  assert.equal(await attempt(ctx, 'Deno.env.get("DEEPSEEK_API_KEY")'), "sk-scripted");
  assert.match(await attempt(ctx, 'Deno.env.get("PATH")'), /add env: \[PATH\]/);
});

Deno.test("what cannot cross a process, or was not granted, stops the boot and says what to write", async () => {
  const inherit = /permissions: inherit/;
  for (
    const [body, expected, services = [], inject = services] of [
      ['ctx.provide("thing", {})', inherit],
      ["ctx.agents.registerLoop(() => {})", inherit, ["agents"]],
      ['ctx.on("llm/stream", () => {})', inherit, ["llm"]],
      ["", /add services: \[llm\]/, [], ["llm"]],
      ['ctx.on("approval/request", () => "allowed-once")', /add services: \[approval\]/],
    ]
  ) {
    const source = `export const inject = ${JSON.stringify(inject)}; export function apply(ctx) { ${body}; }`;
    await assert.rejects(bootWith(source, { permissions: { services } }), expected);
  }
});

Deno.test("a granted service can be called, with the agent of a call", async () => {
  const source = probe("return [await ctx.llm.providers(), await ctx.approval.policy(exec.agent)];")
    .replace('["tools"]', '["tools", "llm", "approval"]');
  await using ctx = await bootWith(source, { permissions: { services: ["llm", "approval"] } });
  const agent = await ctx.agents.create();
  assert.deepEqual(await ctx.tools.call("probe", {}, { agent }), [ctx.llm.providers(), "ask"]);
});

for (
  const [fault, code, cause, permissions] of [
    ["exits", "Deno.exit(3)", /exited with code 3/],
    ["throws in a timer", 'new Promise(() => setTimeout(() => { throw new Error("Late"); }))', /Late/],
    ["spins", "{ while (true); }", /busy for over 3000 ms/, { busyMs: 3000 }],
    ["fills its heap", "{ for (const all = [];;) all.push(new Array(1e5).fill(0.5)); }", /64 MiB/, { memoryMb: 64 }],
  ]
) {
  Deno.test(`a plugin that ${fault} fails alone, and its guard denies every call until it is back`, async () => {
    const source = EVALUATE.replace("ctx.tools.register", "ctx.tools.guard(() => {}); $&");
    await using ctx = await bootWith(source, { permissions });
    ctx.tools.register({ name: "other", description: "", execute: () => "ran" });
    const pid = await attempt(ctx, "Deno.pid");

    assert.match(await attempt(ctx, code), cause);
    await until(() => ctx.status().state === "FAILED");
    assert.ok(!isAlive(pid));
    await assert.rejects(ctx.tools.call("other"), /The plugin "mine" has stopped/);

    await ctx.app.reload();
    assert.equal(ctx.status().state, "ACTIVE");
    assert.equal(await ctx.tools.call("other"), "ran");
  });
}

Deno.test("buffers, which lie outside the heap, are capped too", async () => {
  await using ctx = await bootWith(EVALUATE, { permissions: { memoryMb: 64 } });
  const hog =
    "{ const all = []; while (all.length < 64) all.push(new Uint8Array(2 ** 25).fill(1)); return 'held 2 GiB'; }";
  assert.match(await attempt(ctx, hog), /allocation failed|memory/);
});

Deno.test("a dead plugin that held no policy stops nothing else", async () => {
  const more =
    `ctx.on("agent/turn-stopping", () => {}); ctx.get("systemPrompt").section({ name: "s", text: () => "x" });`;
  await using ctx = await bootWith(probe("Deno.exit()", more), { script: ["fine"] });
  await assert.rejects(ctx.tools.call("probe"), /has stopped/);
  assert.deepEqual(await ask(await ctx.agents.create()), { ok: true, problem: undefined });
});

Deno.test("a plugin that ignores a cancellation or its own unloading holds up neither", async () => {
  const source = probe(
    "ctx.warn(String(Deno.pid)); await new Promise(() => {});",
    "return () => new Promise(() => {});",
  );
  await using ctx = await bootWith(source);
  const cancel = new AbortController();
  const result = ctx.tools.execute("probe", {}, { signal: cancel.signal });
  const pid = Number(await until(() => ctx.warnings[0]));
  cancel.abort();
  assert.equal((await result).error.code, "ABORTED");
  await ctx.dispose();
  assert.ok(!isAlive(pid));
});

Deno.test("a value that a listener redacts is not shown through the plugin's earlier rendering", async () => {
  const source = probe('return "s3cret"').replace("execute:", "output: { render: (_, value) => `[${value}]` }, $&");
  await using ctx = await bootWith(source);
  ctx.on("tools/post-execute", () => ({ kind: "accept", value: "***" }));
  assert.deepEqual((await ctx.tools.execute("probe", {}, { direct: true })).content, [{ type: "text", text: "***" }]);
});

Deno.test("twenty plugins start side by side", async () => {
  // None gets past `apply` until all have reached it.
  const arrived = Promise.withResolvers();
  let count = 0;
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async () => {
    if (++count === 20) arrived.resolve();
    return new Response(await arrived.promise);
  });
  const host = `127.0.0.1:${server.addr.port}`;
  using ws = workspace({ "p.js": `export async function apply() { await fetch("http://${host}"); }` });
  const row = (_, index) => ({ id: `p${index}`, name: `${ws.cwd}/p.js`, permissions: { net: [host], busyMs: 60_000 } });
  await using ctx = await boot({ ws, patch: [{ insert: Array.from({ length: 20 }, row) }] });
  assert.equal(ctx.app.rows().filter(({ id, state }) => /^p\d/.test(id) && state === "ACTIVE").length, 20);
});

Deno.test("a refusal in the working folder also gives the path in the form that holds in any project", async () => {
  await using ctx = await bootWith(EVALUATE, { files: SECRETS });
  for (const code of ['Deno.readTextFile("secret.txt")', 'ctx.fs.readText("secret.txt")']) {
    assert.match(JSON.stringify(await attempt(ctx, code)), /In any project, that is \$CWD\/secret\.txt\./);
  }
});
