/** Retakes the pictures in docs/images from the demo: `deno run -A tests/web/screenshots.ts [folder]`. */
import { ROOT } from "../support/workspace.ts";
import { button, launchBrowser, printedUrl, say } from "./support.ts";

const [folder = `${ROOT}/docs/images`] = Deno.args;
const args = ["run", "-A", `${ROOT}/scripts/demo.ts`, "--web", "--no-open"];
const demo = new Deno.Command(Deno.execPath(), { args, stdout: "piped" }).spawn();
try {
  await using browser = await launchBrowser();
  const page = await browser.newPage({ viewport: { width: 1200, height: 760 } });
  page.on("pageerror", console.error);
  const shoot = (name) => page.screenshot({ path: `${folder}/web-${name}.png` });
  await page.goto((await printedUrl(demo)).href);
  await say(page, "Count the words in every Markdown file");
  await button(page, "Good answer").waitFor();
  await shoot("chat");

  await page.emulateMedia({ colorScheme: "dark" });
  await say(page, "Is the README right about that?");
  await button(page, "Allow once").click({ trial: true });
  await shoot("approval");
  await button(page, "Allow once").click();
  await button(page, "Good answer").nth(1).waitFor();
} finally {
  demo.kill();
  await demo.status;
}
