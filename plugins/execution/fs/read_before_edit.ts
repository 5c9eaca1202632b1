/**
 * A model may change only a file that it has seen as it now is, and replace only one that it has seen whole. What it
 * saw is kept in memory, so a resume forgets.
 */
import { type Context, TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { FileSeen, LineRange } from "../../machines/fs/mod.ts";

export const name = "fs/read_before_edit";

/** What an agent knows of one file. A missing file has no `version`. */
interface Knowledge {
  version?: number;
  /** Absent once it has seen them all. */
  unseen?: { ranges: LineRange[]; totalLines: number };
}

const LISTED_RANGES = 5;

export function apply(ctx: Context<[]>): void {
  const files = new WeakMap<Agent, Map<string, Knowledge>>();
  // There a person wrote the program.
  const isExempt = (agent: Agent) => agent.session.header.origin === "code";

  ctx.on("fs/observed", (seen) => {
    if (isExempt(seen.agent)) return;
    const known = files.getOrInsertComputed(seen.agent, () => new Map());
    known.set(seen.path, afterSeeing(seen, known.get(seen.path)));
  });

  function check({ agent, path, name, content }: FileSeen): Knowledge | undefined {
    // Where there is no file, nothing can be lost.
    if (!content || isExempt(agent)) return;
    const known = files.get(agent)?.get(path);
    if (!known) throw new TenonError("FS_NOT_OBSERVED", `Read ${name} before you change it.`);
    if (known.version === versionOf(content)) return known;
    throw new TenonError("FS_STALE_VERSION", `${name} has changed since you read it. Read it again.`);
  }
  ctx.on("fs/edit-intent", check);
  ctx.on("fs/write-intent", (seen) => {
    const unseen = check(seen)?.unseen;
    if (!unseen) return;
    throw new TenonError(
      "FS_NOT_OBSERVED",
      `You have not seen ${describe(unseen.ranges)} of ${seen.name} in full, and write would lose what is there. ` +
        "Use edit, or read the rest first; a program's read gives long lines whole.",
    );
  });
}

function afterSeeing({ content, lines, edited }: FileSeen, before?: Knowledge): Knowledge {
  if (!content) return {};
  const version = versionOf(content);
  if (!lines && !edited) return { version };
  const isSame = before?.version === version;
  if ((isSame || edited) && !before?.unseen) return { version };

  const totalLines = isSame ? before.unseen!.totalLines : countLines(content);
  // An edit that adds or removes lines moves the rest, so they have to be read again.
  const stillHolds = isSame || (edited && before!.unseen!.totalLines === totalLines);
  const ranges = (lines ?? []).reduce(without, stillHolds ? before!.unseen!.ranges : [[1, totalLines]]);
  return ranges.length && totalLines ? { version, unseen: { ranges, totalLines } } : { version };
}

function without(ranges: LineRange[], [from, to]: LineRange): LineRange[] {
  return ranges
    .flatMap(([first, last]): LineRange[] => [[first, Math.min(last, from - 1)], [Math.max(first, to + 1), last]])
    .filter(([first, last]) => first <= last);
}

function describe(ranges: LineRange[]): string {
  const listed = ranges.slice(0, LISTED_RANGES).map(([first, last]) => first === last ? first : `${first}-${last}`);
  const noun = listed.length === 1 && typeof listed[0] === "number" ? "line" : "lines";
  return `${noun} ${listed.join(", ")}${ranges.length > listed.length ? " and others" : ""}`;
}

function countLines(bytes: Uint8Array): number {
  let count = 0;
  for (let at = 0; at < bytes.length; at = bytes.indexOf(10, at) + 1 || bytes.length) count++;
  return count;
}

/** A 53-bit hash. Times would miss a quick change, since SSH counts seconds, and would object to a mere `touch`. */
function versionOf(bytes: Uint8Array): number {
  let [low, high] = [0x811c9dc5, bytes.length];
  for (let index = 0; index < bytes.length; index++) {
    low = Math.imul(low ^ bytes[index], 0x01000193);
    high = Math.imul(high ^ (high >>> 15) ^ bytes[index], 0x5bd1e995);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
