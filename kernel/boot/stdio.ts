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

/** Hands what `printError` would write to a front end that owns the terminal. Returns the undo. */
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

/** Whether stdin is the output of a running command, and not just a pipe that a caller left open. Only Linux can tell. */
export function isPipedFromCommand(): boolean {
  const attempt = (read: () => string) => {
    try {
      return read();
    } catch {
      return "";
    }
  };
  const stdin = attempt(() => Deno.readLinkSync("/proc/self/fd/0"));
  if (!stdin.startsWith("pipe:")) return false;
  const pids = Array.from(Deno.readDirSync("/proc"), ({ name }) => name).filter(Number);
  return pids.some((pid) => attempt(() => Deno.readLinkSync(`/proc/${pid}/fd/1`)) === stdin);
}
