import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { unzipSync } from "fflate";
import { call, refusal } from "../support/model.ts";
import { spawn, tenon } from "../support/tenon.ts";
import { ROOT } from "../support/workspace.ts";
import {
  ASK,
  assertAccessible,
  attach,
  browser,
  chat,
  events,
  field,
  held,
  inPage,
  lastSent,
  PNG,
  sees,
} from "./pages.ts";
import { button, printedUrl, say, serve } from "./support.ts";

const MARKDOWN =
  "## Title\n\n**bold** &amp; `code`\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n- [x] one\n\n```js\nconst a = 1;\n```";

inPage(
  "chat shows Markdown, folded reasoning, and tool cards, all accessible",
  [
    refusal(503, "Overloaded.", { "retry-after": "0" }),
    {
      reasoning: "Let me count.",
      ...call("run_code", { code: 'return (await tools.read({ file_path: "a.txt" })).text' }),
    },
    {
      calls: [{ name: "bash", args: { command: "echo peg; exit 3" } }, {
        name: "write",
        args: { file_path: "b.txt", content: "new\n" },
      }],
    },
    call("todo_write", { todos: [{ content: "Cut the peg", status: "in_progress" }] }),
    MARKDOWN,
  ],
  { files: { "a.txt": "oak" } },
  async (page, web) => {
    assert.equal(page.url(), `${web.url.origin}/`);
    await page.getByLabel("Model").waitFor();
    await assertAccessible(page);
    await say(page, "hello");
    await button(page, "Good answer").waitFor();
    assert.equal(await chat(page).locator("strong").innerText(), "bold");
    assert.deepEqual(await chat(page).getByRole("cell").allInnerTexts(), ["1", "2"]);
    assert.equal(await page.getByText("Let me count.").count(), 0);
    await button(page, "Reasoning").click();
    await page.getByRole("button", { name: /bash.*exit code 3/ }).click();
    for (
      const text of ["Let me count.", "bold & code", "Retry 1 of", "read × 1", "oak", "$ echo peg", "+ new"]
    ) await sees(page, text);
    await page.getByRole("button", { name: /Todos.*Cut the peg/ }).click();
    await page.getByRole("button", { name: /^Files 1 file changed/ }).waitFor();
    await assertAccessible(page);
  },
);

inPage(
  "an approval shows the exact command, survives a reload, and is answered from either of two tabs",
  [
    call("bash", { command: "touch made # \u202eevil" }),
    call("read", { file_path: "a.txt" }),
    call("edit", { file_path: "a.txt", old_string: "oak", new_string: "ash" }),
    "Finished.",
  ],
  { patch: ASK, files: { "a.txt": "oak\n" } },
  async (page, web) => {
    const approval = (page) => page.getByRole("region", { name: "Approval" });
    await say(page, "go");
    await page.getByText("Needs you").waitFor();
    await page.keyboard.press("Enter");
    await page.reload();
    assert.equal(await approval(page).locator("pre").innerText(), "touch made # \ufffdevil");
    assert.ok(!existsSync(`${web.ws.cwd}/made`));

    const other = await page.context().newPage();
    await other.goto(page.url());
    await button(other, "Allow once").click();
    await approval(page).getByText("+ ash").waitFor();
    assert.equal(await approval(page).getByRole("heading").innerText(), "Allow edit to change a.txt?");
    assert.ok(existsSync(`${web.ws.cwd}/made`));
    await assertAccessible(page);
    await button(page, "Deny").click();
    for (const tab of [page, other]) await sees(tab, "Finished.");
    assert.equal(await approval(other).count(), 0);
    assert.equal(web.ws.read("a.txt"), "oak\n");
    assert.deepEqual(events(web, "approval/decided").map(({ data }) => data.outcome), ["allowed-once", "rejected"]);
  },
);

const slow = held("First half, ", "second half.");
inPage(
  "a reload mid-stream loses nothing, and messages queue, are edited and steer",
  [slow, "Steered.", "Queued too."],
  {},
  async (page, web) => {
    await say(page, "go");
    await sees(page, "First half,");
    await field(page).fill("unsent");
    await page.reload();
    await sees(page, "First half,");
    assert.equal(await field(page).inputValue(), "unsent");

    await say(page, "never mind");
    await button(page, "Remove the queued message").click();
    await page.locator(".queued").waitFor({ state: "detached" });
    await say(page, "later");
    await button(page, "Edit the queued message").click();
    await page.waitForFunction(() => document.querySelector("textarea").value === "later");
    await field(page).pressSequentially(" on");
    await button(page, "Queue").click();
    await say(page, "turn left", "Control+Enter");
    await page.getByText("Steering").waitFor();
    slow.release();
    await sees(page, "Queued too.");
    assert.equal(await chat(page).getByText("First half, second half.").count(), 1);
    const said = events(web, "user/message").filter(({ data }) => data.source.kind === "user");
    assert.deepEqual(said.map(({ data }) => data.content[0].text), ["go", "turn left", "later on"]);
    assert.equal(events(web, "turn/start").length, 2);
  },
);

