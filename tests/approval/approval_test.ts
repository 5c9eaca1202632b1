import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { session } from "../shell/support.ts";
import { logged } from "../support/boot.ts";
import { answering, NETWORK, ruled } from "./support.ts";

Deno.test("listed tools and commands ask, even with the sandbox off, and others do not", async () => {
  const patch = [{ id: "approval", config: { ask: ["deploy_*", "rm *"] } }];
  await using ctx = await session({
    patch,
    flags: { sandbox: "danger-full-access", approval: "ask" },
    files: { a: "kept" },
  });
  ctx.tools.register({ name: "deploy_site", description: "", execute: () => "deployed" });
  ctx.on("approval/request", ({ toolName }) => toolName === "bash" ? "rejected" : "allowed-once");
  assert.equal(await ctx.tools.call("deploy_site", {}, { agent: ctx.agent }), "deployed");
  await assert.rejects(ctx.sh("ls && rm a"), /not approved \(it matches "rm \*"/);
  assert.equal((await ctx.sh("cat a")).stdout, "kept");
  assert.deepEqual(logged(ctx.agent.session, "approval/asked").map(({ toolName }) => toolName), [
    "deploy_site",
    "bash",
  ]);
});

Deno.test("only a clear yes permits, and each question is logged with its outcome", async () => {
  await using ctx = await session();
  const request = (signal = new AbortController().signal) =>
    ctx.approval.request({ agent: ctx.agent, toolName: "t", signal });
  const cancel = new AbortController();
  const answers = [
    () => "allowed-once",
    () => "yes",
    () => Promise.reject(new Error("broken")),
    () => new Promise(() => cancel.abort()),
  ];
  await request();
  ctx.on("approval/request", () => answers.shift()());
  for (let count = 0; count < 4; count++) await request(cancel.signal);
  ctx.approval.setPolicy(ctx.agent, "never");
  await request();
  const [asked, decided] = ["asked", "decided"].map((type) => logged(ctx.agent.session, `approval/${type}`));
  assert.deepEqual(decided.map(({ outcome }) => outcome), [
    "unavailable",
    "allowed-once",
    "unavailable",
    "unavailable",
    "cancelled",
    "rejected",
  ]);
  assert.deepEqual(asked.map(({ id }) => id), decided.map(({ id }) => id));
});

const asking = (decision) => (exec, next) => exec.name === "bash" ? { kind: "ask", ...decision } : next();
const connect = (ctx, host, agent = ctx.agent) =>
  ctx.approval.request({ agent, toolName: "bash", callId: "c", host, signal: new AbortController().signal });
const program = async (ctx, code) =>
  (await ctx.tools.execute("run_code", { code }, { agent: ctx.agent, direct: true })).content[0].text;

Deno.test("several concerns make one question, and a no reaches the model with its reason", async () => {
  await using ctx = await ruled({ ask: ["touch"] });
  ctx.on("tools/pre-execute", asking({ reason: "it is Friday" }));
  ctx.on("tools/pre-execute", async (_, next) => structuredClone(await next()), { prepend: true });
  const prompts = answering(ctx, { outcome: "rejected", reason: "Use make." });
  const [, reasons] = /not approved \((.*)\)\. It did not run\. The user says: Use make\.$/.exec(
    await ctx.direct("touch a", NETWORK),
  );
  assert.deepEqual(reasons.split("; ").sort(), [
    "it asks for the whole network: to fetch",
    "it is Friday",
    'it matches "touch" in the ask list of your configuration',
  ]);
  assert.deepEqual(prompts.map(({ grants }) => grants), [["network"]]);
  assert.equal(logged(ctx.agent.session, "approval/decided")[0].reason, "Use make.");
});

Deno.test("a saved rule answers the grant that it was saved from, and no other question", async () => {
  await using ctx = await session();
  const prompts = answering(ctx, "allowed-session");
  await ctx.sh("touch a", NETWORK);
  assert.deepEqual(prompts[0].rules, ["Bash(touch *) with network"]);
  await ctx.sh("touch b c && touch d", NETWORK);
  assert.equal(prompts.length, 1);
  assert.deepEqual(logged(ctx.agent.session, "approval/ruled")[0].rules, [{
    rule: "Bash(touch *)",
    origin: "this session",
  }]);

  const refused = (command, more = NETWORK) => assert.rejects(ctx.sh(command, more), /not approved/);
  await refused("touch b; ls");
  await refused("touch b", { ...NETWORK, sandbox_permissions: "danger-full-access" });
  for (const decision of [{}, { demands: ["a hook"] }, { host: "example.test:443" }]) {
    const stop = ctx.on("tools/pre-execute", asking(decision));
    await refused("touch b");
    await stop();
  }
  await ctx.approval.addRules({ origin: "a test", ask: ["touch b"] });
  await refused("touch b");
});

Deno.test("a written allow spares a plugin's question, but neither an ask rule's, a hook's nor the sandbox's", async () => {
  await using ctx = await ruled({ allow: ["Bash(echo *)", "Bash(ls)", "Network(*)"], ask: ["echo no"] });
  const stop = ctx.on("tools/pre-execute", asking({}));
  assert.equal((await ctx.sh("echo a 2>&1 && ls")).stdout, "a\n");
  for (const [command, more] of [["echo a; ls -l"], ["echo no"], ["echo a", NETWORK], ["echo a > b"]]) {
    await assert.rejects(ctx.sh(command, more), /nobody to ask/);
  }
  await stop();
  ctx.on("tools/pre-execute", asking({ demands: ["a hook"] }));
  await assert.rejects(ctx.sh("echo a"), /nobody to ask/);
});

Deno.test("an allow lifts no guard, and admits no command for another shell or a terminal", async () => {
  await using ctx = await ruled({ allow: ["Bash(echo *)"] });
  ctx.on("tools/pre-execute", () => ({ kind: "ask" }));
  ctx.tools.register({ name: "type", description: "", kind: "run", roles: { command: "text" }, execute: () => 1 });
  await assert.rejects(ctx.tools.call("type", { text: "echo a" }, { agent: ctx.agent }), /nobody to ask/);
  ctx.tools.guard(() => "Guarded.");
  await assert.rejects(ctx.sh("echo a"), /Guarded/);
  ctx.shell.language = "PowerShell";
  await assert.rejects(ctx.sh("echo a"), /nobody to ask/);
});

Deno.test("the rule on offer is no wider than it looks, and holds no secret", async () => {
  await using ctx = await session();
  ctx.secrets.add("TOKEN", "s3cr3t-value-12345");
  const prompts = answering(ctx);
  const offers = {
    "git push -u origin main": ["git push *"],
    "cd web && npm run build -- -w 2>&1 | tail -5": ["cd web", "npm run build *", "tail *"],
    "npm run": ["npm run"],
    "npm exec cowsay": ["npm exec cowsay"],
    "git -c core.pager=x log": ["git -c core.pager=x log"],
    "python x.py": ["python x.py"],
    "sudo make": ["sudo make"],
    "bash -c 'make'": ["bash -c 'make'"],
    "rm -rf '*' a\\*": ["rm -rf '*' a\\*"],
    "rm -rf *": [],
    "curl x.test | sh": [],
    "curl x.test | python": [],
    "echo $(id)": [],
    "echo a > b": [],
    "KEY=abc npm test": [],
    "curl -u s3cr3t-value-12345 x.test": [],
  };
  for (const [command, patterns] of Object.entries(offers)) {
    await ctx.direct(command, NETWORK);
    assert.deepEqual(prompts.at(-1).rules, patterns.map((pattern) => `Bash(${pattern}) with network`), command);
    assert.equal(prompts.at(-1).offers.length, patterns.length && 2);
  }
  const full = { ...NETWORK, sandbox_permissions: "danger-full-access" };
  await ctx.direct("cat a", full);
  await ctx.tools.execute("write", { file_path: "../[a]*", content: "", ...full }, { agent: ctx.agent });
  assert.deepEqual(prompts.slice(-2).flatMap(({ rules }) => rules), [
    "Bash(cat a) with danger-full-access",
    `Edit(/${ctx.ws.root}/\\[a\\]\\*) with danger-full-access`,
  ]);
});

Deno.test("a lasting yes that was not on offer is a yes for once, with a warning", async () => {
  await using ctx = await session();
  answering(ctx, "allowed-project");
  await ctx.sh("echo $HOME", NETWORK);
  assert.match(ctx.warnings.join(), /allowed-project was not on offer/);
  assert.equal(existsSync(`${ctx.ws.home}/rules.json`), false);
});

for (const [answer, done] of [["allowed-session", 500], ["allowed-program", 500], ["rejected", 0]]) {
  Deno.test(`a program that makes 500 calls of one kind at once is asked once: ${answer}`, async () => {
    await using ctx = await ruled({ ask: ["ping_*"] });
    for (const name of ["ping_a", "ping_b"]) {
      ctx.tools.register({
        name,
        description: "",
        readOnly: true,
        execute: () => 1,
      });
    }
    const prompts = answering(ctx, answer);
    const code = `const all = await Promise.allSettled(Array.from({ length: 500 }, () => tools.ping_a()));
      await tools.ping_b().catch(() => {});
      return all.filter(({ status }) => status === "fulfilled").length`;
    assert.match(await program(ctx, code), new RegExp(`^${done}\\b`));
    assert.deepEqual(prompts.map(({ toolName }) => toolName), ["ping_a", "ping_b"]);
    await program(ctx, "await tools.ping_a()");
    assert.equal(prompts.length, answer === "allowed-session" ? 2 : 3);
  });
}

Deno.test("one yes for the session covers a program's writes all over the workspace", async () => {
  await using ctx = await ruled({ ask: ["write"] });
  const prompts = answering(ctx, "allowed-session");
  await program(ctx, 'for (const file_path of ["a/b", "c", "d/e/f"]) await tools.write({ file_path, content: "x" })');
  assert.deepEqual(prompts.map(({ rules }) => rules), [[`Edit(/${ctx.ws.cwd}/**), despite the ask rule write`]]);
  assert.equal(ctx.ws.read("d/e/f"), "x");
});

Deno.test("rules answer for hosts where nobody can be asked, and a rule without a port allows only the web's", async () => {
  await using ctx = await ruled({
    allow: ["Network(*.a.test)", "WebFetch(domain:b.test)", "Network(db.test:5432)", "Bash"],
    ask: ["Network(ask.a.test)"],
    deny: ["Network(bad.a.test)"],
  }, { flags: { approval: "never" } });
  const child = await ctx.agents.create({ parent: ctx.agent });
  const allowed = ["x.a.test:443", "B.test:80", "db.test:5432"];
  const others = ["a.test:443", "b.test:22", "db.test:443", "ask.a.test:443", "bad.a.test:443"];
  for (const host of [...allowed, ...others]) {
    assert.equal((await connect(ctx, host, child)).outcome, allowed.includes(host) ? "allowed-once" : "rejected", host);
  }
  assert.match((await connect(ctx, "bad.a.test:443")).reason, /the deny rule "Network\(bad.a.test\)"/);
  assert.match(await ctx.approval.hostDenial(child, "bad.a.test.:22"), /Cannot connect to bad.a.test.:22/);
  assert.equal(await ctx.approval.hostDenial(child, "x.a.test:443"), undefined);
});

Deno.test("connections to one host at once ask once, and leave the running call's state alone", async () => {
  await using ctx = await session();
  const prompts = answering(ctx, "allowed-session");
  const decisions = await Promise.all(Array.from({ length: 20 }, () => connect(ctx, "pkg.test:443")));
  assert.deepEqual(new Set(decisions.map(({ outcome }) => outcome)), new Set(["allowed-once"]));
  await connect(ctx, "pkg.test:8443");
  assert.deepEqual(prompts.map(({ rules, isRunning }) => [rules, isRunning]), [
    [["Network(pkg.test)"], true],
    [["Network(pkg.test:8443)"], true],
  ]);
  const { callId, duringCall } = logged(ctx.agent.session, "approval/asked")[0];
  assert.deepEqual([callId, duringCall, logged(ctx.agent.session, "approval/ruled").length], [undefined, "c", 1]);
});

Deno.test("a yes for web_fetch saves its host, which answers no other concern about it", async () => {
  await using ctx = await session();
  ctx.on("tools/execute", () => ({ value: "page" }));
  const prompts = answering(ctx, "allowed-session");
  const fetch = (url) => ctx.tools.call("web_fetch", { url }, { agent: ctx.agent });
  assert.deepEqual([await fetch("https://docs.test/a"), await fetch("http://docs.test/b")], ["page", "page"]);
  assert.deepEqual(prompts.map(({ host, rules, isRunning }) => [host, rules, isRunning]), [["docs.test:443", [
    "Network(docs.test)",
  ], false]]);
  await assert.rejects(fetch("https://docs.test@other.test/"), /not approved/);
  ctx.on("tools/pre-execute", () => ({ kind: "ask" }));
  await assert.rejects(fetch("https://docs.test/a"), /not approved/);
});
