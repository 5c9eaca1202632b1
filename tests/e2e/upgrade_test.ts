/**
 * `home_0_1.tar.gz` is a home as the first release left it: a patch, a plugin, a profile, a preset, credentials, the web
 * app's settings, a rating, an image and three sessions. It is never edited or recorded again.
 */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { call, serveModel, toolResults } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { workspace } from "../support/workspace.ts";

const WITH_IMAGE = "5a76507f-40a7-43ff-bc71-96a79dfe8412";
const WITH_PRESET = "77332220-3717-424d-b0f6-e8bc5dd1e8a1";

Deno.test("a home of the first release opens, and its sessions go on with its plugins and keys", async () => {
  using ws = workspace();
  Deno.mkdirSync(ws.home);
  execFileSync("tar", ["-xzf", `${import.meta.dirname}/home_0_1.tar.gz`, "-C", ws.home]);
  await using model = serveModel([call("shout", { text: "hi" }), call("read", { file_path: "a.pem" }), "One.", "Two."]);
  async function run(...args) {
    const { code, stdout, stderr } = await tenon(ws, args, { env: { DEEPSEEK_BASE_URL: model.url } });
    assert.equal(code, 0, stderr);
    return stdout;
  }

  assert.equal(await run("--profile", "review", "--resume", WITH_IMAGE, "Go on"), "One.\n");
  assert.match(toolResults(model).join("\n"), /HI!.*Keys are off limits/s);
  assert.match(model.bodies[0], /data:image\/png/);
  assert.equal(model.headers[0].get("authorization"), "Bearer sample-key");

  assert.equal(await run("--resume", WITH_PRESET, "--model", "deepseek/deepseek-flash", "Go on"), "Two.\n");
  assert.deepEqual(model.requests[3].tools.filter((tool) => /^(write|run_code)$/.test(tool.function.name)), []);
  assert.equal((await run("sessions", "verify")).match(/^ok /gm).length, 3);
});
