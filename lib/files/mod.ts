/** Tenon's own files: private to the user, shared by several processes, and on this machine wherever the agent works. */

/** Atomic and durable: a reader sees the old content or the new, even after a power cut. The folder must exist. */
export async function replaceFile(path: string, content: string | Uint8Array): Promise<void> {
  const staged = `${path}.${crypto.randomUUID()}`;
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  try {
    await Deno.writeFile(staged, bytes, { createNew: true, mode: 0o600 });
    await sync(staged, { write: true });
    await Deno.rename(staged, path);
  } catch (error) {
    await Deno.remove(staged).catch(() => {});
    throw error;
  }
  if (Deno.build.os !== "windows") await sync(path.slice(0, path.lastIndexOf("/")), { read: true });
}

/** Waits until no other process holds the lock file `path`, and holds it until disposed. */
export async function lockFile(path: string): Promise<Disposable> {
  const file = await Deno.open(path, { write: true, create: true, mode: 0o600 });
  try {
    await file.lock(true);
    return file;
  } catch (error) {
    file.close();
    throw error;
  }
}

export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    return ignoreMissing(error);
  }
}

/** For a look that usually fails. Dozens do at each start, and a stack trace for each costs more than the look. */
export function withoutTraces<T>(look: () => T): T {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return look();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** For a promise's `catch`. Any other error is thrown again. */
export function ignoreMissing(error: unknown): undefined {
  if (!(error instanceof Deno.errors.NotFound)) throw error;
}

async function sync(path: string, access: Deno.OpenOptions): Promise<void> {
  using file = await Deno.open(path, access);
  await file.sync();
}
