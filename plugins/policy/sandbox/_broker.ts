/**
 * Landlock cannot open a folder and keep one entry in it shut. So commands get no right to the folders that hold a
 * protected path, and the kernel shows their writes to this thread, which makes the harmless ones on their behalf.
 *
 * It refuses nothing. What it leaves to the kernel meets Landlock, so a command that changes a path after it was
 * judged gains nothing, and if this thread fails, writes fail.
 *
 * Under either backend it also passes on git's attempts to replace its config, which the harness may make for it.
 */
import { CONTINUE, RENAME, SEND, WRITES } from "./_seccomp.ts";
import type { Rename } from "./_wire.ts";

export interface Duty {
  /** The descriptor on which the kernel reports calls. */
  listener: number;
  writable: readonly string[];
  guarded: readonly string[];
  configs: readonly string[];
}

const libc = Deno.dlopen("libc.so.6", {
  syscall: { parameters: ["i64", "u64", "u64", "u64", "u64", "u64"], result: "i32" },
  ioctl: { parameters: ["i32", "u64", "buffer"], result: "i32" },
  fcntl: { parameters: ["i32", "i32", "i32"], result: "i32" },
  open: { parameters: ["buffer", "i32"], result: "i32" },
  pread: { parameters: ["i32", "buffer", "u64", "u64"], result: "i32" },
  readlink: { parameters: ["buffer", "buffer", "u64"], result: "i32" },
  close: { parameters: ["i32"], result: "i32" },
  unshare: { parameters: ["i32"], result: "i32" },
  umask: { parameters: ["u32"], result: "u32" },
  __errno_location: { parameters: [], result: "pointer" },
}).symbols;
const errno = new Int32Array(Deno.UnsafePointerView.getArrayBuffer(libc.__errno_location()!, 4));

const [RECEIVE, ADD_DESCRIPTOR] = [0xc0502100n, 0x40182103n];
const [O_CREAT, O_EXCL, O_NONBLOCK, O_CLOEXEC, O_PATH, O_TMPFILE] = [0x40, 0x80, 0x800, 0x80000, 0x200000, 0x400000];
const O_NOFOLLOW = Deno.build.arch === "x86_64" ? 0x20000 : 0x8000;
const [AT_FDCWD, F_SETFL, CLONE_FS, ENXIO, EMFILE, MAX_LINKS] = [-100, 4, 0x200, 6, 24, 8];
/** On x86-64 `creat` is `open` with these flags. */
const [CREAT, OPEN, CREAT_FLAGS] = [85, 2, 0x241n];

/** Paths are bytes, held here one to a character. */
const textOf = (bytes: Uint8Array): string => Reflect.apply(String.fromCharCode, null, bytes);
const scratch = new Uint8Array(4096);
/** What the call in hand has opened, and the strings that the kernel has the addresses of. */
const descriptors: number[] = [];
const strings: Uint8Array[] = [];

addEventListener("message", (event) => serve((event as MessageEvent<Duty>).data));
const post: (message: Rename | "ready") => void = Reflect.get(globalThis, "postMessage");
post("ready");

function serve({ listener, writable, guarded, configs }: Duty): never {
  const bytesOf = (path: string) => textOf(new TextEncoder().encode(path));
  const folderOf = (path: string) => bytesOf(path).replace(/\/?$/, "/");
  const configsByBytes = new Map(configs.map((path) => [bytesOf(path), path]));
  // Some file systems ignore case.
  const [roots, guards] = [writable.map(folderOf), guarded.map((path) => folderOf(path).toLowerCase())];
  const isHarmless = (real: string) => {
    const folded = `${real}/`.toLowerCase();
    return roots.some((root) => real.startsWith(root)) &&
      !guards.some((guard) => folded.startsWith(guard) || guard.startsWith(folded));
  };
  // Only the command's umask should count. Where a container forbids a thread its own, modes just come out tighter.
  if (libc.unshare(CLONE_FS) === 0) libc.umask(0);
  while (true) {
    const call = new BigUint64Array(10);
    if (libc.ioctl(listener, RECEIVE, call) < 0) continue;
    const config = configsByBytes.get(lockedTarget(call)!);
    const result = config || roots.length === 0 ? undefined : perform(listener, call, isHarmless);
    const [value, error] = result === undefined ? [0, CONTINUE] : result < 0 ? [0, result >>> 0] : [result, 0];
    while (descriptors.length) libc.close(descriptors.pop()!);
    strings.length = 0;
    if (config) post({ call: String(call[0]), config });
    else libc.ioctl(listener, SEND, new BigUint64Array([call[0], BigInt(value), BigInt(error)]));
  }
}

