import { inert } from "tenon";

const encoder = new TextEncoder();
let divert: ((message: string) => void) | undefined;

/** Writes to stdout at once. A reader that has gone away, such as `head`, is no error. */
export function print(text: string): void {
  write(Deno.stdout, text);
}

/** Writes one message to stderr, as text that a terminal cannot act on. */
export function printError(message: string): void {
  if (divert) divert(inert(message));
  else write(Deno.stderr, `${inert(message)}\n`);
}

/** Hands what `printError` would write to a surface that owns the terminal. Returns the undo. */
export function divertErrors(to: (message: string) => void): () => void {
  divert = to;
  return () => void (divert = undefined);
}

function write(stream: { writeSync(bytes: Uint8Array): number }, text: string): void {
  try {
    for (let rest = encoder.encode(text); rest.length;) rest = rest.subarray(stream.writeSync(rest));
  } catch (error) {
    if (!(error instanceof Deno.errors.BrokenPipe)) throw error;
  }
}
