/** The disk as the sandbox looks at it: links are not followed, and what cannot be seen is absent. */
import { withoutTraces } from "../../../lib/files/mod.ts";
import { isSurelyMissing } from "../../../lib/libc/mod.ts";

export function look(path: string): Deno.FileInfo | undefined {
  try {
    return isSurelyMissing(path) ? undefined : withoutTraces(() => Deno.lstatSync(path));
  } catch {
    return undefined;
  }
}

export function list(folder: string): Deno.DirEntry[] {
  try {
    return [...Deno.readDirSync(folder)];
  } catch {
    return [];
  }
}

/** Renames what a command should not have left, so that nothing is lost. Returns `path`. */
export function setAside(path: string): string {
  Deno.renameSync(path, `${path}.blocked-${crypto.randomUUID().slice(0, 8)}`);
  return path;
}
