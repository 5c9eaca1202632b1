/** Calls of Linux that Deno lacks. Those that `node:fs` has would cost 15 ms to load, and ten times as much each. */

const symbols = {
  openat: { parameters: ["i32", "buffer", "i32"], result: "i32" },
  openat2: { name: "syscall", parameters: ["i64", "i64", "buffer", "buffer", "usize"], result: "i32" },
  read: { parameters: ["i32", "buffer", "usize"], result: "i32" },
  close: { parameters: ["i32"], result: "i32" },
  closeOnAnotherThread: { name: "close", parameters: ["i32"], result: "i32", nonblocking: true },
  faccessat: { parameters: ["i32", "buffer", "i32", "i32"], result: "i32" },
  statx: { parameters: ["i32", "buffer", "i32", "u32", "buffer"], result: "i32", optional: true },
  __errno_location: { parameters: [], result: "pointer" },
  listxattr: { parameters: ["buffer", "buffer", "usize"], result: "i32" },
  getxattr: { parameters: ["buffer", "buffer", "buffer", "usize"], result: "i32" },
} as const;

export const O_NONBLOCK = 0o4000;
export const O_NOFOLLOW = Deno.build.arch === "aarch64" ? 0o100000 : 0o400000;
export const O_PATH = 0o10000000;
const O_CLOEXEC = 0o2000000;
const [AT_FDCWD, AT_SYMLINK_NOFOLLOW, ENOENT] = [-100, 0x100, 2];
const [STATX_BASIC_STATS, STATX_BTIME] = [0x7ff, 0x800];
const [SYS_OPENAT2, RESOLVE_NO_SYMLINKS] = [437n, 4n];
/** A `struct open_how`. */
const WITHOUT_LINKS = BigUint64Array.of(BigInt(O_PATH | O_CLOEXEC), 0n, RESOLVE_NO_SYMLINKS);
/** It is relative, or has an empty name, a `.`, a `..` or a NUL. */
const UNTIDY = /^[^/]|\/\.{0,2}(\/|$)|\0/;

/** Times are in milliseconds, and `mode` has the bits that give the type. */
export interface Status {
  mode: number;
  size: number;
  ino?: number;
  nlink?: number;
  mtime: number;
  /** In whole seconds, as Deno gives it. */
  ctime: number;
  birthtime?: number;
}

/** A call that fails returns -1. It is `undefined` until `loadLibc` has succeeded, which a start does not pay for. */
export let libc: Deno.DynamicLibrary<typeof symbols>["symbols"] | undefined;

let errno: Deno.UnsafePointerView;
const encoder = new TextEncoder();
/** Linux takes no longer path, so one that fills this is refused. */
const pathBuffer = new Uint8Array(4096 + 8);
/** A `struct statx`, which is laid out alike on every processor. */
const statx = new Uint32Array(64);

/** False on other systems, and without the permission. */
export function loadLibc(): boolean {
  if (Deno.build.os !== "linux" || Deno.permissions.querySync({ name: "ffi" }).state !== "granted") return false;
  try {
    libc ??= Deno.dlopen("libc.so.6", symbols).symbols;
    errno = new Deno.UnsafePointerView(libc.__errno_location()!);
    return true;
  } catch {
    return false;
  }
}

/** A descriptor that no child inherits, or -1. A relative path starts from `folder`, which is a descriptor too. */
export function open(path: string, flags: number, folder = AT_FDCWD): number {
  return libc && !path.includes("\0") ? libc.openat(folder, cString(path), flags | O_CLOEXEC) : -1;
}

/** An `O_PATH` descriptor if `path` is a real path, or -1. Before Linux 5.6 it is always -1. */
export function openReal(path: string): number {
  if (!libc || UNTIDY.test(path) || !path.isWellFormed()) return -1;
  return libc.openat2(SYS_OPENAT2, 0n, cString(path), WITHOUT_LINKS, BigInt(WITHOUT_LINKS.byteLength));
}

/** True only if `path` is there, with no link on the way. Resolving it would take a call for each of its names. */
export function isSurelyReal(path: string): boolean {
  const handle = openReal(path);
  if (handle >= 0) libc!.close(handle);
  return handle >= 0;
}

/** True only if nothing is there, not even a link. Deno builds an error to say so, which takes twenty times as long. */
export function isSurelyMissing(path: string): boolean {
  if (!libc || libc.faccessat(AT_FDCWD, cString(path), 0, AT_SYMLINK_NOFOLLOW) === 0) return false;
  return errno.getInt32() === ENOENT;
}

/** Of a path from the descriptor `folder`, or of the link there. It is `undefined` on any failure. */
export function statusOf(path: string, folder: number): Status | undefined {
  if (libc?.statx?.(folder, cString(path), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, statx) !== 0) return;
  return {
    mode: statx[7] & 0xffff,
    size: wideAt(10),
    ino: statx[9] * 2 ** 32 + statx[8],
    nlink: statx[4],
    mtime: timeAt(28),
    ctime: wideAt(24) * 1000,
    birthtime: statx[0] & STATX_BTIME ? timeAt(20) : undefined,
  };
}

function wideAt(word: number): number {
  return (statx[word + 1] | 0) * 2 ** 32 + statx[word];
}

function timeAt(word: number): number {
  return wideAt(word) * 1000 + Math.floor(statx[word + 2] / 1e6);
}

/** It holds until the next. */
function cString(path: string): Uint8Array<ArrayBuffer> {
  const { written } = encoder.encodeInto(path, pathBuffer);
  pathBuffer[written] = 0;
  return pathBuffer;
}
