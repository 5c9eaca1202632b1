/** Whose a change is. Nothing traces a command's writes, so it goes by which windows were open. */
import { within } from "../../../kernel/boot/mod.ts";
import { isOutside, repositoryOf } from "./_entries.ts";
import { pathsOf, type Window } from "./_journal.ts";
import type { Finding } from "./_scan.ts";

/**
 * The checkpoints that a finding belongs to: none for a person's own edit, and several if it cannot be told. `windows`
 * are oldest first, and `end` is the latest that each can have been in use.
 */
export function blame(
  { path, changedAt = 0, unseen }: Finding,
  windows: readonly (Window & { end: number })[],
): string[] {
  const open = windows.filter(({ end }) => changedAt <= end);
  const exact = open.findLast((window) => pathsOf(window)?.some((own) => within(path, own)));
  if (exact) return [exact.checkpoint];
  const wide = unseen || (isOutside(path) && !repositoryOf(path))
    ? []
    : open.filter((window) => window.path === undefined);
  if (wide.length < 2) return wide.map(({ checkpoint }) => checkpoint);

  const naming = wide.filter(({ command = "" }) => mentions(command, path));
  if (naming.length === 1) return [naming[0].checkpoint];
  // A short command in the middle of a long one, such as a test run.
  const [earlier, last] = wide.slice(-2);
  if (Date.now() - last.time < last.time - earlier.time) return [last.checkpoint];
  return wide.map(({ checkpoint }) => checkpoint);
}

/** Whether a command spells out a path from the workspace, or a folder that holds it. */
export function mentions(command: string, path: string): boolean {
  return command.split(/[\s"'<>|;&()=]+/).some((word) => word && within(word.replace(/^\.\/|\/$/g, ""), path));
}
