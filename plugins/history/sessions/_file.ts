/** One log file, and its one writer. */
import { messageOf, TenonError } from "tenon";
import { unlessMissing } from "../../../lib/files/mod.ts";
import type { SessionEvent, SessionHeader, SessionWriter, StoredSession } from "../../core/sessions/mod.ts";
import { encodeLines, readLog } from "./_format.ts";

export class LogFile implements SessionWriter {
  readonly #folder: string;
  readonly #path: string;
  /** Until the first write, which makes the file. */
  #header?: SessionHeader;
  #file?: Deno.FsFile;
  /** The bytes that are whole lines. Anything after them is cut before the next write. */
  #length = 0;
  #torn = false;
  /** The lock was given up, and is taken again for the next write. */
  #isReleased = false;
  #unsynced: "nothing" | "data" | "name" = "nothing";

  constructor(folder: string, id: string, header?: SessionHeader) {
    this.#folder = folder;
    this.#path = `${folder}/${id}.jsonl`;
    this.#header = header;
  }

  /** Takes the lock of an existing file. The system frees it when its owner ends, however that happens. */
  lock(): void {
    this.#open({ append: true });
  }

  /** Reads the locked file, and readies it for more. */
  load(): StoredSession {
    const { length, endsInBreak, ...stored } = readLog(this.#path);
    this.#length = length;
    this.#torn = length < this.#file!.statSync().size;
    if (!endsInBreak) this.#append([Uint8Array.of(10)]);
    return stored;
  }

  write(events: readonly SessionEvent[]): void {
    if (this.#isReleased) this.#reclaim();
    this.#append(encodeLines(this.#header ? [this.#header, ...events] : events));
  }

  sync(): void {
    if (this.#unsynced === "nothing") return;
    this.#file?.syncDataSync();
    if (this.#unsynced === "name" && Deno.build.os !== "windows") {
      using folder = Deno.openSync(this.#folder);
      folder.syncSync();
    }
    this.#unsynced = "nothing";
  }

  /** More may be written meanwhile, so it leaves the log counted as unsynced. */
  async flush(): Promise<void> {
    if (this.#unsynced === "nothing") return;
    using folder = this.#unsynced === "name" && Deno.build.os !== "windows" ? Deno.openSync(this.#folder) : undefined;
    await Promise.all([this.#file?.syncData(), folder?.sync()]);
  }

  release(): void {
    if (!this.#file || this.#torn) return;
    this.sync();
    this.close();
    this.#isReleased = true;
  }

  isOutdated(): boolean {
    return this.#isReleased && unlessMissing(() => Deno.statSync(this.#path))?.size !== this.#length;
  }

  close(): void {
    // Closing alone would leave the lock with a child that has been forked and has not yet started its program.
    this.#file?.unlockSync();
    this.#file?.close();
    this.#file = undefined;
  }

  #reclaim(): void {
    if (!this.isOutdated()) this.lock();
    // Again, since it may have changed just before the lock was taken.
    if (this.isOutdated()) {
      this.close();
      throw new TenonError("SESSION_CHANGED", `Another Tenon has changed or deleted ${this.#path}. Open it again.`);
    }
    this.#isReleased = false;
  }

  #open(options: Deno.OpenOptions): void {
    const file = Deno.openSync(this.#path, options);
    if (file.tryLockSync(true)) return void (this.#file = file);
    file.close();
    throw new TenonError(
      "SESSION_LOCKED",
      `The session in ${this.#path} is open in another Tenon. Close that one, or go on with a copy: --fork ID.`,
    );
  }

  #append(pieces: Iterable<Uint8Array>): void {
    let written = 0;
    try {
      if (this.#header) {
        Deno.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
        this.#open({ append: true, createNew: true, mode: 0o600 });
      }
      if (this.#torn) this.#file!.truncateSync(this.#length);
      this.#torn = true;
      for (const bytes of pieces) {
        for (let rest = bytes; rest.length;) rest = rest.subarray(this.#file!.writeSync(rest));
        written += bytes.length;
      }
    } catch (cause) {
      this.#cutBack();
      throw new TenonError(
        "SESSION_WRITE_FAILED",
        `Cannot write ${this.#path}: ${messageOf(cause).split(":")[0]}. What it held before is kept; ` +
          "free some space or mend the folder's permissions, then go on.",
        { cause },
      );
    }
    this.#torn = false;
    this.#length += written;
    this.#unsynced = this.#header || this.#unsynced === "name" ? "name" : "data";
    this.#header = undefined;
  }

  #cutBack(): void {
    if (!this.#file) return;
    try {
      if (!this.#header) return this.#file.truncateSync(this.#length);
      this.close();
      Deno.removeSync(this.#path);
    } catch {
      // The write's own error says more, and the next write tries again.
    }
  }
}

/** Where the bodies of a log's requests are kept. */
export function bodiesBeside(log: string): string {
  return log.replace(/(\.jsonl)?$/, ".bodies");
}

/** Whether a log has a writer, in any process. */
export function isLocked(log: string): boolean {
  using file = Deno.openSync(log);
  if (!file.tryLockSync(false)) return true;
  file.unlockSync();
  return false;
}