/** The real path of `FILE`, if the call renames `FILE.lock` to it. */
function lockedTarget(call: BigUint64Array): string | undefined {
  const [, , pid, , number] = new Uint32Array(call.buffer);
  if (number !== RENAME) return undefined;
  const memory = open(`/proc/${pid}/mem`, 0);
  const [from, to] = [...WRITES[RENAME].matchAll(/p/g)].map(({ index }) => read(memory, call[4 + index]).slice(0, -1));
  if (from !== `${to}.lock`) return undefined;
  return linkAt(`/proc/self/fd/${open(to[0] === "/" ? to : `/proc/${pid}/cwd/${to}`, O_PATH)}`);
}

/** Makes the call with each path pinned to the folder that was judged. `undefined` leaves it to the kernel. */
function perform(listener: number, call: BigUint64Array, isHarmless: (real: string) => boolean): number | undefined {
  let [, , pid, , number] = new Uint32Array(call.buffer);
  let args = [...call.subarray(4)];
  if (number === CREAT) [number, args] = [OPEN, [args[0], CREAT_FLAGS, args[1], 0n, 0n]];
  const kinds = WRITES[number];
  const opens = kinds.includes("f");
  const flags = opens ? Number(BigInt.asIntN(32, args[kinds.indexOf("f")])) : 0;
  const memory = open(`/proc/${pid}/mem`, 0);

  for (const [index, kind] of [...kinds].entries()) {
    if (kind === "0" && args[index] !== 0n) return;
    // Without O_NONBLOCK, a named pipe would hold this thread up.
    if (kind === "f") args[index] |= BigInt(O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (kind === "m" && (!opens || flags & (O_CREAT | O_TMPFILE))) args[index] &= ~umaskOf(pid);
    if (kind !== "p" && kind !== "t") continue;
    let text: string | undefined = read(memory, args[index]).match(/^([^\0]+)\0/)?.[1];
    if (text && kind === "p") {
      const from = kinds[index - 1] === "d" ? Number(BigInt.asIntN(32, args[index - 1])) : AT_FDCWD;
      const links = opens && !(flags & (O_NOFOLLOW | O_EXCL)) ? MAX_LINKS : 0;
      text = pin(`/proc/${pid}/${from === AT_FDCWD ? "cwd" : `fd/${from}`}`, text, links, isHarmless);
    }
    if (!text) return;
    args[index] = Deno.UnsafePointer.value(Deno.UnsafePointer.of(cString(text)));
  }

  const result = libc.syscall(BigInt(number), args[0], args[1], args[2], args[3], args[4]);
  // A named pipe has no reader yet, and it is for the command to wait.
  if (result < 0) return errno[0] === ENXIO ? undefined : -errno[0];
  if (!opens) return result;
  descriptors.push(result);
  libc.fcntl(result, F_SETFL, flags);
  const gift = new BigUint64Array([call[0], BigInt(result) << 32n, BigInt(flags & O_CLOEXEC) << 32n]);
  const given = libc.ioctl(listener, ADD_DESCRIPTOR, gift);
  return given < 0 ? -EMFILE : given;
}

/** A name for a harmless `path` that no later rename or link can send elsewhere. */
function pin(base: string, path: string, links: number, isHarmless: (real: string) => boolean): string | undefined {
  const [, folder, name, slashes] = path.match(/^(.*\/)?([^/]+)(\/*)$/s) ?? [];
  // These mean something else to each process.
  if (!name || name === "." || name === ".." || /^\/(proc|dev\/fd)\//.test(path)) return;
  const parent = `/proc/self/fd/${open(`${path[0] === "/" ? "" : base}/${folder ?? ""}.`, O_PATH)}`;
  const [real, target] = [linkAt(parent), links && linkAt(`${parent}/${name}`)];
  if (target) return pin(parent, target, links - 1, isHarmless);
  if (real && isHarmless(`${real}/${name}`)) return `${parent}/${name}${slashes}`;
}

function umaskOf(pid: number): bigint {
  return BigInt(`0o${read(open(`/proc/${pid}/status`, 0), 0n).match(/^Umask:\s*(\d+)/m)?.[1] ?? 22}`);
}

function open(path: string, flags: number): number {
  const descriptor = libc.open(cString(path), flags | O_CLOEXEC);
  if (descriptor >= 0) descriptors.push(descriptor);
  return descriptor;
}

/** Up to and with the first NUL. */
function read(descriptor: number, offset: bigint): string {
  const bytes = scratch.subarray(0, Math.max(libc.pread(descriptor, scratch, 4096n, offset), 0));
  return textOf(bytes.subarray(0, bytes.indexOf(0) + 1 || undefined));
}

function linkAt(path: string): string {
  return textOf(scratch.subarray(0, Math.max(libc.readlink(cString(path), scratch, 4096n), 0)));
}

function cString(text: string): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(new ArrayBuffer(text.length + 1));
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  strings.push(bytes);
  return bytes;
}
