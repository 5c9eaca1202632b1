import assert from "node:assert/strict";
import { ask, boot } from "../support/boot.ts";
import { call } from "../support/model.ts";

const ROWS = [
  "token-meter",
  "compaction",
  "tool-result-pruner",
  "spill",
  "spill-results",
  "attachments",
  "tool-read-image",
  "instructions",
  "file-references",
  "session-references",
  "repeat-reminder",
  "message-feedback",
  "command-feedback",
];

Deno.test("each context row can be removed on its own, and a turn still runs", async () => {
  for (const id of ROWS) {
    const script = [call("read", { file_path: "AGENTS.md" }), "Ok."];
    await using ctx = await boot({ files: { "AGENTS.md": "rule" }, script, patch: [{ id, disabled: true }] });
    assert.deepEqual([id, (await ask(await ctx.agents.create(), "@AGENTS.md")).ok, ctx.warnings], [id, true, []]);
  }
});
