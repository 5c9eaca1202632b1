import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { digestText } from "../../plugins/core/sessions/mod.ts";
import { workspace } from "../support/workspace.ts";
import { bash, session, sh, write } from "./support.ts";

const journals = ({ home }) => globSync(`${home}/checkpoints/*/journal`);
const timesKept = (ws, text) => journals(ws).map(ws.read).join("").split(text).length - 1;

Deno.test("content is kept once, for the user alone, and out of the agent's reach", async () => {
  await using ctx = await session({ files: { a: "precious", b: "precious" } });
  await ctx.turn(bash("cp a c"), write("d", "precious"));
  await ctx.turn(bash('rm -rf "$TENON_HOME/checkpoints"; cat "$TENON_HOME"/checkpoints/*/journal'));
  assert.doesNotMatch(ctx.result(), /precious/);
  assert.equal(timesKept(ctx.ws, "precious"), 1);
  assert.equal(sh(ctx.ws.home, "find checkpoints -perm /077"), "");
});

Deno.test("deleting a session clears its checkpoints, but not those that a fork or another session has", async () => {
  await using ctx = await session({ files: { a: "first" } });
  await ctx.turn(write("a", "second"));
  const fork = await ctx.agents.create({ fork: { id: ctx.agent.id } });
  await ctx.turn(write("b", "only mine"));
  await ctx.turn(bash("rm b"));
  await ctx.agent.dispose();
  await ctx.sessionQuery.remove(ctx.agent.id);
  assert.deepEqual([timesKept(ctx.ws, "first"), timesKept(ctx.ws, "only mine")], [1, 0]);
  await ctx.checkpoints.undo(fork.session);
  assert.equal(ctx.ws.read("a"), "first");
  await fork.dispose();
  await ctx.sessionQuery.remove(fork.id);
  assert.equal(sh(ctx.ws.home, "ls checkpoints"), "");
});

Deno.test("past the cap the oldest turns go, and a diff says so", async () => {
  await using ctx = await session({ patch: [{ id: "checkpoints", config: { maxHistoryMb: 1 } }] });
  for (let turn = 0; turn < 8; turn++) await ctx.turn(bash("head -c 300000 /dev/urandom > a"));
  assert.ok(Deno.statSync(journals(ctx.ws)[0]).size < 1.5 * 2 ** 20);
  assert.match((await ctx.say("/diff")).text, /no longer kept: 1, 2, 3/);
  assert.match((await ctx.say("/rewind 1 files")).text, /the changes of turn 1: their checkpoint is no longer kept/);
});

Deno.test("past the cap on all workspaces, the one longest unused goes", async () => {
  const patch = [{ id: "checkpoints", config: { maxTotalMb: 1 } }];
  await using ctx = await session({ patch, setUp: "mkdir ../other; head -c 700000 /dev/urandom | tee a > ../other/a" });
  const other = await ctx.agents.create({ cwd: `${ctx.ws.root}/other` });
  await ctx.tools.call("bash", { command: "rm a" }, { agent: other });
  await other.dispose();
  await ctx.turn(bash("rm a"));
  assert.equal(journals(ctx.ws).length, 1);
  assert.equal((await ctx.say("/undo")).ok, true);
});

Deno.test("a journal that was cut short anywhere opens, and restores no wrong content", async () => {
  using ws = workspace({ a: "old" });
  {
    await using ctx = await session({ ws });
    await ctx.turn(write("a", "new"));
  }
  const [path] = journals(ws);
  const whole = Deno.readFileSync(path);
  await using ctx = await session({ ws });
  const seen = new Set();
  for (let length = whole.length; length >= 0; length -= 23) {
    ws.write("a", "new");
    Deno.writeFileSync(path, whole.subarray(0, 0));
    await ctx.say("/undo");
    Deno.writeFileSync(path, whole.subarray(0, length));
    const { text } = await ctx.say("/undo");
    assert.equal(ws.read("a"), text.startsWith("Undid") ? "old" : "new", text);
    seen.add(text.split(":")[0].slice(0, 12));
  }
  assert.deepEqual([...seen].sort(), ["There is not", "Undid turn 1"]);
});

Deno.test("damaged content is refused, and so is a newer format", async () => {
  await using ctx = await session({ files: { a: "original" } });
  await ctx.turn(write("a", "new"));
  const [path] = journals(ctx.ws);
  ctx.ws.write(path, ctx.ws.read(path).replace("original", "oriXinal"));
  assert.match((await ctx.say("/undo")).text, /a: its copy in .* is damaged/);
  ctx.ws.write(path, ctx.ws.read(path).replace('"version":1', '"version":2'));
  await ctx.turn(write("a", "newer"));
  assert.match(ctx.result(), /nothing was changed: .* is from a newer Tenon/);
  assert.equal(ctx.ws.read("a"), "new");
});

Deno.test("a version 1 journal is undone and redone", async () => {
  await using ctx = await session({
    files: { "notes.txt": "second\n", "made/new.txt": "new\n" },
    setUp: "chmod -R u=rwX,go=rX .",
  });
  const folder = `${ctx.ws.home}/checkpoints/${digestText(ctx.ws.cwd)}`;
  ctx.ws.write(`${folder}/journal`, Deno.readFileSync(`${import.meta.dirname}/version_1/journal`));
  const target = { folder: ctx.ws.cwd };
  assert.deepEqual((await ctx.checkpoints.redo(target)).restored, ["notes.txt"]);
  assert.equal(ctx.ws.read("notes.txt"), "third\n");
  await ctx.checkpoints.undo(target);
  assert.deepEqual((await ctx.checkpoints.undo(target)).restored, ["link", "made/new.txt", "notes.txt"]);
  assert.equal(ctx.sh("ls -F; cat link"), "link@\nnotes.txt\nfirst\n");
});

Deno.test("a damaged journal is named, and a record that points backwards is taken off", async () => {
  await using ctx = await session({ files: { a: "old" } });
  await ctx.turn(write("b", "new"));
  const [journal] = journals(ctx.ws);
  const target = { folder: ctx.ws.cwd };
  const backwards = '{"type":"content","bytes":-42,"items":[]}\n';
  Deno.writeTextFileSync(journal, backwards, { append: true });
  assert.deepEqual((await ctx.checkpoints.undo(target)).restored, ["b"]);
  assert.ok(!ctx.ws.read(journal).includes(backwards));
  Deno.writeTextFileSync(journal, '{"type":"seen"}\n', { append: true });
  await assert.rejects(ctx.checkpoints.redo(target), /journal is damaged\. Delete it/);
  Deno.removeSync(journal);
  await ctx.turn(write("c", "new"));
  assert.equal(ctx.ws.read("c"), "new");
});
