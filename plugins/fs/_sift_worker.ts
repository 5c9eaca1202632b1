/** One thread's part in sifting files. The main thread runs the same loop. */

export interface Job {
  /** Joined by NUL, which is much quicker to send than a list. */
  paths: string;
  /** Literals only, so it cannot run away. */
  pattern: RegExp;
  /** Shared: how many files have been handed out, and a 1 for each that cannot match. */
  taken: Int32Array;
  dropped: Uint8Array;
}

export const SHARE = 64;

const buffer = new Uint8Array(256 * 1024);
const decoder = new TextDecoder();

/** Sifts the next few files. False once none is left. */
export function siftShare({ pattern, taken, dropped }: Job, paths: string[]): boolean {
  const start = Atomics.add(taken, 0, SHARE);
  for (let index = start; index < Math.min(start + SHARE, paths.length); index++) {
    if (!mayMatch(paths[index], pattern)) dropped[index] = 1;
  }
  return start < paths.length;
}

function mayMatch(path: string, pattern: RegExp): boolean {
  let file: Deno.FsFile | undefined;
  try {
    file = Deno.openSync(path);
    let size = 0;
    for (let read; size < buffer.length && (read = file.readSync(buffer.subarray(size)));) size += read;
    return size === buffer.length || pattern.test(decoder.decode(buffer.subarray(0, size)));
  } catch {
    return true;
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
