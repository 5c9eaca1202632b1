/** The parsers and byte arithmetic of the file tools, against git, `diff` and the plain way to do each. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { applyPatch } from "diff";
import * as fc from "fast-check";
import { unifiedDiff } from "../../plugins/execution/fs/_diff.ts";
import { applyEdit } from "../../plugins/execution/fs/_edit.ts";
import { literalsOf } from "../../plugins/machines/fs/_regex.ts";
import { localFiles } from "../../plugins/machines/fs/mod.ts";
import { workspace } from "../support/workspace.ts";

const RUNS = Number(Deno.env.get("FUZZ") ?? 1);
const made = (parts, maxLength, minLength = 0) =>
  fc.array(fc.constantFrom(...parts), { minLength, maxLength, size: "max" }).map((chosen) => chosen.join(""));
const bytes = (text) => new TextEncoder().encode(text);

Deno.test("glob leaves out what git ignores", async () => {
  const names = ["a", "ab", ".b", "a.b", "a b", "(a)", "a+", "{a}", "[a]"];
  const folders = ["", "d/", "d/d/", "d/b/", "b/", "b/d/", "d/b/d/"];
  using ws = workspace(Object.fromEntries(folders.flatMap((folder) => names.map((name) => [folder + name, ""]))));
  const git = (...args) => execFileSync("git", ["-c", "core.excludesFile=", ...args], { cwd: ws.cwd, stdio: "pipe" });
  git("init");
  const part = made(
    ["a", "b", "d", "*", "?", ".", "[ab]", "[!a]", "[a-c]", "(a)", "+", "{a}", "\\[a]", " ", "[a]"],
    2,
    1,
  );
  const rule = fc.tuple(
    fc.constantFrom("", "", "!", "/", "!/", "#"),
    fc.array(fc.oneof(part, fc.constantFrom("**", "d", "b")), { minLength: 1, maxLength: 3 }),
    fc.constantFrom("", "", "/", " "),
  ).map(([start, parts, end]) => start + parts.join("/") + end);
  const file = fc.array(rule, { maxLength: 5 }).map((rules) => `${rules.join("\n")}\n`);
  await fc.assert(
    fc.asyncProperty(file, file, async (outer, inner) => {
      ws.write(".gitignore", outer);
      ws.write("d/.gitignore", inner);
      const expected = `${git("ls-files", "-zo", "--exclude-standard")}`.split("\0").slice(0, -1).sort();
      assert.deepEqual((await localFiles(ws.cwd).glob("**")).items, expected);
    }),
    { seed: 1, numRuns: 200 * RUNS },
  );
});

Deno.test("sifting by literals never drops a line that the regex matches", () => {
  const tokens =
    "a b ab | ( ) (?: (?! (?<= * + ? {0,1} {2} { } ] . ^ $ \\. \\| \\b \\x61 \\u0062 [a|] [^\\]] \\1 \\\\ / é";
  const lines = fc.array(made([..."aab.|{}]\\/é"], 6), { minLength: 30, maxLength: 30 });
  fc.assert(
    fc.property(made(tokens.split(" "), 6), fc.constantFrom("", "u"), lines, (source, flags, lines) => {
      let regex;
      try {
        regex = new RegExp(source, flags);
      } catch {
        return;
      }
      const literals = literalsOf(regex);
      for (const line of lines.filter((line) => literals.length && regex.test(line))) {
        assert.ok(literals.some((literal) => line.includes(literal)), line);
      }
    }),
    { seed: 1, numRuns: 3000 * RUNS },
  );
  assert.deepEqual(literalsOf(/foo\.bars?\(|^\s*(a|b)+class/), ["foo.bar", "class"]);
});

Deno.test("an edit does to a CRLF file what it does to the same file with LF", () => {
  const text = (max, min) => made(["a", "b", "é", "\n"], max, min);
  fc.assert(
    fc.property(text(30, 0), text(3, 1), text(3, 0), (rest, old_string, new_string) => {
      const file = `${rest}${old_string}\n`;
      fc.pre(old_string !== new_string);
      for (const ending of ["\n", "\r\n"]) {
        const edit = { file_path: "f", old_string, new_string, replace_all: true };
        assert.deepEqual(
          applyEdit(bytes(file.replaceAll("\n", ending)), edit).bytes,
          bytes(file.split(old_string).join(new_string).replaceAll("\n", ending)),
        );
      }
    }),
    { seed: 1, numRuns: 1000 * RUNS },
  );
});

Deno.test("a diff applies to the old text, at the lines that it names, and gives the new", () => {
  const text = made(["a", "é", "è", "\n", "\n"], 20);
  fc.assert(
    fc.property(text, text, text, text, (start, old, now, end) => {
      const [before, after] = [start + old + end, start + now + end];
      const diff = unifiedDiff("f", bytes(before), bytes(after));
      assert.equal(applyPatch(before, diff), after);
      for (const [, line, first] of diff.matchAll(/^@@ -(\d+).*\n[ -](.*)/gm)) {
        assert.equal(before.split("\n")[line - 1], first);
      }
    }),
    { seed: 1, numRuns: 1000 * RUNS },
  );
});
