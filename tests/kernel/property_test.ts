import assert from "node:assert/strict";
import * as fc from "fast-check";
import { createRoot, Registry } from "tenon";

const SERVICES = ["a", "b", "c"];
const ticks = fc.nat(4);
const { plugin } = fc.letrec((tie) => ({
  plugin: fc.record({
    inject: fc.subarray(SERVICES, { maxLength: 2 }),
    provide: fc.subarray(SERVICES, { maxLength: 2 }),
    isolate: fc.subarray(SERVICES, { maxLength: 1 }),
    fails: fc.constantFrom(false, false, false, true),
    disposerThrows: fc.boolean(),
    ticks,
    children: fc.oneof({ maxDepth: 2 }, fc.constant([]), fc.array(tie("plugin"), { maxLength: 2 })),
  }),
}));
const step = fc.record({
  action: fc.constantFrom("mount", "mount", "dispose", "restart"),
  plugin,
  pick: fc.nat(),
  ticks,
});

async function wait(count) {
  while (count--) await undefined;
}

Deno.test("after any mounts, failures and unloads, nothing is left and every disposer ran once", async () => {
  const property = fc.asyncProperty(fc.array(step, { maxLength: 25, size: "max" }), async (steps) => {
    const root = createRoot(() => {});
    const registry = new Registry("entry");
    const disposals = [];
    const fibers = [];
    const violations = [];

    const mount = (parent, spec) => {
      const apply = async (ctx) => {
        const index = disposals.push(0) - 1;
        const own = { alive: true };
        const used = spec.inject.map((name) => ctx[name]);
        ctx.effect(() => async () => {
          await wait(spec.ticks);
          if (!used.every(({ alive }) => alive)) violations.push("a provider was undone before its dependant");
          own.alive = false;
          disposals[index]++;
          if (spec.disposerThrows) throw new Error("disposer");
        });
        ctx.on("ping", () => {});
        registry.add(ctx, Symbol(), index);
        for (const name of spec.provide) ctx.provide(name, own);
        for (const child of spec.children) mount(ctx, child);
        await wait(spec.ticks);
        if (spec.fails) throw new Error("apply");
      };
      const isolate = Object.fromEntries(spec.isolate.map((name) => [name, "box"]));
      fibers.push(parent.plugin({ inject: spec.inject, apply }, undefined, { isolate }));
    };

    for (const { action, plugin, pick, ticks } of steps) {
      if (action === "mount") mount(root, plugin);
      else fibers[pick % fibers.length]?.[action]().catch(() => {});
      await wait(ticks * 3);
    }
    await root.settled();
    for (const fiber of fibers.filter(({ state }) => state === "ACTIVE" || state === "PENDING")) {
      assert.equal(fiber.state, fiber.missing().length ? "PENDING" : "ACTIVE");
    }
    assert.equal(registry.list(root.scope).length, fibers.filter(({ state }) => state === "ACTIVE").length);

    await root.dispose();
    assert.deepEqual(violations, []);
    assert.deepEqual(disposals, disposals.map(() => 1));
    assert.deepEqual(fibers.filter(({ state }) => state !== "DISPOSED"), []);
    assert.deepEqual([root.listeners("ping"), registry.list(root.scope), SERVICES.filter((name) => root.get(name))], [
      [],
      [],
      [],
    ]);
  });
  await fc.assert(property, { seed: 20270102, numRuns: 1500 });
});
