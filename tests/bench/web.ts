/** The web app, in Chromium. Times in the page run from the act to the frame that shows its effect. */
import assert from "node:assert/strict";
import { call, delta, sse } from "../support/model.ts";
import { spawn } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";
import { button, launchBrowser, printedUrl, say, serve } from "../web/support.ts";
import { tenon } from "./harnesses.ts";
import { figure, heading, median, medians, prose, row } from "./measure.ts";
import { converse } from "./peers.ts";

const CHUNKS = 20_000;
const KEYS = 40;

const WORK = {
  async "Web app: launch"(page, runs) {
    using ws = workspace();
    const until = (isReady) => async () => {
      const start = performance.now();
      await using server = await launch(ws);
      await isReady(server.url);
      return { ms: performance.now() - start };
    };
    const [serving, typing] = await medians(
      runs,
      until(async (url) => assert.equal((await fetch(url, { redirect: "manual" })).status, 303)),
      until(async (url) => {
        await page.goto(url.href, { waitUntil: "commit" });
        await page.evaluate(painted, "textarea:focus");
      }),
    );
    return `answers a request after ${serving}; an open browser takes input after ${typing}`;
  },

  async "Web app: first page load"(page) {
    await using web = await serve();
    const bodies = [];
    page.on("response", (response) => response.ok() && bodies.push(response.body()));
    await page.goto(web.url.href, { waitUntil: "networkidle" });
    await page.getByLabel("Model").waitFor();
    return `${figure(new Blob(await Promise.all(bodies)).size / 1000)} KB uncompressed, in ${bodies.length} responses`;
  },

  async "Web app: opening a stored session"(page, runs) {
    using ws = workspace();
    const calls = Array.from({ length: 1670 }, (_, n) => tenon.read(ws.write(`${n % 100}.txt`, `mark${n % 100}end`)));
    await converse(tenon, ws, { calls, expect: ["mark99end"] });
    const [{ header, events }] = ws.logs();
    assert.ok(events.length >= 10_000);
    await using server = await launch(ws);
    const [opening] = await medians(runs, async () => {
      await page.goto(server.url.href);
      await page.locator(".session").waitFor();
      const start = await page.evaluate((id) => (location.hash = id, performance.now()), header.id);
      return { ms: await page.evaluate(painted, ".answer-actions") - start };
    });
    return `${figure(events.length)} events: ${opening}`;
  },

  "Web app: during an endless program": (page, runs) =>
    whileBusy(
      page,
      runs,
      () => call("run_code", { code: 'while (true) await tools.glob({ pattern: "*" });' }),
      ".inner",
    ),

  /** It prints 100 MB, again and again. */
  "Web app: during a command's endless output": (page, runs) =>
    whileBusy(
      page,
      runs,
      () => call("bash", { command: "while true; do seq 100000000 | head -c 100000000; done" }),
      ".live",
    ),

  /** The chunks come at 10,000 a second, and the reply then stays open. */
  "Web app: during a 20,000-chunk answer": (page, runs) =>
    whileBusy(page, runs, () => {
      const words = Array.from({ length: 60 }, (_, n) => `${prose(n)}\n`).join("").match(/\S+\s*/g).slice(0, CHUNKS);
      assert.equal(words.length, CHUNKS);
      return sse((async function* () {
        for (const [index, content] of words.entries()) {
          if (index % 100 === 0) await new Promise((resolve) => setTimeout(resolve, 10));
          yield delta({ content });
        }
        await new Promise(() => {});
      })());
    }, ".answer .markdown"),
};

export async function webApp({ runs, only }) {
  const chosen = Object.entries(WORK).filter(([name]) => only.test(name));
  if (chosen.length === 0) return;
  await using browser = await launchBrowser();
  heading("Work", "Result");
  for (const [name, measure] of chosen) {
    await using page = await browser.newPage();
    row(name, await measure(page, runs));
  }
}

async function launch(ws) {
  const child = spawn(ws, ["web", "--port=0", "--no-open"], { stdin: "null" });
  return { url: await printedUrl(child), [Symbol.asyncDispose]: () => (child.kill(), child.status) };
}

/** Types for two seconds once `selector` shows that the work is on, then presses Stop. */
async function whileBusy(page, runs, reply, selector) {
  await using web = await serve(reply);
  const [keys, stops] = [[], []];
  for (let run = 0; run < runs; run++) {
    await page.goto(web.url.href);
    await say(page, "go");
    await page.locator(selector).waitFor();
    await page.evaluate(() => {
      globalThis.lags = [];
      const note = ({ timeStamp }) =>
        requestAnimationFrame(() => setTimeout(() => lags.push(performance.now() - timeStamp)));
      addEventListener("keydown", note);
      addEventListener("click", ({ timeStamp }) => globalThis.clicked = timeStamp);
    });
    await page.keyboard.type("a".repeat(KEYS), { delay: 50 });
    assert.equal((await page.locator("textarea").inputValue()).length, KEYS);
    await page.locator("textarea").fill("");
    const [stopped] = await Promise.all([page.evaluate(painted, ".notice"), button(page, "Stop").click()]);
    keys.push(...await page.evaluate("lags"));
    stops.push(stopped - await page.evaluate("clicked"));
  }
  return `a key shows in ${figure(median(keys))} ms, at worst ${figure(Math.max(...keys))} ms; ` +
    `Stop takes ${figure(median(stops))} ms`;
}

/** Runs in the page. Resolves to the time at which a frame with `selector` in it has been painted. */
async function painted(selector) {
  do await new Promise(requestAnimationFrame); while (!document.querySelector(selector));
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now();
}
