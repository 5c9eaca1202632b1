/** What checkpoints need of the machine that a workspace is on. Paths are real and absolute. */
import type { Entry } from "./_entries.ts";

/** A path as it is now. A file's or a link's entry has no `hash` yet. */
export interface Sight {
  entry: Entry;
  /** When it last changed, where that is known. */
  changedAt?: number;
}

export interface Reader extends Disposable {
  /** A file's content, or a link's target. It may put that in `room`. */
  read(path: string, entry: Entry, room: Uint8Array): Uint8Array | Promise<Uint8Array>;
}

export interface Tree {
  /** It follows no link. Only files, folders and links are seen. */
  look(path: string): Sight | undefined | Promise<Sight | undefined>;
  openReader(): Reader;
  /** Puts a file or a link in place at one stroke. */
  write(path: string, entry: Entry, content: Uint8Array): Promise<void>;
  /** Puts back a git object from where it was kept. Only a scan finds those. */
  link?(from: string, path: string): Promise<void>;
  /** Makes the folder if it is not there, and gives it the mode. */
  makeFolder(path: string, mode: number): Promise<void>;
  /** A folder must be empty. */
  remove(path: string, entry: Entry): Promise<void>;
}
