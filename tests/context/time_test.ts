import assert from "node:assert/strict";
import { ask, boot } from "../support/boot.ts";

const withTime = (config) => boot({ script: () => "Ok.", patch: [{ id: "time", disabled: false, config }] });
const told = ({ model }) =>
  model.requests.at(-1).messages.map(({ content }) => content).filter((text) => /^The time/.test(text));

Deno.test("the time is told once an interval, ahead of the person's message", async () => {
  await using ctx = await withTime({ timeZone: "Asia/Kolkata", refreshIntervalMs: 3_600_000 });
  const agent = await ctx.agents.create();
  await ask(agent);
  await ask(agent);
  assert.match(told(ctx).join("|"), /^The time is [\dT:-]+\+05:30\[Asia\/Kolkata\]\.$/);
  assert.equal(ctx.model.requests[0].messages.at(-1).content, "go");
});

Deno.test("a front end's zone wins unless it is nonsense", async () => {
  await using ctx = await withTime({ timeZone: "UTC", refreshIntervalMs: 0 });
  const zones = ["Asia/Tokyo", "Mars/Olympus"];
  ctx.on("context/time-zone", () => zones.shift());
  const agent = await ctx.agents.create();
  await ask(agent);
  await ask(agent);
  assert.match(told(ctx).join("|"), /Tokyo\]\.\|.*UTC\]\. \d+ s have passed/);
});

Deno.test("an unknown zone in the config stops the boot", async () => {
  await assert.rejects(withTime({ timeZone: "Paris" }), /"Paris" is no time zone/);
});
