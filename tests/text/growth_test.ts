/** A parser that is slower than linear would take minutes over each of these inputs, or fill the memory. */
import assert from "node:assert/strict";
import { commandsIn } from "../../lib/commands/mod.ts";
import { parseConfig } from "../../lib/git/_config.ts";
import { parseIndex } from "../../lib/git/mod.ts";
import { lex } from "../../lib/markdown/mod.ts";
import { NOTHING, withRules } from "../../plugins/machines/fs/_gitignore.ts";
import { matcher } from "../../plugins/machines/fs/_glob.ts";

Deno.test("a command is found inside a hundred wrappers and substitutions", () => {
  assert.ok(commandsIn(`${"eval $(".repeat(100)}rm -rf a${")".repeat(100)}`).includes("rm -rf a"));
  assert.ok(commandsIn(`${"eval <(".repeat(100)}rm -rf a`).includes("rm -rf a"));
  assert.ok(commandsIn(`${"env $'<(".repeat(4000)}rm -rf a`).includes("rm -rf a"));
});

Deno.test("git's config is read past a line of brackets that never close", () => {
  assert.deepEqual(parseConfig(`${"[a".repeat(5e5)}\n[core]\nbare = true`), [{ key: "core.bare", value: "true" }]);
});

Deno.test("git's index is read no further than a name that no system has", () => {
  const [count, size] = [3000, 66];
  const bytes = new Uint8Array(12 + count * size);
  bytes.set(new TextEncoder().encode("DIRC\0\0\0\x04"));
  new DataView(bytes.buffer).setUint32(8, count);
  // Each name is the last one and two more letters.
  for (let entry = 1; entry <= count; entry++) bytes.set([97, 97], 12 + entry * size - 3);
  assert.equal(parseIndex(bytes, 20).names.at(-1).length, 4096);
});

Deno.test("Markdown with no blank line is read whole", () => {
  const tokens = lex("a\n```\nb\n```\nc\n# d\n".repeat(20_000));
  assert.equal(tokens.filter(({ type }) => type === "heading").length, 20_000);
});

Deno.test("a glob that ends in backslashes is refused", () => {
  assert.throws(() => matcher(`*${"\\".repeat(6)}`), { code: "FS_INVALID_PATTERN" });
});

Deno.test("an ignore file works with a rule of many stars, and beside a line that is longer than any path", () => {
  const ignores = withRules(NOTHING, "/", `${"*a".repeat(20)}b\n${"c".repeat(100_000)}`);
  const names = ["a".repeat(200), `${"ax".repeat(99)}ab`];
  assert.deepEqual(names.map((name) => ignores(`/${name}`, name, false)), [false, true]);
});
