import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { session } from "../shell/support.ts";
import { ask, boot, logged } from "../support/boot.ts";
import { workspace } from "../support/workspace.ts";

const FULL = { sandbox_permissions: "danger-full-access", justification: "to write beside the project" };
const switches = (ctx, agent) => [ctx.sandboxPolicy.mode(agent), ctx.approval.policy(agent)];

function answer(ctx, outcome) {
  const requests = [];
  ctx.on("approval/request", (request) => (requests.push(request), outcome));
  return requests;
}

Deno.test("the policy judges paths for file tools as the walls do for commands", async () => {
  await using ctx = await session({ files: { "../user/.tenon/skills/a/SKILL.md": "" } });
  const { cwd, root, home } = ctx.ws;
  ctx.sandboxPolicy.protect("hooks.json");
  ctx.sandboxPolicy.expose(({ id }) => `${home}/notes/${id}`);
  ctx.sandboxPolicy.expose(() => `${Deno.env.get("HOME")}/.ssh/id`);
  const { denial, temp } = ctx.sandboxPolicy.resolve({ agent: ctx.agent });
  const expected = {
    [`${cwd}/a/b.txt`]: "rw",
    [`${cwd}/.gitignore`]: "rw",
    [`${cwd}/.git/info/exclude`]: "rw",
    [`${temp}/t`]: "rw",
    [`${cwd}-sibling/a`]: "r",
    [`${root}/a`]: "r",
    [`${cwd}/hooks.json`]: "r",
    [`${cwd}/.git`]: "r",
    [`${cwd}/.git/config`]: "r",
    [`${cwd}/vendor/.git/hooks/pre-commit`]: "r",
    [`${cwd}/.git/modules/a/b/config`]: "r",
    [`${home}/skills/a/SKILL.md`]: "r",
    [`${home}/notes/${ctx.agent.id}/a`]: "r",
    [`${home}/notes/other/a`]: "",
    [`${home}/credentials.yml`]: "",
    [`${Deno.env.get("HOME")}/.ssh/id`]: "",
    [`${Deno.env.get("HOME")}/.config/chromium/Default/Cookies`]: "",
  };
  const rights = (path) => (denial("read", path) ? "" : "r") + (denial("write", path) ? "" : "w");
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((path) => [path, rights(path)])), expected);
});

Deno.test("an approved escalation lasts for one call", async () => {
  await using ctx = await session();
  const requests = answer(ctx, "allowed-once");
  assert.equal((await ctx.sh("touch ../a", FULL)).exitCode, 0);
  assert.equal((await ctx.sh("touch ../b")).exitCode, 1);
  assert.deepEqual(requests.map(({ reason }) => reason), [
    "it asks for full access, outside the sandbox: to write beside the project",
  ]);
  assert.deepEqual(logged(ctx.agent.session, "approval/decided").map(({ outcome }) => outcome), ["allowed-once"]);
});

Deno.test("a grant of the network opens only the network", async () => {
  await using ctx = await session();
  using server = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  answer(ctx, "allowed-once");
  const command = `echo >/dev/tcp/127.0.0.1/${server.addr.port} && echo reached; touch ../a`;
  const { stdout, exitCode } = await ctx.sh(command, { ...FULL, sandbox_permissions: "network" });
  assert.deepEqual([stdout, exitCode, (await ctx.sh(command)).stdout], ["reached\n", 1, ""]);
});

Deno.test("an escalation that is refused or unexplained does not run", async () => {
  await using ctx = await session();
  await assert.rejects(ctx.sh("touch a", FULL), /nobody to ask/);
  const requests = answer(ctx, "rejected");
  await assert.rejects(ctx.sh("touch a", { ...FULL, justification: " " }), /needs a justification/);
  assert.equal(requests.length, 0);
  await assert.rejects(ctx.sh("touch a", FULL), /was not approved/);
  assert.equal(existsSync(`${ctx.ws.cwd}/a`), false);
});

Deno.test("a limit forces read-only past any mode or grant, until it is lifted", async () => {
  await using ctx = await session({ flags: { sandbox: "danger-full-access", approval: "ask" } });
  const requests = answer(ctx, "allowed-once");
  const lift = ctx.sandboxPolicy.limit(() => "read-only");
  assert.equal((await ctx.sh("touch a")).exitCode, 1);
  await assert.rejects(ctx.sh("touch a", FULL), /held to read-only/);
  await lift();
  assert.deepEqual([(await ctx.sh("touch ../a")).exitCode, requests], [0, []]);
});

