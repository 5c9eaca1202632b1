import assert from "node:assert/strict";
import { boot, logged } from "../support/boot.ts";

Deno.test("a command is run and logged, an unknown one fails, and a path is left to the model", async () => {
  await using ctx = await boot();
  ctx.commands.register({ name: "shout", description: "", execute: ({ input }) => input.toUpperCase() });
  const agent = await ctx.agents.create();
  const run = (line) => ctx.commands.execute(agent, line);
  assert.deepEqual(await run("/shout a\nb"), { ok: true, text: "A\nB" });
  assert.deepEqual(await run("/shuot"), {
    ok: false,
    text: 'There is no command /shuot. Did you mean "/shout"?',
    unknown: true,
  });
  assert.equal(await run("/usr/bin is empty"), undefined);
  assert.deepEqual(logged(agent.session, "command/run"), [{ name: "shout", input: "a\nb" }]);
  assert.deepEqual(agent.session.deriveMessages(), []);
});

Deno.test("a name may have a namespace, which can be left out while that is unambiguous", async () => {
  await using ctx = await boot();
  for (const name of ["git:push", "git:log", "app:log", "0-déploie.v2"]) {
    ctx.commands.register({ name, description: "", execute: () => name });
  }
  const agent = await ctx.agents.create();
  const run = async (line) => (await ctx.commands.execute(agent, line))?.text;
  for (const line of ["/git:push", "/push", "/git/push", "/Git:Push now"]) assert.equal(await run(line), "git:push");
  assert.equal(await run("/0-déploie.v2"), "0-déploie.v2");
  assert.equal(await run("/log"), "There is no command /log. Did you mean /app:log or /git:log?");
  assert.match(await run("/git:psuh"), /Did you mean "\/git:push"/);
  for (const line of ["/Makefile is stale", "/a.txt too", "/tmp: full"]) assert.equal(await run(line), undefined);
});

Deno.test("a command that yields gives its name to a plugin's for as long as that is there", async () => {
  await using ctx = await boot();
  const agent = await ctx.agents.create();
  const described = () => ctx.commands.list(agent).filter(({ name }) => name === "undo").map((it) => it.description);
  const builtIn = described();
  const remove = ctx.commands.register({ name: "undo", description: "Mine", execute: () => "mine" });
  assert.deepEqual([described(), (await ctx.commands.execute(agent, "/undo")).text], [["Mine"], "mine"]);
  await remove();
  assert.deepEqual([described(), builtIn.length], [builtIn, 1]);
});
