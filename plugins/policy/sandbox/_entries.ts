/** The disk as the sandbox looks at it: links are not followed, and what cannot be seen is absent. */

export function look(path: string): Deno.FileInfo | undefined {
  // Dozens of paths are missing before each command, and a stack trace for each costs more than the look.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return Deno.lstatSync(path);
  } catch {
    return undefined;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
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