const endless = held("So far");
inPage(
  "Stop ends an answer and Esc ends an endless program, and what was queued is kept",
  [
    endless,
    call("run_code", { code: 'while (true) await tools.glob({ pattern: "*" });' }),
  ],
  {},
  async (page, web) => {
    await say(page, "go");
    await sees(page, "So far");
    await say(page, "next");
    await page.locator(".queued").waitFor();
    await button(page, "Stop").click();
    await sees(page, "Stopped.");
    endless.release();
    await button(page, "Send it now").click();
    await sees(page, /glob × \d\d/);
    await field(page).press("Escape");
    await chat(page).getByText("Stopped.").nth(1).waitFor();
    assert.deepEqual(events(web, "turn/end").map(({ data }) => data.reason.kind), ["aborted", "aborted"]);
  },
);

inPage(
  "an image is attached, an answer is rated, and a session is branched, renamed, found, exported and archived",
  [
    "A green dot.",
    "Second answer.",
    "On the branch.",
  ],
  { patch: "- { id: llm-deepseek, config: { images: true } }" },
  async (page, web) => {
    await attach(page);
    await page.getByAltText("Image 1 to send").waitFor();
    await say(page, "what is it?");
    await button(page, "Good answer").click();
    await page.locator("[aria-label='Good answer'][aria-pressed=true]").waitFor();
    assert.match(JSON.stringify(lastSent(web)), /data:image\/\w+;base64/);
    await page.waitForFunction(() => document.querySelector(".user img").naturalWidth === 1);
    await say(page, "and?");
    await sees(page, "Second answer.");
    await page.reload();
    await page.locator("[aria-label='Good answer'][aria-pressed=true]").waitFor();

    const first = page.url();
    await button(page, "Branch from here").first().click();
    await page.waitForURL((url) => url.href !== first);
    await say(page, "otherwise?");
    await sees(page, "On the branch.");
    assert.ok(web.model.bodies[2].includes("A green dot.") && !web.model.bodies[2].includes("Second answer."));

    await button(page, "Rename").click();
    await page.getByLabel("Title").fill("Branch 枝");
    await page.keyboard.press("Enter");
    await page.getByRole("link", { name: "Branch 枝" }).waitFor();
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export").click()]);
    assert.ok(unzipSync(Deno.readFileSync(await download.path()))["session.jsonl"]);
    await button(page, "Archive").click();
    await button(page, "Archived").waitFor();
    await page.getByLabel("Search sessions").fill("second ANSWER");
    await page.getByRole("link", { name: /what is it.*Second answer/ }).click();
    await page.waitForURL(`${first}/*`);
    await button(page, "Fork").click();
    await page.waitForURL((url) => !url.href.startsWith(first));
    await sees(page, "Second answer.");
  },
);

const HOSTILE = "<script>document.title='run'</script>\n\n<img src=x onerror=\"document.title='run'\"> " +
  "[link](javascript:alert(1)) ![pixel](https://other.example/p.png) \x1b[31mred\x1b]0;title\x07";
inPage("HTML and escape codes from the user, the model and tools are shown inert", [
  call("read", { file_path: "a.txt" }),
  HOSTILE,
], {
  files: { "a.txt": HOSTILE },
}, async (page) => {
  await say(page, HOSTILE);
  await button(page, "Good answer").waitFor();
  await page.getByRole("button", { name: /^read/ }).click();
  for (const place of [".user", ".card", ".answer"]) {
    const text = await page.locator(place).innerText();
    for (const part of ["<script>document.title='run'</script>", "<img src=x", "␛[31mred"]) {
      assert.ok(text.includes(part), text);
    }
  }
  assert.equal(await page.locator("body :is(script, img, [href^=javascript])").count(), 0);
  assert.notEqual(await page.title(), "run");
});

