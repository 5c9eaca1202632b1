/** What belongs to a session, and not to the tab: drafts, choices, its place in the sidebar and its messages. */
import assert from "node:assert/strict";
import { digestText } from "../../plugins/core/sessions/mod.ts";
import { hang } from "../long_work/support.ts";
import { call, refusal } from "../support/model.ts";
import {
  assertAccessible,
  assertInSight,
  attach,
  chat,
  doubleClick,
  events,
  field,
  hasFocus,
  holds,
  inPage,
  link,
  sees,
} from "./pages.ts";
import { button, say } from "./support.ts";

const IMAGES = "- { id: llm-deepseek, config: { images: true } }";
const CLIPBOARD = { permissions: ["clipboard-read", "clipboard-write"] };
const shows = (page, label, value) => page.locator(`select[aria-label=${label}][data-value="${value}"]`).waitFor();
const echo = (body) =>
  `Heard ${JSON.stringify(body.messages.findLast(({ content }) => !/^<context>/.test(content)).content).slice(0, 40)}`;

/** Makes a session through the API, and waits for its answers. */
async function stored(web, texts, choices = {}) {
  const id = await web.api("create", choices);
  for (const text of texts) await web.api("prompt", { id, blocks: [{ type: "text", text }] });
  return id;
}

inPage(
  "each session has its own draft, in every tab, and a new one's choices outlast a reload but not its start",
  echo,
  { patch: IMAGES, files: { "sub/a.txt": "oak" } },
  async (page, web) => {
    await page.getByLabel("Workspace").fill(`${web.ws.cwd}/sub`);
    await page.getByLabel("Permission").focus();
    await page.getByLabel("Permission").selectOption("read-only");
    await page.getByLabel("Model").selectOption("deepseek/scripted");
    await attach(page);
    await page.getByAltText("Image 1 to send").waitFor();
    await field(page).pressSequentially("see @a");
    await page.getByRole("option", { name: "a.txt" }).click();
    await page.reload();
    await holds(page, "see @a.txt ");
    await shows(page, "Permission", "read-only");
    await field(page).press("Enter");
    await sees(page, "Heard");
    await sees(page, "Attached a.txt");
    assert.match(web.model.bodies[0], /"model":"scripted".*data:image/);
    assert.match(web.model.bodies[0], /read-only/);
    assert.doesNotMatch(await chat(page).innerText(), /prompt\/context/);

    const other = await page.context().newPage();
    await other.goto(page.url());
    await field(page).fill("for the first");
    await attach(page);
    await other.getByAltText("Image 1 to send").waitFor();
    await holds(other, "for the first");
    await say(other, "/new");
    await other.waitForURL(`${web.url.origin}/`);
    await shows(other, "Permission", "workspace-write");
    await shows(other, "Model", "deepseek/deepseek-flash");
    assert.equal(await other.getByLabel("Workspace").inputValue(), web.ws.cwd.split("/").at(-1));
    assert.equal(await other.locator(".attached").count(), 0);
    await field(other).fill("for the next");
    await link(other, "see @a.txt").click();
    await other.getByAltText("Image 1 to send").waitFor();
    await holds(other, "");
  },
);

inPage("a choice gives way to a default that is saved later, and to New session", [], {}, async (page, web) => {
  await page.getByLabel("Model").selectOption("deepseek/scripted");
  await page.getByLabel("Permission").selectOption("danger-full-access");
  await web.api("setDefaults", { model: "deepseek/deepseek-flash", effort: "max" });
  await shows(page, "Model", "deepseek/deepseek-flash");
  await shows(page, "Permission", "danger-full-access");
  await button(page, "New session").click();
  await shows(page, "Permission", "workspace-write");
});

inPage("a tab that lags behind does not put an older draft back", [], {}, async (page) => {
  const other = await page.context().newPage();
  await other.goto(new URL(page.url()).origin);
  await field(other).waitFor();
  await other.evaluate(() =>
    addEventListener("storage", () => {
      for (const end = performance.now() + 5; performance.now() < end;);
    }, true)
  );
  const text = "every key that is typed must stay where it was typed. ".repeat(3);
  await field(page).pressSequentially(text);
  assert.equal(await field(page).inputValue(), text);
  await holds(other, text);
});

