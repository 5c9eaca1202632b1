/** Seeing what is happening: output, how things ended, and warnings. */
import assert from "node:assert/strict";
import { hang, isChild, mentions } from "../long_work/support.ts";
import { call, refusal, toolResults } from "../support/model.ts";
import { spawn } from "../support/tenon.ts";
import { assertAccessible, attach, chat, field, held, holds, inPage, link, sees } from "./pages.ts";
import { button, say } from "./support.ts";

const until = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;
const warning = (page, text) => page.getByRole("alert").getByText(text);
const badges = (page) => chat(page).locator(".fold-head .badge").allInnerTexts();

inPage(
  "output shows in its colours as it comes, and each card says how its call ended",
  [
    call("bash", { command: `printf 'a\\r\\033[31m%s\\033[0m plain' $((6 * 7)); ${until("one")}; kill -TERM $$` }),
    call("bash", { command: "sleep 60", timeoutMs: 50 }),
    call("run_code", {
      code: 'await tools.bash({ command: "exit 3" }); console.log(6 * 9); await tools.bash({ command: "sleep 60" })',
    }),
  ],
  {},
  async (page, web) => {
    await say(page, "go");
    await page.locator(".live .red", { hasText: "42" }).waitFor();
    assert.equal(await page.locator(".live").innerText(), "42 plain");
    await assertAccessible(page);
    web.ws.write("one", "");
    await page.locator(".live", { hasText: "54" }).waitFor();
    await button(page, "Stop").click();
    await sees(page, "Stopped.");
    assert.deepEqual((await badges(page)).filter((text) => !/calls|new/.test(text)), [
      "killed by SIGTERM",
      "timed out",
      "1 failed",
      "Stopped",
    ]);
    await page.getByRole("button", { name: /^bash.*SIGTERM/ }).click();
    await page.locator(".output .red", { hasText: "42" }).waitFor();
  },
);

inPage(
  "the page takes every key during 100 MB of output, and is sent little of it",
  [
    call("bash", {
      command: `echo ready; ${until("go")}; yes 'a line of output' | head -c 100000000; echo; echo all $((6 * 7)); ${
        until("end")
      }`,
    }),
    "Done.",
  ],
  {},
  async (page, web) => {
    let received = 0;
    page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => received += payload.length));
    await say(page, "go");
    await page.locator(".live", { hasText: "ready" }).waitFor();
    web.ws.write("go", "");
    await page.keyboard.type("typed all the while");
    await page.locator(".live", { hasText: "all 42" }).waitFor();
    await holds(page, "typed all the while");
    assert.ok(received > 0 && received < 5_000_000, String(received));
    assert.ok((await page.locator(".live").innerText()).length <= 4000);
    web.ws.write("end", "");
    await sees(page, "Done.");
  },
);

const job = (description, command) => ({ name: "bash", args: { description, command, run_in_background: true } });
inPage(
  "a job's output and end are shown, and the model hears of one that the person stopped",
  [
    { calls: [job("Server", "echo port $((40 * 2)); sleep 60"), job("Build", `${until("go")}; echo split; exit 2`)] },
    "Started.",
    "It failed.",
    "I see.",
  ],
  {},
  async (page, web) => {
    await say(page, "go");
    await sees(page, "Started.");
    await page.getByRole("button", { name: /^Job Server/ }).click();
    await page.locator(".dock").getByText("port 80").waitFor();
    await page.getByRole("button", { name: /^Job Build/ }).click();
    web.ws.write("go", "");
    await page.locator(".dock").getByText("failed: exit code 2").waitFor();
    await page.locator(".dock").getByText("split").waitFor();
    await sees(page, "In the background, failed: Build");
    await assertAccessible(page);

    await button(page, "Stop Server").click();
    await page.getByText("1 earlier job").waitFor();
    await say(page, "and now?");
    await sees(page, "I see.");
    assert.match(web.model.bodies[3], /Server.*killed.*The user stopped it/);
  },
);

const kept = held("Measured", ".");
inPage(
  "one of two subagents is stopped, the other goes on, and no id is shown",
  (body, index) => {
    if (isChild(body)) return mentions(body, "Slow") ? hang() : kept;
    return index
      ? "Both back."
      : { calls: ["Slow", "Quick"].map((prompt) => ({ name: "subagent", args: { prompt } })) };
  },
  {},
  async (page, web) => {
    await say(page, "go");
    await page.getByText("2 subagents running").waitFor();
    await button(page, "Stop Slow").click();
    await page.getByText("1 subagent running").waitFor();
    kept.release();
    await sees(page, "Both back.");
    const [stopped, done] = toolResults(web.model);
    assert.match(stopped, /The user stopped it/);
    assert.match(done, /Measured\./);
    assert.deepEqual(await badges(page), ["Stopped"]);
    assert.doesNotMatch(await page.locator("main").innerText(), /[\da-f]{8}-[\da-f]{4}|Error|aborted/);
  },
);