inPage(
  "at phone width and by keyboard: completions, pickers, questions and a plan review",
  [
    call("ask_user_question", {
      questions: [{ id: "wood", question: "Which wood?", options: [{ label: "Oak" }, { label: "Ash" }] }],
    }),
    call("exit_plan_mode", { plan: "1. Cut the **peg**" }),
    call("exit_plan_mode", { plan: "1. Cut two pegs" }),
    "Done.",
  ],
  { files: { "my notes.md": "grain", "sub/x": "" }, context: { viewport: { width: 375, height: 700 } } },
  async (page, web) => {
    const { keyboard } = page;
    await page.getByLabel("Effort").selectOption("max");
    await page.getByLabel("Permission").selectOption("read-only");
    await field(page).focus();
    await keyboard.type("/pla");
    await page.getByRole("option", { name: /^\/plan/ }).waitFor();
    await assertAccessible(page);
    await keyboard.press("Tab");
    await keyboard.type("read @my");
    await page.getByRole("option", { name: "my notes.md" }).waitFor();
    await keyboard.press("Enter");
    await keyboard.press("Enter");

    await page.getByText("Which wood?", { exact: true }).waitFor();
    await assertAccessible(page);
    for (const key of ["Tab", "ArrowDown", "Tab", "Enter"]) await keyboard.press(key);
    await page.getByLabel("What should change?").fill("Make it two");
    assert.match(lastSent(web), /Ash/);
    await keyboard.press("Enter");
    await page.getByText("Cut two pegs", { exact: true }).waitFor();
    assert.match(lastSent(web), /Make it two/);
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 375);
    await button(page, "Approve the plan").click();
    await sees(page, "Done.");
    assert.deepEqual(events(web, "plan/mode").map(({ data }) => data.active), [true, false]);
    assert.ok(web.model.bodies[0].includes("grain"));
    assert.equal(web.model.requests[0].reasoning_effort, "max");
    assert.equal(events(web, "sandbox/mode").at(-1).data.mode, "read-only");

    await button(page, "Sessions").click();
    await button(page, "New session").click();
    await page.getByLabel("Workspace").fill(`${web.ws.cwd}/sub/`);
    await page.getByLabel("Preset").focus();
    await page.getByLabel("Preset").selectOption("minimal");
    await say(page, "/permission");
    await sees(page, "Sandbox: workspace write");
    const { cwd, agentPreset } = web.ws.logs().at(-1).header;
    assert.deepEqual([cwd, agentPreset], [`${web.ws.cwd}/sub`, "minimal"]);
    await page.getByLabel("Preset").selectOption("code");
    await sees(page, "Preset: code");
    assert.equal(events(web, "agent-preset/selected").at(-1).data.preset, "code");
  },
);

inPage(
  "a subagent's session and a background job can be watched",
  [
    call("bash", { command: "sleep 600", run_in_background: true }),
    call("subagent", { prompt: "Measure the peg" }),
    "Ten millimetres.",
    "It is measured.",
  ],
  {},
  async (page) => {
    await say(page, "go");
    await sees(page, "It is measured.");
    await button(page, "Stop sleep 600").click();
    await button(page, "Stop sleep 600").waitFor({ state: "detached" });
    await chat(page).getByRole("link", { name: "Measure the peg" }).click();
    await page.getByRole("link", { name: "Go to its parent" }).waitFor();
    await sees(page, "Ten millimetres.");
  },
);

inPage(
  "a third party's tool card is added, hot-reloaded and removed while the page is open",
  [
    call("bar_chart", { title: "Woods", bars: [{ label: "oak", value: 7 }] }),
    "There.",
  ],
  {},
  async (page, { ws }) => {
    const example = (name) => Deno.readTextFileSync(`${ROOT}/examples/tool_card/${name}`);
    const save = (name, text = example(name)) => ws.write(`${ws.home}/${name}`, text);
    const patch = ws.read(`${ws.home}/tenon.patch.yml`);
    await button(page, "Settings").click();
    await button(page, "Plugins").click();
    for (const name of ["card.tsx", "tool_card.ts"]) save(name);
    save("tenon.patch.yml", patch + example("tenon.patch.yml"));
    await page.getByRole("row", { name: /tool-card.*active.*tenon\.patch\.yml.*trusted/ }).waitFor();
    await assertAccessible(page);
    await page.keyboard.press("Escape");
    await say(page, "chart it");
    await page.locator(".bar-chart").getByText("oak").waitFor();

    save("card.tsx", example("card.tsx").replace("{value}</span>", "{value} planks</span>"));
    await sees(page, "7 planks");
    save("card.tsx", example("card.tsx").replace("const most", "throw new Error('split'); const most"));
    await sees(page, 'The view from "tool-card" failed: split');
    save("card.tsx", "export function apply( {");
    await page.getByRole("alert").getByText(/Cannot add "tool-card" to the page: Unexpected/).waitFor();
    save("tenon.patch.yml", patch);
    await page.waitForFunction(() =>
      !document.adoptedStyleSheets.some(({ cssRules }) => cssRules[0].selectorText === ".bar-chart")
    );
    await page.getByRole("button", { name: /^bar_chart/ }).click();
    await sees(page, "The chart is shown.");
  },
);

