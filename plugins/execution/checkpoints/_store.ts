/** What a workspace's journal comes to: how each path was last seen, what each turn changed, and where content is. */
import { TenonError } from "tenon";
import { type Change, type Entry, parentOf } from "./_entries.ts";
import { hashOf } from "./_hash.ts";
import { Journal, type JournalRecord, lockFolder, type Placed, type Window } from "./_journal.ts";

export interface Checkpoint {
  id: string;
  session: string;
  turn: number;
  /** When it began. */
  time: number;
  /** In the order that they were seen. */
  changes: Change[];
  /** Set while it is undone, and higher for a later undo. */
  undone?: number;
  reverted: ReadonlySet<string>;
}

/** How much content is gathered for one record. */
export const BATCH_BYTES = 2 ** 21;

export class Store {
  readonly folder: string;
  /** The one that last changed something comes last. */
  readonly checkpoints = new Map<string, Checkpoint>();
  readonly windows = new Map<string, Window>();
  /** The paths whose content is not kept, and why. */
  readonly skipped = new Map<string, Entry["skipped"]>();
  /** By the path of their folder, then by their own. */
  #entries = new Map<string, Map<string, Entry>>();
  /** A git object has no offset. */
  #contents = new Map<string, { size: number; offset?: number }>();
  #read = { id: "", position: 0, records: 0, bytes: 0 };
  #journal?: Journal;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Runs `work` alone among all processes, with what the others have written read. Only `work` may use the rest. */
  locked<T>(work: () => T | Promise<T>): Promise<T> {
    const done = this.#queue.then(async () => {
      using _lock = await lockFolder(this.folder);
      using journal = this.#journal = new Journal(`${this.folder}/journal`);
      const { id, end } = journal.header();
      if (id !== this.#read.id || journal.size < this.#read.position) this.#reset(id, end);
      try {
        for (const placed of journal.from(this.#read.position)) this.#fold(placed);
      } catch (cause) {
        if (!(cause instanceof TypeError)) throw cause;
        const message = `${this.folder}/journal is damaged. Delete it to go on; earlier turns then cannot be undone.`;
        throw new TenonError("CHECKPOINT_DAMAGED", message, { cause });
      }
      return await work();
    });
    this.#queue = done.catch(() => {});
    return done;
  }

  entry(path: string): Entry | undefined {
    return this.#entries.get(parentOf(path))?.get(path);
  }

  entriesIn(folder: string): ReadonlyMap<string, Entry> | undefined {
    return this.#entries.get(folder);
  }

  *allEntries(): Generator<[string, Entry]> {
    for (const entries of this.#entries.values()) yield* entries;
  }

  /** How many records there are, and how many bytes of content. */
  get weight(): { records: number; bytes: number } {
    return this.#read;
  }

  append(record: JournalRecord, contents?: readonly Uint8Array[]): void {
    this.#fold(this.#journal!.append(record, contents));
  }

  /** Stores what it does not have yet. */
  keep(contents: ReadonlyMap<string, Uint8Array>): void {
    appendContents(this, [...contents].filter(([hash]) => !this.#contents.has(hash)));
  }

  /** If `work` fails, as on a full disk, the room that it took is given back. */
  async allOrNothing(work: () => Promise<void>): Promise<void> {
    const { size } = this.#journal!;
    try {
      await work();
    } catch (error) {
      this.#journal!.truncate(size);
      this.#reset("", 0);
      throw error;
    }
  }

  sync(): Promise<void> {
    return this.#journal!.sync();
  }

  async content({ hash }: Entry): Promise<Uint8Array> {
    const bytes = this.#bytesOf(hash!);
    if (bytes && await hashOf(bytes) === hash) return bytes;
    throw new TenonError("CHECKPOINT_DAMAGED", `its copy in ${this.folder} is damaged`);
  }

  objectPath(name: string): string {
    return `${this.folder}/objects/${name}`;
  }

  /** Writes the journal anew with only these checkpoints, and drops the content that nothing needs any more. */
  async compact(kept: readonly Checkpoint[]): Promise<void> {
    const entries = [...this.allEntries()];
    const changed = kept.flatMap(({ changes }) => changes.flatMap(({ before, after }) => [before, after]));
    const needed = new Set([...entries.map(([, entry]) => entry), ...changed].flatMap((entry) => entry?.hash ?? []));
    const staged = `${this.folder}/journal.new`;
    try {
      using next = new Journal(staged);
      next.truncate(0);
      next.header();
      this.#copyContents(needed, next);
      for (const { id, session, turn, time } of kept) {
        next.append({ type: "turn", checkpoint: id, session, turn, time });
      }
      next.append({ type: "seen", entries, changes: kept.map(({ id, changes }) => [id, changes]) });
      for (const { id, undone, reverted } of kept.toSorted((a, b) => (a.undone ?? 0) - (b.undone ?? 0))) {
        if (!undone && !reverted.size) continue;
        next.append({ type: "restored", checkpoint: id, undone: Boolean(undone), reverted: [...reverted] });
      }
      for (const window of this.windows.values()) next.append({ ...window, type: "open" });
      await next.sync();
    } catch (error) {
      Deno.removeSync(staged);
      throw error;
    }
    Deno.renameSync(staged, `${this.folder}/journal`);
    for (const { name } of Deno.readDirSync(this.objectPath(""))) {
      if (!needed.has(name)) Deno.removeSync(this.objectPath(name));
    }
  }

  /** Leaves nothing of it. */
  remove(): Promise<void> {
    // The journal goes first, so that a kill leaves none that names objects which are gone.
    Deno.removeSync(`${this.folder}/journal`);
    const doomed = `${this.folder}.${crypto.randomUUID()}`;
    Deno.renameSync(this.folder, doomed);
    return Deno.remove(doomed, { recursive: true });
  }

  #copyContents(hashes: Iterable<string>, to: Journal): void {
    const batch: [string, Uint8Array][] = [];
    let size = 0;
    for (const hash of hashes) {
      const bytes = this.#bytesOf(hash);
      if (!bytes) continue;
      batch.push([hash, bytes]);
      size += bytes.length;
      if (size < BATCH_BYTES) continue;
      appendContents(to, batch.splice(0));
      size = 0;
    }
    appendContents(to, batch);
  }

  #bytesOf(hash: string): Uint8Array | undefined {
    const place = this.#contents.get(hash);
    return place?.offset === undefined ? undefined : this.#journal!.read(place.offset, place.size);
  }

  #reset(id: string, position: number): void {
    for (const map of [this.checkpoints, this.windows, this.skipped, this.#entries, this.#contents]) map.clear();
    this.#read = { id, position, records: 0, bytes: 0 };
  }

  #fold({ record, offset }: Placed): void {
    const order = ++this.#read.records;
    switch (record.type) {
      case "content":
        for (const [hash, size] of record.items) {
          this.#addContent(hash, size, offset);
          offset += size;
        }
        break;
      case "seen":
        for (const [path, entry] of record.entries) this.#setEntry(path, entry);
        for (const [id, changes] of record.changes) this.#addChanges(id, changes);
        break;
      case "turn": {
        const { checkpoint: id, session, turn, time } = record;
        this.checkpoints.set(id, { id, session, turn, time, changes: [], reverted: new Set() });
        break;
      }
      case "open":
        this.windows.set(record.id, record);
        break;
      case "close":
        this.windows.delete(record.id);
        break;
      case "restored": {
        const state = { undone: record.undone ? order : undefined, reverted: new Set(record.reverted) };
        Object.assign(this.checkpoints.get(record.checkpoint) ?? {}, state);
      }
    }
    this.#read.position = offset;
  }

  #setEntry(path: string, entry: Entry | null): void {
    const siblings = this.#entries.getOrInsertComputed(parentOf(path), () => new Map());
    if (entry) siblings.set(path, entry);
    else siblings.delete(path);
    if (entry?.skipped) this.skipped.set(path, entry.skipped);
    else this.skipped.delete(path);
    if (entry?.linked) this.#addContent(entry.hash!, entry.size!);
  }

  #addContent(hash: string, size: number, offset?: number): void {
    if (!this.#contents.has(hash)) this.#read.bytes += size;
    this.#contents.set(hash, { size, offset });
  }

  #addChanges(id: string, changes: readonly Change[]): void {
    const checkpoint = this.checkpoints.get(id);
    if (!checkpoint) return;
    for (const change of changes) {
      checkpoint.changes.push(change);
      if (change.before?.linked) this.#addContent(change.before.hash!, change.before.size!);
    }
    // A subagent may go on working for a turn that has been undone.
    if (checkpoint.undone) Object.assign(checkpoint, { undone: undefined, reverted: new Set() });
    this.checkpoints.delete(id);
    this.checkpoints.set(id, checkpoint);
  }
}

function appendContents(to: Store | Journal, contents: readonly [string, Uint8Array][]): void {
  if (contents.length === 0) return;
  const items = contents.map(([hash, { length }]): [string, number] => [hash, length]);
  const bytes = items.reduce((sum, [, size]) => sum + size, 0);
  to.append({ type: "content", bytes, items }, contents.map(([, bytes]) => bytes));
}