Deno.test("a child never has more than its parent, and cannot ask", async () => {
  await using ctx = await session();
  const requests = answer(ctx, "allowed-once");
  const child = await ctx.agents.create({ parent: ctx.agent, cwd: ctx.ws.root });
  const sh = (command, more) => ctx.tools.call("bash", { command, ...more }, { agent: child });
  ctx.sandboxPolicy.setMode(child, "danger-full-access");
  ctx.approval.setPolicy(child, "ask");
  assert.deepEqual(switches(ctx, child), ["workspace-write", "never"]);
  assert.deepEqual([(await sh("touch a")).exitCode, (await sh("touch project/a")).exitCode], [1, 0]);
  await assert.rejects(sh("touch a", FULL), { code: "TOOL_DENIED" });
  await ctx.commands.execute(ctx.agent, "/permission read-only");
  assert.deepEqual([switches(ctx, child), requests], [["read-only", "never"], []]);
});

Deno.test("/permission logs the preset and what changed, and the model is told", async () => {
  await using ctx = await session({ script: ["one", "two"] });
  const run = (line) => ctx.commands.execute(ctx.agent, line);
  await ask(ctx.agent);
  assert.match(JSON.stringify(ctx.model.requests[0].messages), /Sandbox: workspace-write .*no network/);
  assert.deepEqual(await run("/permission read-only"), {
    ok: true,
    text: "Sandbox: read only. You are asked about a call that needs approval.",
  });
  assert.deepEqual(await run("/permission Full access"), {
    ok: true,
    text: "Sandbox: full access. A call that needs approval is refused.",
  });
  assert.match((await run("/permission")).text, /To change it: \/permission read only, /);
  assert.match((await run("/permission readonly")).text, /Did you mean "read-only"/);
  assert.deepEqual(logged(ctx.agent.session, "approval/policy"), [{ policy: "ask" }, { policy: "never" }]);
  assert.equal(logged(ctx.agent.session, "permission/preset").length, 3);
  await ask(ctx.agent);
  assert.match(JSON.stringify(ctx.model.requests[1].messages), /Sandbox: off/);
});

Deno.test("a resumed session keeps its switches against new defaults, but not against flags", async () => {
  using ws = workspace();
  let resume;
  const run = async (options) => {
    await using ctx = await boot({ ws, script: ["done"], ...options });
    const agent = await ctx.agents.create({ resume });
    await ask(agent);
    resume = agent.id;
    return [...switches(ctx, agent), agent.session.latest("permission/preset").data.preset];
  };
  assert.deepEqual(await run({ flags: { sandbox: "read-only" } }), ["read-only", "ask", "read-only"]);
  assert.deepEqual(await run({ patch: [{ id: "sandbox", config: { mode: "danger-full-access" } }] }), [
    "read-only",
    "ask",
    "read-only",
  ]);
  assert.deepEqual(await run({ flags: { approval: "never" } }), ["read-only", "never", "custom"]);
  assert.deepEqual(await run({ flags: { sandbox: "workspace-write" } }), ["workspace-write", "ask", "workspace-write"]);
});

Deno.test("write and edit escalate as bash does, and plan mode holds all three", async () => {
  await using ctx = await session();
  const requests = answer(ctx, "allowed-once");
  const call = (name, args) => ctx.tools.call(name, { file_path: "../a", ...args }, { agent: ctx.agent });
  await assert.rejects(call("write", { content: "one" }), {
    code: "FS_SANDBOX_DENIED",
    message: /sandbox_permissions/,
  });
  await call("write", { content: "one", ...FULL });
  await call("edit", { old_string: "one", new_string: "two", ...FULL });
  await ctx.commands.execute(ctx.agent, "/plan");
  await assert.rejects(call("write", { content: "three", ...FULL }), /plan mode/);
  assert.equal((await ctx.sh("touch b")).exitCode, 1);
  assert.deepEqual([ctx.ws.read("../a"), requests.length], ["two", 2]);
});
