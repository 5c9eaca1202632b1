import assert from "node:assert/strict";
import { createRoot } from "tenon";
import * as z from "zod";

const provider = (name, value, trace = []) => ({
  name: `${name} provider`,
  apply(ctx) {
    ctx.effect(() => () => trace.push(`${name} gone`));
    ctx.provide(name, value);
  },
});

Deno.test("a fiber waits for its services, unloads with their provider and returns with the next", async () => {
  await using root = createRoot();
  const trace = [];
  const consumer = await root.inject(["db"], (ctx) => {
    trace.push(`up with ${ctx.db.id}`);
    return () => trace.push(`down with ${ctx.db.id}`);
  });
  assert.deepEqual([consumer.state, consumer.missing()], ["PENDING", ["db"]]);

  const first = await root.plugin(provider("db", { id: 1 }, trace));
  await root.settled();
  const leaving = first.dispose();
  assert.equal(root.get("db"), undefined);
  await leaving;
  assert.equal(consumer.state, "PENDING");

  await root.plugin(provider("db", { id: 2 }));
  await root.settled();
  assert.deepEqual(trace, ["up with 1", "down with 1", "db gone", "up with 2"]);
});

Deno.test("disposers run newest first, each awaited, and one that throws stops no other", async () => {
  const warnings = [];
  const trace = [];
  await using root = createRoot((message) => warnings.push(message));
  const fiber = await root.plugin({
    name: "tidy",
    apply(ctx) {
      ctx.effect(() => () => trace.push("first"));
      ctx.effect(() => () => Promise.reject(new Error("stuck")));
      ctx.effect(() => () => Promise.resolve().then(() => trace.push("last")));
    },
  });
  await Promise.all([fiber.dispose(), fiber.dispose()]);
  assert.deepEqual(trace, ["last", "first"]);
  assert.deepEqual(warnings, ['"tidy" failed to clean up an effect: stuck']);
});

Deno.test("disposal waits for a running apply and for an effect's setup", async () => {
  await using root = createRoot();
  const [entered, gate] = [Promise.withResolvers(), Promise.withResolvers()];
  const trace = [];
  const fiber = root.plugin({
    async apply(ctx) {
      ctx.effect(() => gate.promise.then(() => () => trace.push("setup undone")));
      entered.resolve();
      await gate.promise;
      return () => trace.push("apply undone");
    },
  });
  await entered.promise;
  const disposed = fiber.dispose();
  gate.resolve();
  await disposed;
  assert.deepEqual([trace, fiber.state], [["apply undone", "setup undone"], "DISPOSED"]);
});

Deno.test("a throw in apply undoes everything, children too, and new config tries again", async () => {
  await using root = createRoot();
  const fiber = root.plugin({
    Config: z.object({ works: z.boolean().default(false) }),
    async apply(ctx, { works }) {
      await ctx.plugin(provider("db", {}));
      if (!works) throw new Error("broken");
    },
  });
  await assert.rejects(async () => await fiber, /broken/);
  assert.deepEqual([fiber.state, root.get("db")], ["FAILED", undefined]);

  await fiber.restart({ works: true });
  await assert.rejects(fiber.restart({ work: true }), /unknown key "work". Did you mean "works"\?/);
  assert.deepEqual([fiber.state, root.get("db")], ["ACTIVE", {}]);
});

Deno.test("a context that has been unloaded can register nothing, even through a service that it kept", async () => {
  await using root = createRoot();
  const entries = new Set();
  root.provide(
    "list",
    (caller) => ({ add: (item) => caller.effect(() => (entries.add(item), () => entries.delete(item))) }),
  );
  let add;
  const fiber = await root.inject(["list"], (ctx) => void ({ add } = ctx.list));
  add("kept");
  assert.deepEqual([...entries], ["kept"]);
  await fiber.dispose();
  assert.deepEqual([...entries], []);
  assert.throws(() => add("late"), { code: "INACTIVE_EFFECT" });
});

Deno.test("a service must be injected to be read, and has one provider in a realm", async () => {
  await using root = createRoot();
  await root.plugin(provider("db", { id: 1 }));
  await assert.rejects(
    async () => await root.plugin({ name: "lazy", apply: (ctx) => void ctx.db }),
    /add "db" to its inject/,
  );
  await assert.rejects(async () => await root.plugin(provider("db", {})), /"db provider" already does/);
});

Deno.test("an isolated service is private with no fallback, and equal labels share one", async () => {
  await using root = createRoot();
  await root.plugin(provider("db", { id: "outer" }));
  await root.plugin(provider("db", { id: "shared" }), undefined, { isolate: { db: "x" } });
  const seen = [];
  const reader = { inject: ["db"], apply: (ctx) => void seen.push(ctx.db.id) };
  const alone = await root.plugin(reader, undefined, { isolate: { db: true } });
  await root.plugin(reader, undefined, { isolate: { db: "x" } });
  await root.plugin(reader);
  assert.deepEqual([alone.state, seen], ["PENDING", ["shared", "outer"]]);
});

Deno.test("a sealed subtree uses outer services but provides only those that it isolates", async () => {
  await using root = createRoot();
  await root.plugin(provider("log", {}));
  const subtree = (isolate) => ({
    inject: ["log"],
    apply: async (ctx) => void await ctx.plugin(provider("db", {}), undefined, { isolate }),
  });
  await assert.rejects(
    async () => await root.plugin(subtree(), undefined, { sealed: true }),
    /add isolate: \{db: true\}/,
  );
  assert.equal((await root.plugin(subtree({ db: true }), undefined, { sealed: true })).state, "ACTIVE");
});
