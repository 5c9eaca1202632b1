/** Summaries of a folder of logs. They are cached beside the logs, so that a listing reads only what has changed. */
import { unlessMissing } from "../../../lib/files/mod.ts";
import { isUse, SESSION_ID, type SessionEvent, type SessionSummary, titleOf } from "../../core/sessions/mod.ts";
import { isHeader, parseLine } from "./_format.ts";
import { FileBytes, linesIn, textAt } from "./_lines.ts";

/** A log that is not listed is remembered too, without a `cwd`. */
type Entry = Pick<SessionSummary, "id" | "size" | "updatedAt"> & Partial<SessionSummary>;

const CACHE = "listing.json";
/** The lines worth parsing, before a session's first message and after it. */
const OPENING = /"(user\/message|agent\/inbox\/spliced|turn\/start)"/;
const LABELS = /"session\/(title|archived|moved)"/;

export function listLogs(folder: string): SessionSummary[] {
  const cached = new Map(readCache(folder).map((entry) => [entry.id, entry]));
  const entries: Entry[] = [];
  let changed = false;
  for (const { name } of unlessMissing(() => [...Deno.readDirSync(folder)]) ?? []) {
    const id = name.slice(0, -".jsonl".length);
    const file = `${folder}/${name}`;
    const stat = name.endsWith(".jsonl") && SESSION_ID.test(id) && statOf(file);
    if (!stat || !stat.isFile) continue;
    const stamp = { id, size: stat.size, updatedAt: stat.mtime?.getTime() ?? 0 };
    const known = cached.get(id);
    const fresh = known?.size === stamp.size && known.updatedAt === stamp.updatedAt;
    changed ||= !fresh;
    try {
      entries.push(fresh ? known : { ...stamp, ...summarize(file) });
    } catch {
      // One that cannot be read must not hide the others. It is tried again next time.
    }
  }
  if (changed || entries.length !== cached.size) writeCache(folder, entries);
  return entries.filter((entry): entry is SessionSummary => entry.cwd !== undefined)
    .sort((a, b) => b.createdAt - a.createdAt);
}

/** Drops a deleted session's title from the cache. */
export function forget(folder: string, id: string): void {
  writeCache(folder, readCache(folder).filter((entry) => entry.id !== id));
}

/** A damaged log is still listed, so that it can be found and mended or deleted. */
function summarize(file: string): Partial<SessionSummary> {
  using bytes = new FileBytes(file);
  const lines = linesIn(bytes);
  const first = lines.next().value;
  const header = first && parseLine(textAt(bytes, first));
  if (!isHeader(header)) return {};
  let { cwd } = header;
  let used = false;
  let title = "";
  let archived: true | undefined;
  for (const line of lines) {
    const start = line.head.slice(0, 80);
    if (!LABELS.test(start) && (title && used || !OPENING.test(start))) continue;
    try {
      const event: SessionEvent = JSON.parse(textAt(bytes, line));
      used ||= isUse(header, event);
      if (event.type === "session/title") title = String(event.data.title);
      else if (event.type === "session/archived") archived = event.data.archived || undefined;
      else if (event.type === "session/moved") {
        cwd = event.seq < (header.seedLength ?? 0) ? cwd : String(event.data.cwd);
      } else if (event.type === "user/message") title ||= titleOf([event.data]);
      else if (event.type === "agent/inbox/spliced") title ||= titleOf(event.data.inserted);
    } catch {
      used = true;
    }
  }
  const { createdAt, parentSession, origin } = header;
  return used ? { title, cwd, createdAt, parentSession, origin, archived } : {};
}

function statOf(file: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(file);
  } catch {
    return undefined;
  }
}

function readCache(folder: string): Entry[] {
  try {
    return JSON.parse(Deno.readTextFileSync(`${folder}/${CACHE}`)).filter((entry: Entry) => entry.id);
  } catch {
    return [];
  }
}

function writeCache(folder: string, entries: readonly Entry[]): void {
  try {
    Deno.writeTextFileSync(`${folder}/${CACHE}`, JSON.stringify(entries), { mode: 0o600 });
  } catch {
    // A cache that is missing or torn is rebuilt, and on a full disk a listing is how one finds what to delete.
  }
}
