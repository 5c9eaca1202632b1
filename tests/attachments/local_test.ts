import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { userMessage } from "../../plugins/core/llm/mod.ts";
import { boot } from "../support/boot.ts";
import { png, SAMPLES } from "../support/images.ts";

const facts = ({ mediaType, width, height }) => [mediaType, width, height];

Deno.test("each format is stored upright, without metadata, under the hash of its bytes", async () => {
  await using ctx = await boot();
  const saved = await ctx.attachments.saveImages(Object.values(SAMPLES).map((data) => ({ data })));
  assert.deepEqual(saved.map(facts), [["image/jpeg", 8, 16], ["image/png", 16, 8], ["image/png", 16, 8]]);
  const { data } = await ctx.attachments.readImage(saved[0]);
  assert.equal(createHash("sha256").update(data).digest("hex"), saved[0].id);
  assert.deepEqual([SAMPLES.turnedJpeg, data].map((bytes) => new TextDecoder().decode(bytes).includes("Secret")), [
    true,
    false,
  ]);
  assert.equal(Deno.statSync(`${ctx.ws.home}/attachments/${saved[0].id}`).mode & 0o777, 0o600);
  assert.deepEqual(await ctx.attachments.saveImage({ data: SAMPLES.turnedJpeg }), saved[0]);
});

Deno.test("a large image is scaled to be stored, and again, the same way each time, to be sent", async () => {
  await using ctx = await boot();
  const saved = await ctx.attachments.saveImage({ data: png(4096, 1024) });
  assert.deepEqual(facts(saved), ["image/png", 2048, 512]);
  const sent = await ctx.attachments.readImageRequest(saved);
  assert.deepEqual([16, 20].map((at) => new DataView(sent.data.buffer).getUint32(at)), [1600, 400]);
  assert.deepEqual(await ctx.attachments.readImageRequest(saved), sent);
});

Deno.test("an image that is too heavy as PNG goes as JPEG", async () => {
  await using ctx = await boot();
  const saved = await ctx.attachments.saveImage({ data: png(200, 200, "noise") });
  const { data, mediaType } = await ctx.attachments.readImageRequest(saved, { maxBytes: 20_000 });
  assert.deepEqual([mediaType, data.length <= 20_000], ["image/jpeg", true]);
});

Deno.test("a batch with one bad image stores nothing, and names it", async () => {
  await using ctx = await boot();
  const cases = [
    [new TextEncoder().encode("<svg width='1' height='1'></svg>"), /"bad" is not a PNG/],
    [new Uint8Array(), /"bad" is not a PNG/],
    [png(64, 64, "noise").subarray(0, 2000), /"bad" is damaged/],
    [SAMPLES.gif.subarray(0, 14), /"bad" is damaged/],
    [png(8193, 1), /"bad" is 8193x1/],
    [new Uint8Array(21 << 20), /"bad" is over 20 MiB/],
  ];
  for (const [data, message] of cases) {
    await assert.rejects(ctx.attachments.saveImages([{ data: png(2, 2) }, { data, name: "bad" }]), message);
  }
  await assert.rejects(ctx.attachments.saveImages(Array(21).fill({ data: png(2, 2) })), /up to 20 images/);
  assert.equal(existsSync(`${ctx.ws.home}/attachments`), false);
});

Deno.test("only an id's own bytes come back", async () => {
  await using ctx = await boot();
  const saved = await ctx.attachments.saveImage({ data: png(2, 2) });
  ctx.ws.write(`${ctx.ws.home}/attachments/${saved.id}`, "changed");
  for (const id of [saved.id, "../credentials.yml"]) {
    await assert.rejects(ctx.attachments.readImage({ id }), { code: "ATTACHMENT_NOT_FOUND" });
  }
});

Deno.test("an image and its scaled copies go with the last session that cites it", async () => {
  await using ctx = await boot();
  const [shared, own] = await ctx.attachments.saveImages([{ data: png(2, 2) }, { data: png(40, 40) }]);
  await ctx.attachments.readImageRequest(own, { maxPixels: 100 });
  const ids = [];
  for (const attachments of [[shared, own], [shared]]) {
    const agent = await ctx.agents.create();
    agent.inject(userMessage(attachments.map((attachment) => ({ type: "image", attachment }))));
    await agent.dispose();
    ids.push(agent.id);
  }
  for (const left of [[shared.id], []]) {
    await ctx.sessionStore.remove(ids.shift());
    assert.deepEqual(readdirSync(`${ctx.ws.home}/attachments`), left);
  }
});
