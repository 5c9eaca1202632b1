/** Takes changes back, where nothing has changed since. Run again after a kill, it does the rest. */
import { codeOf, messageOf } from "tenon";
import { type Change, type Entry, isFolder, isSame, matters, repositoryOf, typeOf } from "./_entries.ts";
import type { Workspace } from "./_workspace.ts";
import type { Restored } from "./mod.ts";

export interface RestoreOptions {
  /** The checkpoint that the restore is a part of, if any. */
  owner?: string;
  /** When the changes began. A file that is older, and was none of the workspace's, has been moved in and stays. */
  since?: number;
  /** Why a real path may not be written, if it may not. */
  denial?(real: string): string | undefined;
}

export interface Outcome {
  done: Change[];
  left: Restored["left"];
  /** Ignored folders that came or went. */
  ignored: Change[];
}

/** Why each path is left alone. */
type Reasons = Map<string, string>;

/** Their syncs share a trip to the disk. */
const FILES_AT_ONCE = 64;
/** These pass, so the restore is to be tried again and not taken for finished. */
const PASSING = ["ENOSPC", "EDQUOT", "EIO", "CONNECTION_LOST"];
const BRANCH =
  /^(\/modules\/.+|\/worktrees\/[^/]+)?\/(HEAD|logs\/HEAD|index|packed-refs|refs\/heads\/.*|reftable\/.*)$/s;
const MOVED_ON = "it has been worked in since, so its branches and index stay as they are";
const MOVED_IN = "it was moved here from a place that undo does not cover, and may be the only copy";
/** Files are stamped by a clock that runs a little behind. */
const LAG_MS = 50;

/** Brings each path from `after` back to `before`. It needs the lock. */
export async function restore(
  workspace: Workspace,
  all: readonly Change[],
  options: RestoreOptions = {},
): Promise<Outcome> {
  const { store, absolute } = workspace;
  const made = new Set(all.flatMap(({ path, before }) => !before && path.match(/^(.*\.git)\/HEAD$/s)?.[1] || []));
  // An object is never deleted, since later commits may share it, unless its whole repository goes.
  const { changes = [], ignored = [] } = Object.groupBy(all, ({ path, before, after }) => {
    if (after?.linked && !made.has(repositoryOf(path)!)) return "objects";
    return (!before || !after) && (before ?? after)!.skipped === "ignored" ? "ignored" : "changes";
  });
  const paths = changes.map(({ path }) => path);
  await workspace.observe(paths);

  const reasons: Reasons = new Map();
  const pending = changes.filter(({ path, before }) => !isSame(store.entry(path), before));
  for (const { path } of movedIn(pending, options.since)) reasons.set(path, MOVED_IN);
  for (const change of pending) {
    const reason = obstacle(change, store.entry(change.path)) ?? options.denial?.(absolute(change.path));
    if (reason) reasons.set(change.path, reason);
  }
  const movedOn = keepRepositoriesWhole(pending, reasons, made);
  try {
    await revert(workspace, pending, reasons);
  } finally {
    await workspace.observe(paths, options.owner ? [options.owner] : []);
  }

  // A new folder that stays for what else is in it is no failure.
  const isNamed = (change: Change) => matters(change) && (change.before || !isFolder(change.after));
  const left = changes.filter(isNamed).flatMap(({ path }) => {
    const reason = reasons.get(path);
    return reason && reason !== MOVED_ON ? { path, reason } : [];
  });
  return {
    done: changes.filter(({ path }) => !reasons.has(path)),
    left: [...left, ...[...movedOn].map((path) => ({ path, reason: MOVED_ON }))],
    ignored,
  };
}

function movedIn(changes: readonly Change[], since = 0): Change[] {
  const sources = new Set(changes.flatMap(({ before }) => [before?.inode, before?.hash]));
  return changes.filter(({ after }) =>
    after?.born && after.born < since - LAG_MS && !after.linked && !sources.has(after.inode) && !sources.has(after.hash)
  );
}

function obstacle({ before, after, contested }: Change, now?: Entry): string | undefined {
  if (contested) return "another session's command was running too, and may have changed it";
  if (isFolder(now) && isFolder(before)) return undefined;
  if (before?.skipped) return `no copy of it was kept, as it was ${before.skipped}`;
  if (now?.skipped && !isFolder(now)) return `no copy of it can be kept, as it is ${now.skipped}`;
  // A restore that was killed may have removed it, and not yet put the other in its place.
  const isHalfDone = !now && before && after && typeOf(before) !== typeOf(after);
  return isSame(now, after) || isHalfDone ? undefined : "it has changed since";
}

/**
 * If a branch, HEAD or the index has changed since, the rest of its repository stays too, or its parts would not fit. So does one
 * that was `made`, after any work in it. Returns those that stay.
 */
function keepRepositoriesWhole(pending: readonly Change[], reasons: Reasons, made: ReadonlySet<string>): Set<string> {
  const movedOn = new Set<string>();
  for (const path of reasons.keys()) {
    const repository = repositoryOf(path);
    if (repository && (made.has(repository) || BRANCH.test(path.slice(repository.length)))) movedOn.add(repository);
  }
  for (const { path, before } of pending) {
    if (movedOn.has(repositoryOf(path)!) && !before?.linked) reasons.set(path, MOVED_ON);
  }
  return movedOn;
}

/** Passes over the paths that have a reason, and adds one for each that fails. */
async function revert(
  { store, tree, absolute }: Workspace,
  changes: readonly Change[],
  reasons: Reasons,
): Promise<void> {
  async function attempt({ path }: Change, step: (real: string) => unknown): Promise<void> {
    try {
      if (!reasons.has(path)) await step(absolute(path));
    } catch (error) {
      if (PASSING.includes(codeOf(error))) throw error;
      reasons.set(path, messageOf(error).replace(/ \(os error.*/s, ""));
    }
  }

  async function put(entry: Entry, real: string): Promise<void> {
    if (entry.linked) await tree.link!(store.objectPath(entry.hash!), real);
    else await tree.write(real, entry, await store.content(entry));
  }

  for (const change of changes.toReversed()) {
    const now = store.entry(change.path);
    if (now && typeOf(now) !== typeOf(change.before)) await attempt(change, (real) => tree.remove(real, now));
  }
  const folders = changes.filter(({ before }) => isFolder(before));
  for (const change of folders) await attempt(change, (real) => tree.makeFolder(real, change.before!.mode | 0o700));
  // Objects come before the branches that lead to them.
  const files = changes.filter(({ before }) => before && !isFolder(before))
    .sort((a, b) => Number(!a.before!.linked) - Number(!b.before!.linked));
  for (let at = 0; at < files.length; at += FILES_AT_ONCE) {
    const writes = files.slice(at, at + FILES_AT_ONCE).map((file) => attempt(file, (real) => put(file.before!, real)));
    await Promise.allSettled(writes);
    await Promise.all(writes);
  }
  for (const change of folders.filter(({ before }) => ~before!.mode & 0o700).reverse()) {
    await attempt(change, (real) => tree.makeFolder(real, change.before!.mode));
  }
}