inPage(
  "the blank page's draft and choices belong to the project, not to the port",
  [],
  { files: { "other/a": "" } },
  async (page, web) => {
    await field(page).fill("for the first");
    await page.getByLabel("Permission").selectOption("danger-full-access");
    await web.restart(page, { cwd: `${web.ws.cwd}/other` });
    await shows(page, "Permission", "workspace-write");
    assert.equal(await field(page).inputValue(), "");
    await web.restart(page);
    await holds(page, "for the first");
    await shows(page, "Permission", "danger-full-access");
  },
);

inPage("a draft in the first stored format opens", [], {}, async (page, web) => {
  await page.evaluate((place) => {
    localStorage.setItem(`tenon/1/draft/new/${place}`, '{"text":"kept"}');
    localStorage.setItem(`tenon/1/choices/${place}`, '{"permission":"read-only"}');
  }, digestText(`${web.ws.home}\n${web.ws.cwd}`));
  await page.reload();
  await holds(page, "kept");
  await shows(page, "Permission", "read-only");
});

inPage(
  "after a restart the pickers show what will be used, and a queued message can be withdrawn",
  [() => hang("So far"), "Next."],
  {},
  async (page, web) => {
    await say(page, "go");
    await sees(page, "So far");
    await say(page, "queued");
    await page.locator(".queued").waitFor();
    await chat(page).click();
    await page.keyboard.press("Escape");
    await sees(page, "Stopped.");
    await page.getByLabel("Model").selectOption("deepseek/scripted");
    await page.getByLabel("Permission").selectOption("danger-full-access");
    await sees(page, "Permission: Full access");
    await shows(page, "Model", "deepseek/scripted");
    assert.doesNotMatch(await chat(page).innerText(), /danger/);

    await web.restart(page, { flags: ["--sandbox", "read-only"] });
    await shows(page, "Model", "deepseek/scripted");
    await shows(page, "Permission", "read-only");
    await button(page, "Remove the queued message").click();
    await page.locator(".queued").waitFor({ state: "detached" });
    await say(page, "another");
    await sees(page, "Next.");
    assert.equal(web.model.requests[1].model, "scripted");
    assert.doesNotMatch(web.model.bodies[1], /queued/);
  },
);

inPage(
  "a turn whose key is missing or refused leads to the keys, and is tried again with its message",
  [refusal(401, "Wrong key."), "At last."],
  // Under its usual name, a server on this machine needs no key.
  {
    env: (_, { url }) => ({ DEEPSEEK_API_KEY: "", DEEPSEEK_BASE_URL: url.replace("127.0.0.1", "[::ffff:127.0.0.1]") }),
  },
  async (page, web) => {
    await button(page, "Add DEEPSEEK_API_KEY to begin").waitFor();
    await say(page, "hello");
    await button(page, "Open the keys").click();
    await page.getByRole("dialog").waitFor();
    await page.keyboard.press("Escape");
    await page.waitForFunction(() => !document.querySelector("dialog") && document.activeElement !== document.body);
    assert.doesNotMatch(await chat(page).innerText(), /--model/);
    await web.api("setKey", { name: "DEEPSEEK_API_KEY", value: "sk-wrong" });
    await button(page, "Retry").click();
    await sees(page, "Wrong key.");
    await button(page, "Open the keys").waitFor();
    await button(page, "Retry").click();
    await sees(page, "At last.");
    assert.match(web.model.bodies.at(-1), /"hello"/);
    assert.equal(await button(page, "Retry").count(), 0);
    await hasFocus(field(page));
  },
);

inPage(
  "an earlier message is copied, edited and resent in a fork, with its image, today's permission and the files as they were",
  ["One.", call("write", { file_path: "made.txt", content: "oak" }), "Two.", "Two again."],
  { patch: IMAGES, context: CLIPBOARD },
  async (page, web) => {
    await say(page, "first");
    await sees(page, "One.");
    await attach(page);
    await say(page, "second");
    await sees(page, "Two.");
    await page.getByLabel("Permission").selectOption("read-only");
    await shows(page, "Permission", "read-only");
    await page.locator(".user").last().getByRole("button", { name: "Copy" }).click();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "second");

    await button(page, "Edit and resend").last().click();
    await page.keyboard.type(" thoughts");
    await page.reload();
    await page.getByLabel("Take back").waitFor();
    await assertAccessible(page);
    await doubleClick(button(page, "Resend"));
    await sees(page, "Two again.");
    assert.match(web.model.bodies[3], /One\..*data:image.*second thoughts/);
    assert.doesNotMatch(web.model.bodies[3], /Two\./);
    assert.throws(() => web.ws.read("made.txt"));
    await shows(page, "Permission", "read-only");
    assert.equal(web.ws.logs().length, 2);
    await page.locator(".sidebar").getByRole("img", { name: "Fork" }).waitFor();
    await page.locator(".header").getByRole("link", { name: "Fork" }).click();
    await sees(page, "Two.");
  },
);

