import assert from "node:assert/strict";
import * as fc from "fast-check";
import picomatch from "picomatch/posix.js";
import { globMatcher } from "../../lib/glob/mod.ts";

const joined = (separator, part, maxLength) =>
  fc.array(part, { minLength: 1, maxLength }).map((parts) => parts.join(separator));

Deno.test("a glob matches the paths that picomatch gives it", () => {
  const name = joined("", fc.constantFrom("a", "b", "*a", "b*?", "?", "[ab]", "[!a]", "{a,bb}"), 4);
  const globs = joined("/", fc.oneof(name, fc.constantFrom("*", "**")), 5).filter((glob) => !glob.endsWith("**"));
  const paths = fc.array(joined("/", joined("", fc.constantFrom("a", "b"), 4), 5), { minLength: 40, maxLength: 40 });
  let matched = 0;
  const agrees = (glob, paths) => {
    const regex = picomatch.makeRe(glob, { dot: true, posix: true, fastpaths: false });
    const found = paths.filter(globMatcher(glob));
    assert.deepEqual(found, paths.filter((path) => regex.test(path)));
    matched += found.length;
  };
  fc.assert(fc.property(globs, paths, agrees), { seed: 7, numRuns: 1000 });
  assert.ok(matched > 1000);
});

Deno.test("the longest globs are matched against the longest paths", () => {
  const [long, deep] = ["a".repeat(4000), "a/".repeat(2000)];
  const table = [
    [`${"*a".repeat(2000)}*b`, `${long}b`, long],
    [`${"**/a/".repeat(800)}b`, `${deep}b`, `${deep}c`],
    [`${"**/*a*/".repeat(500)}b`, `${deep}b`, `${deep}c`],
    [`${"*[[a]".repeat(800)}b`, `${"[[a]".repeat(800)}b`, "[[a]".repeat(1000)],
    [`${"{,a}".repeat(40)}b`, "aab", "aac"],
  ];
  for (const [glob, ...paths] of table) assert.deepEqual(paths.map(globMatcher(glob)), [true, false]);
});

Deno.test("a long glob with many choices is refused", () => {
  assert.throws(() => globMatcher("{a,b}".repeat(9) + "*a".repeat(1000)), /too many choices/);
});

Deno.test("a program may list a thousand files in braces", () => {
  const paths = Array.from({ length: 1000 }, (_, n) => `packages/app/src/components/part${n}.tsx`);
  assert.deepEqual([paths[999], "a.tsx"].map(globMatcher(`{${paths}}`)), [true, false]);
});
