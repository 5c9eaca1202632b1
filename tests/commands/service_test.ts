import assert from "node:assert/strict";
import { boot, logged } from "../support/boot.ts";

Deno.test("a command is run and logged, an unknown one fails, and a path is left to the model", async () => {
  await using ctx = await boot();
  ctx.commands.register({ name: "shout", description: "", execute: ({ input }) => input.toUpperCase() });
  const agent = await ctx.agents.create();
  const run = (line) => ctx.commands.execute(agent, line);
  assert.deepEqual(await run("/shout a\nb"), { ok: true, text: "A\nB" });
  assert.deepEqual(await run("/shuot"), {
    ok: false,
    text: 'There is no command /shuot. Did you mean "/shout"?',
    unknown: true,
  });
  assert.equal(await run("/usr/bin is empty"), undefined);
  assert.deepEqual(logged(agent.session, "command/run"), [{ name: "shout", input: "a\nb" }]);
  assert.deepEqual(agent.session.deriveMessages(), []);
});