/** A row whose page half runs `body` as its `apply`. */
function guest(ws, id, body, permissions = "inherit") {
  const source = `export const inject = ["slots"]; export function apply({ slots }) { ${body} }`;
  const literal = JSON.stringify(source);
  const module = `export const inject = ["webPage"]; export function apply(ctx) { ctx.webPage.add(${literal}); }`;
  ws.write(`${ws.home}/${id}.ts`, module);
  return `- insert: [{ id: ${id}, name: ./${id}.ts, permissions: ${permissions} }]\n`;
}

inPage(
  "a slot's fills wait for it and leave with it, and a row that loses its trust loses its place in the page",
  [],
  {},
  async (page, { ws }) => {
    const outer =
      `slots.register("conversation.input.dock", { children: { shelf: "list" } }, () => <p id="shelf"><slots.Slot name="shelf" /></p>);`;
    const inner = `slots.register("shelf", { order: 2 }, () => "peg");
    slots.register("shelf", { order: 1 }, () => "oak ");
    slots.inject("shelf", (ctx) => void ctx.effect(() => (globalThis.shelf = "up", () => globalThis.shelf = "down")));`;
    const mount = (permissions) =>
      ws.write(`${ws.home}/tenon.patch.yml`, guest(ws, "inner", inner) + guest(ws, "outer", outer, permissions));
    mount("inherit");
    await page.locator("#shelf").getByText("oak peg").waitFor();
    assert.equal(await page.evaluate("shelf"), "up");

    mount("{ services: [webPage] }");
    await page.getByRole("alert").getByText(/Cannot add "outer".*permissions: inherit/).waitFor();
    await page.waitForFunction(() => globalThis.shelf === "down");
    assert.equal(await page.locator("#shelf").count(), 0);
  },
);

const round = held("Round one");
inPage(
  "a goal, a workflow and a compaction show as they go, and an image can be pasted or dropped",
  [
    call("run_code", {
      code:
        `await tools.workflow({ meta: { name: "survey", description: "d" }, script: 'return await agent("Look")' })`,
    }),
    round,
    "A long answer. ".repeat(300),
    "They met.",
  ],
  {},
  async (page) => {
    await say(page, "/goal fit the joint");
    await page.getByText("0 of 1 agent done").waitFor();
    await button(page, "Pause").click();
    await page.getByText(/^paused, round 1/).waitFor();
    round.release();
    await button(page, "Good answer").waitFor();
    await say(page, "/compact");
    await page.getByRole("button", { name: /^Compacted/ }).click();
    await sees(page, "They met.");

    await page.locator("textarea").evaluate((field, bytes) => {
      const data = new DataTransfer();
      data.items.add(new File([new Uint8Array(bytes)], "dot.png", { type: "image/png" }));
      field.dispatchEvent(new ClipboardEvent("paste", { clipboardData: data }));
      field.dispatchEvent(new DragEvent("drop", { dataTransfer: data, bubbles: true }));
    }, [...PNG]);
    await page.getByAltText("Image 2 to send").waitFor();
  },
);

const summary = held("In short");
inPage(
  "a stored session goes on in the page, a refused message is kept, and SIGINT ends a busy server cleanly",
  [
    "From the terminal. ".repeat(300),
    summary,
    call("bash", { command: "touch made" }),
  ],
  { patch: ASK },
  async (page, web) => {
    await tenon(web.ws, ["hello"], { model: web.model });
    await page.reload();
    await page.getByRole("link", { name: "hello" }).click();
    await sees(page, "From the terminal.");
    await say(page, "/nosuch thing");
    await page.getByRole("alert").getByText("There is no command /nosuch").waitFor();
    assert.equal(await page.locator("textarea").inputValue(), "/nosuch thing");
    await say(page, "/compact");
    while (web.model.requests.length < 2) await page.evaluate(() => new Promise(requestAnimationFrame));
    await button(page, "New session").click();
    await say(page, "go");
    await button(page, "Allow once").waitFor();

    const [{ code }, stderr] = await web.stop();
    summary.release();
    assert.deepEqual([code, stderr], [130, ""]);
    assert.deepEqual(events(web, "turn/end").map(({ data }) => data.reason.kind), ["completed", "aborted", "aborted"]);
    assert.ok(!existsSync(`${web.ws.cwd}/made`));
    await page.getByRole("alert").getByText("connection to Tenon is lost").waitFor();
  },
);

