/** Finding files by name: one walk for every machine, and for `grep` too. */
// @ts-types="@types/picomatch"
import picomatch from "picomatch/posix.js";
import { codeOf, TenonError } from "tenon";
import { within } from "../sandbox/mod.ts";
import { explain, unlessMissing } from "./_content.ts";
import { type Ignores, NOTHING, withRules } from "./_gitignore.ts";
import { limited, pacer } from "./_time.ts";
import { type Disk, type Entry, type Found, type Fs, MAX_BYTES, type Search } from "./mod.ts";

const FOLDERS_AT_ONCE = 64;
const MAX_CHOICES = 1000;
/** The folders at the start of a pattern that are spelled out. */
const NAMED = /^(?!!)(?:(?![@!+]\()[^*?[{|\\])*\//;

/** `path` ends in a slash. */
interface Folder {
  path: string;
  depth: number;
  ignores: Ignores;
}

export async function glob(fs: Fs, disk: Disk, pattern: string, options: Search): Promise<Found<string>> {
  const { items, gaps } = await find(fs, disk, pattern, options);
  return { items: items.map(await shortener(fs, options)).sort(), gaps };
}

/** A function that makes a real path relative if it is under the search's `cwd`. */
export async function shortener(fs: Fs, { cwd }: Search): Promise<(path: string) => string> {
  const prefix = asFolder(await fs.resolve(".", cwd));
  return (path) => path.startsWith(prefix) ? path.slice(prefix.length) : path;
}

/** The real path where a search starts, once it is known to be allowed and to exist. */
export async function startOf(
  fs: Fs,
  { path, cwd, locate, denial }: Search,
): Promise<{ real: string; isFolder: boolean }> {
  const real = await (locate ?? fs.resolve)(path || ".", cwd);
  const reason = denial?.(real);
  if (reason) throw new TenonError("FS_SANDBOX_DENIED", reason);
  const info = await fs.stat(real);
  if (!info) throw new TenonError("FS_NOT_FOUND", `Cannot search ${real}: no such file or directory.`);
  return { real, isFolder: info.type === "directory" };
}

/** The real paths of the files that match, in no order. */
export async function find(fs: Fs, disk: Disk, pattern: string, options: Search): Promise<Found<string>> {
  const found: Found<string> = { items: [], gaps: [] };
  const { real, isFolder } = await startOf(fs, options);
  if (!isFolder) throw new TenonError("FS_NOT_FOUND", `Cannot list ${real}: it is not a directory.`);
  // To name a folder in the pattern is to search that folder, be it outside this one, ignored or behind a link.
  const [named] = pattern.match(NAMED) ?? [];
  if (named) {
    const search = (path: string) => find(fs, disk, pattern.slice(named.length) || "*", { ...options, path });
    return await fs.resolve(named, real).then(search).catch(unlessMissing) ?? found;
  }

  const root = asFolder(real);
  const maxDepth = pattern.includes("**") ? Infinity : pattern.split("/").length - 1;
  const matches = limited(pattern, () => matcher(pattern));
  const queue = [{ path: root, depth: 0, ignores: options.ignored ? NOTHING : await rulesAbove(fs, real, options) }];

  async function open({ path, depth, ignores }: Folder): Promise<Folder & { entries: Entry[] }> {
    let entries: Entry[] = [];
    try {
      entries = await disk.list(path);
    } catch (error) {
      noteGap(found, error, path);
    }
    if (options.ignored) return { path, depth, ignores, entries };
    if (entries.some(({ name }) => name === ".git")) {
      ignores = await layer(fs, NOTHING, path, ".git/info/exclude", options);
    }
    if (entries.some(({ name }) => name === ".gitignore")) {
      ignores = await layer(fs, ignores, path, ".gitignore", options);
    }
    return { path, depth, ignores, entries };
  }

  function sort({ path: folder, depth, ignores, entries }: Folder & { entries: Entry[] }): void {
    for (const { name, type } of entries) {
      const path = folder + name;
      const isFolder = type === "directory";
      const wanted = isFolder ? depth < maxDepth : type === "file" && matches(path.slice(root.length), name);
      if (!wanted || name === ".git" || ignores(path, name, isFolder) || options.denial?.(path)) continue;
      if (isFolder) queue.push({ path: `${path}/`, depth: depth + 1, ignores });
      else found.items.push(path);
    }
  }

  for (const pace = pacer(options.signal); queue.length; await pace()) {
    const folders = await Promise.all(queue.splice(-FOLDERS_AT_ONCE).map(open));
    limited(pattern, () => folders.forEach(sort));
  }
  return found;
}

/** Records what could not be read. What has vanished is no gap, and a lost connection ends the search. */
export function noteGap({ gaps }: Found<unknown>, error: unknown, path: string): void {
  const { code, message } = explain(error, "read", path);
  if (!code.startsWith("FS_")) throw error;
  if (code !== "FS_NOT_FOUND") gaps.push(message);
  else if (path.includes("\ufffd")) gaps.push(`Cannot read ${path}: its name is not UTF-8.`);
}

type Matcher = (path: string, name: string) => boolean;

function matcher(pattern: string): Matcher {
  if (pattern === "**") return () => true;
  if (/^!(?!\()./.test(pattern)) {
    const excluded = matcher(pattern.slice(1));
    return (path, name) => !excluded(path, name);
  }
  // Inside braces, picomatch's `**/` never matches no folder at all.
  if (!/\{.*\*\*.*\}/s.test(pattern)) return simpleMatcher(pattern);
  const matchers = withoutBraces(pattern).map(simpleMatcher);
  return (path, name) => matchers.some((matches) => matches(path, name));
}

function withoutBraces(pattern: string): string[] {
  const [, before, list, after] = pattern.match(/^(.*?)(?<!\\)\{([^{},]*,[^{}]*)\}(.*)$/s) ?? [];
  if (!list) return [pattern];
  const patterns = new Set<string>();
  for (const choice of list.split(",")) {
    for (const each of withoutBraces(before + choice + after)) patterns.add(each);
    if (patterns.size > MAX_CHOICES) throw new TenonError("FS_INVALID_PATTERN", "The braces hold too many choices.");
  }
  return [...patterns];
}

function simpleMatcher(pattern: string): Matcher {
  const [, ofName] = pattern.match(/^\*\*\/((?!!)[^/]+)$/) ?? [];
  // Folders such as `(auth)` are common, so brackets group only after `@`, `!`, `+`, `*` or `?`.
  const plain = (ofName ?? pattern).replace(/(?<![@!+*?\\])\(([^()|]*)\)/g, "\\($1\\)");
  // A program that joins a list of extensions may have just one.
  const regex = picomatch.makeRe(plain.replace(/\.\{(\w+)\}$/, ".$1"), {
    dot: true,
    posix: true,
    flags: "s",
    fastpaths: false,
  });
  return (path, name) => regex.test(ofName ? name : path);
}

/** The rules that reach a folder from above: from its repository's root, or outside one, from the search's `cwd`. */
async function rulesAbove(fs: Fs, real: string, options: Search): Promise<Ignores> {
  const above = [...real.matchAll(/\//g)].map(({ index }) => real.slice(0, index + 1));
  const isRepository = await Promise.all(above.map((folder) => fs.stat(`${folder}.git`).catch(() => undefined)));
  const top = above[isRepository.findLastIndex(Boolean)] ?? asFolder(await fs.resolve(".", options.cwd));
  let ignores = within(top, real) ? await layer(fs, NOTHING, top, ".git/info/exclude", options) : NOTHING;
  for (const folder of above.filter((folder) => within(top, folder))) {
    ignores = await layer(fs, ignores, folder, ".gitignore", options);
    const name = real.slice(folder.length).split("/")[0];
    // Whoever names an ignored folder wants what is in it.
    if (ignores(folder + name, name, true)) ignores = NOTHING;
  }
  return ignores;
}

async function layer(fs: Fs, outer: Ignores, folder: string, file: string, { denial }: Search): Promise<Ignores> {
  try {
    const real = await fs.resolve(folder + file);
    return denial?.(real)
      ? outer
      : withRules(outer, folder, new TextDecoder().decode(await fs.readBytes(real, MAX_BYTES)));
  } catch (error) {
    if (codeOf(error).startsWith("FS_")) return outer;
    throw error;
  }
}

function asFolder(path: string): string {
  return path.endsWith("/") ? path : `${path}/`;
}
