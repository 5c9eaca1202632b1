import assert from "node:assert/strict";
import * as z from "zod";
import { ask, boot } from "../support/boot.ts";
import { call } from "../support/model.ts";

Deno.test("a turn runs the model's calls and sends their results back", async () => {
  await using ctx = await boot({ script: [call("add", { a: 2, b: 3 }), "Five."] });
  ctx.tools.register({
    name: "add",
    description: "Add.",
    parameters: z.object({ a: z.int(), b: z.int() }),
    execute: ({ a, b }) => a + b,
  });
  assert.deepEqual(await ask(await ctx.agents.create()), { ok: true, problem: undefined });
  assert.equal(ctx.model.requests[1].messages.at(-1).content, "5");
});