const child = held("Dry", ".");
inPage(
  "a goal that waits for a subagent can be paused, and the todos stay when the subagent wakes the agent",
  (body, index) => {
    if (isChild(body)) return child;
    const todos = [{ content: "Glue it", status: "in_progress" }];
    const calls = [{ name: "todo_write", args: { todos } }, {
      name: "subagent",
      args: { prompt: "Check", run_in_background: true },
    }];
    return index ? mentions(body, "Dry.") ? "Woken." : "Waiting." : { calls };
  },
  {},
  async (page) => {
    await say(page, "/goal fit the joint");
    await page.getByText(/^waiting, round 1/).waitFor();
    await button(page, "Pause").click();
    await button(page, "Resume").waitFor();
    child.release();
    await sees(page, "Woken.");
    await page.getByRole("button", { name: /Todos.*Glue it/ }).waitFor();
    assert.doesNotMatch(await page.locator("main").innerText(), /[\da-f]{8}-[\da-f]{4}/);
  },
);

const UNKNOWN = "- { id: nosuch, disabled: true }\n";
inPage(
  "warnings reach every tab until one dismisses them, and a patch's problems follow the file",
  ["Seen.", refusal(400, "This model does not support image input."), "Unseen."],
  { patch: UNKNOWN, files: { "a.bin": "\0\0\0" } },
  async (page, web) => {
    const patch = (text) => web.ws.write(`${web.ws.home}/tenon.patch.yml`, text);
    await warning(page, 'no row "nosuch"').waitFor();
    patch("- { id: [");
    await warning(page, 'no row "nosuch"').waitFor({ state: "detached" });
    await page.reload();
    await warning(page, "tenon.patch.yml").waitFor();
    patch("[]");
    await page.getByRole("alert").waitFor({ state: "detached" });

    await say(page, "see @a.bin please");
    await warning(page, "@a.bin was not attached").waitFor();
    const other = await page.context().newPage();
    await other.goto(page.url());
    await button(other, "Dismiss").click();
    await page.getByRole("alert").waitFor({ state: "detached" });
    await attach(page);
    await say(page, "and this?");
    await sees(page, "Unseen.");
    await warning(other, /image/).waitFor();
  },
);

inPage("a message that cannot reach Tenon is kept, and the warning goes once it is back", [], {}, async (page, web) => {
  await page.getByLabel("Model").waitFor();
  await web.stop();
  await say(page, "hello");
  await warning(page, "Tenon cannot be reached").waitFor();
  assert.equal(await field(page).inputValue(), "hello");
  await web.restart(await page.context().newPage());
  await page.waitForFunction(() => !document.querySelector("[role=alert]"));
  await page.goto(`${web.url.origin}/#${crypto.randomUUID()}`);
  await warning(page, "There is no such session.").waitFor();
});

inPage(
  "a person's own command shows its output as it comes, and the model reads it",
  ["I see."],
  {},
  async (page, web) => {
    await say(page, `!echo $((6 * 7)); ${until("go")}; exit 3`);
    await page.locator(".live", { hasText: "42" }).waitFor();
    web.ws.write("go", "");
    await page.getByRole("button", { name: /^You ran.*Failed/ }).waitFor();
    await say(page, "why?");
    await sees(page, "I see.");
    assert.match(web.model.bodies[0], /The user ran a command.*42.*exit code: 3.*why\?/);
  },
);

inPage(
  "a warning names its session wherever another is shown, also after a message is resent in a fork",
  ["Seen.", "Seen again."],
  { files: { "a.bin": "\0", "b.bin": "\0" } },
  async (page) => {
    const other = await page.context().newPage();
    await other.goto(new URL(page.url()).origin);
    await say(page, "see @a.bin please");
    await warning(page, "@a.bin was not attached").waitFor();
    const named = (file) => other.getByRole("alert").filter({ hasText: `@${file} was not` }).getByRole("link");
    assert.equal(await named("a.bin").innerText(), "see @a.bin please");
    assert.equal(await page.getByRole("alert").getByRole("link").count(), 0);

    await sees(page, "Seen.");
    await button(page, "Edit and resend").click();
    await chat(page).getByRole("textbox").fill("see @b.bin please");
    await chat(page).getByRole("textbox").press("Enter");
    await sees(page, "Seen again.");
    assert.equal(await named("b.bin").getAttribute("href"), new URL(page.url()).hash);
  },
);

for (const isKilled of [false, true]) {
  const [reached, answer] = [Promise.withResolvers(), held("All", " done.")];
  inPage(
    `a turn that another process runs is followed until it ${isKilled ? "is killed" : "ends"}`,
    [call("bash", { command: "true" }), () => (reached.resolve(), answer())],
    {},
    async (page, web) => {
      const child = spawn(web.ws, ["from a script"], { model: web.model, stdin: "null" });
      await reached.promise;
      await page.reload();
      await link(page, /from a script/).click();
      await sees(page, "Working in another Tenon");
      assert.equal(await chat(page).getByText("Stopped").count(), 0);
      await say(page, "me too");
      await warning(page, "Another Tenon has this session open. Close that one, or choose Fork").waitFor();
      if (isKilled) child.kill("SIGKILL");
      else answer.release();
      await child.output();
      answer.release();
      await (isKilled ? button(page, "Go on").waitFor() : sees(page, "All done."));
      await chat(page).getByText("Working in another Tenon").waitFor({ state: "detached" });
    },
  );
}
