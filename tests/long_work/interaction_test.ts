import assert from "node:assert/strict";
import { foldPlanMode } from "../../plugins/work/plan/mod.ts";
import { foldTodos } from "../../plugins/work/todo/mod.ts";
import { ask, boot, logged } from "../support/boot.ts";
import { call } from "../support/model.ts";
import { last } from "./support.ts";

Deno.test("todos replace the list, refuse blanks and repeats, and clear at the turn after they are done", async () => {
  const todos = [{ content: "a", status: "completed" }, { content: "b", status: "in_progress" }];
  const done = todos.map((todo) => ({ ...todo, status: "completed" }));
  const bad = [[{ ...todos[0], content: " " }], [todos[0], todos[0]]];
  await using ctx = await boot({
    script: [
      ...[todos, ...bad].map((todos) => call("todo_write", { todos })),
      "Ok.",
      call("todo_write", { todos: done }),
      "Ok.",
      "Ok.",
    ],
  });
  const agent = await ctx.agents.create();
  await ask(agent);
  assert.equal(last(ctx.model.requests[1]), "0 pending, 1 in progress, 1 completed.");
  assert.deepEqual(agent.session.events.reduce(foldTodos, []), todos);
  await ask(agent);
  const { events } = agent.session;
  assert.deepEqual(events.slice(0, agent.session.latest("todo/write").seq).reduce(foldTodos, []), todos);
  assert.deepEqual(events.reduce(foldTodos, []), done);
  await ask(agent);
  assert.deepEqual(agent.session.events.reduce(foldTodos, []), []);
});

Deno.test("custom text adds to a single choice and to a multiple one; a cancel ends the wait", async () => {
  await using ctx = await boot();
  const agent = await ctx.agents.create();
  const options = [{ label: "x" }, { label: "y" }];
  const questions = ["one", "many", "none"].map((id) => ({ id, question: "?", options, multi_select: id === "many" }));
  const put = (signal?) => ctx.tools.call("ask_user_question", { questions }, { agent, signal });
  await assert.rejects(put(), { code: "NO_PROVIDER" });
  const off = ctx.userQuestions.registerProvider({
    ask: () => ["many", "one"].map((id) => ({ id, selected: ["x", "unknown"], custom: "z" })),
  });
  assert.deepEqual((await put()).answers, [
    { id: "one", selected: ["x"], custom: "z" },
    { id: "many", selected: ["x"], custom: "z" },
    { id: "none", selected: [] },
  ]);
  await off();
  const abort = new AbortController();
  ctx.userQuestions.registerProvider({ ask: () => new Promise(() => abort.abort()) });
  await assert.rejects(put(abort.signal), { code: "ABORTED" });
});

Deno.test("plan mode refuses side effects, from programs too, until a person approves", async () => {
  const submit = call("exit_plan_mode", { plan: "# Deploy" });
  const program = call("run_code", { code: "await tools.deploy({})" });
  await using ctx = await boot({ script: [call("deploy"), submit, program, submit, call("deploy"), submit, "Done."] });
  let deployed = 0;
  ctx.tools.register({ name: "deploy", description: "Deploy.", execute: () => ++deployed });
  const answers = [{ selected: [], custom: "but on Monday" }, { selected: ["Approve"], custom: "tag it" }];
  ctx.userQuestions.registerProvider({
    ask({ questions: [{ id, plan }] }) {
      assert.deepEqual([plan, deployed, ctx.sandboxPolicy.mode(agent)], ["# Deploy", 0, "read-only"]);
      return [{ id, ...answers.shift() }];
    },
  });
  const agent = await ctx.agents.create();
  await ctx.commands.execute(agent, "/plan ship it");
  await agent.whenSettled();
  const results = ctx.model.requests.slice(1).map(last);
  [/plan mode refuses/, /but on Monday/, /plan mode refuses/, /approved.*They add: tag it/, /^1$/, /is off/]
    .forEach((expected, index) => assert.match(results[index], expected));
  assert.match(ctx.model.requests[0].messages[0].content, /Plan mode is on/);
  assert.equal(agent.session.events.reduce(foldPlanMode, false), false);
  assert.equal(ctx.sandboxPolicy.mode(agent), "workspace-write");
});

Deno.test("a call that comes after /plan in the same step is refused", async () => {
  await using ctx = await boot({
    script: [{ calls: [{ name: "slow", args: {} }, { name: "deploy", args: {} }] }, "Ok."],
  });
  const agent = await ctx.agents.create();
  ctx.tools.register({ name: "slow", description: "Slow.", execute: () => ctx.commands.execute(agent, "/plan") });
  ctx.tools.register({ name: "deploy", description: "Deploy.", execute: () => "deployed" });
  await ask(agent);
  assert.match(last(ctx.model.requests[1]), /plan mode refuses/);
});

Deno.test("plan mode set during a turn binds at once, and outlasts a resume", async () => {
  await using ctx = await boot({ script: [call("flip"), "Ok."] });
  const agent = await ctx.agents.create();
  const execute = () => (ctx.planMode.set(agent, true), ctx.planMode.get(agent));
  ctx.tools.register({ name: "flip", description: "Flip.", execute });
  await ask(agent);
  assert.deepEqual([last(ctx.model.requests[1]), logged(agent.session, "plan/mode")], ["true", [{ active: true }]]);
  await agent.dispose();
  assert.equal(ctx.planMode.get(await ctx.agents.create({ resume: agent.id })), true);
});
