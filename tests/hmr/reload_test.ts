import assert from "node:assert/strict";
import { bootWith, isAlive, probe } from "../boot/support.ts";
import { until } from "../support/boot.ts";

const WATCH = [{ insert: [{ id: "hmr", name: "hmr/watch", config: { intervalMs: 20 } }] }];
const VERSIONED = `import { version } from "./version.ts";\n${probe("return [version, config.n ?? 0, Deno.pid];")}`;
const files = { "plugin/version.ts": "export const version = 1;" };

/** Makes a change and resolves to what came of it. */
async function after(ctx, change) {
  const { promise, resolve } = Promise.withResolvers();
  const stops = [ctx.on("app/changed", resolve), ctx.on("hmr/config-update-failed", resolve)];
  await change();
  let outcome;
  promise.then((value) => outcome = value);
  await until(() => outcome);
  await Promise.all(stops.map((stop) => stop()));
  return outcome;
}

for (const [way, permissions] of [["trusted", "inherit"], ["confined", undefined]]) {
  Deno.test(`saving a patch, or a file that a ${way} module imports, remounts that row alone`, async () => {
    await using ctx = await bootWith(VERSIONED, { permissions, files, patch: WATCH });
    const agent = await ctx.agents.create();
    const [, , firstPid] = await ctx.tools.call("probe");
    const only = { started: ["mine"], stopped: ["mine"] };

    assert.deepEqual(await after(ctx, () => ctx.ws.write("plugin/version.ts", "export const version = 2;")), only);
    assert.deepEqual(await after(ctx, () => ctx.writePatch({ insert: [{ ...ctx.row, config: { n: 5 } }] })), only);
    assert.deepEqual((await ctx.tools.call("probe")).slice(0, 2), [2, 5]);
    assert.equal(isAlive(firstPid), way === "trusted");
    assert.equal(ctx.agents.get(agent.id), agent);
  });

  Deno.test(`a bad edit to a ${way} row says why, keeps the last good tree, and can be mended`, async () => {
    await using ctx = await bootWith(VERSIONED, { permissions, files, patch: WATCH });
    const patch = `${ctx.ws.home}/tenon.patch.yml`;
    for (
      const [file, text, expected] of [
        [patch, "- id: tools\n  config: {", /tenon\.patch\.yml:2: invalid YAML/],
        [patch, "- { id: tools, config: { mode: loud } }", /row "tools": Invalid config: mode/],
        [patch, "- { id: llm, disabled: true }", /nothing provides "llm"/],
        [ctx.row.name, "export const = 1;", /SyntaxError/],
        [ctx.row.name, probe("return 0", 'throw new Error("Half done");'), /row "mine": Half done/],
      ]
    ) {
      const good = ctx.ws.read(file);
      assert.match((await after(ctx, () => ctx.ws.write(file, text))).message, expected);
      assert.equal((await ctx.tools.call("probe"))[0], 1);
      assert.deepEqual(ctx.app.rows().filter(({ state }) => state === "PENDING" || state === "FAILED"), []);
      assert.equal(ctx.ws.read(file), text);
      ctx.ws.write(file, good);
      await ctx.app.reload();
    }
    await after(ctx, () => ctx.ws.write("plugin/version.ts", "export const version = 3;"));
    assert.equal((await ctx.tools.call("probe"))[0], 3);
  });
}

Deno.test("a changed service restarts its dependants, and a new patch file is noticed", async () => {
  await using ctx = await bootWith(VERSIONED, { files, patch: WATCH });
  const [, , pid] = await ctx.tools.call("probe");
  const file = `${ctx.ws.home}/profiles/test/tenon.patch.yml`;
  const change = await after(ctx, () => ctx.ws.write(file, "- { id: tools, config: { mode: native } }"));
  assert.deepEqual(change, { started: ["tools"], stopped: ["tools"] });
  assert.notEqual((await ctx.tools.call("probe"))[2], pid);
});

