import assert from "node:assert/strict";
import { globSync } from "node:fs";
import * as fc from "fast-check";
import { ask } from "../support/boot.ts";
import { call } from "../support/model.ts";
import { bootCode } from "./support.ts";

const writing = (count) =>
  `await Promise.all(Array.from({ length: ${count} }, (_, n) => tools.write({ file_path: "d/" + n, content: "new" })))`;

/** How many calls of a tool have been in their bodies at once. */
function widthOf(ctx, name) {
  const seen = { open: 0, widest: 0 };
  ctx.on("tools/execute", (exec, next) => {
    if (exec.name !== name) return next();
    seen.widest = Math.max(seen.widest, ++seen.open);
    return next().finally(() => seen.open--);
  }, { prepend: true });
  return seen;
}

Deno.test("no program can tell that its changes overlap", async () => {
  await using ctx = await bootCode();
  const agent = await ctx.agents.create({ origin: "code" });
  const file = fc.constantFrom("a", "./a", "link", "b", "c", "e", "e/f", "e/g", "here/b", "\u00e9", "e\u0301");
  const text = fc.constantFrom("x", "y", "z");
  const step = fc.oneof(
    { weight: 4, arbitrary: fc.tuple(fc.constant("write"), fc.record({ file_path: file, content: text })) },
    fc.tuple(fc.constant("edit"), fc.record({ file_path: file, old_string: text, new_string: text })),
    fc.tuple(fc.constant("read"), fc.record({ file_path: file })),
  );
  const seen = widthOf(ctx, "write");
  let count = 0;
  async function outcome(steps, body) {
    const folder = `${ctx.ws.cwd}/${++count}`;
    ctx.ws.write(`${folder}/a`, "x");
    Deno.symlinkSync("a", `${folder}/link`);
    Deno.symlinkSync(".", `${folder}/here`);
    const code = `const steps = ${JSON.stringify(steps)};
      const run = ([name, args]) => tools[name]({ ...args, file_path: "${count}/" + args.file_path })
        .then((value) => ({ ...value, path: 0 }), (error) => error.code);
      ${body}`;
    const { value } = await ctx.result(code, { agent });
    const files = globSync(["*", "e/*"], { cwd: folder }).filter((path) => Deno.lstatSync(`${folder}/${path}`).isFile);
    return [value.value, files.sort().map((path) => [path, ctx.ws.read(`${folder}/${path}`)])];
  }
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 20 }), async (steps) =>
      assert.deepEqual(
        await outcome(steps, "return await Promise.all(steps.map(run))"),
        await outcome(steps, "const all = []; for (const step of steps) all.push(await run(step)); return all"),
      )),
    { seed: 11, numRuns: 20 },
  );
  assert.ok(seen.widest > 1);
});

Deno.test("overlapping changes share their syncs, yet each is logged and kept first, and undo takes all back", async () => {
  const files = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`d/${n}`, `old ${n}`]));
  const code = `await Promise.all(${
    JSON.stringify(Object.keys(files))
  }.map((file_path) => tools.read({ file_path })));`;
  await using ctx = await bootCode({ files, script: [call("run_code", { code: code + writing(200) }), "ok"] });
  const { session } = ctx.agent;
  const [syncedCounts, early] = [new Set(), []];
  let synced = 0;
  const sync = session.sync.bind(session);
  session.sync = () => (sync(), syncedCounts.add(synced = session.events.length));
  const journal = () => ctx.ws.read(globSync(`${ctx.ws.home}/checkpoints/*/journal`)[0]);
  ctx.on("fs/write-intent", ({ name }) => {
    const start = session.events.find(({ type, data }) => /start$/.test(type) && data.arguments?.file_path === name);
    if (start.seq >= synced || !journal().includes(`"${name}"`)) early.push(name);
  });
  await ask(ctx.agent);
  assert.deepEqual(early, []);
  assert.ok(syncedCounts.size < 30, `${syncedCounts.size} syncs of the log`);
  assert.ok(journal().match(/"type":"open"/g).length < 30);

  assert.deepEqual((await ctx.checkpoints.undo(session)).left, []);
  assert.deepEqual(Object.fromEntries(globSync("d/*", { cwd: ctx.ws.cwd }).map((p) => [p, ctx.ws.read(p)])), files);
});

Deno.test("changes keep their turn where a hook or a plugin may act on them, and in the model's own reply", async () => {
  for (const point of ["PreToolUse", "PostToolUse"]) {
    const hooks = { hooks: { [point]: [{ hooks: [{ type: "command", command: "true" }] }] } };
    await using hooked = await bootCode({ files: { "h.json": JSON.stringify(hooks) }, flags: { hooks: "h.json" } });
    const seen = widthOf(hooked, "write");
    await hooked.program(writing(3));
    assert.equal(seen.widest, 1, point);
  }
  const calls = ["a", "b"].map((file_path) => ({ name: "write", args: { file_path, content: "" } }));
  await using ctx = await bootCode({ script: [{ calls }, "ok"] });
  const seen = widthOf(ctx, "write");
  await ask(ctx.agent);
  ctx.on("tools/post-execute", (_exec, _result, next) => next());
  await ctx.program(writing(3));
  assert.equal(seen.widest, 1);
});

Deno.test("a denial stops one of many changes, and no other", async () => {
  await using ctx = await bootCode();
  ctx.tools.guard(({ arguments: args }) => args.file_path === "d/1" ? "No" : undefined);
  await ctx.program(writing(3).replace("Promise.all", "Promise.allSettled"));
  assert.deepEqual(globSync("d/*", { cwd: ctx.ws.cwd }).sort(), ["d/0", "d/2"]);
});

Deno.test("16 parallel commands run at once, and others in order", async () => {
  await using ctx = await bootCode();
  // Each ends only when all have begun.
  const command = 'touch "$TMPDIR/began$$"; until [ $(ls "$TMPDIR"/began* | wc -l) = 16 ]; do :; done';
  const all = (args, count) => `await Promise.all(Array(${count}).fill(${JSON.stringify(args)}).map(tools.bash))`;
  const { value } = await ctx.result(`(${all({ command, parallel: true }, 16)}).map(({ exitCode }) => exitCode)`);
  assert.deepEqual(value.value, Array(16).fill(0));
  const seen = widthOf(ctx, "bash");
  await ctx.result(all({ command: "true" }, 3));
  assert.equal(seen.widest, 1);
});

Deno.test("only a program that waited long on queued commands is told of parallel", async () => {
  await using ctx = await bootCode();
  const now = performance.now.bind(performance);
  let skipped = 0;
  using cleanup = new DisposableStack();
  cleanup.defer(() => delete performance.now);
  performance.now = () => now() + skipped;
  ctx.on("tools/execute", (exec, next) => exec.name === "bash" ? (skipped += 2000, { value: {} }) : next());
  const twice = (args) => `await Promise.all([${args}, ${args}].map(tools.bash)); 1`;
  assert.match(await ctx.program(twice('{ command: "x" }')), /Warning: .*waited \d+ s.*parallel: true/);
  assert.equal(await ctx.program(twice('{ command: "x", parallel: false }')), "1");
  assert.equal(await ctx.program('for (const command of "xy") await tools.bash({ command }); 1'), "1");
});
