/** The same source must behave the same whether it is trusted or confined. */
import assert from "node:assert/strict";
import { bootWith, probe } from "../boot/support.ts";
import { ask, until } from "../support/boot.ts";
import { call } from "../support/model.ts";

const EVERYTHING = `
import * as z from "zod";
import { type Context, TenonError } from "tenon";
import { twice } from "./lib/twice.ts";
enum Unit { Word = "words" }
export const inject = ["tools", "systemPrompt", "commands"];
export const Config = z.object({ greeting: z.string().default("hello") });
export function apply(ctx: Context, config) {
  const seen = new WeakSet();
  const heard: string[] = [];
  ctx.tools.register({
    name: "double", description: "Doubles.",
    parameters: z.object({ n: z.number().default(21) }),
    output: { render: (args, value) => value.n + " " + Unit.Word },
    execute({ n }, exec) {
      if (n < 0) throw new TenonError("NEGATIVE", "No negatives.");
      return { n: twice(n), sameExec: seen.has(exec) };
    },
  });
  ctx.tools.register({ name: "plain", description: "", execute: (args) => args,
    parameters: { type: "object", properties: { s: { type: "string" } }, required: ["s"] } });
  const off = ctx.tools.register({ name: "once", description: "", execute: async () => void await off() });
  const both = Promise.withResolvers();
  ctx.tools.register({ name: "meet", description: "", isConcurrencySafe: () => true,
    execute: ({ last }) => last ? both.resolve() : both.promise });
  ctx.tools.register({ name: "wait", description: "", execute: (_, { signal }) => new Promise((resolve) => {
    ctx.warn("waiting");
    signal.addEventListener("abort", () => resolve(ctx.warn("aborted")));
  }) });
  ctx.tools.register({ name: "heard", description: "", execute: () => heard });
  ctx.tools.guard((exec) => exec.arguments.n === 13 ? "Unlucky" : undefined);
  ctx.on("tools/pre-execute", (exec, next) => {
    seen.add(exec);
    if (exec.arguments.n !== 7) return next();
  });
  ctx.on("tools/post-execute", (exec, result, next) =>
    exec.arguments.n === 5 ? { kind: "accept", content: "was " + result.value.n } : next());
  ctx.on("tools/result", ({ exec, result }) => void heard.push(exec.name + ":" + result.isError));
  ctx.systemPrompt.section({ name: "fixed", text: "Say " + config.greeting + "." });
  ctx.systemPrompt.section({ name: "computed", text: (agent) => "You are at " + agent.cwd });
  ctx.commands.register({ name: "greet", description: "", execute: ({ input }) => config.greeting + " " + input });
  ctx.effect(() => () => ctx.warn("cleaned up"));
}`;
const files = { "plugin/lib/twice.ts": "export const twice = (n: number): number => n * 2;" };

for (const [way, permissions] of [["trusted", "inherit"], ["confined", undefined]]) {
  Deno.test(`a ${way} plugin's tools, policy, prompt, commands and effects work, and unload`, async () => {
    await using ctx = await bootWith(EVERYTHING, { permissions, files, script: [call("double"), "done"] });
    const errorOf = async (name, args) => (await ctx.tools.execute(name, args)).error;

    assert.deepEqual(await ctx.tools.call("double", { n: 2 }), { n: 4, sameExec: true });
    assert.deepEqual(await ctx.tools.call("plain", { s: "é\n\u2028" }), { s: "é\n\u2028" });
    assert.equal((await errorOf("double", { n: "x" })).code, "INVALID_ARGS");
    assert.equal((await errorOf("plain", {})).code, "INVALID_ARGS");
    assert.deepEqual(await errorOf("double", { n: -1 }), {
      name: "TenonError",
      code: "NEGATIVE",
      message: "No negatives.",
    });
    assert.equal((await errorOf("double", { n: 13 })).message, "Unlucky");
    assert.equal((await errorOf("double", { n: 7 })).message, 'double was blocked by "mine".');
    assert.deepEqual((await ctx.tools.execute("double", { n: 5 })).content, [{ type: "text", text: "was 10" }]);
    assert.deepEqual((await ctx.tools.call("heard")).slice(0, 3), ["double:false", "plain:false", "double:true"]);

    await ctx.tools.call("once");
    assert.equal(ctx.tools.get("once"), undefined);
    const queue = ctx.tools.queue();
    await Promise.all(
      [false, true].map((last) => queue.submit({ callId: `${last}`, name: "meet", arguments: { last } })),
    );

    const cancel = new AbortController();
    const waiting = ctx.tools.execute("wait", {}, { signal: cancel.signal });
    await until(() => ctx.warnings.includes("waiting"));
    cancel.abort();
    assert.equal((await waiting).error.code, "ABORTED");
    await until(() => ctx.warnings.includes("aborted"));

    const agent = await ctx.agents.create();
    assert.deepEqual(await ctx.commands.execute(agent, "/greet you"), { ok: true, text: "hello you" });
    await ask(agent);
    const { messages, tools } = ctx.model.requests[1];
    assert.match(messages[0].content, new RegExp(`You are at ${ctx.ws.cwd}\n\nSay hello\\.`));
    assert.equal(messages.at(-1).content, "42 words");
    assert.deepEqual(tools.find((tool) => tool.function.name === "double").function.parameters.properties, {
      n: { default: 21, type: "number" },
    });

    ctx.writePatch();
    await ctx.app.reload();
    assert.deepEqual(ctx.warnings, ["waiting", "aborted", "cleaned up"]);
    assert.equal(ctx.tools.get("double"), undefined);
    assert.equal(ctx.commands.find("greet"), undefined);
  });

  Deno.test(`a ${way} module may be JavaScript, import in a cycle or lazily, and know its own place`, async () => {
    const source = `import { b } from "./b.js"; export const a = () => "a";\n` +
      probe(`return [b(), (await import("./lazy.mjs")).default, import.meta.filename];`);
    const files = {
      "plugin/b.js": `import { a } from "./main.ts"; export const b = () => a() + "b";`,
      "plugin/lazy.mjs": `import { z } from "zod"; export default z.string().parse("lazy");`,
    };
    await using ctx = await bootWith(source, { permissions, files });
    assert.deepEqual(await ctx.tools.call("probe"), ["ab", "lazy", ctx.row.name]);
  });

  Deno.test(`a ${way} module that cannot start stops the boot, naming the row and the cause`, async () => {
    for (
      const [source, expected, config] of [
        ["export function apply( {", /main\.ts:1: syntax error/],
        ["export const a = 1;\nconst = 2;", /Cannot load .*main\.ts.*main\.ts:2/s],
        ['import "./gone.ts";', /Cannot read .*gone\.ts/],
        ["export const x = 1;", /is no plugin/],
        ["export default { apply() {} }; export const inject = [];", /both a default export and named/],
        ['export function apply() { throw new Error("Not today"); }', /Not today/],
        [
          probe("", 'ctx.tools.register({ name: "probe", description: "", execute() {} });'),
          /Cannot register tool "probe"/,
        ],
        [EVERYTHING, /unknown key "greting"\. Did you mean "greeting"/, { greting: "hi" }],
      ]
    ) {
      await assert.rejects(bootWith(source, { permissions, files, config }), (error) => {
        assert.match(error.message, /tenon\.patch\.yml:1: row "mine": /);
        assert.match(error.message, expected);
        return error.code === "INVALID_CONFIG";
      });
    }
  });
}
