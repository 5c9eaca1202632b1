import assert from "node:assert/strict";
import { ask, boot, until } from "../support/boot.ts";
import { delta, sse } from "../support/model.ts";

Deno.test("the tools that a program names are announced while the model is still writing it", async () => {
  const heard = new Set();
  const piece = (text, start) =>
    delta({ tool_calls: [{ index: 0, ...start, function: { ...start?.function, arguments: text } }] });
  async function* reply() {
    yield piece('{"code": "const f = () => too', { id: "c", function: { name: "run_code" } });
    await until(() => heard.has("run_code"));
    yield piece("ls.glob({}), g = () => tools.gr");
    await until(() => heard.has("glob"));
    yield piece('ep({}); return 1"}');
    await until(() => heard.has("grep"));
    yield delta({}, "tool_calls");
  }
  await using ctx = await boot({ script: [() => sse(reply()), "Done."] });
  ctx.on("tools/upcoming", ({ names }) => names.forEach((name) => heard.add(name)));
  assert.equal((await ask(await ctx.agents.create())).ok, true);
  assert.deepEqual([...heard], ["run_code", "glob", "grep"]);
});
