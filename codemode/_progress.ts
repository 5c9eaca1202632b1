/** The line on stderr that tells a person at a terminal how far a program has come. */
import type { Context } from "tenon";
import { statusLine } from "../kernel/boot/mod.ts";
import { counted, oneLine } from "../lib/text/mod.ts";
import type { Bill } from "../plugins/core/tokens/mod.ts";

export function showProgress(ctx: Context<[]>, billSoFar: () => Promise<Bill>): Disposable {
  const began = performance.now();
  let calls = 0;
  let failed = 0;
  let lastOutput = "";

  async function status(): Promise<string> {
    const bill = await billSoFar();
    const parts = [
      `${Math.floor((performance.now() - began) / 1000)} s`,
      counted(calls, "call"),
      failed && `${failed} failed`,
      bill.usage.outputTokens && bill.text,
      lastOutput,
    ];
    return parts.filter(Boolean).join(" · ");
  }

  const line = statusLine(status);
  const stops = [
    ctx.on("tools/result", ({ exec, result }) => {
      if (exec.parent) calls++;
      if (exec.parent && result.isError) failed++;
    }),
    ctx.on("tools/progress", ({ output }) => lastOutput = oneLine(output.split("\n").at(-1)!, 100)),
  ];
  return {
    [Symbol.dispose]() {
      for (const stop of stops) stop();
      line[Symbol.dispose]();
    },
  };
}
