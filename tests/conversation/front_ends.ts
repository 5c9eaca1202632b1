/**
 * The five front ends of the built file, behind one face. Each opens a new session or `resume`, and gives:
 * `say(text)`, which does not wait for the answer; `stop()`; `shown()`, all that it has put before its user; and, if it
 * can ask, `approve()`, `approveAlways()` and `refuse(reason)`.
 */
import { until } from "../support/boot.ts";
import { editor } from "../support/editor.ts";
import { connect } from "../support/sdk.ts";
import { spawn } from "../support/tenon.ts";
import { ESC, launch } from "../tui/chat.ts";
import { button, launchBrowser, printedUrl, say } from "../web/support.ts";

let browser;
export const closeBrowser = async () => await (await browser)?.close();

export const FRONT_ENDS = {
  headless(ws, model, { resume }) {
    let [shown, child, running] = ["", undefined, Promise.resolve()];
    const keep = async (stream) => {
      for await (const text of stream.pipeThrough(new TextDecoderStream())) shown += text;
    };
    return {
      async say(text) {
        await running;
        const earlier = resume ?? ws.logs()[0]?.header.id;
        child = spawn(ws, [...earlier ? ["--resume", earlier] : [], text], { model, stdin: "null" });
        running = Promise.all([keep(child.stdout), keep(child.stderr), child.status]);
      },
      stop: () => child.kill("SIGINT"),
      shown: () => shown,
      [Symbol.asyncDispose]: () => running,
    };
  },

  async terminal(ws, model, { resume }) {
    const term = await launch(ws, { model, args: resume ? ["--resume", resume] : [], columns: 160 });
    await term.waitFor(/Ask anything|tenon: /);
    return {
      say: (text) => term.text().includes("tenon: ") || term.type(`${text}${text[0] === "/" ? " " : ""}\r`),
      stop: () => term.type(ESC),
      shown: () => term.text(),
      approve: () => term.waitFor("enter confirms").then(() => term.type("y\r")),
      approveAlways: () => term.waitFor("enter confirms").then(() => term.type("5\r")),
      refuse: (reason) => term.waitFor("enter confirms").then(() => term.type(`3\r${reason}\r`)),
      [Symbol.asyncDispose]: () => term[Symbol.asyncDispose](),
    };
  },

  async web(ws, model, { resume }) {
    const child = spawn(ws, ["web", "--port=0", "--no-open"], { model, stdin: "null" });
    const url = await printedUrl(child);
    const page = await (await (browser ??= launchBrowser())).newPage();
    await page.goto(url.href);
    await page.getByLabel("Message", { exact: true }).waitFor();
    if (resume) await page.goto(`${url.origin}/#${resume}`);
    return {
      say: (text) => say(page, `${text}${text[0] === "/" ? " " : ""}`),
      stop: () => button(page, "Stop").click(),
      shown: () => page.locator("body").innerText(),
      approve: () => button(page, "Allow once").click(),
      approveAlways: () => button(page, "Allow always in this project").click(),
      async refuse(reason) {
        await page.getByLabel("Why not?").fill(reason);
        await button(page, "Deny").click();
      },
      async [Symbol.asyncDispose]() {
        await page.close();
        child.kill("SIGINT");
        await Promise.all([child.stdout.cancel(), child.stderr.cancel(), child.status]);
      },
    };
  },

  async sdk(ws, model, { resume: sessionId = crypto.randomUUID() }) {
    const { told, ask, answer } = questions();
    const answers = { "approval/request": ask };
    const client = connect(ws, { model, answers });
    await client.request("initialize", { capabilities: { approvals: true, chunks: true } });
    return {
      async say(text) {
        const reply = text[0] === "/"
          ? client.request("session/command", { sessionId, line: text })
          : client.request("session/prompt", { sessionId, contentBlocks: [{ type: "text", text }] });
        told.push(await reply);
      },
      stop: () => client.request("session/cancel", { sessionId }),
      shown: () => JSON.stringify([told, client.notifications]),
      approve: () => answer({ outcome: "allowed-once" }),
      approveAlways: () => answer({ outcome: "allowed-project" }),
      refuse: (reason) => answer({ outcome: "rejected", reason }),
      [Symbol.asyncDispose]: () => client[Symbol.asyncDispose](),
    };
  },

  async acp(ws, model, { resume }) {
    const { told, ask, answer } = questions();
    const form = {};
    const client = await editor(ws, model, { choose: ({ toolCall }) => ask(toolCall), fill: () => form });
    const tell = (error) => void told.push(error.message);
    const sessionId = resume ?? await client.start();
    if (resume) await client.agent.request("session/load", { sessionId, cwd: ws.cwd, mcpServers: [] }).catch(tell);
    let running;
    return {
      async say(text) {
        await running;
        running = client.prompt(sessionId, text).catch(tell);
      },
      stop: () => client.agent.notify("session/cancel", { sessionId }),
      // The arguments are left out, so that only a real diff can match.
      shown: () => JSON.stringify([told, client.updates], (key, value) => key === "rawInput" ? undefined : value),
      approve: () => answer("allow"),
      approveAlways: () => answer("allowed-project"),
      refuse(reason) {
        form.custom = reason;
        return answer("explain");
      },
      async [Symbol.asyncDispose]() {
        await running;
        await client[Symbol.asyncDispose]();
      },
    };
  },
};

/** For a client that is asked over a protocol. `told` keeps each question. */
function questions() {
  const [told, waiting] = [[], []];
  return {
    told,
    ask(question) {
      told.push(question);
      return new Promise((resolve) => waiting.push(resolve));
    },
    answer: async (value) => (await until(() => waiting.shift()))(value),
  };
}

export async function sees(user, pattern) {
  let shown;
  await until(async () => pattern.test(shown = await user.shown()))
    .catch(() => Promise.reject(new Error(`Never ${pattern}:\n${shown}`)));
}
