/** What a plugin's author gets as `tenon`. */
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { finished, tenon } from "../support/tenon.ts";
import { ROOT, workspace } from "../support/workspace.ts";

const PLUGIN = `
import * as api from "tenon";
import { type Context, defineTool, pluginMessage, textOf } from "tenon";
import * as z from "zod";

export const inject = ["tools"] as const;
export function apply(ctx: Context<typeof inject>): void {
  ctx.on("tools/progress", ({ output }) => output.length);
  ctx.on("session/event", ({ event }) => event.type === "todo/write" && event.data.todos.length);
  ctx.tools.register(defineTool({
    name: "probe",
    description: "",
    parameters: z.object({ text: z.string() }),
    execute: ({ text }) => ({ names: Object.keys(api), text: textOf(pluginMessage("probe", text).content) }),
  }));
}`;

Deno.test("a trusted plugin and a confined one get the same names", async () => {
  const names = Object.keys(await import("../../plugins/api.ts"));
  for (const permissions of ["inherit", "{}"]) {
    const patch = `- insert: [{ id: probe, name: ./probe.ts, permissions: ${permissions} }]`;
    using ws = workspace({ "probe.ts": PLUGIN, "p.yml": patch });
    const input = 'return await tools.probe({ text: "peg" })';
    const { stdout, stderr } = await tenon(ws, ["code", "-", "--patch=p.yml"], { input });
    assert.deepEqual([JSON.parse(stdout || "0"), stderr], [{ names, text: "peg" }, ""]);
  }
});

Deno.test("the types check a plugin outside the checkout, and find its mistake", async () => {
  using ws = workspace({ "good.ts": PLUGIN, "bad.ts": PLUGIN.replace("event.data.todos", "event.data.tasks") });
  const deno = (cwd, ...args) =>
    finished(
      new Deno.Command(Deno.execPath(), { args, cwd, env: { NO_COLOR: "1" }, stdout: "piped", stderr: "piped" })
        .spawn(),
    );
  ws.write("deno.json", (await deno(ROOT, "task", "-q", "types", `${ws.cwd}/types`)).stdout);
  const { stderr } = await deno(ws.cwd, "check", "-q", "good.ts", "bad.ts");
  assert.deepEqual(stderr.match(/TS\d+ .*'tasks'|TS\d+|\w+\.ts(?=:\d)/g).map((found) => found.slice(0, 6)), [
    "TS2339",
    "bad.ts",
  ], stderr);
  assert.deepEqual(globSync("types/**/*.ts", { cwd: ws.cwd }).filter((file) => ws.read(file).includes(ROOT)), []);
});

Deno.test("a tool that misdescribes itself does not load, since rules would pass it by", async () => {
  const slips = [
    ['roles: { command: "command" }', /roles name "command"/],
    ['kind: "edit"', /kind must be one of/],
    ['kind: "change", readOnly: true', /cannot be readOnly/],
  ];
  for (const [traits, problem] of slips) {
    const plugin = PLUGIN.replace('name: "probe",', `name: "probe", ${traits},`);
    using ws = workspace({ "probe.ts": plugin, "p.yml": "- insert: [{ id: probe, name: ./probe.ts }]" });
    assert.match((await tenon(ws, ["code", "-", "--patch=p.yml"], { input: "1" })).stderr, problem);
  }
});
