/** The logs in `version_1/` were written by the first release. They are never edited or recorded again. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { verify } from "../../plugins/core/sessions/_requests.ts";
import { parseLog } from "../../plugins/history/sessions/_format.ts";
import { transcript } from "../../plugins/history/sessions/_text.ts";
import { transcriptOf } from "../../plugins/history/transcript/mod.ts";
import { ask, boot, logged } from "../support/boot.ts";
import { ROOT } from "../support/workspace.ts";

const MAIN = "5e01a95e-3ab5-466e-92a6-d4fe5cc3d9e6";
const SUBAGENT = "12c92a69-c0bb-4049-abc0-6dfdafce759b";
const FORK = "c9210129-bf6e-4b0e-9bb7-b307e43417ae";
const PROGRAM = "9d2d8646-ba8d-4e3c-b707-0af840a188f6";
const IDS = [MAIN, SUBAGENT, FORK, PROGRAM];

const bytesOf = (id) => Deno.readFileSync(`${ROOT}/tests/sessions/version_1/${id}.jsonl`);

async function bootWithSamples() {
  const ctx = await boot({ script: () => "Still here." });
  for (const id of IDS) ctx.ws.write(`${ctx.ws.home}/sessions/${id}.jsonl`, bytesOf(id));
  return ctx;
}

Deno.test("the stored version 1 sessions are listed, verified, searched and shown", async () => {
  await using ctx = await bootWithSamples();
  assert.deepEqual(
    IDS.map((id) => verify(parseLog(bytesOf(id), id).events)),
    [10, 4, 10, 0].map((requests) => ({ requests })),
  );
  assert.deepEqual((await ctx.sessionQuery.listSessions()).map(({ id }) => id), [PROGRAM, FORK, MAIN]);
  assert.deepEqual((await ctx.sessionQuery.searchSessions("a new NAME")).hits.map(({ id }) => id), [FORK]);
  assert.match(
    transcript(await ctx.sessions.read(MAIN)),
    /It is called Tenon.*history compacted.*run_code.*\[image joint.png\].*It is right.*turn 4 interrupted/s,
  );
  assert.match(transcript(await ctx.sessions.read(PROGRAM)), /tools\.glob.*README\.md/s);
  assert.match(transcript(await ctx.sessions.read(MAIN)), /> > write .*count\.txt/);
  assert.deepEqual((await ctx.sessionQuery.searchSessions('["AGENTS.md"')).hits.map(({ id }) => id), [PROGRAM]);
  await ctx.sessionQuery.remove(MAIN);
  assert.deepEqual((await ctx.sessionStore.list()).map(({ id }) => id), [PROGRAM, FORK]);
});

Deno.test("the stored version 1 sessions go on, with their summary, results and settings", async () => {
  await using ctx = await bootWithSamples();
  const expected = {
    [MAIN]: /<summary>.*"422".*joint.png, cannot be shown.*It is right.*outcome is unknown/,
    [FORK]: /<summary>.*Sandbox: read-only(?!.*Sandbox: workspace-write)/,
    [SUBAGENT]: /<summary>.*Check count.txt/,
  };
  for (const [id, words] of Object.entries(expected)) {
    const agent = await ctx.agents.create({ resume: id });
    assert.ok((await ask(agent)).ok);
    assert.match(ctx.model.bodies.at(-1), words);
    assert.doesNotMatch(ctx.model.bodies.at(-1), /A peg for a hole/);
    assert.equal(ctx.model.requests.at(-1).model, "deepseek-v4-flash-vision-exp");
    assert.equal(verify(agent.session.events).mismatch, undefined);
  }
});

Deno.test("the format's page names every kind of event in the stored sessions", () => {
  const page = Deno.readTextFileSync(`${ROOT}/docs/log-format.md`);
  const types = new Set(IDS.flatMap((id) => parseLog(bytesOf(id), id).events.map(({ type }) => type)));
  assert.deepEqual([...types].filter((type) => !page.includes(`\`${type}\``)), []);
});

Deno.test("the digest is what the format's page says", () => {
  const mix = ([a, b], text) => {
    for (const unit of text.split("").map((letter) => BigInt(letter.charCodeAt(0)))) {
      a = BigInt.asUintN(32, (a ^ unit) * 0x01000193n);
      b = BigInt.asUintN(32, ((b << 13n | b >> 19n) ^ unit) * 0x5bd1e995n);
    }
    return [a, b];
  };
  const fresh = [0x811c9dc5n, 0x9e3779b9n];
  const session = parseLog(bytesOf(MAIN), MAIN);
  const { config, system, tools } = logged(session, "request/header")[0].header;
  const texts = logged(session, "user/message").slice(0, 3).map(({ role, content }) => JSON.stringify([role, content]));
  const lanes = [...texts, mix(fresh, JSON.stringify([config, system, tools])).join()].reduce(mix, fresh);
  assert.equal(
    lanes.map((lane) => lane.toString(16).padStart(8, "0")).join(""),
    logged(session, "request/sent")[0].digest,
  );
});

Deno.test("a message that makes no sense is refused with its session's name, by every reader", async () => {
  await using ctx = await bootWithSamples();
  const file = ctx.sessionStore.locate(MAIN);
  const text = ctx.ws.read(file);
  for (const [from, to] of [['"op":"replace"', '"op":"move"'], ['"content":[{', '"content":[null,{']]) {
    ctx.ws.write(file, text.replaceAll(from, to));
    for (const open of [ctx.sessions.read, ctx.sessions.resume]) {
      await assert.rejects(open(MAIN), { code: "SESSION_CORRUPT", message: new RegExp(`${MAIN}.*seq \\d+`) });
    }
  }
});

Deno.test("mangled bytes give a log or a clear refusal, never a crash", async () => {
  const sample = bytesOf(SUBAGENT);
  const edits = fc.array(fc.tuple(fc.nat(sample.length - 1), fc.nat(255)), { maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(edits, fc.nat(sample.length), (changes, cut) => {
      try {
        const { events } = parseLog(
          changes.reduce((bytes, [at, byte]) => bytes.with(at, byte), sample).slice(0, cut),
          "f",
        );
        assert.ok(events.every(({ seq }, index) => seq === index));
      } catch (error) {
        assert.match(error.code, /^SESSION_(CORRUPT|TOO_NEW)$/);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("what a wire wants back is kept on every block of a reply, and goes to no other model", async () => {
  const blocks = [
    { type: "reasoning", text: "", wire: { sealed: "k9" } },
    { type: "text", text: "Hi.", wire: { item: "k9" } },
  ];
  const seen = [];
  await using ctx = await boot({ script: ["Other."] });
  ctx.llm.registerAdapter(["own"], {
    resolveModel: (_, id) => ({ id }),
    async *stream({ messages }) {
      seen.push(messages.find(({ role }) => role === "assistant")?.content);
      for (const [index, block] of blocks.entries()) {
        yield { type: "block-start", index, blockType: block.type };
        yield { type: "block-end", index, block };
      }
      yield { type: "finish", reason: { kind: "stop" } };
    },
  });
  const first = await ctx.agents.create({ config: { provider: "own", model: "m" } });
  await ask(first);
  await first.dispose();
  const resumed = await ctx.agents.create({ resume: first.id });
  await ask(resumed);
  assert.deepEqual(seen.at(-1), blocks);
  resumed.configure({ provider: "deepseek", model: "deepseek-flash" });
  await ask(resumed);
  assert.match(ctx.model.bodies[0], /Hi\./);
  assert.doesNotMatch(ctx.model.bodies[0], /k9/);
});

Deno.test("calls in a log that does not say what its tools are still show as what they were", () => {
  const { entries } = transcriptOf(parseLog(bytesOf(MAIN), MAIN));
  const kinds = entries.filter(({ kind }) => kind === "call").map(({ name, traits }) => [name, traits.kind]);
  assert.ok(kinds.length > 2);
  assert.deepEqual(kinds.filter(([, kind]) => !kind), []);
});
