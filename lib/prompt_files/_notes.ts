/** What `tenon doctor` says of these files: what was loaded, and what was found and is not honoured. */
import { within } from "../../kernel/boot/mod.ts";
import { userHome } from "../settings/mod.ts";
import type { Header } from "./_header.ts";

export interface Note {
  /** The same words for everything that has the same problem, so that they share a line. */
  problem: string;
  /** A name, or an absolute path. */
  subject: string;
}

const MAX_NAMED = 20;

/** They describe a file, and make no agent do anything. */
const DESCRIPTIVE = /^(license|metadata|compatibility|version|author|tags|category|title|homepage|source)$/i;

const REASONS: readonly [RegExp, string][] = [
  [/^(allowed.?tools|permission.?mode|approval.?policy|sandbox.?mode)$/i, "spares no question and widens nothing"],
  [/^(hooks|mcp.?servers)$/i, "is never started"],
  [/^model$/i, "is not used, so the session's model answers"],
];

/** Why each key that nothing has read is not honoured. */
export function noteUnread(header: Header): string[] {
  return header.unread().filter((key) => !DESCRIPTIVE.test(key)).map((key) =>
    `"${key}" ${REASONS.find(([keys]) => keys.test(key))?.[1] ?? "has no effect"}`
  );
}

/** One finding for what was loaded, and one with a line for each problem. None if there is nothing to say. */
export function findingsOf(
  subject: string,
  loaded: readonly string[],
  notes: readonly Note[],
  cwd: string,
): { subject: string; status: "ok" | "warn"; message: string }[] {
  const named = (subjects: readonly string[]): string => {
    const all = [...new Set(subjects)].map((each) => shown(each, cwd));
    const rest = all.length - MAX_NAMED;
    return all.slice(0, MAX_NAMED).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
  };
  const lines = Array.from(
    Map.groupBy(notes, ({ problem }) => problem),
    ([problem, alike]) => `${problem}: ${named(alike.map((note) => note.subject))}`,
  );
  return [
    { subject, status: "ok" as const, message: loaded.length ? `${loaded.length} loaded: ${named(loaded)}` : "" },
    { subject, status: "warn" as const, message: lines.sort().join("\n") },
  ].filter(({ message }) => message);
}

/** A path as short as it can be. */
function shown(path: string, cwd: string): string {
  if (path.startsWith(`${cwd}/`)) return path.slice(cwd.length + 1);
  return within(userHome(), path) && userHome().length > 1 ? `~${path.slice(userHome().length)}` : path;
}
