import assert from "node:assert/strict";
import { createRoot, messageOf, Registry, Scope } from "tenon";

async function scoped(parent) {
  let inner;
  await parent.plugin({ apply: (ctx) => void (inner = ctx) }, undefined, { scope: new Scope(parent.scope) });
  return inner;
}

Deno.test("an event reaches its scope and those around it in registration order, never siblings", async () => {
  await using root = createRoot();
  const preset = await scoped(root);
  const [agent, sibling] = [await scoped(preset), await scoped(preset)];
  const heard = [];
  for (const [name, ctx] of Object.entries({ agent, root, sibling, preset })) ctx.on("ping", () => heard.push(name));
  sibling.on("ping", () => heard.push("global"), { global: true, prepend: true });
  agent.emit("ping");
  assert.deepEqual(heard.splice(0), ["global", "agent", "root", "preset"]);
  root.emit("ping");
  assert.deepEqual(heard, ["global", "root"]);
});

Deno.test("emit reports each listener's failure and goes on with a snapshot of the rest", async () => {
  const warnings = [];
  await using root = createRoot((message) => warnings.push(message));
  root.on("ping", () => {
    off();
    throw new Error("thrown");
  });
  const off = root.on("ping", () => Promise.reject(new Error("rejected")));
  root.emit("ping");
  await root.settled();
  assert.deepEqual(warnings, ['"root" failed on ping: thrown', '"root" failed on ping: rejected']);
});

Deno.test("serial stops at the first real result", async () => {
  await using root = createRoot();
  for (const result of [undefined, null, false, 0]) root.on("ask", () => Promise.resolve(result));
  root.on("ask", () => assert.fail("reached"));
  assert.equal(await root.serial("ask"), 0);
});

Deno.test("a waterfall wraps, reruns, passes on and short-circuits, and names a listener that does none", async () => {
  await using root = createRoot();
  let runs = 0;
  const run = () => root.waterfall("sum", 10, () => ++runs);
  root.on("sum", async (base, next) => base + await next() + await next());
  root.on("sum", (_base, next) => void next());
  assert.equal(await run(), 13);
  const off = root.on("sum", () => 0);
  assert.deepEqual([await run(), runs], [10, 2]);
  off();
  await root.plugin({ name: "mute", apply: (ctx) => void ctx.on("sum", () => {}) });
  await assert.rejects(run(), /"mute" listens to sum but neither/);
});

Deno.test("a registry's nearest name wins, a duplicate in one layer throws, and a scope may move", async () => {
  await using root = createRoot();
  const [preset, agent] = [await scoped(root), await scoped(root)];
  const registry = new Registry("tool");
  registry.add(root, "a", "global a");
  registry.add(preset, "a", "preset a");
  registry.add(agent, "__proto__", "own");
  assert.throws(() => registry.add(root, "a", "again"), { code: "DUPLICATE_TOOL" });
  assert.deepEqual(registry.list(agent.scope), ["global a", "own"]);
  agent.scope.parent = preset.scope;
  assert.deepEqual(registry.list(agent.scope), ["preset a", "own"]);
  assert.deepEqual([registry.get(agent.scope, "a"), registry.get(root.scope, "constructor")], ["preset a", undefined]);
});

Deno.test("announce reaches every listener in turn, whatever they return", async () => {
  await using root = createRoot();
  const heard = [];
  for (const name of ["first", "second"]) root.on("news", () => Promise.resolve().then(() => heard.push(name)));
  await root.announce("news");
  assert.deepEqual(heard, ["first", "second"]);
});

Deno.test("one scope's registration leaves the listings of the others as they were", async () => {
  await using root = createRoot();
  const [one, other] = [await scoped(root), await scoped(root)];
  const registry = new Registry("tool");
  registry.add(root, "a", "a");
  const before = registry.list(other.scope);
  registry.add(one, "b", "b");
  assert.equal(registry.list(other.scope), before);
});

Deno.test("anything that is thrown has a readable message", () => {
  const thrown = [new Error("a"), { message: "b" }, { kind: "user" }, Object.create(null), undefined];
  assert.deepEqual(thrown.map(messageOf), ["a", "b", "{kind: user}", "{}", "undefined"]);
});
