import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { bodyOf, recordsIn, requestsOf } from "../../plugins/history/sessions/_bodies.ts";
import { start, WIRES } from "../llm/support.ts";
import { ask } from "../support/boot.ts";
import { call } from "../support/model.ts";

const patch = [{ insert: [{ id: "bodies", name: "sessions/bodies" }] }];
const fileOf = (ctx, { id }) => `${ctx.ws.home}/sessions/${id}.bodies`;

async function bodiesOf({ requestBodies }, session) {
  return Promise.all((await requestBodies.list(session)).map(({ id }) => requestBodies.read(session, id)));
}

for (const api of WIRES) {
  Deno.test(`on ${api}, every body comes back byte for byte, from a file that grows only by what is new`, async () => {
    const steps = Array.from({ length: 20 }, (_, step) => call("echo", { text: `${step} 榫é`.repeat(300) }));
    const asking = call("run_code", { code: 'return await tools.llm({ prompt: "Why?" })' });
    await using ctx = await start([...steps, asking, "Because.", "Done.", "Again."], { settings: { api }, patch });
    const { session } = ctx.agent;
    await ask(ctx.agent);
    const fork = await ctx.agents.create({ fork: { id: session.id } });
    await ask(fork);

    const { bodies } = ctx.model;
    assert.equal(bodies.length, 24);
    assert.deepEqual(await bodiesOf(ctx, session), bodies.slice(0, -1));
    assert.deepEqual(await bodiesOf(ctx, fork.session), bodies);
    assert.ok(Deno.statSync(fileOf(ctx, session)).size < 4 * new Blob([bodies.at(-1)]).size);
  });
}

Deno.test("the bodies are private, hold no secret of the provider's row, and go with their session", async () => {
  await using ctx = await start(["Done."], { settings: { body: { token: "a-gateway-token-1234" } }, patch });
  ctx.secrets.add("GATEWAY", "a-gateway-token-1234");
  await ask(ctx.agent);
  const file = fileOf(ctx, ctx.agent);
  assert.equal(Deno.statSync(file).mode & 0o777, 0o600);
  assert.equal(JSON.parse((await bodiesOf(ctx, ctx.agent.session))[0]).token, "[secret GATEWAY]");
  assert.doesNotMatch(Deno.readTextFileSync(file), /gateway-token/);
  await ctx.agent.dispose();
  await ctx.sessionQuery.remove(ctx.agent.id);
  assert.ok(!existsSync(file));
});

Deno.test("a file of bodies stays within its limit, and has the latest requests", async () => {
  const maxBytes = 30_000;
  const patch = [{ insert: [{ id: "bodies", name: "sessions/bodies", config: { maxBytes } }] }];
  const asking = (size) => call("run_code", { code: `await tools.llm({ prompt: "a".repeat(${size}) })` });
  const script = [9000, 9000, 9000, 9000, 40_000].flatMap((size) => [asking(size), "Yes."]);
  await using ctx = await start([...script, "Done."], { patch });
  await ask(ctx.agent);
  assert.ok(Deno.statSync(fileOf(ctx, ctx.agent)).size <= maxBytes);
  const kept = await bodiesOf(ctx, ctx.agent.session);
  assert.ok(kept.length > 1);
  assert.deepEqual(kept, ctx.model.bodies.filter(({ length }) => length < maxBytes).slice(-kept.length));
});

Deno.test("a request goes out even if its body cannot be kept, with one warning", async () => {
  await using ctx = await start([call("echo"), "Done."], { patch });
  Deno.mkdirSync(fileOf(ctx, ctx.agent), { recursive: true });
  assert.equal((await ask(ctx.agent)).problem, undefined);
  assert.equal(ctx.warnings.filter((warning) => warning.includes("Cannot keep a request")).length, 1);
});

Deno.test("a file of bodies in version 1 opens whole", () => {
  const records = recordsIn(`${import.meta.dirname}/version_1.bodies`);
  const read = requestsOf(records).map(({ id, purpose, reply }) => {
    const { model, messages } = JSON.parse(bodyOf(records, id));
    return [model, messages.map(({ content }) => content), purpose, reply?.[0].text];
  });
  assert.deepEqual(read, [
    ["oak", ["Saw é"], undefined, undefined],
    ["ash", ["Saw è"], "llm", "Sawn."],
    ["oak", ["Saw é", "Done.", "Glue"], undefined, undefined],
  ]);
});
