import assert from "node:assert/strict";
import plugin from "../../scripts/lint_imports.ts";
import { ROOT } from "../support/workspace.ts";

const TOOLS = "plugins/execution/fs/tools.ts";

for (
  const [file, source, allowed] of [
    [TOOLS, 'import "../../core/llm/mod.ts"; import "./_edit.ts"; import "zod";', true],
    [TOOLS, 'import "./read_before_edit.ts";', false],
    [TOOLS, 'await import("../../models/llm/_adapter.ts");', false],
    [TOOLS, 'export * from "node:fs";', false],
    [TOOLS, 'Deno.readTextFileSync("a");', false],
    [TOOLS, 'import type {} from "../../work/jobs/mod.ts";', false],
    ["plugins/core/tools/service.ts", 'import "../agents/mod.ts";', true],
    ["plugins/core/llm/service.ts", 'import type {} from "../agents/mod.ts";', false],
    ["plugins/elsewhere/new/tool.ts", 'import "zod";', false],
    ["lib/text/mod.ts", 'import "../../plugins/core/llm/mod.ts";', false],
    ["plugins/machines/fs/local.ts", 'Deno.readTextFileSync("a");', true],
    ["kernel/boot/app.ts", 'import "../../plugins/machines/fs/mod.ts";', false],
    ["kernel/fiber.ts", 'import "./boot/mod.ts";', false],
    ["tests/a_test.ts", 'import "jsr:@std/yaml";', false],
  ]
) {
  Deno.test(`${file} ${allowed ? "may" : "may not"} hold ${source}`, () => {
    assert.equal(Deno.lint.runPlugin(plugin, `${ROOT}/${file}`, source).length, allowed ? 0 : 1);
  });
}
