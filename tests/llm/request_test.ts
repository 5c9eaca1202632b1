/** What goes out. */
import assert from "node:assert/strict";
import { pluginMessage, userMessage } from "../../plugins/core/llm/mod.ts";
import { BodyBuffer } from "../../plugins/models/llm/_buffer.ts";
import { ask } from "../support/boot.ts";
import { call, refusal } from "../support/model.ts";
import { failureOf, PDF, PNG, sent, start } from "./support.ts";

const settingsOf = ({ messages: _messages, tools: _tools, ...settings }) => settings;
const roles = (ctx) => ctx.model.requests.at(-1).messages.map(({ role }) => role).join(" ").replace(/^system /, "");

Deno.test("DeepSeek's efforts become its thinking fields, and an unknown one fails before any request", async () => {
  await using ctx = await start(() => "Hi.");
  for (const reasoningEffort of [undefined, "off", "medium"]) {
    ctx.agent.configure({ reasoningEffort });
    await ask(ctx.agent);
  }
  const common = {
    model: "deepseek-flash",
    stream: true,
    stream_options: { include_usage: true },
    max_tokens: 256_000,
  };
  assert.deepEqual(ctx.model.requests.map(settingsOf), [
    { ...common, thinking: { type: "enabled" }, reasoning_effort: "high" },
    { ...common, thinking: { type: "disabled" } },
  ]);
  assert.equal(failureOf(ctx).code, "UNSUPPORTED_REASONING_EFFORT");
});

Deno.test("the output limit's name, stream_options, headers and further fields are settings", async () => {
  const wire = {
    maxTokensField: "max_completion_tokens",
    streamUsage: false,
    headers: { "x-team": "a" },
    body: { seed: 1 },
  };
  await using ctx = await start(["Hi."], { settings: { maxTokens: 900, ...wire } });
  await ask(ctx.agent);
  assert.deepEqual(settingsOf(ctx.model.requests[0]), {
    model: "m",
    stream: true,
    seed: 1,
    max_completion_tokens: 900,
  });
  assert.deepEqual([ctx.model.headers[0].get("x-team"), ctx.model.headers[0].get("authorization")], ["a", null]);
});

for (
  const [setting, expected] of [["merged", "user assistant tool user"], [
    "alternating",
    "user assistant tool assistant user",
  ]]
) {
  Deno.test(`with roles ${setting}, a strict template sees no late system message and no two user messages in a row`, async () => {
    await using ctx = await start([() => (ctx.agent.steer("c"), ctx.agent.steer("d"), call("echo")), "Done."], {
      settings: { roles: setting },
    });
    ctx.agent.inject(pluginMessage("test", "a"));
    assert.ok((await ask(ctx.agent, "b")).ok);
    assert.equal(roles(ctx), expected);
    assert.match(sent(ctx, "user").map(({ content }) => content).join("|"), /a\n\nb.*\|c\n\nd$/s);
  });
}

Deno.test("odd tool names and empty messages leave later requests valid", async () => {
  const calls = ["", "two words", "functions.echo<|x|>", "长".repeat(90)].map((name) => ({ name, args: {} }));
  await using ctx = await start([{ calls }, "Done."]);
  assert.ok((await ask(ctx.agent, userMessage([]))).ok);
  assert.ok(sent(ctx, "user").every(({ content }) => content));
});

Deno.test("an image in a result follows all the results, and a server that refuses images gets words", async () => {
  let refuse = false;
  await using ctx = await start(
    (body, index) =>
      refuse && JSON.stringify(body).includes("image_url")
        ? refusal(500, "image input is not supported")
        : index
        ? "Seen."
        : { calls: [{ name: "shot", args: {} }, { name: "echo", args: {} }] },
    { settings: {} },
  );
  const attachment = await ctx.attachments.saveImage({ data: PNG, name: "dot.png" });
  ctx.tools.register({
    name: "shot",
    description: "Shoot.",
    execute: (_, exec) => (exec.attachImage(attachment), "Shot."),
  });
  await ask(ctx.agent);
  assert.equal(roles(ctx), "user assistant tool tool user");
  assert.match(sent(ctx, "user")[1].content[1].image_url.url, /^data:image\/\w+;base64,/);

  refuse = true;
  assert.ok((await ask(ctx.agent)).ok);
  assert.match(sent(ctx, "tool")[0].content, /An image, dot.png, cannot be shown/);
  assert.match(ctx.warnings.join(), /without images/);
});

Deno.test("a body that is on its way is not changed by the next one", () => {
  const buffer = new BodyBuffer();
  const text = ({ bytes }) => new TextDecoder().decode(bytes);
  buffer.append("a".repeat(20));
  const first = buffer.wrap("[", "]");
  buffer.append("é");
  const second = buffer.wrap("[", "]");
  buffer.append("語".repeat(50));
  assert.deepEqual(
    [first, second, buffer.wrap("((", ")")].map(text),
    [`[${"a".repeat(20)}]`, `[${"a".repeat(20)}é]`, `((${"a".repeat(20)}é${"語".repeat(50)})`],
  );
});

Deno.test("/model shows and changes the model, refuses what cannot work, and lasts through a resume", async () => {
  await using ctx = await start(() => "Hi.");
  const run = async (line) => (await ctx.commands.execute(ctx.agent, line)).text;
  assert.match(
    await run("/model"),
    /^Model: deepseek\/deepseek-flash, effort high\n.*deepseek\/deepseek-v4-pro +1,000,000 +\$.*\nNot set up: /s,
  );
  assert.match(await run("/model opnai/x"), /Did you mean "openai"/);
  assert.match(await run("/model deepseek-v4-pro medium"), /use one of off, low, high, max/);
  await ask(ctx.agent);
  assert.equal(await run("/model deepseek-v4-pro"), "Model: deepseek/deepseek-v4-pro, effort high");
  assert.equal(await run("/model max"), "Model: deepseek/deepseek-v4-pro, effort max");
  await ctx.agent.dispose();
  await ask(await ctx.agents.create({ resume: ctx.agent.id }));
  const { model, reasoning_effort } = ctx.model.requests.at(-1);
  assert.deepEqual([model, reasoning_effort], ["deepseek-v4-pro", "max"]);
});

Deno.test("a model that takes no PDFs is told how else to read one, until its row says that it does", async () => {
  const read = call("read_image", { file_path: "a.pdf" });
  await using ctx = await start([read, "No.", read, "Yes."]);
  Deno.writeFileSync(`${ctx.ws.cwd}/a.pdf`, PDF);
  await ask(ctx.agent);
  assert.match(sent(ctx, "tool")[0].content, /takes no PDFs.*pdftotext/);
  ctx.ws.write(`${ctx.ws.home}/tenon.patch.yml`, "- { id: llm-deepseek, config: { pdfs: true } }");
  await ctx.app.reload();
  await ask(ctx.agent);
  assert.equal(sent(ctx, "user").at(-1).content[1].file.filename, "a.pdf");
});
