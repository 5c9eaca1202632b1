import assert from "node:assert/strict";
import { serveModel } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

Deno.test("a personal skill runs as a command, between a session's first and last hooks", async () => {
  const hook = (event, command) => `[[hooks.${event}]]\nhooks = [{ type = "command", command = '${command}' }]\n`;
  using ws = workspace({
    "hooks.toml": hook("SessionStart", "echo on $BRANCH_TOKEN; env | grep -c sk-scripted || true") +
      hook("SessionEnd", "cat >ended"),
  });
  ws.write(`${ws.user}/.claude/skills/greet/SKILL.md`, "---\ndescription: Use when: greeting\n---\nGreet $ARGUMENTS.");
  await using model = serveModel(["Hello."]);
  const result = await tenon(ws, ["--hooks", "hooks.toml", "/greet Ada"], { model, env: { BRANCH_TOKEN: "main" } });
  assert.deepEqual(result, { code: 0, stdout: "Hello.\n", stderr: "" });
  assert.match(model.bodies[0], /greet: Use when: greeting.*on main\\n0\\n.*Greet Ada\./);
  assert.equal(JSON.parse(ws.read("ended")).hook_event_name, "SessionEnd");
});
