import assert from "node:assert/strict";
import { serveModel } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

Deno.test("stdout carries the answer and nothing else", async () => {
  using ws = workspace();
  await using model = serveModel([{ reasoning: "Hm.", text: ["Hel", "lo."] }]);
  assert.deepEqual(await tenon(ws, ["say", "hello"], { model }), { code: 0, stdout: "Hello.\n", stderr: "" });
  assert.deepEqual(model.requests[0].messages.at(-1), { role: "user", content: "say hello" });
});
