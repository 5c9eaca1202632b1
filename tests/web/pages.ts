/** Tests that drive the page. Those of one file share a browser. */
import assert from "node:assert/strict";
import axe from "axe-core";
import { delta, sse } from "../support/model.ts";
import { launchBrowser, serve } from "./support.ts";

export const ASK = "- { id: approval, config: { ask: [bash, edit] } }";
export const PNG = Uint8Array.fromBase64(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
);

export let browser;
Deno.test.beforeAll(async () => void (browser = await launchBrowser()));
Deno.test.afterAll(() => browser.close());

/** A test with a page on a fresh server. It fails if the page throws, breaks its CSP or reaches for another origin. */
export function inPage(name, script, options, body) {
  Deno.test(name, { sanitizeOps: false, sanitizeResources: false }, async () => {
    await using web = await serve(script, options);
    await using context = await browser.newContext(options.context);
    const problems = [];
    context.on("weberror", (problem) => problems.push(problem.error().message));
    context.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && problems.push(line.text()));
    context.on("request", (request) => request.url().includes(web.url.origin) || problems.push(request.url()));
    const page = await context.newPage();
    await page.goto(web.url.href);
    await body(page, web);
    assert.deepEqual([problems, web.model.rejected], [[], []]);
  });
}

/** A reply that streams `first`, and `rest` once it is released. */
export function held(first, rest = "") {
  const { promise, resolve } = Promise.withResolvers();
  async function* frames() {
    yield delta({ content: first });
    await promise;
    yield* [delta({ content: rest }, "stop"), "data: [DONE]\n\n"];
  }
  return Object.assign(() => sse(frames()), { release: resolve });
}

export const chat = (page) => page.getByRole("region", { name: "Conversation" });
export const sees = (page, text) => chat(page).getByText(text).first().waitFor();
export const lastSent = ({ model }) => model.requests.at(-1).messages.at(-1).content;
export const events = (web, type) =>
  web.ws.logs().flatMap(({ events }) => events).filter((event) => event.type === type);

export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate("axe.run()");
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    assert.deepEqual(
      serious.map(({ id, nodes }) => `${colorScheme} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
      [],
    );
  }
}

export const field = (page) => page.getByLabel("Message", { exact: true });
export const holds = (page, text) =>
  page.waitForFunction((text) => document.querySelector(".composer textarea")?.value === text, text);
export const hasFocus = (locator) => locator.and(locator.page().locator(":focus")).waitFor();
export const attach = (page) =>
  page.locator("[type=file]").setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PNG) });

export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const link = (page, name) => page.getByRole("link", { name });

/** Two clicks in one place, the second once `between` has happened: on whatever is there by then. */
export async function doubleClick(locator, between) {
  await locator.click({ trial: true });
  const { x, y, width, height } = await locator.boundingBox();
  const { mouse } = locator.page();
  await mouse.click(x + width / 2, y + height / 2);
  const target = await between?.();
  if (target) await target.hover();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
}

/** It is wholly in the window, and nothing covers it. */
export async function assertInSight(locator) {
  const isInSight = await locator.evaluate((element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const isInside = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
    return isInside && element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
  });
  assert.ok(isInSight, `${locator} is not in sight`);
}
