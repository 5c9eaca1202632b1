import assert from "node:assert/strict";
import * as fc from "fast-check";
import { snapshot } from "tenon";

Deno.test("a snapshot is what JSON would carry, frozen", () => {
  const survives = (text) => assert.equal(JSON.stringify(snapshot(JSON.parse(text))), JSON.stringify(JSON.parse(text)));
  fc.assert(fc.property(fc.json(), survives), { seed: 1, examples: [['{"__proto__":{"a":1}}']] });
  const copy = snapshot({ gone: undefined, list: [{ half: "\ud83d" }] });
  assert.deepEqual(copy, { list: [{ half: "\ufffd" }] });
  assert.ok(Object.isFrozen(copy.list[0]));
});

Deno.test("what JSON would alter is refused", () => {
  const cycle = [];
  cycle.push(cycle);
  for (const value of [NaN, 1n, () => {}, new Map(), new Date(), [undefined], cycle]) {
    assert.throws(() => snapshot({ value }), { code: "NOT_JSON" });
  }
});
