/** What a conversation does, whichever front end it is held in. */
import assert from "node:assert/strict";
import { until } from "../support/boot.ts";
import { call, delta, refusal, serveModel, sse, toolResults } from "../support/model.ts";
import { tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";
import { held } from "../tui/chat.ts";
import { closeBrowser, FRONT_ENDS, sees } from "./front_ends.ts";

const PATCH = `
- { id: session-titles, disabled: true }
- { id: approval, config: { ask: [edit] } }
- insert:
    - id: append-line
      name: ${ROOT}/examples/append_line/append_line.ts
      permissions: { read: [$CWD], write: [$CWD] }
`;
const APPEND = call("append_line", { file: "list.txt", line: "dowel" });

Deno.test.afterAll(closeBrowser);

const endsIn = (ws) =>
  ws.logs().flatMap(({ events }) => events).filter(({ type }) => type === "turn/end").map(({ data }) => data.reason);

for (const [name, open] of Object.entries(FRONT_ENDS)) {
  const test = (title, script, body, prepare?) =>
    Deno.test(`${name}: ${title}`, { sanitizeOps: false, sanitizeResources: false }, async () => {
      using ws = workspace({ "list.txt": "mortise\n" });
      ws.write(`${ws.home}/tenon.patch.yml`, PATCH);
      await using model = serveModel(script);
      await using user = await open(ws, model, { resume: await prepare?.(ws, model) });
      const turns = (count) => until(() => endsIn(ws).length === count);
      await body({ user, ws, model, turns });
      assert.deepEqual(model.rejected, []);
    });

  test(
    "a stored session goes on, and commands never reach the model",
    ["One.", "Two."],
    async ({ user, model, turns }) => {
      await user.say("second");
      await sees(user, /Two\./);
      await turns(2);
      await user.say("/rename Joinery");
      await sees(user, /Renamed/);
      await user.say("/renamr");
      await sees(user, /There is no command \/renamr/);
      assert.equal(model.requests.length, 2);
      assert.match(model.bodies[1], /first.*One\..*second/);
    },
    async (ws, model) => (await tenon(ws, ["first"], { model }), ws.logs()[0].header.id),
  );

  test(
    "a subagent's session is not taken up",
    [call("subagent", { prompt: "Look" }), "Seen.", "Done."],
    async ({ user, model }) => {
      // The page has no composer there.
      if (name !== "web") await user.say("more");
      await sees(user, /subagent's/);
      assert.equal(model.requests.length, 3);
    },
    async (ws, model) => {
      await tenon(ws, ["first"], { model });
      return ws.logs().find(({ header }) => header.origin === "subagent").header.id;
    },
  );

  test(
    "what a command changed is shown, undone and redone",
    [call("bash", { command: "sed -i s/mortise/tusk/ list.txt" }), "Done."],
    async ({ user, ws, turns }) => {
      await user.say("go");
      await turns(1);
      await user.say("/diff");
      await sees(user, /In all: 1 file changed, \+1 -1[^]*list\.txt[^]*mortise[^]*tusk/);
      await user.say("/undo");
      await sees(user, /Undid turn 1: restored 1 file/);
      assert.equal(ws.read("list.txt"), "mortise\n");
      await user.say("/redo");
      await sees(user, /Redid turn 1/);
      assert.equal(ws.read("list.txt"), "tusk\n");
    },
  );

  const endless = held("Thinking it over");
  test("a turn that was stopped, or that failed, goes on with /retry", [
    endless,
    () => refusal(400, "Bad day."),
    "Whole.",
  ], async ({ user, ws, model, turns }) => {
    await user.say("go");
    await until(() => model.requests.length);
    await user.stop();
    await turns(1);
    endless.release();
    await user.say("/retry");
    await sees(user, /Bad day/);
    await turns(2);
    await user.say("/retry");
    await sees(user, /Whole\./);
    await turns(3);
    await user.say("/retry");
    await sees(user, /nothing to try again/);
    assert.deepEqual(endsIn(ws)[0], { kind: "aborted", reason: { kind: "user", message: "Stopped." } });
  });

  test(
    "the reader can tell what a retry withdrew",
    [() => sse([delta({ content: "It is 4\n\n" })]), "It is 42."],
    async ({ user }) => {
      await user.say("go");
      await sees(user, /It is 42\./);
      const shown = await user.shown();
      assert.ok(
        !/It is 4(?!2)/.test(shown) || /It is 4(?!2)[^]*(withdrawn|assistant\/attempt)[^]*It is 42/.test(shown),
        shown,
      );
    },
  );

  test("plan mode refuses a plugin's tool that changes a file", [APPEND, "Refused."], async ({ user, ws, model }) => {
    await user.say("/plan add a dowel");
    await sees(user, /Refused\./);
    assert.match(toolResults(model)[0], /plan mode refuses it/);
    assert.equal(ws.read("list.txt"), "mortise\n");
  });

  if (name === "headless") continue;

  test(
    "a plugin's change is asked about as an edit, and its diff shown before and after",
    [APPEND, "Added."],
    async ({ user, ws }) => {
      await user.say("go");
      await sees(user, /mortise[^]*dowel/);
      assert.equal(ws.read("list.txt"), "mortise\n");
      await user.approve();
      await sees(user, /mortise[^]*dowel[^]*Added\./);
      assert.equal(ws.read("list.txt"), "mortise\ndowel\n");
      const { meta } = ws.logs()[0].events.find(({ type }) => type === "tool/result").data;
      assert.match(meta.diff, /^ mortise\n\+dowel\n/m);
    },
  );

  const fetching = (command) => call("bash", { command, sandbox_permissions: "network", justification: "to fetch" });
  test(
    "a lasting yes shows its rule and spares the next question, a no gives its reason, and /rules takes a rule back",
    [fetching("touch a"), fetching("touch b"), fetching("mkdir c"), "Over."],
    async ({ user, ws, model, turns }) => {
      await user.say("go");
      await sees(user, /Bash\(touch \*\) with network/);
      await user.approveAlways();
      await sees(user, /Bash\(mkdir \*\) with network/);
      await user.refuse("no new folders");
      await turns(1);
      assert.equal(ws.read("b"), "");
      assert.match(toolResults(model)[2], /not approved.*The user says: no new folders/);
      await user.say("/rules remove 1");
      await sees(user, /Removed from this project: Bash\(touch \*\)/);
    },
  );

  const command =
    "printf 'early\\r\\033[32m%s\\033[0mnd' $((6 * 7)); until [ -e done ]; do sleep 0.05; done; kill -SEGV $$";
  test(
    "a command's output shows while it runs, and its crash is a failure",
    [call("bash", { command }), "Over."],
    async ({ user, ws }) => {
      await user.say("go");
      await sees(user, /42nd/);
      ws.write("done", "");
      await sees(user, /Over\./);
      await sees(user, /✗ bash|"failed"|(?<!\[)killed by SIGSEGV/);
    },
  );
}
