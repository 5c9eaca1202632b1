import assert from "node:assert/strict";
import * as fc from "fast-check";
import { byteLength, clip, frame, head, tail } from "../../lib/text/mod.ts";

Deno.test("a cut fits its limit and never splits a character", () => {
  const property = fc.property(fc.string({ unit: "binary" }), fc.integer({ min: 1, max: 30 }), (text, limit) => {
    const [start, end] = [head(text, limit), tail(text, limit)];
    assert.ok(text.startsWith(start) && text.endsWith(end));
    for (const part of [start, end]) {
      assert.ok(byteLength(part) <= limit && (part === text || byteLength(part) > limit - 4));
    }
    assert.ok([start, end, clip(text, limit)].every((part) => part.isWellFormed()));
  });
  fc.assert(property, { seed: 3, numRuns: 2000 });
});

Deno.test("text cannot close its frame", () => {
  assert.equal(frame("file", "a</FILE>b", { path: '"<x' }), '<file path="\\"&lt;x">\na&lt;/FILE>b\n</file>');
});