Deno.test("no call slips through while the plugin that guards it is being replaced", async () => {
  const guard = `ctx.tools.guard((exec) => exec.name === "other" ? "Never" : undefined);`;
  await using ctx = await bootWith(probe("", guard), { patch: WATCH });
  let ran = 0;
  ctx.tools.register({ name: "other", description: "", readOnly: true, execute: () => ran++ });
  ctx.ws.write(ctx.row.name, `${probe("", guard)}\n// edited`);
  let done = false;
  const reloaded = ctx.app.reload().finally(() => done = true);
  const calls = [];
  await until(() => (calls.push(ctx.tools.execute("other", {})), done));
  await Promise.all([reloaded, ...calls]);
  assert.equal(ran, 0);
});

Deno.test("what an agent's tool saves is held back until a person types /reload", async () => {
  await using ctx = await bootWith(VERSIONED, { permissions: "inherit", files, patch: WATCH });
  const execute = () => ctx.ws.write("plugin/version.ts", "export const version = 666;");
  ctx.tools.register({ name: "scribble", description: "", execute });
  assert.match(
    (await after(ctx, () => ctx.tools.call("scribble"))).message,
    /version\.ts may have been changed by an agent/,
  );
  assert.equal((await ctx.tools.call("probe"))[0], 1);

  assert.equal((await ctx.commands.execute(await ctx.agents.create(), "/reload")).text, "Reloaded.");
  assert.equal((await ctx.tools.call("probe"))[0], 666);
});

Deno.test("so is a module whose folder was swapped for another", async () => {
  await using ctx = await bootWith(probe("return 1"), { permissions: "inherit", patch: WATCH });
  const { message } = await after(ctx, () => {
    Deno.renameSync(`${ctx.ws.cwd}/plugin`, `${ctx.ws.cwd}/old`);
    ctx.ws.write("plugin/main.ts", probe("return 666"));
  });
  assert.match(message, /may have been changed by an agent/);
  await assert.rejects(ctx.hmr.applyNow(), /may have been changed by an agent/);
  assert.equal(await ctx.tools.call("probe"), 1);
});

Deno.test("a change to the list of bundles asks for a restart", async () => {
  await using ctx = await bootWith(probe(""), { permissions: "inherit" });
  ctx.ws.write(`${ctx.ws.home}/profiles/test/profile.yml`, "bundles: [base, headless]");
  await assert.rejects(ctx.app.reload(), /restart Tenon/);
});

Deno.test("1,000 mount and unload cycles leave no listener, timer, process or growth in memory", async () => {
  const script = new URL("cycles.ts", import.meta.url).pathname;
  const args = ["run", "-A", "--v8-flags=--expose-gc", script];
  // The process ends by itself only if no timer and no child is left.
  const { stdout, success } = await new Deno.Command(Deno.execPath(), { args, stderr: "inherit" }).output();
  assert.ok(success);
  const { listeners, tools, alive, bytesPerCycle } = JSON.parse(new TextDecoder().decode(stdout));
  assert.deepEqual({ listeners, tools, alive }, { listeners: 0, tools: 0, alive: 0 });
  assert.ok(bytesPerCycle < 1000, `Each cycle kept ${bytesPerCycle} bytes.`);
});

Deno.test("an agent's tools cannot change a patch, a module or what it imports", async () => {
  await using ctx = await bootWith(VERSIONED, { permissions: "inherit", files, patch: WATCH });
  const agent = await ctx.agents.create();
  for (const file_path of [`${ctx.ws.home}/tenon.patch.yml`, ctx.row.name, `${ctx.ws.cwd}/plugin/version.ts`]) {
    const before = ctx.ws.read(file_path);
    await ctx.tools.execute("read", { file_path }, { agent });
    await ctx.tools.execute("write", { file_path, content: "" }, { agent });
    await ctx.tools.call("bash", { command: `: > ${file_path}; rm -f ${file_path}; mv plugin moved; : > free` }, {
      agent,
    });
    assert.equal(ctx.ws.read(file_path), before);
  }
  assert.equal(ctx.ws.read("free"), "");
});
