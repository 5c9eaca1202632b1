import assert from "node:assert/strict";
import { ask, boot } from "../support/boot.ts";

Deno.test("a turn that comes to no step spends none of the budget", async () => {
  await using ctx = await boot({ script: ["Ok."], flags: { "max-steps": 1 } });
  const agent = await ctx.agents.create();
  for (const decision of [{ kind: "reject" }, { kind: "enter", messages: [] }]) {
    const off = ctx.on("agent/pre-step", () => (off(), decision));
    await ask(agent);
  }
  assert.equal((await ask(agent)).ok, true);
  assert.match((await ask(agent)).problem, /budget of 1 steps/);
});
