/** A sandboxed command could swap a folder for a link once a path has been checked. An open handle cannot be swapped. */
import { codeOf, TenonError } from "tenon";
import { libc, loadLibc, O_PATH, open, openReal } from "../libc/mod.ts";

/** `path` leads to the same file or folder until this is disposed, whatever happens to its name. */
export type Pinned = Disposable & { path: string; handle?: number };

const HANDLES = "/proc/self/fd";
export const CAN_PIN = canPin();

/** Fails unless `real` is still a real path. Where handles have no paths, `path` is just `real`. */
export function pin(real: string): Pinned {
  if (!CAN_PIN) return { path: real, [Symbol.dispose]() {} };
  const direct = openReal(real);
  if (direct >= 0) return pinnedBy(direct);
  const handle = open(real, O_PATH);
  if (handle < 0) {
    // Deno says why, unless the cause has just gone away.
    Deno.openSync(real).close();
    throw moved(real);
  }
  const pinned = pinnedBy(handle);
  // A file system that ignores case may spell the name its own way, and the file may just have been replaced.
  const name = Deno.readLinkSync(pinned.path).toLowerCase();
  if (name === real.toLowerCase() || name === `${real.toLowerCase()} (deleted)`) return pinned;
  libc!.close(handle);
  throw moved(real);
}

/** Pins a folder, first making whatever is missing of it. */
export function pinOrMake(folder: string): Pinned {
  if (!CAN_PIN) Deno.mkdirSync(folder, { recursive: true });
  try {
    return pin(folder);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
  const [above, name] = split(folder);
  using parent = pinOrMake(above);
  Deno.mkdirSync(`${parent.path}/${name}`, { recursive: true });
  return pin(folder);
}

export function split(path: string): [folder: string, name: string] {
  const slash = path.lastIndexOf("/");
  return [path.slice(0, slash) || "/", path.slice(slash + 1)];
}

function pinnedBy(handle: number): Pinned {
  return { path: `${HANDLES}/${handle}`, handle, [Symbol.dispose]: () => void libc!.close(handle) };
}

function moved(real: string): TenonError {
  return new TenonError("FS_STALE_VERSION", `${real} now leads somewhere else. It was left alone.`);
}

/** It takes Linux, and Deno's `--allow-all`. */
function canPin(): boolean {
  try {
    return loadLibc() && Deno.statSync(HANDLES).isDirectory;
  } catch {
    return false;
  }
}
