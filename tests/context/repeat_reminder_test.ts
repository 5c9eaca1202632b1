import assert from "node:assert/strict";
import { ask, boot } from "../support/boot.ts";
import { call } from "../support/model.ts";

/** Runs the turns, and returns the numbers of the requests that end in a reminder. */
async function reminded(turns, setUp = () => {}) {
  const patch = [{ id: "repeat-reminder", config: { exclude: ["poll"] } }];
  await using ctx = await boot({ script: turns.flatMap((calls) => [...calls, "Done."]), patch });
  for (const name of ["probe", "poll"]) ctx.tools.register({ name, description: "", execute: () => "same" });
  setUp(ctx);
  const agent = await ctx.agents.create();
  for (const _ of turns) assert.equal((await ask(agent)).ok, true);
  return ctx.model.requests.flatMap(({ messages }, index) => /in a row/.test(messages.at(-1).content) ? [index] : []);
}
const probes = (count) =>
  Array.from({ length: count }, (_, n) => call("probe", n % 2 ? { a: 1, b: 2 } : { b: 2, a: 1 }));

Deno.test("the third, fifth and eighth equal call get a reminder, whatever the order of keys", async () => {
  assert.deepEqual(await reminded([probes(10)]), [3, 5, 8]);
});

Deno.test("denied calls count, and excluded tools are invisible", async () => {
  const deny = (ctx) => ctx.tools.guard(() => "No.");
  assert.deepEqual(await reminded([[...probes(2), ...Array(3).fill(call("poll")), ...probes(1)]], deny), [6]);
});

Deno.test("another call, or a person's message, starts the count again", async () => {
  assert.deepEqual(await reminded([[...probes(2), call("probe"), ...probes(2)], probes(2)]), []);
});

Deno.test("calls that never reach a tool count too", async () => {
  assert.deepEqual(await reminded([Array(3).fill(call("no_such_tool")), Array(3).fill(call("read", "{"))]), [3, 7]);
});
