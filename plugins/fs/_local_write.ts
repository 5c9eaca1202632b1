/** Writing a file whole or not at all: stage it beside the target, flush it, then put it in place. */
import { codeOf } from "tenon";
import { pin, pinOrMake, split } from "./_local_pin.ts";

export async function write(real: string, bytes: Uint8Array, create: boolean): Promise<void> {
  const [realFolder, name] = split(real);
  using folder = create ? pinOrMake(realFolder) : pin(realFolder);
  using existing = create ? undefined : pin(real);
  // Opening it first makes a read-only file refuse, which a rename would not.
  using target = existing && Deno.openSync(existing.path, { write: true });
  const old = target?.statSync();
  if (old && old.nlink! > 1) return await overwrite(target!, bytes);

  const stagedName = `.tenon-${crypto.randomUUID()}`;
  const [staged, path] = [`${folder.path}/${stagedName}`, `${folder.path}/${name}`];
  let file: Deno.FsFile | undefined;
  try {
    try {
      file = Deno.openSync(staged, { write: true, createNew: true, mode: old ? 0o600 : 0o666 });
      if (old) inherit(real.slice(0, -name.length) + stagedName, file.statSync(), old);
    } catch (error) {
      // The file may be written but not replaced: its folder or its owner is someone else's.
      if (target && isRefusal(error)) return await overwrite(target, bytes);
      throw error;
    }
    if (existing && !await canStandIn(staged, existing.path)) return await overwrite(target!, bytes);
    writeAll(file, bytes);
    await file.sync();
    if (create) return claim(staged, path);
    try {
      Deno.renameSync(staged, path);
    } catch (error) {
      if (codeOf(error) !== "EBUSY") throw error;
      await overwrite(target!, bytes); // It is mounted there, as single files are in containers.
    }
  } finally {
    file?.close();
    await Deno.remove(staged).catch(() => {});
  }
}

/** A file that lost its ACL, or took on its folder's, could be open to more people than before. */
async function canStandIn(staged: string, path: string): Promise<boolean> {
  return Deno.build.os !== "linux" || (await import("./_local_attributes.ts")).haveSameAttributes(staged, path);
}

/** What lies past the old end goes first, so that a full disk shows before any old byte is lost. */
async function overwrite(file: Deno.FsFile, bytes: Uint8Array): Promise<void> {
  const size = file.seekSync(0, Deno.SeekMode.End);
  try {
    writeAll(file, bytes.subarray(size));
  } catch (error) {
    file.truncateSync(size);
    throw error;
  }
  file.seekSync(0, Deno.SeekMode.Start);
  writeAll(file, bytes.subarray(0, size));
  file.truncateSync(bytes.length);
  await file.sync();
}

function writeAll(file: Deno.FsFile, bytes: Uint8Array): void {
  for (let written = 0; written < bytes.length;) written += file.writeSync(bytes.subarray(written));
}

function inherit(real: string, own: Deno.FileInfo, old: Deno.FileInfo): void {
  using staged = pin(real);
  if (own.uid !== old.uid || own.gid !== old.gid) Deno.chownSync(staged.path, old.uid, old.gid);
  if (own.mode !== old.mode) Deno.chmodSync(staged.path, old.mode! & 0o7777);
}

/** Unlike a rename, a link fails if the name is taken. */
function claim(staged: string, path: string): void {
  try {
    Deno.linkSync(staged, path);
  } catch {
    // Either it is taken, and this fails too, or the file system has no links.
    Deno.openSync(path, { write: true, createNew: true }).close();
    Deno.renameSync(staged, path);
  }
}

function isRefusal(error: unknown): boolean {
  return error instanceof Deno.errors.PermissionDenied || error instanceof Deno.errors.NotCapable;
}
