import assert from "node:assert/strict";
import { win32 } from "node:path";
import * as fc from "fast-check";

/** A second copy of the module, which takes this system for Windows while it loads. */
async function pathsOnWindows() {
  const own = Object.getOwnPropertyDescriptor(Deno, "build");
  Object.defineProperty(Deno, "build", { value: { ...Deno.build, os: "windows" }, configurable: true });
  try {
    return await import("../../kernel/boot/paths.ts?windows");
  } finally {
    Object.defineProperty(Deno, "build", own);
  }
}
const { fileUrl, pathOf, resolve, within } = await pathsOnWindows();

Deno.test("on Windows a path resolves as Node resolves it, on drives and on shares", () => {
  const names = fc.array(fc.constantFrom("a", "b c", "é", ".", ".."), { maxLength: 4 });
  const path = (...roots) =>
    fc.tuple(fc.constantFrom(...roots), names, fc.constantFrom("/", "\\")).map(([root, names, by]) =>
      root + names.join(by)
    );
  const absolute = ["C:\\", "c:/", "D:\\", "\\\\server\\share\\"];
  const resolvesAlike = (base, path) => {
    const expected = win32.resolve(base, path).replaceAll("\\", "/").replace(/^c:/, "C:");
    assert.equal(resolve(base, path), expected);
    assert.equal(pathOf(fileUrl(expected)), expected);
  };
  fc.assert(fc.property(path(...absolute), path(...absolute, "", "\\"), resolvesAlike), { seed: 1, numRuns: 500 });
});

Deno.test("on Windows a folder holds its files under every spelling, and no others", () => {
  assert.ok(within("C:/Work/app", "c:\\work\\APP\\a.ts"));
  assert.ok(within("//server/share/app", "\\\\?\\UNC\\server\\share\\app\\a.ts"));
  assert.ok(within("C:/work", "\\\\?\\C:\\work\\a.ts"));
  assert.ok(!within("C:/work/app", "C:/work/app2"));
  assert.ok(!within("/server/share", resolve("C:/", "\\\\server\\share\\a.ts")));
});
