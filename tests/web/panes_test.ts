/** Settings, the review pane and the trajectory, in a browser. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { call, delta, refusal, sse } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { KEY, serveKeyed } from "./keyed.ts";
import { assertAccessible, attach, field, hasFocus, inPage, sees } from "./pages.ts";
import { button, say } from "./support.ts";

const [PHONE, LAPTOP] = [{ width: 390, height: 740 }, { width: 1366, height: 650 }];
const bash = (command) => call("bash", { command });
const dialog = (page) => page.getByRole("dialog", { name: "Settings" });
const review = (page) => page.getByRole("region", { name: "Review" });
const shows = (place, text) => place.getByText(text).first().waitFor();

async function openSettings(page, section) {
  await button(page, "Settings").click();
  await button(dialog(page), section).click();
}

async function secondTab(page) {
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  return tab;
}

async function tabTo(locator) {
  await locator.waitFor();
  for (let presses = 0; !await locator.evaluate((element) => element === document.activeElement); presses++) {
    assert.ok(presses < 40, `Tab does not reach ${locator}`);
    await locator.page().keyboard.press("Tab");
  }
}

/** At both sizes, nothing in the pane reaches past its side. */
async function assertFits(page, selector) {
  await page.bringToFront();
  for (const size of [PHONE, LAPTOP]) {
    await page.setViewportSize(size);
    const overflows = await page.locator(`html, ${selector}`)
      .evaluateAll((elements) => elements.map((element) => element.scrollWidth - element.clientWidth));
    assert.deepEqual(overflows.filter(Boolean), [], `${selector} at ${size.width}`);
  }
  await assertAccessible(page);
}

inPage("by keyboard alone, a provider is refused, added, made the default and used", [], {}, async (page, web) => {
  await using server = serveKeyed();
  const { keyboard } = page;
  const press = async (locator) => (await tabTo(locator), await keyboard.press("Enter"));
  const type = async (label, text) => (await tabTo(page.getByLabel(label, { exact: true })), await keyboard.type(text));
  await press(button(page, "Settings"));
  await press(button(page, "Providers"));
  await press(button(page, "Add a provider"));
  await keyboard.press("End");
  await type("Name", "shop");
  await type("Base URL", server.url);
  await type("Key", "sk-mistyped\n");
  await shows(page.getByRole("alert"), "The key was refused");
  await assertFits(page, ".section");
  await keyboard.press("Control+A");
  await keyboard.type(`${KEY}\n`);
  await shows(page, "with 2 models: oak, ash.");
  await hasFocus(button(page, "Add a provider"));

  await dialog(page).getByRole("option", { name: "shop/ash" }).waitFor({ state: "attached" });
  await tabTo(dialog(page).getByLabel(/^Model/));
  await keyboard.type("shop/a");
  await page.locator("select[data-value='shop/ash']").waitFor();
  await press(button(page.getByRole("region", { name: "shop" }), "Edit"));
  await hasFocus(page.getByLabel("Base URL"));
  await keyboard.press("Escape");
  await hasFocus(button(page.getByRole("region", { name: "shop" }), "Edit"));
  await keyboard.press("Escape");
  await hasFocus(button(page, "Settings"));

  await web.restart(page);
  await page.locator("select[data-value='shop/ash']").waitFor();
  await say(page, "hello");
  await sees(page, "From the shop.");
  assert.deepEqual([server.asked, web.model.requests], [["ash"], []]);
});

inPage(
  "settings are the same in two tabs and after a reload, and a double click acts once",
  [],
  {},
  async (page, web) => {
    await using server = serveKeyed();
    const other = await secondTab(page);
    await openSettings(other, "General");
    await openSettings(page, "General");
    await page.getByLabel("Theme").selectOption("dark");
    await other.waitForFunction("document.documentElement.style.colorScheme === 'dark'");
    await dialog(page).getByLabel(/^Effort/).selectOption("max");
    await dialog(other).getByLabel(/^Preset/).selectOption("code");
    await other.locator("dialog option:checked", { hasText: "max" }).waitFor({ state: "attached" });
    await page.locator("dialog option:checked", { hasText: "code" }).waitFor({ state: "attached" });
    await page.getByLabel("Theme").selectOption("light dark");
    await assertFits(page, ".section");

    for (const tab of [page, other]) await button(tab, "Providers").click();
    await button(page, "Add a provider").dblclick();
    await page.getByLabel(/^Provider/).selectOption("Another server");
    await page.getByLabel("Name", { exact: true }).fill("shop");
    await page.getByLabel("Base URL").fill(`${server.url}/typo`);
    await button(page, "Check and save").dblclick();
    await button(page, "Save anyway").dblclick();
    const shop = (tab) => tab.getByRole("region", { name: "shop" });
    await button(shop(other), "Check").dblclick();
    await shows(shop(other), "lists no models");
    assert.equal(web.ws.read(`${web.ws.home}/tenon.patch.yml`).match(/llm-shop/g).length, 1);

    await page.reload();
    await button(shop(page), "Remove").dblclick();
    await shows(shop(page), "This deletes its settings.");
    await button(page, "Remove shop").dblclick();
    await shop(other).waitFor({ state: "detached" });
    await page.keyboard.press("Escape");
    await hasFocus(field(page));
  },
);

