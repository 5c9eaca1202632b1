import assert from "node:assert/strict";
import { readPatch } from "../../kernel/boot/layers.ts";
import { readUpTo } from "../../kernel/boot/mod.ts";
import { readSettings } from "../../lib/settings/mod.ts";
import { workspace } from "../support/workspace.ts";

const patch = (file) => readPatch(file, true, () => {});
const nested = "[".repeat(100_000) + "]".repeat(100_000);

for (
  const [name, read, text, message] of [
    ["large.yml", patch, "#".repeat(2 ** 20 + 1), /large\.yml is over 1 MiB/],
    ["cycle.yml", patch, "- { id: a, config: &a { x: *a } }", /cycle\.yml: .* an alias holds itself/],
    ["deep.yml", patch, nested, /deep\.yml: it is nested too deeply/],
    ["large.json", readSettings, " ".repeat(32 * 2 ** 20 + 1), /large\.json is over 32 MiB/],
    ["deep.json", readSettings, nested, /deep\.json: it is nested too deeply/],
    ["deep.toml", readSettings, `a = ${nested}`, /deep\.toml.* nested/],
  ]
) {
  Deno.test(`${name} is refused, by name and with the cause`, async () => {
    using ws = workspace({ [name]: text });
    await assert.rejects(read(`${ws.cwd}/${name}`), { code: "INVALID_CONFIG", message });
  });
}

Deno.test("a file is read whole up to the limit, and an endless one no further", () => {
  const text = "0123456".repeat(30_000);
  using ws = workspace({ "a.txt": text });
  assert.equal(new TextDecoder().decode(readUpTo(`${ws.cwd}/a.txt`, text.length)), text);
  assert.equal(readUpTo(`${ws.cwd}/a.txt`, text.length - 1), undefined);
  assert.equal(readUpTo("/dev/zero", text.length), undefined);
});
