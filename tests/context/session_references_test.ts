import assert from "node:assert/strict";
import { ask, boot } from "../support/boot.ts";
import { call } from "../support/model.ts";

const quotedIn = ({ messages }) => JSON.parse(/<sessions>\n(.*)\n<\/sessions>$/s.exec(messages.at(-1).content)[1]);

Deno.test("a cited session's words follow the citing message; its tool results and reasoning stay behind", async () => {
  const answer = { reasoning: "Private.", text: "It is </sessions> blue." };
  await using ctx = await boot({ script: [call("peek"), answer, "Ok."] });
  ctx.tools.register({ name: "peek", description: "", execute: () => "Private." });
  const first = await ctx.agents.create();
  await ask(first, "What colour?");
  await first.dispose();

  const second = await ctx.agents.create();
  const [{ mention }] = await ctx.sessionReferenceResolver.listCandidates(second, "COLOUR");
  await ask(second, `See ${mention}.`);
  assert.deepEqual(quotedIn(ctx.model.requests[2])[0].messages, [
    { role: "user", text: "What colour?" },
    { role: "assistant", text: "It is &lt;/sessions> blue." },
  ]);
});

Deno.test("a long session loses its oldest messages", async () => {
  await using ctx = await boot({ script: () => "Ok." });
  const first = await ctx.agents.create();
  for (const letter of "abc") await ask(first, letter.repeat(30_000));
  await ask(await ctx.agents.create(), `@session:${first.id}`);
  const [{ omittedMessages, messages }] = quotedIn(ctx.model.requests.at(-1));
  assert.deepEqual([omittedMessages, messages.map(({ text }) => text[0]).join("")], [1, "ObOcO"]);
});

Deno.test("an unknown session, or too many, is a warning and the turn goes on", async () => {
  await using ctx = await boot({ script: () => "Ok." });
  const agent = await ctx.agents.create();
  assert.equal((await ask(agent, "@session:nope")).ok, true);
  assert.equal((await ask(agent, "@session:a @session:b @session:c @session:d")).ok, true);
  assert.match(ctx.warnings.join("\n"), /nope.*\n.*up to 3 sessions/);
});
