/** Retakes the pictures of docs/web-panes.md, after a build: `deno run -A tests/web/pane_screenshots.ts [folder]`. */
import { call } from "../support/model.ts";
import { ROOT } from "../support/workspace.ts";
import { button, launchBrowser, say, serve } from "./support.ts";

const [folder = `${ROOT}/docs/images`] = Deno.args;
const files = {
  "src/cart.ts":
    `import { sum } from "./money.ts";\n\nexport function total(prices: number[]) {\n  return sum(prices);\n}\n`,
  "src/money.ts": "export function sum(prices: number[]) {\n  return prices.reduce((a, b) => a + b);\n}\n",
};
const test = `import { total } from "./cart.ts";\n\ntest("an empty cart costs nothing", () => equal(total([]), 0));\n`;
const script = [
  call("read", { file_path: "src/money.ts" }),
  call("edit", { file_path: "src/money.ts", old_string: "a + b)", new_string: "a + b, 0)" }),
  call("bash", { command: "sed -i 's/\\bsum\\b/sumOf/' src/*.ts" }),
  call("write", { file_path: "src/cart_test.ts", content: test }),
  "An empty cart now costs 0, `sum` is `sumOf`, and there is a test.",
];

/** Four bytes to a token, and cached as far as the request before went. */
let cached = 0;
function reply(request, index) {
  const step = typeof script[index] === "string" ? { text: script[index] } : script[index];
  const tokens = JSON.stringify(request).length >> 2;
  const usage = { prompt_tokens: tokens, completion_tokens: 40, prompt_tokens_details: { cached_tokens: cached } };
  cached = tokens;
  return { ...step, usage };
}

function patch(ws) {
  ws.write(`${ws.home}/tickets.ts`, "/** Lets the agent read and file our tickets. */\nexport function apply() {}");
  const permissions = "{ net: [tickets.example.com], env: [TICKETS_TOKEN] }";
  return `- insert: [{ id: tickets, name: ./tickets.ts, permissions: ${permissions} }]`;
}

await using web = await serve(reply, { files, patch });
await using browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1200, height: 760 } });
const shoot = (name) => page.screenshot({ path: `${folder}/web-${name}.png` });
await page.goto(web.url.href);
await say(page, "An empty cart throws. Mend that, and rename sum to sumOf");
await button(page, "Review turn 1").click();
await page.locator(".review .card").nth(2).locator(".is-keyword").first().waitFor();
await shoot("review");
await button(page, "Trajectory").click();
await page.getByText("Sent to").waitFor();
await shoot("trajectory");
await button(page, "Settings").click();
await button(page, "Plugins").click();
await page.getByRole("rowheader").first().waitFor();
await shoot("plugins");
