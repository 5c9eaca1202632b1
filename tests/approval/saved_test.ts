import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { session } from "../shell/support.ts";
import { boot } from "../support/boot.ts";
import { workspace } from "../support/workspace.ts";
import { answering, NETWORK, ruled } from "./support.ts";

const SAMPLE = Deno.readTextFileSync(`${import.meta.dirname}/version_1.json`);
const rules = async (ctx, input = "", agent = ctx.agent) => (await ctx.commands.execute(agent, `/rules ${input}`)).text;
const connect = async (ctx, host, agent = ctx.agent) =>
  (await ctx.approval.request({ agent, toolName: "bash", host, signal: new AbortController().signal })).outcome;

Deno.test("a rule for the session survives a resume, and reaches its subagents but no other session", async () => {
  await using ctx = await session();
  answering(ctx, "allowed-session");
  await connect(ctx, "pkg.test:443");
  await ctx.agent.dispose();
  const resumed = await ctx.agents.create({ resume: ctx.agent.id });
  const agents = [resumed, await ctx.agents.create({ parent: resumed }), await ctx.agents.create()];
  const outcomes = await Promise.all(agents.map((agent) => connect(ctx, "pkg.test:443", agent)));
  assert.deepEqual(outcomes, ["allowed-once", "allowed-once", "rejected"]);
});

Deno.test("a rule for the project holds in its subfolders and worktrees, and in no folder that only claims to be one", async () => {
  await using ctx = await session({ files: { "sub/a": "", "../other/a": "" } });
  const { cwd, root } = ctx.ws;
  execSync(
    "git init -q && git -c user.name=a -c user.email=a@a commit -qm a --allow-empty && git worktree add -q ../linked",
    { cwd },
  );
  ctx.ws.write("../claimed/.git", `gitdir: ${cwd}/.git/worktrees/linked\n`);
  answering(ctx, "allowed-project");
  const outcomes = [];
  for (const folder of ["project/sub", "project", "linked", "other", "claimed"]) {
    outcomes.push(await connect(ctx, "pkg.test:443", await ctx.agents.create({ cwd: `${root}/${folder}` })));
  }
  assert.deepEqual(outcomes, ["allowed-once", "allowed-once", "allowed-once", "rejected", "rejected"]);
});

Deno.test("two Tenons that save at once lose no rule", async () => {
  using ws = workspace();
  await using first = await session({ ws });
  await using second = await session({ ws });
  const saves = [first, second].flatMap((ctx, index) => {
    ctx.on("approval/request", () => "allowed-project");
    return Array.from({ length: 4 }, (_, n) => connect(ctx, `host${index}${n}.test:443`));
  });
  await Promise.all(saves);
  assert.equal(JSON.parse(ws.read(`${ws.home}/rules.json`)).projects[ws.cwd].length, 8);
});

Deno.test("/rules lists a version 1 file among all the rules in force, and removes saved ones", async () => {
  await using ctx = await ruled({ deny: ["Read(./private/**)"], ask: ["bash"] });
  ctx.ws.write(`${ctx.ws.home}/rules.json`, SAMPLE.replace("/home/ada/shop", ctx.ws.cwd));
  assert.equal((await ctx.sh("echo a")).stdout, "a\n");
  answering(ctx, "allowed-session");
  await ctx.sh("ls", NETWORK);
  assert.deepEqual((await rules(ctx)).split("\n"), [
    "From your configuration:",
    "  deny  Read(./private/**)",
    "  ask   bash",
    "Saved for this project:",
    "  1. allow Network(pypi.org)",
    "  2. allow Bash(git push *) with network",
    "  3. allow Bash(echo *), despite the ask rule bash",
    "Saved for this session:",
    "  4. allow Bash(ls *) with network, despite the ask rule bash",
    "/rules remove NUMBER removes a saved one.",
  ]);
  assert.equal(await rules(ctx, "remove 1"), "Removed from this project: Network(pypi.org)");
  assert.equal(await connect(ctx, "pypi.org:443"), "rejected");
  assert.match(await rules(ctx, "remove bash"), /written in your configuration; remove it there/);
  assert.match(await rules(ctx, "remove Bash(ls *)"), /^Removed from this session/);
  await assert.rejects(ctx.sh("ls"), /not approved/);
  await rules(ctx, "remove all");
  assert.doesNotMatch(await rules(ctx), /Saved/);
});

Deno.test("a damaged or newer file allows nothing, is named, and is not overwritten", async () => {
  await using ctx = await boot();
  ctx.on("approval/request", () => "allowed-project");
  for (const text of ["{", SAMPLE.replace('"version": 1', '"version": 2')]) {
    const agent = await ctx.agents.create();
    const file = ctx.ws.write(`${ctx.ws.home}/rules.json`, text);
    assert.equal(await connect(ctx, "pypi.org:443", agent), "allowed-once");
    assert.match(
      ctx.warnings.splice(0).join("\n"),
      /^No rule .* in force. .*rules.json.*\nCannot save .* for this session only/,
    );
    assert.match(await rules(ctx, "", agent), /^Saved for this session:\n {2}1\. allow Network\(pypi.org\)/);
    assert.equal(ctx.ws.read(file), text);
  }
});
