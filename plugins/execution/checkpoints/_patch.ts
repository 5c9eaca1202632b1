/** Changes as a patch that `git apply` takes. */
import { hunks } from "../../../lib/diff/mod.ts";
import { counted } from "../../../lib/text/mod.ts";
import type { Secrets } from "../../policy/secrets/mod.ts";
import { type Change, type Entry, FILE, isFolder, isOutside, LINK, matters, repositoryOf, typeOf } from "./_entries.ts";
import type { Store } from "./_store.ts";
import type { ChangedFile, Diff, Review } from "./mod.ts";

type Contents = Pick<Store, "content">;

/** For a patch that is read and not applied: it is masked, binary files are only named, and what does not fit is left out. */
export interface ForLog {
  maxLength: number;
  secrets?: Secrets;
}

interface FilePatch {
  text: string;
  added: number;
  removed: number;
  isBinary?: boolean;
}

const NO_CONTENT = new Uint8Array();
const ESCAPES: Record<string, string> = { '"': '\\"', "\\": "\\\\", "\t": "\\t", "\n": "\\n" };
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** It needs the lock. */
export async function diffOf(
  store: Contents,
  all: readonly Change[],
  forLog?: ForLog,
): Promise<Omit<Diff, "turns">> {
  const changes = all.filter(matters);
  const files = changes.filter(isOfFile);
  const patches: string[] = [];
  const warnings: string[] = [];
  const total = { added: 0, removed: 0, length: 0 };
  for (const change of files) {
    const { path } = change;
    const skipped = whySkipped(change);
    if (skipped) {
      warnings.push(`${path} has changed, but is ${skipped}.`);
      continue;
    }
    const room = forLog && { ...forLog, maxLength: forLog.maxLength - total.length };
    const { text, added, removed } = await patchOf(store, change, room);
    total.added += added;
    total.removed += removed;
    if (isOutside(path) && !forLog) warnings.push(`${path} has changed, outside the workspace.`);
    else if (text && total.length + text.length <= (forLog?.maxLength ?? Infinity)) {
      patches.push(text);
      total.length += text.length;
    }
  }
  return { summary: summaryOf(changes, total), patches, warnings, files: files.map(({ path }) => path) };
}

/** Each file with its counts. It needs the lock. */
export async function overviewOf(store: Contents, all: readonly Change[]): Promise<Pick<Review, "summary" | "files">> {
  const changes = all.filter(matters);
  const files: ChangedFile[] = [];
  const total = { added: 0, removed: 0 };
  for (const change of changes.filter(isOfFile)) {
    const skipped = whySkipped(change);
    const { added = 0, removed = 0, isBinary } = skipped ? {} : await patchOf(store, change, { maxLength: 0 });
    const [wasFile, isFile] = [change.before, change.after].map((entry) => entry && !isFolder(entry));
    const status = !wasFile ? "new" : !isFile ? "deleted" : "changed";
    files.push({ path: change.path, status, added, removed, note: isBinary ? "binary" : skipped });
    total.added += added;
    total.removed += removed;
  }
  return { summary: summaryOf(changes, total), files };
}

function summaryOf(changes: readonly Change[], { added, removed }: Pick<FilePatch, "added" | "removed">): string {
  return changes.length ? `${describe(changes)} changed${added + removed ? `, +${added} -${removed}` : ""}` : "";
}

function whySkipped({ before, after }: Change): Entry["skipped"] {
  return [before, after].find((entry) => entry?.skipped && !isFolder(entry))?.skipped;
}

/** Such as `2 files and the git repository`. */
export function describe(all: readonly Change[]): string {
  const changes = all.filter(matters);
  const files = changes.filter(isOfFile).length;
  const others = changes.filter(({ path }) => !repositoryOf(path)).length;
  const parts = [files ? counted(files, "file") : others && counted(others, "folder")];
  return [...parts, others < changes.length && "the git repository"].filter(Boolean).join(" and ") || "nothing";
}

/** The paths to name for people: files, else folders, and a repository once. */
export function namesOf(all: readonly Change[]): string[] {
  const changes = all.filter(matters);
  const hasFiles = changes.some(isOfFile);
  const named = changes.filter((change) => !hasFiles || isOfFile(change) || repositoryOf(change.path));
  return [...new Set(named.map(({ path }) => repositoryOf(path) ?? path))];
}

function isOfFile({ path, before, after }: Change): boolean {
  return !repositoryOf(path) && [before, after].some((entry) => entry && !isFolder(entry));
}

async function patchOf(store: Contents, change: Change, forLog?: ForLog): Promise<FilePatch> {
  const { path } = change;
  const [before, after] = [change.before, change.after].map((entry) => isFolder(entry) ? undefined : entry);
  if (before && after && typeOf(before) !== typeOf(after)) {
    const [out, into] = [
      await patchOf(store, { path, before }, forLog),
      await patchOf(store, { path, after }, forLog),
    ];
    return { text: out.text + into.text, added: into.added, removed: out.removed };
  }
  const [old, now] = [quoted(`a/${path}`), quoted(`b/${path}`)];
  const modes = modeLines(before, after);
  const heading = `diff --git ${old} ${now}\n${modes}`;
  const plain = (text: string) => ({ text, added: 0, removed: 0 });
  if (before?.hash === after?.hash) return plain(modes && heading);

  const sides = [before ? await store.content(before) : NO_CONTENT, after ? await store.content(after) : NO_CONTENT];
  const [from, to] = [before ? old : "/dev/null", after ? now : "/dev/null"];
  const [oldText, newText] = sides.map(textOf);
  if (oldText === undefined || newText === undefined) {
    if (forLog) return { ...plain(`${heading}Binary files ${from} and ${to} differ\n`), isBinary: true };
    return plain(
      heading + await (await import("./_binary_patch.ts")).binaryPatch(before && sides[0], after && sides[1]),
    );
  }
  const { text: whole, ...counts } = hunks(oldText, newText);
  if (forLog && whole.length > forLog.maxLength) return { text: "", ...counts };
  // The sides are masked before they are compared, since a hunk may hold any part of a secret of several lines.
  const masker = forLog?.secrets?.masker({ filler: "…" });
  const [oldShown, newShown] = [oldText, newText].map((side) => masker?.mask(side) ?? side);
  const text = oldShown === oldText && newShown === newText ? whole : hunks(oldShown, newShown).text;
  // A tab ends a name that has spaces.
  const label = (name: string) => name.includes(" ") ? `${name}\t` : name;
  return { text: text ? `${heading}--- ${label(from)}\n+++ ${label(to)}\n${text}` : heading, ...counts };
}

function modeLines(before?: Entry, after?: Entry): string {
  const gitMode = (entry: Entry) =>
    (typeOf(entry) === LINK ? LINK : FILE | (entry.mode & 0o100 ? 0o755 : 0o644)).toString(8);
  if (!before) return `new file mode ${gitMode(after!)}\n`;
  if (!after) return `deleted file mode ${gitMode(before)}\n`;
  return gitMode(before) === gitMode(after) ? "" : `old mode ${gitMode(before)}\nnew mode ${gitMode(after)}\n`;
}

function textOf(bytes: Uint8Array): string | undefined {
  try {
    return bytes.includes(0) ? undefined : utf8.decode(bytes);
  } catch {
    return undefined;
  }
}

/** As in C, where a name needs it. */
function quoted(name: string): string {
  const octal = (char: string) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const escaped = name.replace(/["\\]|[^ -~\x80-\uffff]/g, (char) => ESCAPES[char] ?? octal(char));
  return escaped === name ? name : `"${escaped}"`;
}
