/** This machine's disk. Small operations are synchronous: a trip through the thread pool costs ten times their time. */
import { codeOf } from "tenon";
import { withoutTraces } from "../../../lib/files/mod.ts";
import { isSurelyMissing, isSurelyReal } from "../../../lib/libc/mod.ts";
import type { Disk, FileType } from "./mod.ts";

const SMALL = 1024 * 1024;
const WINDOWS = Deno.build.os === "windows";

/** How the names start of the files that this process stages beside their targets. */
export const STAGED = `.tenon-${crypto.randomUUID()}-`;

let pinning: Promise<typeof import("../../../lib/pin/mod.ts")> | undefined;
let writing: Promise<typeof import("./_local_write.ts")> | undefined;

export const localDisk: Disk = {
  realPath(path) {
    if (isSurelyReal(path)) return path;
    const real = withoutTraces(() => Deno.realPathSync(path));
    return WINDOWS ? real.replaceAll("\\", "/") : real;
  },
  readLink(path) {
    try {
      return !isSurelyMissing(path) && Deno.lstatSync(path).isSymlink ? Deno.readLinkSync(path) : undefined;
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
  },
  stat(path) {
    const info = withoutTraces(() => Deno.statSync(path));
    return { type: typeOf(info), size: info.size, mtime: info.mtime?.getTime() ?? 0 };
  },
  list: (path) => Array.from(Deno.readDirSync(path), (entry) => ({ name: entry.name, type: typeOf(entry) })),
  read: (path, size) => size <= SMALL ? Deno.readFileSync(path) : Deno.readFile(path),
  async *stream(path) {
    yield* (await Deno.open(path)).readable;
  },
  pin: async (path) => (await (pinning ??= import("../../../lib/pin/mod.ts"))).pin(path),
  write: async (...args) => (await (writing ??= import("./_local_write.ts"))).write(...args),
  sift: async (...args) => (await import("./_local_sift.ts")).sift(...args),
};

function typeOf(info: Deno.FileInfo | Deno.DirEntry): FileType {
  return info.isFile ? "file" : info.isDirectory ? "directory" : info.isSymlink ? "symlink" : "other";
}
