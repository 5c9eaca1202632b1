/** This machine's files. */
import { codeOf } from "tenon";
import { withoutTraces } from "../../../lib/files/mod.ts";
import {
  isSurelyReal,
  libc,
  O_NOFOLLOW,
  O_NONBLOCK,
  O_PATH,
  open,
  type Status,
  statusOf,
} from "../../../lib/libc/mod.ts";
import { CAN_PIN, pin, type Pinned, split } from "../../../lib/pin/mod.ts";
import { FILE, FOLDER, isOutside, LINK, parentOf, typeOf } from "./_entries.ts";
import type { Reader, Sight, Tree } from "./_tree.ts";

/** A second change within one tick of the coarsest clock could leave the times as they are. */
const TICK_MS = 2000;
export const STAGED = `.tenon-${crypto.randomUUID()}-`;

/** It needs `node:fs`, which takes longer to load than a scan does to find that nothing has changed. */
let loading: Promise<typeof import("./_pinned.ts")> | undefined;
const pinned = () => loading ??= import("./_pinned.ts");

/** `onStage` is told how the path will start of the temporary file that a write makes. */
export function localTree(onStage: (prefix: string) => void): Tree {
  return {
    look: (path) => isReal(parentOf(path)) ? look(path) : undefined,
    openReader,
    async write(path, entry, content) {
      onStage(`${parentOf(path)}/${STAGED}`);
      await (await pinned()).write(path, entry, content);
    },
    link: async (from, path) => (await pinned()).inFolder(path, (target) => linkOrCopy(from, target)),
    makeFolder: async (path, mode) => (await pinned()).makeFolder(path, mode),
    remove: async (path) => (await pinned()).inFolder(path, Deno.removeSync),
  };
}

/** Files mostly come folder by folder, so the last one stays pinned. */
function openReader(): Reader {
  let last: { real: string; folder: Pinned } | undefined;
  const release = () => {
    last?.folder[Symbol.dispose]();
    last = undefined;
  };
  return {
    async read(real, entry, room) {
      const [folder, name] = split(real);
      if (last?.real !== folder) release();
      last ??= { real: folder, folder: pin(folder) };
      const path = `${last.folder.path}/${name}`;
      if (typeOf(entry) === LINK) return new TextEncoder().encode(Deno.readLinkSync(path));
      return readInto(room, last.folder, name, entry.size!) ?? (await pinned()).read(path);
    },
    [Symbol.dispose]: release,
  };
}

/** The usual case on Linux, in one call: the file fits, and still has the size that was seen. */
function readInto(room: Uint8Array, { handle }: Pinned, name: string, size: number): Uint8Array | undefined {
  const file = handle !== undefined && size < room.length ? open(name, O_NOFOLLOW | O_NONBLOCK, handle) : -1;
  if (file < 0) return undefined;
  const count = libc!.read(file, room as BufferSource, BigInt(size + 1));
  libc!.close(file);
  return count === size ? room.subarray(0, size) : undefined;
}

export function look(path: string): Sight | undefined {
  const info = lstat(path);
  if (!info) return undefined;
  const type = info.isFile ? FILE : info.isDirectory ? FOLDER : info.isSymlink ? LINK : 0;
  return sightOf({
    mode: type | (info.mode ?? 0o644) & 0o7777,
    size: info.size,
    ino: info.ino ?? undefined,
    nlink: info.nlink ?? undefined,
    mtime: info.mtime?.getTime() ?? 0,
    ctime: info.ctime?.getTime() ?? 0,
    birthtime: info.birthtime?.getTime(),
  });
}

/** As `look`, for paths from `root`. On Linux it takes half the time, since the way to `root` is walked only once. */
export function openLooker(root: string): Disposable & { look: typeof look } {
  const handle = CAN_PIN ? open(root, O_PATH) : -1;
  return {
    look(path) {
      const status = handle < 0 ? undefined : statusOf(path, handle);
      return status ? sightOf(status) : look(isOutside(path) ? path : `${root}/${path}`);
    },
    [Symbol.dispose]: () => void (handle >= 0 && libc!.close(handle)),
  };
}

function sightOf(status: Status): Sight | undefined {
  const { size, ino, mtime, ctime } = status;
  const type = typeOf(status);
  if (type !== FILE && type !== FOLDER && type !== LINK) return undefined;
  const mode = type === LINK ? LINK : status.mode;
  const stamp = `${ino} ${mtime} ${ctime}`;
  // `ctime` counts whole seconds, and anyone can set `mtime`.
  const changedAt = mtime > ctime && mtime < ctime + 1000 ? mtime : ctime;
  if (type === FOLDER) return { entry: { mode, stamp }, changedAt };
  const born = status.nlink === 1 ? status.birthtime : undefined;
  return { entry: { mode, size, stamp, inode: ino, born }, changedAt };
}

/** Whether a stamp taken now would show any later change. */
export function hasSettled(changedAt: number): boolean {
  return Date.now() - changedAt > TICK_MS;
}

/** Git's objects never change, so a second name keeps one. On another file system it takes a copy. */
export function linkOrCopy(from: string, to: string): void {
  try {
    Deno.linkSync(from, to);
  } catch (error) {
    if (codeOf(error) === "EEXIST" || lstat(to)) return;
    const staged = `${parentOf(to)}/${STAGED}object`;
    Deno.copyFileSync(from, staged);
    Deno.renameSync(staged, to);
  }
}

export function lstat(path: string): Deno.FileInfo | undefined {
  try {
    return withoutTraces(() => Deno.lstatSync(path));
  } catch (error) {
    if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") throw error;
  }
}

function isReal(folder: string): boolean {
  try {
    return isSurelyReal(folder) || Deno.realPathSync(folder).replaceAll("\\", "/") === folder;
  } catch {
    return false;
  }
}
