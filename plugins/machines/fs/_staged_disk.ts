/** A disk that keeps what is written to it in memory, and reads that back in place of the real files. */
import { codeOf } from "tenon";
import type { Disk, Entry, Staged } from "./mod.ts";

export function stagedDisk(real: Disk, staged: Staged): Disk {
  /** What the staged files add to a folder. */
  function entriesIn(folder: string): Entry[] {
    const prefix = folder.replace(/\/?$/, "/");
    return staged.keys().filter((path) => path.startsWith(prefix)).map((path): Entry => {
      const [name, ...rest] = path.slice(prefix.length).split("/");
      return { name, type: rest.length ? "directory" : "file" };
    }).toArray();
  }

  /** Asks the real disk, but a folder that only staged files are in gets `ofNewFolder`. */
  async function orNewFolder<T>(path: string, ask: () => T | Promise<T>, ofNewFolder: T): Promise<T> {
    try {
      return await ask();
    } catch (error) {
      if (codeOf(error) === "ENOENT" && entriesIn(path).length) return ofNewFolder;
      throw error;
    }
  }

  return {
    realPath: real.realPath,
    readLink: real.readLink,
    stat(path) {
      const size = staged.get(path)?.content.length;
      if (size !== undefined) return { type: "file", size, mtime: Date.now() };
      return orNewFolder(path, () => real.stat(path), { type: "directory", size: 0, mtime: Date.now() });
    },
    async list(path) {
      const entries = [...await orNewFolder(path, () => real.list(path), []), ...entriesIn(path)];
      return [...new Map(entries.map((entry) => [entry.name, entry])).values()];
    },
    read: (path, size) => staged.get(path)?.content ?? real.read(path, size),
    async *stream(path) {
      yield* staged.has(path) ? [staged.get(path)!.content] : real.stream(path);
    },
    write(path, content, _create, expected) {
      const folders = Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index));
      if (folders.some((folder) => staged.has(folder))) {
        throw Object.assign(new Error("Not a directory"), { code: "ENOTDIR" });
      }
      staged.set(path, { original: staged.has(path) ? staged.get(path)!.original : expected, content });
      return Promise.resolve();
    },
    async sift(paths, query, signal) {
      const kept = new Set(await real.sift(paths.filter((path) => !staged.has(path)), query, signal));
      return paths.filter((path) => staged.has(path) || kept.has(path));
    },
  };
}
