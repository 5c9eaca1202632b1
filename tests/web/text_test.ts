import assert from "node:assert/strict";
import { button, launchBrowser, say, serve } from "./support.ts";

const TEXT = String.raw`$2*3*4$ costs $5 or $6, \(x_1\), $\nosuch*a*$ and 中文，**加粗：**后面.[^1] See [it](src/a.ts).

$$
\frac{a}{b} \label{message} \ref{message} \text{<img src=x>}
$$

$\href{https://example.test}{x}$

0. zero

[^1]: a note

~~~python
def f(): return "<img src=x>${"w".repeat(300)}"
~~~`;

Deno.test("formulas and code are drawn by scripts that are fetched only for them, and no text becomes markup", {
  sanitizeOps: false,
  sanitizeResources: false,
}, async () => {
  await using web = await serve(["Plain.", TEXT]);
  await using browser = await launchBrowser();
  const page = await browser.newPage();
  const [fetched, problems] = [[], []];
  page.on("request", (request) => request.url().endsWith(".js") && fetched.push(new URL(request.url()).pathname));
  page.on("console", (line) => line.type() === "error" && problems.push(line.text()));
  await page.goto(web.url.href);
  await say(page, "one");
  await button(page, "Good answer").waitFor();
  assert.deepEqual(fetched, ["/page.js"]);
  const script = await fetch(`${web.url.origin}/page.js`, { headers: web.headers });
  assert.ok((await script.bytes()).length < 300_000);

  await say(page, "two");
  const answer = page.locator(".markdown", { hasText: "zero" });
  await answer.locator("mfrac").waitFor();
  await answer.locator(".is-keyword", { hasText: "def" }).waitFor();
  assert.deepEqual((await answer.locator("math").allTextContents()).slice(0, 2), ["2∗3∗4", "x1"]);
  const text = await answer.textContent();
  for (const part of ["costs $5 or $6", "$\\nosuch*a*$", "it (src/a.ts)", "1 a note", '"<img src=x>w']) {
    assert.ok(text.includes(part), part);
  }
  assert.equal(await answer.locator("strong").textContent(), "加粗：");
  assert.equal(await answer.locator("ol").getAttribute("start"), "0");
  assert.equal(await answer.locator("img, [href], [id]").count(), 0);
  assert.ok(await answer.locator("pre").evaluate((pre) => pre.scrollWidth > pre.clientWidth));
  assert.deepEqual(problems, []);
});
