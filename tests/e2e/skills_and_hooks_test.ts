import assert from "node:assert/strict";
import { userInfo } from "node:os";
import { call, serveModel } from "../support/model.ts";
import { serveSsh } from "../support/sshd.ts";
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

Deno.test("with files on another machine, hooks run here and see its paths, and skills say where they are", async () => {
  await using ssh = await serveSsh();
  using ws = workspace({
    ".claude/skills/cut/SKILL.md": "---\ndescription: Cut\n---\nSee notes.md.",
    "hooks.json": JSON.stringify({ PreToolUse: [{ matcher: "WRITE", hooks: [{ command: "cat >seen; exit 2" }] }] }),
    "ssh.yml": JSON.stringify([{ id: "ssh", config: { ...ssh.config, cwd: ssh.home } }]),
  });
  ws.write(`${ws.home}/profiles/far/profile.yml`, "bundles: [base, headless, ssh]");
  const script = [call("skill", { name: "cut" }), call("write", { file_path: "~/a", content: "x" }), "Done."];
  await using model = serveModel(script);
  const result = await tenon(ws, ["--profile", "far", "--patch", "ssh.yml", "--hooks", "hooks.json", "go"], { model });
  assert.deepEqual(result, { code: 0, stdout: "Done.\n", stderr: "" });
  assert.match(model.requests[1].messages.at(-1).content, /cannot reach its other files/);
  assert.equal(JSON.parse(ws.read("seen")).tool_input.file_path, `${Deno.realPathSync(userInfo().homedir)}/a`);
  assert.match(model.requests[2].messages.at(-1).content, /hook refused/);
});
