/** `tenon web` as the built file, and the system's Chromium to look at it. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { chromium } from "playwright-core";
import { serveModel } from "../support/model.ts";
import { spawn } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const QUIET = [
  ...["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
  ...["--disable-component-update", "--disable-sync"],
];

export async function launchBrowser() {
  const executablePath = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => Deno.env.get("PATH").split(":").map((folder) => `${folder}/${name}`)).find(existsSync);
  assert.ok(executablePath, "The browser tests need chromium on the PATH.");
  return await chromium.launch({ executablePath, args: QUIET });
}

/** Resolves to the URL that a starting server prints. */
export async function printedUrl(child) {
  let printed = "";
  for await (const bytes of child.stdout.values({ preventCancel: true })) {
    const url = /^http:\S+(?=\n)/m.exec(printed += new TextDecoder().decode(bytes))?.[0];
    if (url) return new URL(url);
  }
  assert.fail(`No URL was printed: ${printed}${await new Response(child.stderr).text()}`);
}

/** `patch` is the home layer, or a function that makes it from the workspace. */
export async function serve(script = [], { files, patch = "", args = ["--no-open"], env } = {}) {
  const ws = workspace(files);
  const model = serveModel(script);
  ws.write(
    `${ws.home}/tenon.patch.yml`,
    `- { id: session-titles, disabled: true }\n${patch.call?.(null, ws) ?? patch}`,
  );
  let running = await start(0, args);
  async function start(port, args, cwd) {
    const child = spawn(ws, ["web", `--port=${port}`, ...args], { model, cwd, env: env?.(ws, model), stdin: "null" });
    const url = await printedUrl(child);
    return { child, url, stderr: new Response(child.stderr).text(), ended: undefined };
  }
  function stop(signal = "SIGINT") {
    const { child, stderr } = running;
    return running.ended ??=
      (child.kill(signal), child.stdout.cancel().then(() => Promise.all([child.status, stderr])));
  }
  const headers = () => ({
    "authorization": `Bearer ${running.url.searchParams.get("token")}`,
    "content-type": "application/json",
  });
  const { url } = running;
  return {
    ws,
    model,
    url,
    token: url.searchParams.get("token"),
    headers: headers(),
    /** Resolves to its exit status and its stderr. */
    stop,
    /** Starts it again on the same port, and takes `page` back to its session by the new URL. */
    async restart(page, { signal, flags = [], cwd } = {}) {
      const session = new URL(page.url()).hash.slice(1);
      await stop(signal);
      running = await start(url.port, [...args, ...flags], cwd);
      await page.goto(`${running.url}&session=${session}`);
    },
    async api(name, params = {}) {
      const response = await fetch(`${url.origin}/api/${name}`, {
        method: "POST",
        headers: headers(),
        body: JSON.stringify(params),
      });
      if (!response.ok) assert.fail(`${name}: ${await response.text()}`);
      return response.json();
    },
    async [Symbol.asyncDispose]() {
      await stop();
      await model[Symbol.asyncDispose]();
      ws[Symbol.dispose]();
    },
  };
}

export async function say(page, text, key = "Enter") {
  await page.getByLabel("Message", { exact: true }).fill(text);
  await page.getByLabel("Message", { exact: true }).press(key);
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });
