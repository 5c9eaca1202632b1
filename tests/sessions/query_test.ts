import assert from "node:assert/strict";
import { unzipSync } from "fflate";
import { userMessage } from "../../plugins/core/llm/mod.ts";
import { ask, boot } from "../support/boot.ts";

async function stored(ctx, task, options) {
  const agent = await ctx.agents.create(options);
  await ask(agent, task);
  await agent.dispose();
  return agent.id;
}

const found = async (ctx, phrase, options) =>
  (await ctx.sessionQuery.searchSessions(phrase, options)).hits.map(({ id }) => id);

Deno.test("search finds literal phrases in any script and case, and nothing else", async () => {
  await using ctx = await boot({ script: () => "Noted." });
  const first = await stored(ctx, 'Straße Ärger: 请修复登录问题 "a*b" OR 100% 😀😀');
  const second = await stored(ctx, "abcd bcde");
  for (const phrase of ["ärger", "登录", "登录问题", '"a*b" or', "0%", "äR", "a*", "😀😀", "% 😀"]) {
    assert.deepEqual(await found(ctx, phrase), [first], phrase);
  }
  assert.deepEqual([await found(ctx, "abcde"), await found(ctx, "a_c"), await found(ctx, "D B")], [[], [], [second]]);
  const page = await ctx.sessionQuery.searchSessions("noted", { limit: 1 });
  assert.deepEqual([page.hits[0].matches[0].snippet, page.more], ["Noted.", true]);
});

Deno.test("the index follows growth and deletion, and is rebuilt when damaged", async () => {
  await using ctx = await boot({ script: () => "Noted." });
  const index = `${ctx.ws.home}/sessions/search.db`;
  const id = await stored(ctx, "first");
  assert.deepEqual(await found(ctx, "zebracorn"), []);
  await stored(ctx, "zebracorn", { resume: id });
  assert.deepEqual(await Promise.all([found(ctx, "zebracorn"), found(ctx, "first")]), [[id], [id]]);
  Deno.writeTextFileSync(index, "x".repeat(5000));
  assert.deepEqual(await found(ctx, "zebracorn"), [id]);

  await stored(ctx, "child", { origin: "subagent", parentSession: id });
  await ctx.sessionQuery.remove(id);
  assert.deepEqual(ctx.ws.logs(), []);
  assert.ok(!Deno.readTextFileSync(index).includes("zebracorn"));
});

Deno.test("an ephemeral session is listed and searched while it lives, and leaves nothing", async () => {
  await using ctx = await boot({ script: ["Noted."], flags: { ephemeral: "" } });
  const agent = await ctx.agents.create();
  await ask(agent, "passing thought");
  assert.deepEqual([(await ctx.sessionQuery.listSessions())[0].title, await found(ctx, "thought")], [
    "passing thought",
    [agent.id],
  ]);
  assert.throws(() => Deno.statSync(`${ctx.ws.home}/sessions`), Deno.errors.NotFound);
});

Deno.test("a title is the first words until a rename, and archived sessions can be filtered", async () => {
  await using ctx = await boot({ script: () => "Noted." });
  const titles = async (filter) => (await ctx.sessionQuery.listSessions(filter)).map(({ title }) => title);
  const id = await stored(ctx, " Fix\nthe login ");
  assert.deepEqual(await titles(), ["Fix the login"]);
  await ctx.sessionQuery.rename(id, "Login");
  await stored(ctx, "more", { resume: id });
  await ctx.sessionQuery.archive(id, true);
  assert.deepEqual([await titles({ archived: true }), await titles({ archived: false })], [["Login"], []]);
});

Deno.test("/export saves the raw log with its subagents and images, and overwrites nothing", async () => {
  await using ctx = await boot({ script: () => "Noted." });
  const data = Uint8Array.fromBase64(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  );
  const attachment = await ctx.attachments.saveImage({ data });
  const agent = await ctx.agents.create();
  await ask(agent, userMessage([{ type: "image", attachment }]));
  const child = await stored(ctx, "child", { origin: "subagent", parentSession: agent.id });
  assert.equal((await ctx.commands.execute(agent, "/export my file.zip")).text, `Saved ${ctx.ws.cwd}/my file.zip`);
  const files = unzipSync(Deno.readFileSync(`${ctx.ws.cwd}/my file.zip`));
  assert.deepEqual(Object.keys(files), [
    "session.jsonl",
    `subagents/${child}/session.jsonl`,
    `media/${attachment.id}.png`,
  ]);
  assert.deepEqual(files[`subagents/${child}/session.jsonl`], Deno.readFileSync(ctx.sessionStore.locate(child)));
  assert.match((await ctx.commands.execute(agent, "/export my file.zip")).text, /it exists/);
});

Deno.test("the model's tools reach this folder's sessions and no others", async () => {
  await using ctx = await boot({
    script: () => "Noted.",
    patch: [{ insert: [{ id: "history", name: "sessions/tools" }] }],
  });
  const here = await stored(ctx, "the needle");
  const elsewhere = await stored(ctx, "the needle", { cwd: ctx.ws.user });
  const agent = await ctx.agents.create();
  const { sessions } = await ctx.tools.call("session_search", { query: "needle" }, { agent });
  assert.deepEqual(sessions.map(({ id }) => id), [here]);
  const read = (session_id) =>
    ctx.tools.call("session_event_read", { session_id, seq: sessions[0].matches[0].seq, after: 1 }, { agent });
  assert.match(JSON.stringify((await read(here)).events[0]), /the needle/);
  await assert.rejects(read(elsewhere), /no session .* in this folder/);
});

Deno.test("a damaged log is still listed, and spoils no search of the others", async () => {
  await using ctx = await boot({ script: () => "Noted." });
  const [damaged, sound] = [await stored(ctx, "needle"), await stored(ctx, "needle")];
  const file = ctx.sessionStore.locate(damaged);
  Deno.writeTextFileSync(file, Deno.readTextFileSync(file).replaceAll('"content":[', '"content":[null,'));
  assert.deepEqual([(await ctx.sessionQuery.listSessions()).length, await found(ctx, "needle")], [2, [sound]]);
  assert.match(ctx.warnings.join(), new RegExp(`${damaged} was not searched`));
});
