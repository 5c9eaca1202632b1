/** Writing a file whole or not at all: stage it beside the target, flush it, then put it in place. */
import { Buffer } from "node:buffer";
import { codeOf } from "tenon";
import { sleep } from "../../../lib/abort/mod.ts";
import { pin, pinOrMake, split } from "../../../lib/pin/mod.ts";
import { STAGED } from "./_local_disk.ts";
import { haveSameAttributes, pinToReplace } from "./_local_linux.ts";

/** Another Tenon holds a file's lock for a moment. A program that holds it longer than this is not about to write. */
const LOCK_WAIT_MS = 1000;

let stagedCount = 0;

export async function write(real: string, bytes: Uint8Array, create: boolean, expected?: Uint8Array): Promise<void> {
  const [realFolder, name] = split(real);
  using folder = create ? pinOrMake(realFolder) : pin(realFolder);
  using existing = create ? undefined : pinToReplace(real);
  // Opening it first makes a read-only file refuse, which a rename would not.
  using target = existing && Deno.openSync(existing.path, { write: true });
  const old = target?.statSync();
  const stagedName = STAGED + ++stagedCount;
  const [staged, path] = [`${folder.path}/${stagedName}`, `${folder.path}/${name}`];

  /** Runs `commit` under the file's lock, unless another process has changed the file since it was read. */
  async function ifUnchanged(commit: () => void | Promise<void>): Promise<void> {
    using _lock = await lock(target!);
    const isSame = Deno.lstatSync(path).ino === old!.ino &&
      (!expected || Buffer.compare(Deno.readFileSync(existing!.path), expected) === 0);
    if (!isSame) throw Object.assign(new Error("it has changed"), { code: "ESTALE" });
    await commit();
  }

  let file: Deno.FsFile | undefined;
  let isRenamed = false;
  try {
    try {
      file = Deno.openSync(staged, { write: true, createNew: true, mode: old ? firstMode(old.mode!) : 0o666 });
      if (old) inherit(real.slice(0, -name.length) + stagedName, file.statSync(), old);
    } catch (error) {
      // The file may be written but not replaced: its folder or its owner is someone else's.
      if (target && isRefusal(error)) return await ifUnchanged(() => overwrite(target, bytes));
      throw error;
    }
    // A file that lost its ACL, or took on its folder's, could be open to more people than before.
    const canStandIn = !existing || Deno.build.os !== "linux" || haveSameAttributes(staged, existing.path);
    if (!canStandIn) return await ifUnchanged(() => overwrite(target!, bytes));
    writeAll(file, bytes);
    await file.sync();
    if (create) return claim(staged, path);
    await ifUnchanged(() => {
      try {
        Deno.renameSync(staged, path);
        isRenamed = true;
      } catch (error) {
        if (codeOf(error) !== "EBUSY") throw error;
        return overwrite(target!, bytes); // It is mounted there, as single files are in containers.
      }
    });
  } finally {
    file?.close();
    if (!isRenamed) await Deno.remove(staged).catch(() => {});
  }
}

/** `undefined` where no lock is to be had. On Windows one would stop the file from being read. */
async function lock(file: Deno.FsFile): Promise<Disposable | undefined> {
  if (Deno.build.os === "windows") return undefined;
  try {
    for (const deadline = performance.now() + LOCK_WAIT_MS; performance.now() < deadline;) {
      // Closing alone would leave the lock with a child that has been forked and has not yet started its program.
      if (file.tryLockSync(true)) return { [Symbol.dispose]: () => file.unlockSync() };
      await sleep(1);
    }
  } catch {
    // The file system has no locks.
  }
}

/** What lies past the old end goes first, so that a full disk shows before any old byte is lost. */
async function overwrite(file: Deno.FsFile, bytes: Uint8Array): Promise<void> {
  if (file.statSync().nlink! > 1) {
    throw new Error(
      "it cannot be replaced, and its other hard links would change with it. Replace it with a copy first",
    );
  }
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

/** Until it has the old file's owner and mode, a staged file is open to others only if that one is to all. */
function firstMode(old: number): number {
  return (old & 0o044) === 0o044 ? 0o644 : 0o600;
}

function inherit(real: string, own: Deno.FileInfo, old: Deno.FileInfo): void {
  const hasOwner = own.uid === old.uid && own.gid === old.gid;
  if (hasOwner && own.mode === old.mode) return;
  using staged = pin(real);
  if (!hasOwner) Deno.chownSync(staged.path, old.uid, old.gid);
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
