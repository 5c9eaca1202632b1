/** The plugin guide's examples do what it says of them, and have the types that authors get. */
import assert from "node:assert/strict";
import { call, serveModel } from "../support/model.ts";
import { finished, tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";
import { rowOf } from "./support.ts";

const GUIDE = Deno.readTextFileSync(`${ROOT}/docs/plugins.md`);
const EXAMPLES = Object.fromEntries(
  GUIDE.matchAll(/```ts\n(\/\/ (\w+\.ts)[^]*?)```/g).map(([, text, file]) => [file, text]),
);

/** What Tenon printed, and all that it sent the model. */
async function run(file, args, script = ["ok"]) {
  using ws = workspace({ "plugin.ts": EXAMPLES[file], "p.yml": JSON.stringify([{ insert: [rowOf(EXAMPLES[file])] }]) });
  await using model = serveModel(script);
  const { stdout, stderr } = await tenon(ws, ["--patch=p.yml", ...args], { model });
  return { printed: stdout + stderr, sent: model.bodies.join() };
}

Deno.test("the command answers the person and gives the model work", async () => {
  assert.deepEqual(await run("standup.ts", ["/standup"]), {
    printed: "Say since when, as in /standup Monday.\n",
    sent: "",
  });
  assert.match((await run("standup.ts", ["/standup Monday"])).sent, /commits since Monday/);
});

Deno.test("the section and the fact reach the model", async () => {
  assert.match((await run("house_style.ts", ["go"])).sent, /in the imperative.*(do not deploy|Deploys are open)/);
});

Deno.test("the mask hides, the guard denies and the listener hears", async () => {
  const { printed, sent } = await run("careful.ts", ["go"], [call("read", { file_path: "a.pem" }), "ok"]);
  assert.doesNotMatch(sent, /web_fetch/);
  assert.match(sent, /Keys are off limits/);
  assert.match(printed, /read failed/);
});

Deno.test("the skill loads", async () => {
  assert.match((await run("release.ts", ["/release"])).sent, /then tag the commit/);
});

Deno.test("the variable is filled in, and doctor has the check", async () => {
  assert.match((await run("team.ts", ["go"])).sent, /the Payments team/);
  assert.match((await run("team.ts", ["doctor"])).printed, /ok +team +Payments/);
});

Deno.test("the examples type-check in a new bundle", async () => {
  using ws = workspace();
  await tenon(ws, ["plugin", "new", "guide"]);
  for (const [file, text] of Object.entries(EXAMPLES)) ws.write(`guide/${file}`, text);
  const args = ["check", "-q", ...Object.keys(EXAMPLES)];
  const options = { args, cwd: `${ws.cwd}/guide`, stdout: "piped", stderr: "piped" };
  assert.deepEqual(await finished(new Deno.Command(Deno.execPath(), options).spawn()), {
    code: 0,
    stdout: "",
    stderr: "",
  });
});
