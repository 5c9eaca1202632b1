import { inert } from "tenon";
import { divertErrors } from "./stdio.ts";

const REDRAW_MS = 250;
const CLEAR_LINE = "\r\x1b[K";
/** Wide characters could otherwise wrap the line, and only its last row would be cleared. */
const [WRAP_OFF, WRAP_ON] = ["\x1b[?7l", "\x1b[?7h"];

/** Keeps a line up to date at the foot of stderr, which must be a terminal. Warnings go above it. */
export function statusLine(textOf: () => string | Promise<string>): Disposable {
  const write = (text: string) => void Deno.stderr.writeSync(new TextEncoder().encode(text));
  let isOver = false;
  const timer = setInterval(async () => {
    const text = await textOf();
    if (!isOver) write(CLEAR_LINE + WRAP_OFF + inert(text) + WRAP_ON);
  }, REDRAW_MS);
  const restore = divertErrors((message) => write(`${CLEAR_LINE}${message}\n`));
  return {
    [Symbol.dispose]() {
      isOver = true;
      clearInterval(timer);
      restore();
      write(CLEAR_LINE);
    },
  };
}
