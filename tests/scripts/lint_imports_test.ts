import assert from "node:assert/strict";
import plugin from "../../scripts/lint_imports.ts";
import { ROOT } from "../support/workspace.ts";

for (
  const [file, source, allowed] of [
    ["plugins/fs/tools.ts", 'import "../llm/mod.ts"; import "./_edit.ts"; import "zod";', true],
    ["plugins/fs/tools.ts", 'import "./local.ts";', false],
    ["plugins/fs/tools.ts", 'await import("../llm/_adapter.ts");', false],
    ["plugins/fs/tools.ts", 'export * from "node:fs";', false],
    ["plugins/fs/tools.ts", 'Deno.readTextFileSync("a");', false],
    ["plugins/fs/local.ts", 'Deno.readTextFileSync("a");', true],
    ["kernel/boot/app.ts", 'import "../../plugins/fs/mod.ts";', false],
    ["kernel/fiber.ts", 'import "./boot/mod.ts";', false],
    ["tests/a_test.ts", 'import "jsr:@std/yaml";', false],
  ]
) {
  Deno.test(`${file} ${allowed ? "may" : "may not"} hold ${source}`, () => {
    assert.equal(Deno.lint.runPlugin(plugin, `${ROOT}/${file}`, source).length, allowed ? 0 : 1);
  });
}
