import assert from "node:assert/strict";
import { ask, boot, logged } from "../support/boot.ts";

async function answered() {
  const ctx = await boot({ script: ["One.", "Two."] });
  const agent = await ctx.agents.create();
  await ask(agent);
  return Object.assign(ctx, { agent, messageId: agent.session.latest("assistant/message").data.message.id });
}

Deno.test("a rating can be made, changed and deleted, each against the version that was seen", async () => {
  await using ctx = await answered();
  const { agent: { id, session }, messageId, messageFeedback: { put, list, delete: remove } } = ctx;
  const count = session.events.length;
  const racers = await Promise.all(["positive", "negative"].map((rating) => put(id, { messageId, rating }, null)));
  const { item } = racers.find(({ ok }) => ok);
  assert.deepEqual(racers.find(({ ok }) => !ok), { ok: false, error: "version-conflict", current: item });

  const changed = await put(id, { messageId, rating: "negative", note: "Terse." }, item.version);
  assert.deepEqual(await list(id), [changed.item]);
  assert.equal((await remove(id, messageId, item.version)).ok, false);
  assert.equal((await remove(id, messageId, changed.item.version)).ok, true);
  assert.deepEqual([await list(id), session.events.length], [[], count]);
});

Deno.test("only an answer can be rated, with a note of bounded size", async () => {
  await using ctx = await answered();
  const good = { messageId: ctx.messageId, rating: "positive" };
  for (const bad of [{ messageId: "nope" }, { rating: "meh" }, { note: "界".repeat(2731) }]) {
    await assert.rejects(ctx.messageFeedback.put(ctx.agent.id, { ...good, ...bad }, null), {
      code: "INVALID_FEEDBACK",
    });
  }
  await assert.rejects(ctx.messageFeedback.list("../credentials"), { code: "INVALID_FEEDBACK" });
});

Deno.test("/feedback is logged and never reaches the model", async () => {
  await using ctx = await answered();
  assert.equal((await ctx.commands.execute(ctx.agent, "/feedback")).ok, false);
  await ctx.commands.execute(ctx.agent, "/feedback too terse");
  await ask(ctx.agent);
  assert.deepEqual(logged(ctx.agent.session, "feedback/record"), [{ text: "too terse" }]);
  assert.doesNotMatch(ctx.model.bodies[1], /terse/);
});
