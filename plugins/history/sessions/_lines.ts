/** A log may be longer than a string can be, or than memory is, so it is read a block at a time. */

/** A log in memory or on disk. What `subarray` gives is good until the next call. */
export interface Bytes {
  readonly length: number;
  subarray(start: number, end: number): Uint8Array;
}

export interface Line {
  start: number;
  /** Where its line break is, or the log ends. */
  end: number;
  /** Its text or, if it `isLong`, enough of the start to tell what it is. */
  head: string;
  isLong: boolean;
}

const NEWLINE = 10;
const BLOCK_BYTES = 65_536;
const HEAD_BYTES = 200;
/** No event is longer, since it was once a string. */
const MAX_LINE_BYTES = 2 ** 29 - 24;

const decoder = new TextDecoder();

export function* linesIn(bytes: Bytes): Generator<Line> {
  for (let start = 0; start < bytes.length;) {
    const lines = linesAt(bytes, start);
    start = lines.at(-1)!.end + 1;
    yield* lines;
  }
}

/** The whole lines of the block at `start`, decoded together since that is quicker; or else the one line that starts there. */
function linesAt(bytes: Bytes, start: number): Line[] {
  const block = bytes.subarray(start, start + BLOCK_BYTES);
  const lastBreak = block.lastIndexOf(NEWLINE);
  if (lastBreak < 0) {
    const head = decoder.decode(block.subarray(0, HEAD_BYTES));
    return [{ start, end: nextBreak(bytes, start + block.length), head, isLong: true }];
  }
  let end = -1;
  return decoder.decode(block.subarray(0, lastBreak)).split("\n").map((head) => {
    const from = end + 1;
    end = block.indexOf(NEWLINE, from);
    return { start: start + from, end: start + end, head, isLong: false };
  });
}

function nextBreak(bytes: Bytes, from: number): number {
  for (let at = from; at < bytes.length; at += BLOCK_BYTES) {
    const found = bytes.subarray(at, at + BLOCK_BYTES).indexOf(NEWLINE);
    if (found >= 0) return at + found;
  }
  return bytes.length;
}

/** Of a long line that cannot be JSON, it gives only the start. */
export function textAt(bytes: Bytes, { start, end, head, isLong }: Line): string {
  if (!isLong || end - start > MAX_LINE_BYTES || !head.trimStart().startsWith("{")) return head;
  return decoder.decode(bytes.subarray(start, end));
}

const closer = new FinalizationRegistry<Deno.FsFile>((file) => file.close());

/** A file as long as it was when opened. It can still be read after it has been deleted. */
export class FileBytes implements Bytes, Disposable {
  readonly length: number;
  #file: Deno.FsFile;
  #block = new Uint8Array(BLOCK_BYTES);
  #isKept = false;

  constructor(path: string) {
    // Opening a named pipe would wait for ever.
    if (!Deno.statSync(path).isFile) throw new Error(`${path} is not a regular file.`);
    this.#file = Deno.openSync(path);
    this.length = this.#file.statSync().size;
  }

  subarray(start: number, end: number): Uint8Array {
    const size = Math.min(end, this.length) - start;
    const buffer = size <= BLOCK_BYTES ? this.#block : new Uint8Array(size);
    this.#file.seekSync(start, Deno.SeekMode.Start);
    let filled = 0;
    for (let read; filled < size && (read = this.#file.readSync(buffer.subarray(filled, size)));) filled += read;
    return buffer.subarray(0, filled);
  }

  /** Leaves the file open for as long as anything refers to this. */
  keep(): void {
    if (!this.#isKept) closer.register(this, this.#file);
    this.#isKept = true;
  }

  [Symbol.dispose](): void {
    if (!this.#isKept) this.#file.close();
  }
}
