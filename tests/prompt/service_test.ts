import assert from "node:assert/strict";
import { boot } from "../support/boot.ts";

Deno.test("sections go by order, a nearer one shadows, and only configured text is expanded", async () => {
  await using ctx = await boot();
  const agent = await ctx.agents.create();
  const own = agent.ctx.get("systemPrompt");
  ctx.systemPrompt.section({ name: "b", order: -200, text: () => "{{cwd}} stays" });
  ctx.systemPrompt.section({ name: "a", order: -200, text: "shadowed" });
  own.section({ name: "a", order: -200, text: "I am {{model}}" });
  assert.match((await own.assemble(agent)).system, /^I am deepseek-flash\n\n\{\{cwd\}\} stays\n\nYou are Tenon/);
  own.section({ name: "all", text: "Only this.", complete: true });
  assert.equal((await own.assemble(agent)).system, "Only this.");
});

Deno.test("an unknown variable in configured text fails the boot", async () => {
  const patch = [{ id: "system-prompt", config: { persona: "Use {{modle}}." } }];
  await assert.rejects(boot({ patch }), /unknown variable \{\{modle\}\}. Did you mean "model"/);
});
