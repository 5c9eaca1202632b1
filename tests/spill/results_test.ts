import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { textOf } from "../../plugins/core/llm/mod.ts";
import { boot } from "../support/boot.ts";

const LONG = `first ${"界😀".repeat(20_000)} last`;

async function start(options = {}, header = {}) {
  const ctx = await boot(options);
  ctx.tools.register({ name: "long", description: "Long.", execute: () => LONG });
  const agent = await ctx.agents.create(header);
  const run = (name = "long", args = {}, direct = true) => ctx.tools.execute(name, args, { agent, direct });
  return Object.assign(ctx, { agent, run });
}
const locatorIn = ({ content }) => /saved in (\S+);/.exec(textOf(content))?.[1];

Deno.test("a long result becomes head, tail and a private file that read can open", async () => {
  await using ctx = await start();
  const result = await ctx.run();
  const text = textOf(result.content);
  assert.ok(Buffer.byteLength(text) <= 50_000 && Buffer.byteLength(text) > 49_000);
  assert.match(text, /^first [界😀]+\n\[… \d+ bytes cut\. .*\]\n[界😀]+ last$/u);
  assert.equal(result.value, LONG);
  assert.equal(Deno.statSync(locatorIn(result)).mode & 0o777, 0o600);
  assert.equal((await ctx.run("read", { file_path: locatorIn(result) }, false)).value.text, LONG);
});

Deno.test("nothing spills for a program's call or in a session that runs a person's program", async () => {
  await using ctx = await start({}, { origin: "code" });
  assert.equal(textOf((await ctx.run()).content), LONG);
  await ctx.tools.call("long", {}, { agent: await ctx.agents.create() });
  assert.equal(existsSync(`${ctx.ws.home}/spill`), false);
});

Deno.test("what a listener redacted stays out of the file", async () => {
  await using ctx = await start();
  ctx.on("tools/post-execute", () => ({ kind: "accept", content: LONG.replace("first", "*****") }));
  assert.match(Deno.readTextFileSync(locatorIn(await ctx.run())), /^\*{5} /);
});

Deno.test("a failure to store keeps the original", async () => {
  await using ctx = await start();
  ctx.ws.write(`${ctx.ws.home}/spill`, "a file in the folder's place");
  assert.equal(textOf((await ctx.run()).content), LONG);
});

Deno.test("glob and grep listings that were cut are whole in a file", async () => {
  const names = Array.from({ length: 300 }, (_, n) => `f${1000 + n}.txt`);
  await using ctx = await start({ files: Object.fromEntries(names.map((name) => [name, "needle\n"])) });
  const linesOf = async (...call) => Deno.readTextFileSync(locatorIn(await ctx.run(...call))).trimEnd().split("\n");
  assert.deepEqual(await linesOf("glob", { pattern: "*.txt" }), names);
  assert.deepEqual(await linesOf("grep", { pattern: "needle" }), names.map((name) => `${name}:1:needle`));
  assert.equal(locatorIn(await ctx.run("glob", { pattern: "f10*.txt" })), undefined);
});

Deno.test("100 MB can be streamed, and goes with a session that is not stored", async () => {
  await using ctx = await start({ flags: { ephemeral: true } });
  const writer = ctx.spillStore.open(ctx.agent.id);
  for (let count = 0; count < 100; count++) await writer.write(new Uint8Array(1e6));
  const { locator, bytes } = await writer.close();
  assert.deepEqual([bytes, Deno.statSync(locator).size], [1e8, 1e8]);
  await ctx.agent.dispose();
  assert.equal(existsSync(locator), false);
});

Deno.test("a stored session's files outlast its agent", async () => {
  await using ctx = await start({ script: ["Hi."] });
  ctx.agent.followup("Hello.");
  await ctx.agent.whenIdle();
  const locator = locatorIn(await ctx.run());
  await ctx.agent.dispose();
  assert.equal(Deno.readTextFileSync(locator), LONG);
});

Deno.test("a fork of a fork can read the first session's files, and a stranger cannot", async () => {
  await using ctx = await start();
  const file_path = locatorIn(await ctx.run());
  const fork = await ctx.agents.create({ fork: { id: ctx.agent.id } });
  const read = async (options) => ctx.tools.call("read", { file_path }, { agent: await ctx.agents.create(options) });
  assert.equal((await read({ fork: { id: fork.id } })).text, LONG);
  await assert.rejects(read({}), { code: "FS_SANDBOX_DENIED" });
});

Deno.test("files go with the last stored session that inherits them", async () => {
  await using ctx = await start();
  const locator = locatorIn(await ctx.run());
  const fork = await ctx.agents.create({ fork: { id: ctx.agent.id } });
  for (const [agent, kept] of [[ctx.agent, true], [fork, false]]) {
    await agent.dispose();
    await ctx.sessionStore.remove(agent.id);
    assert.equal(existsSync(locator), kept);
  }
});

Deno.test("an ephemeral run of a stored session removes its own files and no others", async () => {
  await using stored = await start();
  const old = locatorIn(await stored.run());
  await stored.agent.dispose();
  await using ctx = await start({ ws: stored.ws, flags: { ephemeral: true } }, { resume: stored.agent.id });
  const fresh = locatorIn(await ctx.run());
  await ctx.agent.dispose();
  assert.deepEqual([old, fresh].map(existsSync), [true, false]);
});
