/**
 * Tenon reads and writes files with its own rights while a sandboxed command may be swapping links,
 * so each is reached through a pinned folder.
 */
import {
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fstatSync,
  fsync,
  openSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { pin, pinOrMake, split } from "../../../lib/pin/mod.ts";
import { type Entry, LINK, typeOf } from "./_entries.ts";
import { lstat, STAGED } from "./_local.ts";

let stagedCount = 0;

/** `path` leads through a pinned folder. */
export function read(path: string): Uint8Array {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    return readFileSync(file);
  } finally {
    closeSync(file);
  }
}

export async function write(path: string, entry: Entry, content: Uint8Array): Promise<void> {
  const staged = `${split(path)[0]}/${STAGED}${++stagedCount}`;
  try {
    if (typeOf(entry) === LINK) {
      inFolder(staged, (link) => Deno.symlinkSync(new TextDecoder().decode(content), link));
    } else await stage(staged, content, entry.mode, path);
    inFolder(path, (target) => Deno.renameSync(`${split(target)[0]}/${split(staged)[1]}`, target));
  } catch (error) {
    await Deno.remove(staged).catch(() => {});
    throw error;
  }
}

export function makeFolder(path: string, mode: number): void {
  if (!lstat(path)) inFolder(path, (target) => Deno.mkdirSync(target));
  using folder = pin(path);
  Deno.chmodSync(folder.path, mode & 0o7777);
}

/** Runs `change` on a path that leads through the pinned folder, which is writable meanwhile. */
export function inFolder<T>(path: string, change: (target: string) => T): T {
  const [real, name] = split(path);
  using folder = pinOrMake(real);
  const mode = Deno.statSync(folder.path).mode! & 0o7777;
  if (mode & 0o200) return change(`${folder.path}/${name}`);
  Deno.chmodSync(folder.path, mode | 0o200);
  try {
    return change(`${folder.path}/${name}`);
  } finally {
    Deno.chmodSync(folder.path, mode);
  }
}

/** Writes the file that is to take the place of `target`. */
async function stage(path: string, content: Uint8Array, mode: number, target: string): Promise<void> {
  const file = inFolder(path, (pinned) => openSync(pinned, "wx", 0o600));
  try {
    writeFileSync(file, content);
    // As in a container, where root works on a user's files.
    const owner = fstatSync(file).uid === 0 ? lstat(target) ?? lstat(split(target)[0]) : undefined;
    if (owner?.uid) fchownSync(file, owner.uid, owner.gid!);
    fchmodSync(file, mode & 0o7777);
    await new Promise<void>((resolve, reject) => fsync(file, (error) => error ? reject(error) : resolve()));
  } finally {
    closeSync(file);
  }
}
