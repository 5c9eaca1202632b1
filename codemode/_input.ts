/** What `tenon code` reads, and how `args` and `stdin()` reach its program. */
import { messageOf, TenonError } from "tenon";
import { chunksOf } from "../lib/text/mod.ts";
import type { ProgramInput } from "./mod.ts";

/** The member of `tools` that the program's `stdin` calls. */
export const STDIN = "$stdin";

export function inputPrelude({ args }: ProgramInput): string {
  const stdin = `async () => (await tools.${STDIN}()).text`;
  return `void Object.assign(globalThis, { args: ${JSON.stringify(args)}, stdin: ${stdin} })`;
}

/** All of a stream as UTF-8, less a byte order mark. `what` names it in an error. */
export async function readText(
  open: () => Promise<{ readable: ReadableStream<Uint8Array> }> | { readable: ReadableStream<Uint8Array> },
  what: string,
  limit: { length: number; message: string },
  signal: AbortSignal,
): Promise<string> {
  try {
    const decoder = new TextDecoder("utf-8", { fatal: true });
    let text = "";
    for await (const chunk of chunksOf((await open()).readable, signal)) {
      text += decoder.decode(chunk, { stream: true });
      if (text.length > limit.length) throw new Error(limit.message);
    }
    signal.throwIfAborted();
    return text + decoder.decode();
  } catch (cause) {
    const reason = cause instanceof TypeError ? "it is not UTF-8; save it as that" : messageOf(cause);
    throw new TenonError("USAGE", `Cannot read ${what}: ${reason}`, { cause });
  }
}
