/** Whatever waits for a person: approvals, questions, plans and the queue. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { hang, isChild } from "../long_work/support.ts";
import { call, toolResults } from "../support/model.ts";
import {
  ASK,
  assertAccessible,
  assertInSight,
  chat,
  doubleClick,
  events,
  field,
  hasFocus,
  held,
  holds,
  inPage,
  lastSent,
  link,
  region,
  sees,
} from "./pages.ts";
import { button, say } from "./support.ts";

const options = [{ label: "Oak" }, { label: "Ash" }];
const ask = (...ids) =>
  call("ask_user_question", { questions: ids.map((id) => ({ id, question: `Which ${id}?`, options })) });
const plan = (text = "Cut the peg") => call("exit_plan_mode", { plan: text });
const touch = call("bash", { command: "touch made" });
const own = (page) => page.getByLabel("write your own answer");
const note = (page) => page.getByLabel("What should change?");

const WAITS = {
  "go approval": [touch, (page) => page.getByLabel("Why not?")],
  "go question": [ask("wood"), own],
  "/plan review": [plan(), note],
};

for (const signal of ["SIGINT", "SIGKILL"]) {
  inPage(
    `what waits outlasts a reload with its reply, and after ${signal} is stopped and can be taken up`,
    Object.values(WAITS).flatMap(([reply]) => [reply, "Went on.", "Took the queue."]),
    { patch: ASK },
    async (page, web) => {
      for (const [line, [, reply]] of Object.entries(WAITS)) {
        await button(page, "New session").click();
        await say(page, line);
        await reply(page).fill("half a thought");
        await say(page, "queued");
        await page.locator(".queued").waitFor();
        await field(page).fill("a draft");
        await page.reload();
        assert.equal(await reply(page).inputValue(), "half a thought");

        await web.restart(page, { signal });
        await sees(page, "Stopped, because Tenon or this session was closed.");
        await holds(page, "a draft");
        await page.locator(".queued").getByText("queued", { exact: true }).waitFor();
        assert.equal(await page.locator(".ask, .spinner, .error").count(), 0, line);
        assert.doesNotMatch(await page.locator("main").innerText(), /Waiting for you|No agent loop/);
        await button(page, "Go on").click();
        await sees(page, "Took the queue.");
      }
      assert.ok(!existsSync(`${web.ws.cwd}/made`));
    },
  );

  inPage(
    `after ${signal}, a goal and its subagents and jobs are shown as stopped`,
    (body, index) => {
      if (isChild(body)) return hang();
      const calls = [
        { name: "bash", args: { command: "sleep 20", run_in_background: true } },
        { name: "subagent", args: { prompt: "Behind", run_in_background: true } },
        { name: "subagent", args: { prompt: "In front" } },
      ];
      return index ? hang("Again.") : { calls };
    },
    {},
    async (page, web) => {
      await say(page, "/goal fit the joint");
      await page.getByText("2 subagents running").waitFor();
      await page.reload();
      await page.getByText("2 subagents running").waitFor();
      await button(page, "Stop sleep 20").waitFor();

      await web.restart(page, { signal });
      await page.getByText(/^stopped, round 1/).waitFor();
      assert.equal(await chat(page).getByText("stopped", { exact: true }).count(), 2);
      assert.doesNotMatch(await page.locator("main").innerText(), /running|Failed|No agent loop|sleep 20\s+stopping/);
      await button(page, "Resume").click();
      await page.getByText(/^active, round 2/).waitFor();
      assert.equal(await chat(page).getByText("stopped", { exact: true }).count(), 2);
    },
  );
}

const late = Promise.withResolvers();
inPage(
  "an approval that comes mid-sentence takes no key, and the model reads the reason of a denial",
  [() => late.promise, "Understood."],
  { patch: ASK },
  async (page, web) => {
    await say(page, "go");
    await button(page, "Stop").waitFor();
    await page.keyboard.type("and also");
    late.resolve(touch);
    await region(page, "Approval").waitFor();
    await page.keyboard.type(" the lid");
    await holds(page, "and also the lid");

    await page.getByLabel("Why not?").fill("use the jig");
    await page.keyboard.press("Escape");
    await page.keyboard.press("Enter");
    await sees(page, "Understood.");
    assert.match(toolResults(web.model)[0], /use the jig/);
    assert.equal(await chat(page).locator(".badge").innerText(), "Denied");
    await hasFocus(field(page));
    await holds(page, "and also the lid");
  },
);

inPage(
  "by keyboard, three questions are answered in turn, and their answers are kept across sessions and tabs",
  [ask("wood", "peg", "lid"), "Noted."],
  {},
  async (page, web) => {
    const { keyboard } = page;
    await say(page, "go");
    await hasFocus(region(page, "Questions"));
    for (const key of ["Tab", "Space", "Tab", "a", "Shift+Enter", "b", "Escape", "Enter", "ArrowDown"]) {
      await keyboard.press(key);
    }
    await button(page, "New session").click();
    await link(page, /Needs you/).click();
    assert.equal(await own(page).first().inputValue(), "a\nb");

    const other = await page.context().newPage();
    await other.goto(page.url());
    await own(other).last().fill("none");
    await page.waitForFunction(() => [...document.querySelectorAll(".ask textarea")].at(-1).value === "none");
    await own(page).last().press("Enter");
    await sees(other, "Which wood? Oak, a b");
    assert.deepEqual(JSON.parse(lastSent(web)).answers, [
      { id: "wood", selected: ["Oak"], custom: "a\nb" },
      { id: "peg", selected: ["Ash"] },
      { id: "lid", selected: [], custom: "none" },
    ]);
    await page.waitForFunction(() => !Object.keys(localStorage).some((key) => key.includes("/reply/")));
  },
);

inPage(
  "a plan is not approved by the click that answered before it, and ends as the person chose",
  [ask("wood"), plan("First"), plan("Second"), "Left.", plan("Third"), "Built."],
  {},
  async (page, web) => {
    const shows = (text) => region(page, "Plan review").getByText(text).waitFor();
    await say(page, "/plan a box");
    await page.getByLabel("Oak").check();
    await doubleClick(button(page, "Answer"), async () => {
      await button(page, "Approve the plan").click({ trial: true });
      return button(page, "Approve the plan");
    });
    await button(page, "Keep planning").click();
    await shows("Second");
    await button(page, "Leave").click();
    await sees(page, "Left.");
    assert.match(toolResults(web.model).at(-1), /left plan mode without approving/);

    await say(page, "/plan again");
    await note(page).fill("sand it first");
    await button(page, "Trajectory").click();
    await button(page, "Go to the chat").click();
    await button(page, "Approve the plan").click();
    await sees(page, "Built.");
    assert.match(toolResults(web.model).at(-1), /approved the plan.*sand it first/);
    assert.deepEqual(await chat(page).locator(".badge").allInnerTexts(), ["Not approved", "Withdrawn"]);
    assert.equal(await page.locator(".error").count(), 0);
  },
);

const first = held("One");
inPage(
  "a double click acts once on Send, the queue, a job, an approval, Retry, Fork, Branch and Archive",
  [
    first,
    {
      calls: ["a", "b", "c"].map((name) => ({
        name: "bash",
        args: { command: `sleep 60 #${name}`, run_in_background: true },
      })),
    },
    new Response("{}", { status: 400 }),
    "Mended.",
  ],
  { patch: ASK },
  async (page, web) => {
    const waitsFor = (locator) => () => locator.click({ trial: true }).then(() => locator);
    await field(page).fill("go");
    await doubleClick(button(page, "Send"), waitsFor(button(page, "Stop")));
    await hasFocus(field(page).or(button(page, "Stop")));
    for (const text of ["drop", "keep"]) await say(page, text);
    await page.locator(".queued").nth(1).waitFor();
    const remove = button(page, "Remove the queued message");
    await doubleClick(remove.first(), () => remove.nth(1).waitFor({ state: "detached" }).then(() => remove));
    first.release();

    const asked = (name) => region(page, "Approval").getByText(`#${name}`).waitFor();
    await doubleClick(button(page, "Allow once"), () => asked("b").then(waitsFor(button(page, "Allow once"))));
    await doubleClick(button(page, "Allow once"), () => asked("c").then(waitsFor(button(page, "Allow once"))));
    await doubleClick(button(page, "Deny"));
    await doubleClick(button(page, "Retry"));
    await sees(page, "Mended.");
    await doubleClick(button(page, "Stop sleep 60 #a"), waitsFor(button(page, "Stop sleep 60 #b")));
    await page.getByText("1 earlier job").waitFor();
    await button(page, "Stop sleep 60 #b").waitFor();
    assert.deepEqual(events(web, "approval/decided").map(({ data }) => data.outcome), [
      "allowed-once",
      "allowed-once",
      "rejected",
    ]);
    assert.deepEqual(events(web, "turn/end").map(({ data }) => data.reason.kind), ["completed", "error", "completed"]);
    assert.equal(events(web, "command/run").length, 1);

    for (const name of ["Fork", "Branch from here"]) {
      const from = page.url();
      await doubleClick(
        button(page, name).last(),
        () => page.waitForURL((url) => url.href !== from).then(waitsFor(button(page, name).last())),
      );
    }
    await doubleClick(button(page, "Archive"));
    await button(page, "Archived").waitFor();
    assert.equal(web.ws.logs().length, 3);
    assert.equal(events(web, "session/archived").length, 1);
  },
);

inPage(
  "a question that comes while a session is being made is shown, and the first message waits for it",
  ["Hello."],
  {
    patch(ws) {
      ws.write(
        `${ws.home}/early.ts`,
        `export const inject = ["userQuestions"];
        export const apply = (ctx) => void ctx.on("agent/setup", ({ agent }) => ctx.userQuestions.ask({
          agent, signal: new AbortController().signal, questions: [{ id: "a", question: "Trust it?\\nIt runs hooks.", options: [{ label: "Yes" }] }],
        }));`,
      );
      return "- insert: [{ id: early, name: ./early.ts, permissions: inherit }]";
    },
  },
  async (page, web) => {
    await say(page, "go");
    await page.getByLabel("Yes").check();
    await button(page, "Answer").click();
    await sees(page, "Hello.");
    assert.match(web.model.bodies[0], /"go"/);
  },
);

inPage(
  "a first message stays in sight while trust is asked about, and is sent after a restart",
  ["Hello."],
  { files: { ".mcp.json": JSON.stringify({ mcpServers: { notes: { command: "false" } } }) } },
  async (page, web) => {
    await say(page, "the first words");
    await page.getByLabel("Not now").waitFor();
    await sees(page, "the first words");
    assert.equal(await page.getByRole("alert").count(), 0);
    await web.restart(page);
    await sees(page, "the first words");
    await button(page, "Go on").click();
    await page.getByLabel("Not now").check();
    await button(page, "Answer").click();
    await sees(page, "Hello.");
    await page.getByRole("alert").waitFor({ state: "detached" });
    assert.match(web.model.bodies[0], /the first words/);
    assert.equal(await chat(page).getByText("the first words").count(), 1);
  },
);

const todos = Array.from({ length: 20 }, (_, n) => ({ content: `Step ${n}`, status: "pending" }));
for (const viewport of [{ width: 1366, height: 650 }, { width: 390, height: 700 }]) {
  inPage(
    `at ${viewport.width} by ${viewport.height}, the header and the buttons stay in sight under a full dock`,
    [
      call("todo_write", { todos }),
      ask("a", "b", "c", "d"),
      plan("- A step\n".repeat(200)),
      call("bash", { command: "true\n".repeat(99) }),
    ],
    { patch: ASK, context: { viewport } },
    async (page) => {
      async function assertUsable(...locators) {
        await locators[0].click({ trial: true });
        for (const locator of [...locators, button(page, "Rename"), field(page)]) await assertInSight(locator);
        const overflow = await page.evaluate(() => [document.body.scrollWidth, document.body.scrollHeight]);
        assert.deepEqual(overflow, [viewport.width, viewport.height]);
      }
      await say(page, "/plan a box");
      await page.getByRole("button", { name: /^Todos/ }).click();
      await assertUsable(button(page, "Answer"));
      await button(page, "Answer").click();
      await assertUsable(button(page, "Approve the plan"), note(page));
      await assertAccessible(page);
      await button(page, "Approve the plan").click();
      await assertUsable(button(page, "Allow once"), button(page, "Deny"));

      await button(page, "Rename").click();
      assert.ok((await page.getByLabel("Title").boundingBox()).width > 300);
      await page.keyboard.press("Escape");
      await hasFocus(button(page, "Rename"));
      if (viewport.width > 760) return;
      await button(page, "Sessions").click();
      await hasFocus(button(page, "New session"));
      await page.keyboard.press("Escape");
      await hasFocus(button(page, "Sessions"));
      await region(page, "Approval").waitFor();
    },
  );
}
