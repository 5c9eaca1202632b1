/** A worker cannot load a `node:*` module once the process's working folder has been removed. */

let startedIn: string | undefined;

/** Notes the working folder, to go back to if it is removed and made anew. */
export function noteWorkingFolder(folder: string): void {
  startedIn = folder;
}

/** Starts a module, from `entryUrl`, on a thread of its own. */
export function startWorker(entry: URL, name?: string): Worker {
  try {
    Deno.cwd();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) leaveRemovedFolder();
  }
  return new Worker(entry, { type: "module", name });
}

/** Tenon's own paths are all absolute, so it can work from any folder. */
function leaveRemovedFolder(): void {
  try {
    Deno.chdir(startedIn ?? "/");
  } catch {
    Deno.chdir("/");
  }
}
