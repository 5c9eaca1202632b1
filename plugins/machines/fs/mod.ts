/** Files where the agent works, which may be another machine. */
import type { JsonObject } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { IgnoreRules } from "./_ignore_rules.ts";

export { filesOn, localFiles } from "./_files.ts";
export { binary, concat, isSame, textOf, tooLarge, unlessMissing, utf8 } from "./_content.ts";
export { CLIPPED, hasClippedLine, isNumberedCopy, withoutLineNumbers } from "./_decoration.ts";
export { refuseTwin, throwWithLookAlike } from "./_look_alike.ts";

export type { IgnoreRules, Rules } from "./_ignore_rules.ts";

/** What git would leave out, for a walk of one's own. */
export async function ignoreRules(fs: Fs): Promise<IgnoreRules> {
  return new (await import("./_ignore_rules.ts")).IgnoreRules(fs, {});
}

/** The most that is read, changed or found in one piece. */
export const MAX_BYTES = 32 * 1024 * 1024;

/** What other harnesses call `file_path`. */
export const PATH_ALIASES = {
  path: "file_path",
  file: "file_path",
  filename: "file_path",
  absolute_path: "file_path",
  target_file: "file_path",
};

export type FileType = "file" | "directory" | "symlink" | "other";

export interface FileInfo {
  type: FileType;
  size: number;
  /** In ms. Over SSH it counts whole seconds. */
  mtime: number;
}

export interface Entry {
  name: string;
  type: FileType;
}

/**
 * A relative path starts at `cwd`, and `~` is the account's home. No method applies a policy: to act for a model, get the path from `readable` and read it through `guardedFs`.
 * Failures have the codes `FS_NOT_FOUND`, `FS_NOT_REGULAR_FILE`, `FS_NOT_TEXT`, `FS_TOO_LARGE`, `FS_PERMISSION_DENIED`
 * and `FS_IO`.
 */
export interface Fs {
  /** Where new sessions work. */
  readonly cwd: string;
  readonly remote: boolean;
  /** The same files, for real paths only: where the disk can tell, a read fails if a link has appeared in its path. */
  readonly exact: Fs;
  /** The real path, which is the file's identity and what processes there call it. It need not exist. */
  resolve(path: string, cwd?: string): Promise<string>;
  /** Follows links. `undefined` if nothing is there. */
  stat(path: string): Promise<FileInfo | undefined>;
  /** Sorted by name. Links are not followed. */
  listDir(path: string): Promise<Entry[]>;
  /** The whole of a regular file, or `FS_TOO_LARGE`. */
  readBytes(path: string, maxBytes: number, signal?: AbortSignal): Promise<Uint8Array>;
  /** The whole of a UTF-8 file, less its byte order mark. */
  readText(path: string, signal?: AbortSignal): Promise<string>;
  /** A regular file of any size. */
  stream(path: string, signal?: AbortSignal): AsyncIterable<Uint8Array>;
  /** `update`, for a caller that does not care what was there. */
  writeText(path: string, text: string): Promise<void>;
  /**
   * Replaces the content of a real path, or creates the file and its folders, one change to a file at a time. If
   * `change` throws, or a link has appeared in the path, nothing is touched. If another process changes the file
   * meanwhile, `change` is called again. It keeps the promises of `Disk.write`.
   */
  update(realPath: string, change: (old: Uint8Array | undefined) => Uint8Array | Promise<Uint8Array>): Promise<void>;
  /** From now on, writes go into `staged` and no further, and reads see them. */
  stage?(staged: Staged): void;
  /** Whether `stage` has been called. */
  readonly isStaged?: boolean;
  /** Regular files, sorted. Hidden ones and links to files too, but nothing in `.git` or in a linked folder. */
  glob(pattern: string, options?: Search): Promise<Found<string>>;
  /** The lines, in order, that a JavaScript regular expression matches in the text files that `glob` would list. */
  grep(pattern: string, options?: Search & GrepOptions): Promise<Found<Match>>;
}

/** By real path. A new file has no `original`. */
export type Staged = Map<string, { original?: Uint8Array; content: Uint8Array }>;

