/** Mounts and unloads a module by reloading, every 25th time confined, and prints what is left. */
import { bootWith, isAlive, probe } from "../boot/support.ts";

const more = `
  const ballast = new Array(10_000).fill(0);
  ctx.on("tools/result", () => ballast.length);
  ctx.effect(() => { const timer = setInterval(() => {}, 1000); return () => clearInterval(timer); });`;
await using ctx = await bootWith(probe("return Deno.pid", more), { permissions: "inherit" });
const pids = new Set();

async function heapAfter(cycles) {
  for (let cycle = 0; cycle < cycles; cycle++) {
    ctx.writePatch({ insert: [{ ...ctx.row, permissions: cycle % 25 ? "inherit" : {} }] });
    await ctx.app.reload();
    pids.add(await ctx.tools.call("probe"));
    ctx.writePatch();
    await ctx.app.reload();
  }
  for (let round = 0; round < 3; round++) await new Promise((resolve) => setTimeout(() => resolve(gc())));
  return Deno.memoryUsage().heapUsed;
}

const warm = await heapAfter(200);
const bytesPerCycle = (await heapAfter(1000) - warm) / 1000;
pids.delete(Deno.pid);
console.log(JSON.stringify({
  listeners: ctx.listeners("tools/result").filter(({ owner }) => owner === "mine").length,
  tools: ctx.tools.names().filter((name) => name === "probe").length,
  alive: [...pids].filter(isAlive).length,
  bytesPerCycle,
}));
