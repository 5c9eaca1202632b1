/** One thread's part in sifting files. The main thread runs the same loop. */
import { limited } from "./_time.ts";

export interface Job {
  /** Joined by NUL, which is much quicker to send than a list. */
  paths: string;
  regex: RegExp;
  /** A quicker test that a whole file must pass first. */
  literal: RegExp;
  /** Shared: how many files have been handed out, and a 1 for each that cannot match. */
  taken: Int32Array;
  dropped: Uint8Array;
}

const SHARE = 64;
const FIRST_READ = 16 * 1024;
/** A longer line, on which a pattern may be slow, is left to the search proper, which can give up on one file. */
const LONG_LINE = 5000;
const SHARE_MS = 500;

const buffer = new Uint8Array(2 ** 21);
const decoder = new TextDecoder();

/** Sifts the next few files. False once there is no more to do. */
export function siftShare({ regex, literal, taken, dropped }: Job, paths: string[]): boolean {
  const start = Atomics.add(taken, 0, SHARE);
  const candidates = new Map<number, string>();
  for (let index = start; index < Math.min(start + SHARE, paths.length); index++) {
    const text = smallText(paths[index]);
    if (text === undefined) continue;
    if (literal.test(text)) candidates.set(index, text);
    else dropped[index] = 1;
  }
  const matches = (line: string) =>
    line.length > LONG_LINE || regex.test(line.endsWith("\r") ? line.slice(0, -1) : line);
  const judge = (text: string, index: number) =>
    dropped[index] = +(text.includes("\0") || !text.split("\n").some(matches));
  try {
    if (candidates.size) limited(regex.source, () => candidates.forEach(judge), SHARE_MS);
  } catch {
    return false; // So are all the remaining files, once a pattern has proved slow.
  }
  return start < paths.length;
}

/** `undefined` if the file is large or unreadable, which leaves it to the search proper. */
function smallText(path: string): string | undefined {
  let file: Deno.FsFile | undefined;
  try {
    file = Deno.openSync(path);
    let size = file.readSync(buffer.subarray(0, FIRST_READ)) ?? 0;
    // Most binary files show it at once, and decoding one is slow.
    if (buffer.subarray(0, Math.min(size, 512)).includes(0)) return "\0";
    for (let read; size < buffer.length && (read = file.readSync(buffer.subarray(size)));) size += read;
    return size < buffer.length ? decoder.decode(buffer.subarray(0, size)) : undefined;
  } catch {
    return undefined;
  } finally {
    file?.close();
  }
}

if (self.name === "sift") {
  addEventListener("message", (event) => {
    const job: Job = (event as MessageEvent).data;
    const paths = job.paths.split("\0");
    while (siftShare(job, paths));
  });
}