export interface Search {
  /** The folder to search; for `grep` it may be a file. */
  path?: string;
  /** Where `path` starts. Results under it are relative to it. */
  cwd?: string;
  /** Include what git ignores. */
  ignored?: boolean;
  /** The real path of where a search starts, for a caller that does not see the files as `resolve` does. */
  locate?(path: string): Promise<string>;
  /** Why a real path is off limits. Such paths are left out; if the search starts at one, it fails. */
  denial?(realPath: string): string | undefined;
  signal?: AbortSignal;
}

export interface GrepOptions {
  /** A glob for the files to search. With no slash, it matches their names at any depth. */
  include?: string;
  ignoreCase?: boolean;
  /** How many lines to give on each side of a match. */
  context?: number;
  /** Cuts lines to about this many characters, and ends the search at `MAX_BYTES` of results instead of failing. */
  clip?: number;
}

export interface Match {
  path: string;
  lineNumber: number;
  line: string;
  before?: string[];
  after?: string[];
}

export interface Found<T> {
  items: T[];
  /** What could not be searched, and why. Empty if `items` is complete. */
  gaps: string[];
}

type Eventually<T> = T | Promise<T>;

/**
 * All that a provider writes: `filesOn` makes an `Fs` of it. Paths are absolute, with forward slashes. A missing path
 * is an error whose code is `ENOENT`, and a forbidden one `EACCES`.
 */
export interface Disk {
  realPath(path: string): Eventually<string>;
  /** `undefined` unless the path is a link. */
  readLink(path: string): Eventually<string | undefined>;
  stat(path: string): Eventually<FileInfo>;
  list(path: string): Eventually<Entry[]>;
  /** The whole of a regular file that was `size` bytes a moment ago. */
  read(path: string, size: number): Eventually<Uint8Array>;
  stream(path: string): AsyncIterable<Uint8Array>;
  /** Fails unless the path is still real, and else gives one that leads to the same file until it is disposed. */
  pin?(realPath: string): Promise<Disposable & { path: string }>;
  /**
   * Writes a real path so that a reader sees the old content or the new, never half, and mode and owner stay. The
   * file's other hard links keep the old content. With `create`, it fails with `EEXIST` rather than replace a file. With
   * `expected`, it fails with `ESTALE` unless the file holds just that at the moment that it is replaced.
   */
  write(path: string, bytes: Uint8Array, create: boolean, expected?: Uint8Array): Promise<void>;
  /** Drops files that cannot match, where the files are. It keeps any that it cannot judge. */
  sift(paths: string[], query: LineQuery, signal?: AbortSignal): Promise<string[]>;
}

export interface LineQuery {
  regex: RegExp;
  /** If there are any, each line that matches holds one of these ASCII strings, in any case if `regex` ignores it. */
  literals: string[];
}

/** A file as a tool found it. `path` is real, `name` is what the call said, and a missing file has no `content`. */
export interface FileSeen {
  agent: Agent;
  path: string;
  name: string;
  content?: Uint8Array;
  /** If `read` gave only part of it: the lines that it gave whole. */
  lines?: readonly LineRange[];
  /** `edit` has changed it, which shows the agent none of the rest. */
  edited?: boolean;
}

/** Lines count from 1, and both ends are included. */
export type LineRange = readonly [first: number, last: number];

declare module "tenon" {
  interface Services {
    fs: Fs;
  }
  interface Events {
    /** `read` has shown a file or found it missing, or `write` or `edit` has changed it. */
    "fs/observed": FileSeen;
    /** Awaited, under the file's lock, before `write` changes it. A listener refuses by throwing. */
    "fs/write-intent": FileSeen;
    /** The same for `edit`, before the old text is looked for. */
    "fs/edit-intent": FileSeen;
  }
  interface Waterfalls {
    /** The unified diff that a call would make, if its tool has a `preview` and the call can work. An approval request fits. */
    "fs/preview": (
      call: { agent: Agent; toolName: string; arguments?: JsonObject; direct?: boolean },
    ) => { diff?: string };
  }
}

/** The top of the git work tree that a folder lies in. If it `isLinked`, its repository is somewhere else. */
export async function workTreeOf(fs: Fs, start: string): Promise<{ folder: string; isLinked: boolean } | undefined> {
  for (let folder = start; folder.includes("/"); folder = folder.slice(0, folder.lastIndexOf("/"))) {
    const info = await fs.stat(`${folder}/.git`).catch(() => undefined);
    if (info) return { folder, isLinked: info.type === "file" };
  }
}
