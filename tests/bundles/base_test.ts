import assert from "node:assert/strict";
import { product } from "../../bundles/product.ts";
import { compose, enabled } from "../../kernel/boot/compose.ts";
import { ask, boot } from "../support/boot.ts";

/** What a task cannot be done without. */
const ESSENTIAL = ["sessions", "llm", "llm-deepseek", "credentials", "tools", "agents", "system-prompt", "agent-loop"];

const rows = enabled(compose([{ source: "base", operations: product.bundles.base }], assert.fail));

for (const { id } of rows.filter(({ id }) => !ESSENTIAL.includes(id))) {
  Deno.test(`base does a task without the row ${id} and those that the boot says need it`, async () => {
    const without = async (ids) => {
      try {
        return await boot({ script: ["Done."], patch: ids.map((id) => ({ id, disabled: true })) });
      } catch (error) {
        const dependants = [...error.message.matchAll(/row "(.+?)": nothing provides/g)].map(([, id]) => id);
        assert.ok(dependants.length && !dependants.some((id) => ESSENTIAL.includes(id)), error.message);
        return without([...ids, ...dependants]);
      }
    };
    await using ctx = await without([id]);
    assert.deepEqual([(await ask(await ctx.agents.create())).ok, ctx.warnings], [true, []]);
  });
}