Deno.test(
  "-c, --resume and --fork open that session in the page",
  { sanitizeOps: false, sanitizeResources: false },
  async () => {
    await using web = await serve(["Oak, I think."]);
    await tenon(web.ws, ["Which wood?"], { model: web.model });
    const { id } = web.ws.logs()[0].header;
    for (const flags of [["-c"], ["--resume", id], ["--fork", id]]) {
      const child = spawn(web.ws, ["web", "--port=0", "--no-open", ...flags], { model: web.model, stdin: "null" });
      await using _ = {
        [Symbol.asyncDispose]: () => Promise.try(() => child.kill("SIGINT")).finally(() => child.status),
      };
      await using page = await browser.newPage();
      await page.goto((await printedUrl(child)).href);
      await sees(page, "Oak, I think.");
      assert.equal(page.url().endsWith(`/#${id}`), flags[0] !== "--fork");
    }
    const { code, stderr } = await tenon(web.ws, ["web", "--port=0", "--no-open", "--resume", "nothing"]);
    assert.notEqual(code, 0);
    assert.match(stderr, /nothing/);
  },
);

inPage(
  "a program's edits and a question's answer are shown on their cards",
  [
    call("run_code", { code: 'await tools.write({ file_path: "a.txt", content: "oak" })' }),
    call("ask_user_question", {
      questions: [{ id: "a", question: "Which wood?", options: [{ label: "Ash" }, { label: "Elm" }] }],
    }),
    "Noted.",
  ],
  {},
  async (page) => {
    await say(page, "go");
    await sees(page, "+ oak");
    await page.getByLabel("Elm").check();
    await button(page, "Answer").click();
    await sees(page, "Which wood? Elm");
    await assertAccessible(page);
  },
);

const sed = (script) => call("bash", { command: `sed -i ${script} *.txt` });
inPage(
  "a command's changes are shown by file, and taken back by a button or by a rewind",
  [sed("s/old/new/"), "One.", sed("s/new/newer/"), "Two."],
  { files: { "a.txt": "old\n", "<b>.txt": "old\nold\n" } },
  async (page, { ws }) => {
    await say(page, "first");
    await sees(page, "Turn 1: 2 files changed, +3 -3");
    assert.match(await page.locator(".files").innerText(), /<b>\.txt\s+\+2 −2\s+- old[^]*a\.txt\s+\+1 −1/);
    await say(page, "second");
    await sees(page, "Turn 2:");
    await sees(page, "Two.");
    await button(page, "Send").waitFor();
    await button(page.locator(".total", { hasText: "Turn 2" }), "Undo").click();
    await sees(page, "Undid turn 2");
    assert.equal(ws.read("a.txt"), "new\n");

    await say(page, "/rewind ");
    await page.getByRole("radio", { name: "first" }).check();
    await assertAccessible(page);
    await button(page, "Files and conversation").click();
    await page.getByText("Went back to before turn 1").waitFor();
    await sees(page, "What shall we work on?");
    assert.equal(await page.getByRole("textbox", { name: "Message" }).inputValue(), "first");
    assert.equal(ws.read("a.txt"), "old\n");
  },
);

inPage(
  "the picker has the models that a ready server lists, and the meter has the cost",
  [{ text: "One.", usage: { prompt_tokens: 900, completion_tokens: 100 } }],
  { patch: "- { id: llm-deepseek, config: { price: { input: 1000, output: 1000 } } }" },
  async (page, { model }) => {
    await page.getByLabel("Model").selectOption("deepseek/scripted");
    await say(page, "go");
    await page.locator(".meter").getByText("$1.00").waitFor();
    assert.equal(model.requests[0].model, "scripted");
    await say(page, "/cost");
    const table = page.getByText("deepseek/scripted").and(page.locator(".notice *"));
    assert.match(await table.evaluate((element) => getComputedStyle(element).font), /monospace/);
  },
);
