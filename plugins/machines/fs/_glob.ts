/** Finding files by name: one walk for every machine, and for `grep` too. */
// @ts-types="@types/picomatch"
import picomatch from "picomatch/posix.js";
import { codeOf, messageOf, TenonError } from "tenon";
import { pacer } from "../../../lib/abort/mod.ts";
import { globMatcher, withoutBraces } from "../../../lib/glob/mod.ts";
import { explain, unlessMissing } from "./_content.ts";
import { IgnoreRules, NO_RULES, onlyTracked, type Rules } from "./_ignore_rules.ts";
import { throwWithLookAlike } from "./_look_alike.ts";
import { limited } from "./_time.ts";
import type { Disk, Entry, Found, Fs, Search } from "./mod.ts";

const FOLDERS_AT_ONCE = 64;
/** The folders at the start of a pattern that are spelled out. */
const NAMED = /^(?!!)(?:(?![@!+]\()[^*?[{|\\])*\//;

/** `path` ends in a slash. */
interface Folder {
  path: string;
  depth: number;
  rules: Rules;
}

/** `items` are the real paths of regular files, and `links` maps each link to a file onto that file's. */
export interface Listing extends Found<string> {
  links: Map<string, string>;
}

export async function glob(fs: Fs, disk: Disk, pattern: string, options: Search): Promise<Found<string>> {
  const { items, links, gaps } = await find(fs, disk, pattern, options);
  return { items: [...items, ...links.keys()].map(await shortener(fs, options)).sort(), gaps };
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
  if (info) return { real, isFolder: info.type === "directory" };
  const missing = new TenonError("FS_NOT_FOUND", `Cannot search ${real}: no such file or directory.`);
  return await throwWithLookAlike(missing, fs, real, denial);
}

/** The files that match, in no order. */
export async function find(fs: Fs, disk: Disk, pattern: string, options: Search): Promise<Listing> {
  const found: Listing = { items: [], links: new Map(), gaps: [] };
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
  const ignoring = options.ignored ? undefined : new IgnoreRules(fs, options);
  const queue: Folder[] = [{ path: root, depth: 0, rules: await ignoring?.above(real) ?? NO_RULES }];
  /** What cannot be settled without waiting. */
  const later: (() => Promise<void>)[] = [];

  async function open({ path, depth, rules }: Folder): Promise<Folder & { entries: Entry[] }> {
    let entries: Entry[] = [];
    try {
      entries = await disk.list(path);
    } catch (error) {
      noteGap(found, error, path);
    }
    return { path, depth, entries, rules: await ignoring?.inside(path, entries, rules) ?? rules };
  }

  function sort({ path: folder, depth, rules, entries }: Folder & { entries: Entry[] }): void {
    for (const { name, type } of entries) {
      const path = folder + name;
      const isFolder = type === "directory";
      const wanted = isFolder ? depth < maxDepth : type !== "other" && matches(path.slice(root.length), name);
      if (!wanted || name === ".git") continue;
      if (!rules.ignores(path, name, isFolder)) take(path, type, depth, rules);
      else if (rules.tracks) {
        later.push(async () => {
          if (await rules.tracks!(path)) take(path, type, depth, onlyTracked(rules));
        });
      }
    }
  }

  function take(path: string, type: Entry["type"], depth: number, rules: Rules): void {
    if (options.denial?.(path)) return;
    if (type === "directory") queue.push({ path: `${path}/`, depth: depth + 1, rules });
    else if (type === "file") found.items.push(path);
    else later.push(() => follow(path));
  }

  /** A link that leads nowhere, or in a circle, is no file. */
  async function follow(link: string): Promise<void> {
    try {
      const target = await fs.resolve(link);
      if (!options.denial?.(target) && (await fs.stat(target))?.type === "file") found.links.set(link, target);
    } catch (error) {
      if (!codeOf(error).startsWith("FS_")) throw error;
    }
  }

  for (const pace = pacer(options.signal); queue.length; await pace()) {
    const folders = await Promise.all(queue.splice(-FOLDERS_AT_ONCE).map(open));
    limited(pattern, () => folders.forEach(sort));
    for (; later.length; await pace()) await Promise.all(later.splice(-FOLDERS_AT_ONCE).map((settle) => settle()));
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

export function matcher(pattern: string): Matcher {
  if (pattern === "**") return () => true;
  if (/^!(?!\()./.test(pattern)) {
    const excluded = matcher(pattern.slice(1));
    return (path, name) => !excluded(path, name);
  }
  // Picomatch never returns from such a pattern.
  if (pattern.endsWith("\\\\")) throw invalid('it ends in backslashes; write a path with "/"');
  const [, ofName] = pattern.match(/^\*\*\/((?!!)[^/]+)$/) ?? [];
  // A program that joins a list of extensions may have just one.
  const glob = (ofName ?? pattern).replace(/^\.\//, "").replace(/\.\{(\w+)\}$/, ".$1");
  try {
    const matches = /[@!+*?]\(|\|/.test(glob) ? extendedMatcher(glob) : globMatcher(glob);
    return (path, name) => matches(ofName ? name : path);
  } catch (error) {
    throw invalid(messageOf(error));
  }
}

/** For bash's groups, such as `@(a|b)`. These can backtrack, so a search runs them under a time limit. */
function extendedMatcher(glob: string): (path: string) => boolean {
  // Folders such as `(auth)` are common, so brackets group only after `@`, `!`, `+`, `*` or `?`.
  const plain = glob.replace(/(?<![@!+*?\\])\(([^()|]*)\)/g, "\\($1\\)");
  const options = { dot: true, posix: true, flags: "s", fastpaths: false };
  // Inside braces, picomatch's `**/` never matches no folder at all.
  const regexes = withoutBraces(plain).map((each) => picomatch.makeRe(each, options));
  return (path) => regexes.some((regex) => regex.test(path));
}

function invalid(problem: string): TenonError {
  return new TenonError("FS_INVALID_PATTERN", `Cannot use the glob: ${problem}.`);
}

function asFolder(path: string): string {
  return path.endsWith("/") ? path : `${path}/`;
}
