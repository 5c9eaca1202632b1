import assert from "node:assert/strict";
import * as fc from "fast-check";
import { boot } from "../support/boot.ts";

Deno.test("only bodies overlap: policy and results keep their order, and an unsafe call runs alone", async () => {
  await using ctx = await boot({ patch: [{ id: "tools", config: { maxParallelToolCalls: 3 } }] });
  let trace, running, widest = 0;
  ctx.on("tools/pre-execute", (exec, next) => (trace.pre.push(exec.callId), next()));
  ctx.on("tools/post-execute", (exec, _result, next) => (trace.post.push(exec.callId), next()));
  ctx.tools.register({
    name: "work",
    description: "",
    isConcurrencySafe: ({ safe }) => safe,
    async execute(args) {
      running.add(args);
      widest = Math.max(widest, running.size);
      for (let tick = 0; tick <= args.ticks * 40; tick++) await undefined;
      const alone = running.size === 1;
      running.delete(args);
      return args.safe === true || alone;
    },
  });
  const calls = fc.array(
    fc.record({ safe: fc.constantFrom(true, true, true, false, "yes"), ticks: fc.nat(9) }, { noNullPrototype: true }),
  );
  await fc.assert(
    fc.asyncProperty(calls, async (calls) => {
      [trace, running] = [{ pre: [], post: [], done: [] }, new Set()];
      const queue = ctx.tools.queue({ onResult: ({ callId }) => trace.done.push(callId) });
      const results = await Promise.all(
        calls.map((args, index) => queue.submit({ callId: `${index}`, name: "work", arguments: args })),
      );
      const ids = Object.keys(calls);
      assert.deepEqual(trace, { pre: ids, post: ids, done: ids });
      assert.ok(results.every(({ value }) => value === true));
    }),
    { seed: 7 },
  );
  assert.equal(widest, 3);
});

Deno.test("a call whose start cannot be logged does not run, and the queue goes on", async () => {
  await using ctx = await boot();
  const ran = [];
  ctx.tools.register({ name: "work", description: "", execute: (_args, { callId }) => ran.push(callId) });
  const queue = ctx.tools.queue({ onStart: ({ callId }) => assert.notEqual(callId, "a") });
  const outcomes = await Promise.allSettled(["a", "b"].map((callId) => queue.submit({ callId, name: "work" })));
  assert.deepEqual([outcomes.map(({ status }) => status), ran], [["rejected", "fulfilled"], ["b"]]);
});
