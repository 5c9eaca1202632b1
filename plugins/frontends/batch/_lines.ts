/** Files of JSON Lines that may be too large to hold. Memory has only where each line is. */
import { messageOf, TenonError } from "tenon";

export interface Span {
  start: number;
  length: number;
}

const encoder = new TextEncoder();
const decoder = new TextDecoder();

export class LineFile implements Disposable {
  readonly #file: Deno.FsFile;
  readonly #name: string;
  #size = 0;

  /** Makes it, which follows no link that a task may have left. Errors call it `name`. */
  constructor(path: string, name: string, mode?: number) {
    this.#name = name;
    this.#file = this.#writing(() => Deno.openSync(path, { read: true, write: true, createNew: true, mode }));
  }

  /** All of the line is written, or none. */
  append(line: string): Span {
    const bytes = encoder.encode(`${line}\n`);
    const start = this.#size;
    this.#writing(() => {
      try {
        this.#file.seekSync(start, Deno.SeekMode.Start);
        for (let rest = bytes; rest.length;) rest = rest.subarray(this.#file.writeSync(rest));
      } catch (error) {
        this.#file.truncateSync(start);
        throw error;
      }
    });
    this.#size += bytes.length;
    return { start, length: bytes.length - 1 };
  }

  read({ start, length }: Span): string {
    const bytes = new Uint8Array(length);
    this.#file.seekSync(start, Deno.SeekMode.Start);
    for (let rest = bytes; rest.length;) {
      const count = this.#file.readSync(rest);
      if (!count) throw new TenonError("BATCH_FILE", `${this.#name} was cut short while the batch ran.`);
      rest = rest.subarray(count);
    }
    return decoder.decode(bytes);
  }

  sync(): void {
    this.#writing(() => this.#file.syncDataSync());
  }

  [Symbol.dispose](): void {
    this.#file.close();
  }

  #writing<T>(write: () => T): T {
    try {
      return write();
    } catch (cause) {
      const message = `Cannot write ${this.#name}: ${
        messageOf(cause).split(":")[0]
      }. Check its folder, and the free space.`;
      throw new TenonError("BATCH_FILE", message, { cause });
    }
  }
}
