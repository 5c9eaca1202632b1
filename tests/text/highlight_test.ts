import assert from "node:assert/strict";
import * as fc from "fast-check";
import { highlight, highlightDiff } from "../../lib/highlight/mod.ts";

const marked = (lines) => lines.map((spans) => spans.filter(({ kind }) => kind).map((s) => `${s.kind} ${s.text}`));

Deno.test("highlighting keeps every character of any text", () => {
  const parts = fc.constantFrom(
    ...`<span class="x">|</span>|&amp;|&|"|'|\`|\${|}|/*|*/|#|\n| |if|木|<a b="`.split("|"),
  );
  const languages = fc.constantFrom("ts", "html", "python", "bash", "md", "diff", "constructor", "");
  fc.assert(
    fc.property(fc.array(parts), languages, (parts, language) => {
      const lines = highlight(parts.join(""), language).map((spans) => spans.map(({ text }) => text).join(""));
      assert.equal(lines.join("\n"), parts.join(""));
    }),
    { seed: 3, numRuns: 300 },
  );
});

Deno.test("the grammar is chosen by a name, the label of a fence or a path, and an unknown one marks nothing", () => {
  for (const language of ["python", "py title=a", "Python:a.py", "src/my file.py", "C:\\a\\b.PY"]) {
    assert.deepEqual(marked(highlight("7 // 2 # half", language)), [["number 7", "number 2", "comment # half"]]);
  }
  assert.deepEqual(marked(highlight("FROM a", "docker/Dockerfile")), [["keyword FROM"]]);
  assert.deepEqual(marked(highlight("if 1", "notes.unknown")), [[]]);
});

Deno.test("each side of each hunk of a diff is read on its own", () => {
  const lines = [["removed", "/* if"], ["added", "if"], ["same", "else"], ["hunk", "@@ 1"], ["removed", "do"]];
  assert.deepEqual(
    marked(highlightDiff(lines.map(([kind, text]) => ({ kind, text })), "a.c")),
    [["comment /* if"], ["keyword if"], ["keyword else"], [], ["keyword do"]],
  );
});