inPage("the plugins are described with the user's own first, and a patch's error follows the file", [], {
  patch(ws) {
    ws.write(`${ws.home}/tickets.ts`, "/** Files <b>tickets</b>. */\nexport function apply() {}");
    return "- insert: [{ id: tickets, name: ./tickets.ts, permissions: { read: [$CWD] } }]\n";
  },
}, async (page, { ws }) => {
  await openSettings(page, "Plugins");
  const own = await page.locator("tbody tr").first().innerText();
  assert.match(own, /^tickets\s+Files <b>tickets<\/b>\.\s+active\s+From your tenon\.patch\.yml[^]*Read the workspace$/);
  assert.doesNotMatch(await dialog(page).innerText(), /\$HOME|\$CWD|bundle |net:/);
  assert.equal(await page.locator("th small:empty").count(), 0, "A built-in needs a line in _purposes.ts.");
  await page.getByLabel("Filter the plugins").fill("SHELL run commands");
  await page.getByRole("row", { name: /^Command tool.*within the sandbox/ }).waitFor();
  await assertFits(page, ".section");

  const file = `${ws.home}/tenon.patch.yml`;
  const patch = ws.read(file);
  const error = dialog(page).getByRole("alert").getByText("invalid YAML");
  ws.write(file, `${patch}- [`);
  await error.waitFor();
  await page.reload();
  await error.waitFor();
  ws.write(file, patch);
  await error.waitFor({ state: "detached" });
});

const SETTINGS = JSON.stringify({ permissions: { allow: ["Bash(make *)"], deny: ["Read(./private.txt)"] } });

inPage("a project is trusted only as it was shown, and rules are listed by origin and removed", [
  bash("echo peg"),
  "Done.",
], {
  files: { ".claude/settings.json": SETTINGS },
  patch: '- { id: approval, config: { ask: ["echo *"] } }',
}, async (page, web) => {
  const other = await secondTab(page);
  await openSettings(other, "Rules");
  const rulesFrom = (tab, origin) => tab.getByRole("region", { name: origin });
  await shows(rulesFrom(other, "From your tenon.patch.yml"), "echo *");
  await shows(rulesFrom(other, "From this project's .claude/settings.json"), "Read(./private.txt)");

  await openSettings(page, "Project");
  await shows(dialog(page), "Bash(make *)");
  await assertFits(page, ".section");
  web.ws.write(".claude/settings.json", SETTINGS.replace("make", "rake"));
  await button(page, "Trust these files").click();
  await dialog(page).getByRole("alert").waitFor();
  await shows(dialog(page), "Bash(rake *)");
  await button(page, "Trust these files").dblclick();
  await shows(dialog(other), "Bash(rake *)");
  await button(page, "Stop trusting").dblclick();
  await other.getByText("Bash(rake *)").waitFor({ state: "detached" });
  await button(page, "Do not ask again").click();
  await button(page, "Do not ask again").waitFor({ state: "detached" });
  await page.keyboard.press("Escape");

  await say(page, "go");
  await page.getByRole("button", { name: /this project/ }).click();
  await sees(page, "Done.");
  await web.restart(page);
  await openSettings(page, "Rules");
  const saved = rulesFrom(page, "You allowed these for this project");
  await saved.waitFor();
  await assertFits(page, ".section");
  await saved.getByRole("button", { name: /^Remove/ }).dblclick();
  await saved.waitFor({ state: "detached" });
  assert.deepEqual(JSON.parse(web.ws.read(`${web.ws.home}/rules.json`)).projects, {});
});

const write = (file_path, content) => call("write", { file_path, content });
const inProgram = (path) =>
  call("run_code", { code: `await tools.edit({ file_path: "${path}", old_string: "2", new_string: "3" })` });
let workspace;

