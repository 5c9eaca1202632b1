/** The file of results, which is also the record of what is done. Lines are added as they come, and put in order last. */
import { TenonError } from "tenon";
import { unlessMissing } from "../../../lib/files/mod.ts";
import { readLines } from "../../../lib/text/mod.ts";
import { LineFile, type Span } from "./_lines.ts";
import { failure, type Result } from "./_task.ts";
import type { Entry } from "./_tasks.ts";

/** How every line that Tenon writes begins. */
const OPENING = '{"type":"result"';

export class Results implements Disposable {
  /** How the names of its unfinished copies start. */
  readonly stagedPrefix: string;
  readonly #path: string;
  readonly #entries: Map<string, Entry>;
  readonly #latest = new Map<Entry, Span & { ok: boolean }>();
  #file!: LineFile;

  constructor(path: string, entries: Map<string, Entry>) {
    this.#path = path;
    // This run's own, or clearing up after a killed run would take this one's file too.
    this.stagedPrefix = `${path}.tenon-${crypto.randomUUID()}-`;
    this.#entries = entries;
  }

  /**
   * Keeps the earlier results whose tasks are unchanged, unless `isFresh`. Any other success is added to the file
   * `old`, and it resolves to how many were. A file that holds anything but results is refused.
   */
  async load({ isFresh, old }: { isFresh: boolean; old?: string }): Promise<number> {
    let line = 0;
    let setAside = 0;
    /** A line that is heard after the last byte has no line break. */
    let isUnfinished = false;
    async function* bytesOf(file: Deno.FsFile): AsyncIterable<Uint8Array> {
      yield* file.readable;
      isUnfinished = true;
    }
    const keep = (text: string): void => {
      const result = resultIn(text, `${this.#path}, line ${++line}`, isUnfinished);
      if (!result) return;
      const entry = this.#entries.get(String(result.id));
      if (!isFresh && entry?.digest === result.digest) return this.add(entry, result);
      if (!result.ok || !old) return;
      // A task may have left a link there.
      if (unlessMissing(() => Deno.lstatSync(old))?.isSymlink) Deno.removeSync(old);
      Deno.writeTextFileSync(old, `${text.trim()}\n`, { append: true });
      setAside++;
    };
    await this.#replace(async (file) => {
      this.#file = file;
      const earlier = unlessMissing(() => Deno.openSync(this.#path));
      if (earlier) await readLines(bytesOf(earlier), keep);
    });
    return setAside;
  }

  /** `undefined` if the task has no result. */
  isOk(entry: Entry): boolean | undefined {
    return this.#latest.get(entry)?.ok;
  }

  get(entry: Entry): Result | undefined {
    const span = this.#latest.get(entry);
    return span && JSON.parse(this.#file.read(span));
  }

  add(entry: Entry, result: Result): void {
    this.#latest.set(entry, { ...this.#file.append(JSON.stringify(result)), ok: result.ok });
  }

  /** The result that a task has, or else a failure, which is then added. */
  orFail(entry: Entry, error: string): Result {
    const { id, digest } = entry;
    if (!this.#latest.has(entry)) this.add(entry, { type: "result", id, ...failure(error), digest });
    return this.get(entry)!;
  }

  /** Leaves one line for each task that has a result, in the order of the tasks. It is the last use. */
  async tidy(): Promise<void> {
    using _tidied = await this.#replace((file) => {
      for (const entry of this.#entries.values()) {
        const span = this.#latest.get(entry);
        if (span) file.append(this.#file.read(span));
      }
    });
  }

  [Symbol.dispose](): void {
    this.#file?.[Symbol.dispose]();
  }

  /** A crash or a full disk leaves the file as it was. */
  async #replace(fill: (file: LineFile) => unknown): Promise<LineFile> {
    const staged = this.stagedPrefix + crypto.randomUUID();
    const file = new LineFile(staged, this.#path, unlessMissing(() => Deno.statSync(this.#path))?.mode ?? undefined);
    try {
      await fill(file);
      file.sync();
      Deno.renameSync(staged, this.#path);
      return file;
    } catch (error) {
      Deno.removeSync(staged);
      throw error;
    }
  }
}

/** `undefined` for a blank line, and for one that a crash cut short. */
function resultIn(text: string, place: string, isUnfinished: boolean): Result | undefined {
  if (!text.trim()) return undefined;
  try {
    const result = JSON.parse(text.trim());
    if (result.type === "result" && "id" in result && typeof result.ok === "boolean" && result.digest) return result;
  } catch {
    if (isUnfinished && OPENING.startsWith(text.slice(0, OPENING.length)) && !text.includes("\r")) return undefined;
  }
  throw new TenonError(
    "USAGE",
    `${place} is no result of a batch, so the file is left alone. Mend it, or name another --out.`,
  );
}
