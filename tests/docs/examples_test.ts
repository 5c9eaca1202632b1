/** The manual's examples and links, tried against the product. */
import assert from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { marked } from "marked";
import { configure } from "tenon";
import { product } from "../../bundles/product.ts";
import { parseCommandLine } from "../../kernel/boot/command_line.ts";
import { flatten } from "../../kernel/boot/compose.ts";
import { expandEnv } from "../../kernel/boot/env_tag.ts";
import { composeProfile } from "../../kernel/boot/layers.ts";
import { pyright } from "../lsp/support.ts";
import { rowOf } from "./support.ts";
import { call, serveModel } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

const PAGES = globSync(["*.md", "docs/*.md"], { cwd: ROOT }).sort();

function tokensOf(page, ...types) {
  const found = [];
  const tokens = marked.lexer(Deno.readTextFileSync(resolve(ROOT, page)));
  marked.walkTokens(tokens, (token) => void (types.includes(token.type) && found.push(token)));
  return found;
}

/** One test for each block in one of `languages` that matches `pattern`. */
function testBlocks(kind, languages, pattern, check) {
  const blocks = PAGES.flatMap((page) =>
    tokensOf(page, "code").filter(({ lang, text }) => languages.includes(lang) && pattern.test(text))
      .map((block, index) => [`${page}: ${kind} ${index + 1} works`, block])
  );
  assert.ok(blocks.length, `No ${kind} was found.`);
  for (const [name, block] of blocks) Deno.test(name, () => check(block));
}

// Patches are composed and their config is checked, but nothing starts: they name hosts that are only examples.
testBlocks("patch", ["yaml"], /./, async ({ text }) => {
  using ws = workspace({ "patch.yml": "[]" });
  ws.write(`${ws.home}/profiles/example/profile.yml`, "bundles: [base, long-lived, ssh]");
  const file = /^bundles:/m.test(text) ? `${ws.home}/profiles/example/profile.yml` : "patch.yml";
  ws.write(file, text.replace(/!env (\w+)/g, "!env [$1, example]"));
  const recipe = { home: ws.home, cwd: ws.cwd, profile: "example", patches: [`${ws.cwd}/patch.yml`], flags: [] };
  const { tree } = await composeProfile(product, recipe, assert.fail);
  for (const { name, config, origins } of flatten(tree)) {
    if (!origins.includes(recipe.patches[0]) || name.startsWith("/")) continue;
    const { Config } = await product.catalog[name].load();
    const given = expandEnv(config ?? {});
    const parsed = Config ? configure({ Config }, given) : {};
    assert.deepEqual(Object.keys(given).filter((key) => !(key in parsed)), []);
  }
});

/** Runs a program in a project that has whatever the examples name. */
async function run(program, files = {}, rows = []) {
  using ws = workspace({
    "notes.md": "two words",
    "src/a.ts": "export {};",
    "api/package.json": "{}",
    "shapes.py": "def area(): ...\narea()\n",
    "patch.yml": JSON.stringify([{ id: "lsp", config: { servers: { pyright } } }, { insert: rows }]),
    ...files,
  });
  await using model = serveModel(({ tools, messages }) =>
    messages.at(-1).role !== "tool" && tools.some((tool) => tool.function.name === "submit_result")
      ? call("submit_result", { result: { bugs: [] } })
      : "ok"
  );
  const args = ["code", "-", "--preset", "full", "--patch", "patch.yml"];
  const { code, stderr } = await tenon(ws, args, { input: program, model });
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
}

testBlocks("program", ["ts"], /await tools\./, ({ text }) => run(text));

testBlocks("workflow", ["js"], /\bagent\(/, ({ text }) => {
  const args = { script: text, args: { files: ["src/a.ts"] } };
  return run(`await tools.workflow(${JSON.stringify(args)})`);
});

testBlocks(
  "plugin",
  ["ts"],
  /^export function apply/m,
  ({ text }) => run("return 1", { "plugin.ts": text }, [rowOf(text)]),
);

Deno.test("every tenon command line in a shell block parses", () => {
  const lines = PAGES.flatMap((page) => tokensOf(page, "code")).filter(({ lang }) => lang === "sh")
    .flatMap(({ text }) => text.replaceAll("\\\n", "").match(/(?<=^|[ (])tenon (?:"[^"]*"|[^"\n|<>)#&;])+/gm) ?? []);
  assert.ok(lines.length);
  for (const line of lines) {
    const words = line.match(/"[^"]*"|\S+/g).slice(1).map((word) => word.replaceAll('"', ""));
    const { name, args } = parseCommandLine(words, product);
    // A word that names no command would be taken for a task, and the manual quotes its tasks.
    assert.ok(name || args.every((arg) => line.includes(`"${arg}"`)), line);
  }
});

Deno.test("every relative link and anchor resolves", () => {
  const anchorOf = ({ text }) => text.toLowerCase().replace(/[^\p{L}\p{N}_ -]/gu, "").replaceAll(" ", "-");
  const broken = PAGES.flatMap((page) =>
    tokensOf(page, "link", "image").filter(({ href }) => {
      if (URL.canParse(href)) return false;
      const [path, anchor] = href.split("#");
      const file = resolve(ROOT, path ? `${dirname(page)}/${path}` : page);
      return !existsSync(file) || (anchor && !tokensOf(file, "heading").map(anchorOf).includes(anchor));
    }).map(({ href }) => `${page}: ${href}`)
  );
  assert.deepEqual(broken, []);
});
