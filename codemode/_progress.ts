/** The line on stderr that tells a person at a terminal how far a program has come. */
import type { Context } from "tenon";
import { divertErrors, inert } from "../kernel/boot/mod.ts";
import { counted, oneLine } from "../lib/text/mod.ts";
import type { Bill } from "../plugins/core/tokens/mod.ts";

const REDRAW_MS = 250;
const CLEAR_LINE = "\r\x1b[K";
/** Wide characters could otherwise wrap the line, and only its last row would be cleared. */
const [WRAP_OFF, WRAP_ON] = ["\x1b[?7l", "\x1b[?7h"];

export function showProgress(ctx: Context<[]>, billSoFar: () => Promise<Bill>): Disposable {
  const began = performance.now();
  const write = (text: string) => void Deno.stderr.writeSync(new TextEncoder().encode(text));
  let calls = 0;
  let failed = 0;
  let lastOutput = "";
  let isOver = false;

  async function draw(): Promise<void> {
    const bill = await billSoFar();
    const parts = [
      `${Math.floor((performance.now() - began) / 1000)} s`,
      counted(calls, "call"),
      failed && `${failed} failed`,
      bill.usage.outputTokens && bill.text,
      lastOutput,
    ];
    if (!isOver) write(CLEAR_LINE + WRAP_OFF + inert(parts.filter(Boolean).join(" · ")) + WRAP_ON);
  }

  const timer = setInterval(draw, REDRAW_MS);
  const stops = [
    divertErrors((message) => write(`${CLEAR_LINE}${message}\n`)),
    ctx.on("tools/result", ({ exec, result }) => {
      if (exec.parent) calls++;
      if (exec.parent && result.isError) failed++;
    }),
    ctx.on("tools/progress", ({ output }) => lastOutput = oneLine(output.split("\n").at(-1)!, 100)),
  ];
  return {
    [Symbol.dispose]() {
      isOver = true;
      clearInterval(timer);
      for (const stop of stops) stop();
      write(CLEAR_LINE);
    },
  };
}
