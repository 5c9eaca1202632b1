/** Keeps the content of what has been found to differ. */
import { codeOf } from "tenon";
import { pacer } from "../../../lib/abort/mod.ts";
import { stagedIn } from "../../../lib/git/mod.ts";
import { type Entry, isFolder, repositoryOf } from "./_entries.ts";
import { hashOf } from "./_hash.ts";
import { linkOrCopy } from "./_local.ts";
import { type Finding, ignoreOutOfReach } from "./_scan.ts";
import { BATCH_BYTES, type Store } from "./_store.ts";
import type { Tree } from "./_tree.ts";

/** Completes each finding's entry, or takes it away if the file has gone meanwhile. */
export async function capture(
  store: Store,
  tree: Tree,
  findings: readonly Finding[],
  absolute: (path: string) => string,
): Promise<void> {
  const files = findings.filter(({ entry }) => entry && !entry.skipped && !isFolder(entry));
  if (files.length === 0) return;
  using reader = tree.openReader();
  const pace = pacer();
  const batch = new Map<string, Uint8Array>();
  // A buffer for each file would have the collector go over every entry again and again.
  const needed = files.reduce((sum, { entry }) => sum + (entry!.size ?? 0) + 1, 1);
  const buffer = new Uint8Array(Math.min(needed, 2 * BATCH_BYTES));
  let size = 0;

  async function keep(path: string, entry: Entry): Promise<void> {
    if (entry.linked) return linkOrCopy(absolute(path), store.objectPath(entry.hash!));
    const bytes = await reader.read(absolute(path), entry, buffer.subarray(size));
    entry.size = bytes.length;
    entry.hash = await hashOf(bytes);
    if (path.endsWith("/index") && repositoryOf(path)) entry.staged = await hashOf(stagedIn(bytes));
    batch.set(entry.hash, bytes);
    size += bytes.length;
  }

  for (const finding of files) {
    try {
      await keep(finding.path, finding.entry!);
    } catch (error) {
      ignoreOutOfReach(error);
      finding.entry = codeOf(error) === "ENOENT" ? undefined : unreadable(finding.entry!, store.entry(finding.path));
    }
    await pace();
    if (size < BATCH_BYTES) continue;
    store.keep(batch);
    batch.clear();
    size = 0;
  }
  store.keep(batch);
}

/** A file that has only lost its permissions still has the content that was kept. */
function unreadable({ mode, size, stamp }: Entry, known?: Entry): Entry {
  const isKept = known?.hash && known.size === size && known.mode !== mode;
  return isKept ? { mode, size, stamp, hash: known.hash } : { mode, size, stamp, skipped: "unreadable" };
}
