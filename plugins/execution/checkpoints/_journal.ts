/**
 * The one file that holds a workspace's checkpoints, shared by every Tenon that works there. It only grows, so any
 * start of it is a state that once was. Each record is a line of JSON, followed by `bytes` bytes of content.
 */
import { TenonError } from "tenon";
import { sleep } from "../../../lib/abort/mod.ts";
import { unlessMissing } from "../../../lib/files/mod.ts";
import type { Change, Entry } from "./_entries.ts";

const VERSION = 1;

/** A stretch of time in which what changes is a turn's doing: at `path`, or anywhere in the workspace. */
export interface Window {
  id: string;
  checkpoint: string;
  path?: string;
  /** Further paths, whose changes began together with that of `path`. */
  others?: string[];
  /** The command that it was opened for. */
  command?: string;
  time: number;
}

/** `undefined` for a window on the whole workspace. */
export function pathsOf({ path, others = [] }: Pick<Window, "path" | "others">): string[] | undefined {
  return path === undefined ? undefined : [path, ...others];
}

export type JournalRecord =
  /** The first. `id` tells one file from another that took its place. */
  | { type: "checkpoints"; version: number; id: string }
  /** The content that follows, in order. */
  | { type: "content"; bytes: number; items: [hash: string, size: number][] }
  /** How paths are now, and by checkpoint the changes among those that a turn made. */
  | { type: "seen"; entries: [path: string, entry: Entry | null][]; changes: [checkpoint: string, Change[]][] }
  | { type: "turn"; checkpoint: string; session: string; turn: number; time: number }
  | { type: "open" } & Window
  | { type: "close"; id: string }
  /** After an undo or a redo. `reverted` are the paths whose changes do not stand. */
  | { type: "restored"; checkpoint: string; undone: boolean; reverted: string[] };

/** Where a record's content starts. */
export type Placed = { record: JournalRecord; offset: number };

export class Journal implements Disposable {
  #file: Deno.FsFile;
  #path: string;

  /** It is made if it is not there. */
  constructor(path: string) {
    this.#path = path;
    this.#file = Deno.openSync(path, { read: true, append: true, create: true, mode: 0o600 });
  }

  get size(): number {
    return this.#file.statSync().size;
  }

  /** Its id, and where the records after the first begin. */
  header(): { id: string; end: number } {
    const first = this.#recordAt(0, this.size);
    if (!first) {
      this.#file.truncateSync(0);
      this.append({ type: "checkpoints", version: VERSION, id: crypto.randomUUID() });
      return this.header();
    }
    const { record, offset } = first;
    if (record.type === "checkpoints" && record.version === VERSION) return { id: record.id, end: offset };
    throw new TenonError(
      "CHECKPOINT_VERSION",
      `${this.#path} is from a newer Tenon; use that one, or delete the file.`,
    );
  }

  /** The records from `position` on. One that a kill or a full disk cut short is taken off, with all after it. */
  *from(position: number): Generator<Placed> {
    const { size } = this;
    while (position < size) {
      const placed = this.#recordAt(position, size);
      const end = placed && placed.offset + ("bytes" in placed.record ? placed.record.bytes : 0);
      if (!end || !(end >= placed.offset && end <= size)) return this.#file.truncateSync(position);
      yield placed;
      position = end;
    }
  }

  /** All of it, or none. */
  append(record: JournalRecord, contents: readonly Uint8Array[] = []): Placed {
    const { size } = this;
    const line = new TextEncoder().encode(`${JSON.stringify(record)}\n`);
    try {
      for (let rest of [line, ...joinNeighbours(contents)]) {
        while (rest.length) rest = rest.subarray(this.#file.writeSync(rest));
      }
    } catch (error) {
      this.#file.truncateSync(size);
      throw error;
    }
    return { record, offset: size + line.length };
  }

  read(offset: number, size: number): Uint8Array {
    const bytes = new Uint8Array(size);
    this.#file.seekSync(offset, Deno.SeekMode.Start);
    for (let at = 0; at < size;) at += this.#file.readSync(bytes.subarray(at)) ?? size;
    return bytes;
  }

  truncate(size: number): void {
    this.#file.truncateSync(size);
  }

  /** Makes what it holds survive a power cut. */
  sync(): Promise<void> {
    return this.#file.syncData();
  }

  [Symbol.dispose](): void {
    this.#file.close();
  }

  #recordAt(position: number, size: number): Placed | undefined {
    for (let length = 2 ** 10;; length *= 8) {
      const bytes = this.read(position, Math.min(length, size - position));
      const end = bytes.indexOf(10);
      if (end < 0 && bytes.length === length) continue;
      try {
        const record = JSON.parse(new TextDecoder().decode(bytes.subarray(0, Math.max(0, end))));
        return typeof record.type === "string" ? { record, offset: position + end + 1 } : undefined;
      } catch {
        return undefined;
      }
    }
  }
}

/** Small files are read into one buffer, end to end, and so take one write. */
function joinNeighbours(pieces: readonly Uint8Array[]): Uint8Array[] {
  const runs: { buffer: ArrayBufferLike; start: number; end: number }[] = [];
  for (const { buffer, byteOffset: start, length } of pieces) {
    const last = runs.at(-1);
    if (last?.buffer === buffer && last.end === start) last.end += length;
    else runs.push({ buffer, start, end: start + length });
  }
  return runs.map(({ buffer, start, end }) => new Uint8Array(buffer, start, end - start));
}

/** Waits for the folder's lock, making the folder if need be. Whoever holds the lock may delete the folder. */
export async function lockFolder(folder: string): Promise<Disposable> {
  const path = `${folder}/lock`;
  for (;; await sleep(2)) {
    // The lock is made last, so that where there is one, the rest is there too.
    const file = unlessMissing(() => Deno.openSync(path, { write: true })) ?? makeFolder(folder);
    // Closing alone would leave the lock with a child that has been forked and has not yet started its program.
    const release = () => {
      file.unlockSync();
      file.close();
    };
    if (file.tryLockSync(true) && file.statSync().nlink !== 0) return { [Symbol.dispose]: release };
    file.close();
  }
}

function makeFolder(folder: string): Deno.FsFile {
  for (const name of ["objects", "leases"]) Deno.mkdirSync(`${folder}/${name}`, { recursive: true, mode: 0o700 });
  return Deno.openSync(`${folder}/lock`, { write: true, create: true, mode: 0o600 });
}