inPage(
  "search finds every session and opens at the match, and the view holds or follows as the reader would have it",
  echo,
  { files: { "a/app/x": "", "b/app/x": "" }, context: CLIPBOARD },
  async (page, web) => {
    for (let n = 0; n < 34; n++) await stored(web, [`peg ${n}`], { cwd: `${web.ws.cwd}/${n % 2 ? "a" : "b"}/app` });
    const id = await stored(web, Array.from({ length: 90 }, (_, n) => n === 9 ? "the lost peg" : `line ${n}`));
    await page.goto(`${web.url.origin}/#${id}`);
    await sees(page, 'Heard "line 89"');
    for (const name of ["a/app", "b/app"]) await page.getByRole("heading", { name }).waitFor();

    await chat(page).evaluate((box) => box.scrollTo(0, 0));
    const top = await chat(page).locator(".user p").first().elementHandle();
    const before = await top.boundingBox();
    await button(page, "Show earlier").click();
    await sees(page, "line 15");
    assert.ok(Math.abs((await top.boundingBox()).y - before.y) < 2);
    await page.evaluate(() => navigator.clipboard.writeText("a long line\n".repeat(2000)));
    await field(page).press("Control+V");
    await field(page).press("Enter");
    await sees(page, 'Heard "a long line');
    await assertInSight(chat(page).getByText('Heard "a long line'));
    await assertInSight(button(page, "Show all 2,001 lines"));

    await button(page, "New session").click();
    await page.getByLabel("Search sessions").fill("peg");
    await page.getByText("35 sessions").waitFor();
    assert.equal(await page.locator(".session").count(), 35);
    await link(page, "the lost peg").click();
    await assertInSight(page.locator(".found").getByText("the lost peg"));
  },
);

inPage(
  "a session of only an image has all its actions, and a stored one's header follows them",
  ["A dot."],
  { patch: IMAGES },
  async (page, web) => {
    await attach(page);
    await button(page, "Send").click();
    await sees(page, "A dot.");
    await hasFocus(field(page));
    await web.restart(page);
    await button(page, "Rename").click();
    await page.keyboard.type("Dots");
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "Dots" }).waitFor();
    await hasFocus(button(page, "Rename"));
    await button(page, "Archive").click();
    await button(page, "Archived").click();
    await link(page, "Dots").click();
    await page.locator(".header").getByText("Archived").waitFor();
    await button(page, "Unarchive").click();
    await page.locator(".header").getByText("Archived").waitFor({ state: "detached" });
    assert.deepEqual(events(web, "session/archived").map(({ data }) => data.archived), [true, false]);
  },
);

inPage("/help lists every command, by keyboard and before any session", [], {}, async (page, web) => {
  await field(page).waitFor();
  await chat(page).click();
  await page.keyboard.type("/help");
  await page.keyboard.press("Enter");
  for (const name of ["undo", "rewind", "rules", "cost", "forward", "plan", "new"]) {
    await page.getByRole("dialog").getByText(`/${name}`, { exact: true }).waitFor();
  }
  await assertAccessible(page);
  await page.getByRole("button", { name: /^\/plan/ }).press("Enter");
  await holds(page, "/plan ");
  await hasFocus(field(page));
  assert.deepEqual(await web.api("list"), []);
});

inPage(
  "an effort that will be sent is shown, even if nothing is known of the model's efforts",
  [],
  {
    args: ["--no-open", "--model", "openai/unheard-of", "--effort", "high"],
    env: (_, model) => ({ OPENAI_BASE_URL: model.url }),
  },
  (page) => shows(page, "Effort", "high"),
);

inPage("at 390 px, the figures under the input are whole", ["Done."], {
  context: { viewport: { width: 390, height: 700 } },
}, async (page) => {
  await say(page, "go");
  const meter = page.locator(".meter");
  await meter.getByTitle("/cost has the details").waitFor();
  await meter.getByTitle("/cost has the details").evaluate((cost) => cost.textContent = "$1.23 + cost unknown");
  for (const figure of await meter.locator("span").all()) {
    await assertInSight(figure);
    assert.ok((await figure.boundingBox()).height < 24, "A figure is broken over two lines.");
  }
});