inPage(
  "the review lists each changed file once, and undoes one turn however often it is asked",
  [
    write("a.js", "const a = 1;\n"),
    call("edit", { file_path: "./a.js", old_string: "1", new_string: "2" }),
    () => inProgram(`${workspace}/a.js`),
    call("subagent", { description: "Child", prompt: "Write." }),
    write("<b>child.txt", "x\n"),
    "Written.",
    "One.",
    bash("rm old.txt; printf '\\0' > blob; echo 'let b;' >> a.js"),
    "Two.",
  ],
  { files: { "old.txt": "one\ntwo\n" } },
  async (page, web) => {
    const { ws } = web;
    workspace = ws.cwd;
    const listed = async (tab) =>
      (await review(tab).locator(".fold-head").allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
    await say(page, "first");
    await sees(page, "Turn 1:");
    await say(page, "second");
    await sees(page, "Two.");
    await button(page, "Review turn 1").press("Enter");
    await hasFocus(review(page));
    await shows(review(page), "2 files changed, +2 -0");
    await review(page).locator(".added", { hasText: "const a = 3;" }).locator(".is-keyword").waitFor();
    await web.restart(page);
    await shows(review(page), "2 files changed, +2 -0");
    await page.getByLabel("Changes of").selectOption("The whole session");
    await shows(review(page), "4 files changed, +3 -2");
    assert.deepEqual(await listed(page), [
      "<b>child.txt new +1",
      "a.js new +2",
      "blob new binary",
      "old.txt deleted −2",
    ]);
    await assertFits(page, ".review");

    const other = await secondTab(page);
    await other.getByRole("button", { name: /^Files 4 files/ }).click();
    await button(page, "Undo turn 2").dblclick();
    await button(other, "Redo turn 2").waitFor();
    const id = new URL(page.url()).hash.slice(1);
    assert.match((await web.api("command", { id, line: "/undo turn 2" })).text, /not the next to undo; turn 1 is/);
    assert.deepEqual([ws.read("a.js"), ws.read("old.txt")], ["const a = 3;\n", "one\ntwo\n"]);

    ws.write("a.js", "mine\n");
    await button(other, "Undo turn 1").press("Enter");
    await shows(review(other).getByRole("alert"), "a.js: it has changed since");
    await button(other, "Redo turn 1").press("Enter");
    await hasFocus(button(other, "Redo turn 2"));
    assert.deepEqual([ws.read("a.js"), existsSync(`${ws.cwd}/<b>child.txt`)], ["mine\n", true]);
  },
);

inPage(
  "a review of 3,000 files draws a part of them, and finds any",
  [
    bash("mkdir made; for n in $(seq 2999); do echo $n > made/$n.txt; done; seq 1500 > z.txt"),
    "Made.",
  ],
  {},
  async (page) => {
    await say(page, "go");
    await button(page, "Review turn 1").click();
    await shows(review(page), "3,000 files changed, +4499 -0");
    const files = review(page).locator(".fold-head");
    await button(page, "Show more (2,800 left)").press("Enter");
    await hasFocus(files.nth(200));
    assert.deepEqual([await files.count(), await review(page).locator(".diff").count()], [400, 0]);
    await page.getByLabel("Filter the files").fill("-made/");
    await shows(review(page), "1 of 3,000 files");
    await files.click();
    await button(page, "Show more (500 lines left)").click();
    await shows(review(page), "+ 1500");
  },
);

inPage(
  "the trajectory has every request as it was sent, and marks estimates",
  [
    refusal(400, "This model takes no images."),
    call("run_code", { code: 'return await tools.llm({ prompt: "Name a wood." })' }),
    () => sse([delta({ content: "Oak." }, "stop"), "data: [DONE]\n\n"]),
    "A long answer, 长. ".repeat(300),
    "The summary.",
  ],
  { context: { permissions: ["clipboard-read", "clipboard-write"] } },
  async (page, web) => {
    await attach(page);
    await page.getByAltText("Image 1 to send").waitFor();
    await say(page, "look");
    await sees(page, "A long answer");
    await button(page, "Send").waitFor();
    await web.api("command", { id: new URL(page.url()).hash.slice(1), line: "/compact" });
    await button(page, "Trajectory").click();
    await web.restart(page);

    const pane = page.getByRole("region", { name: "Trajectory" });
    await shows(pane, "Request 5 of 5");
    const showsImage = async () => {
      await page.getByLabel("Request", { exact: true }).fill("1");
      await pane.getByText("[image] look").click();
      await pane.getByAltText("An image in the request").evaluate((image) => image.decode());
    };
    await showsImage();
    const telltales = [
      "takes no images",
      "cannot be shown to you",
      "these are estimates",
      "Turn 1, step 2",
      "The summary.",
    ];
    for (const [index, telltale] of telltales.entries()) {
      await page.getByLabel("Request", { exact: true }).fill(String(index + 1));
      await shows(pane, telltale);
      await button(pane, "Copy").click();
      await button(pane, "Copied").waitFor();
      assert.equal(await page.evaluate("navigator.clipboard.readText()"), web.model.bodies[index]);
    }
    await page.getByLabel("Request", { exact: true }).press("ArrowLeft");
    await page.keyboard.press("ArrowLeft");
    await page.reload();
    await shows(pane, "A question to the model");
    assert.match(await pane.locator(".figures").innerText(), /Input\s+~\d+\s+Cache hits\s+–\s+Output\s+~1\b/);
    await assertFits(page, ".trajectory");

    Deno.removeSync(web.ws.logs()[0].file.replace(/jsonl$/, "bodies"));
    await page.reload();
    await shows(pane, "Request 3 of 4");
    await shows(pane, "No body was kept");
    await showsImage();
  },
);

inPage("the sidebar leaves out the tasks of a batch", () => "Done.", {}, async (page, { ws, model }) => {
  ws.write("tasks.jsonl", '{"prompt": "one of thousands"}');
  assert.equal((await tenon(ws, ["batch", "tasks.jsonl"], { model })).code, 0);
  await tenon(ws, ["a single task"], { model });
  await page.reload();
  await shows(page, "a single task");
  assert.equal(await page.getByText("one of thousands").count(), 0);
});
