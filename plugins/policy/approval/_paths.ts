/** Path patterns, which follow `.gitignore`: what matches a folder matches all that is in it. */
import { realPath, resolvePath, within } from "../../../kernel/boot/mod.ts";
import { pacer } from "../../../lib/abort/mod.ts";
import { globMatcher } from "../../../lib/glob/mod.ts";
import { userHome } from "../../../lib/settings/mod.ts";
import type { Place } from "./_project.ts";

const CLOCK_TICK_MS = 2000;

export interface PathPattern {
  anchor: "//" | "~/" | "/" | "./";
  /** Where `./` and `/` start, for a rule from a file in a project. */
  folder?: string;
  /** From the anchor up to the first wildcard. */
  prefix: string;
  /** For the rest of a path, if there is a wildcard. `depth` is how many names it spans. */
  glob?: { matches(rest: string): boolean; depth: number };
}

/** A pattern, placed on the disk. */
export interface Region {
  folder: string;
  glob?: PathPattern["glob"];
}

export function parsePath(pattern: string): PathPattern {
  if (pattern.startsWith("!")) throw new Error('a path cannot be excepted with "!"; name the paths that it is about');
  if (/\\[\w.]/.test(pattern)) throw new Error('write a path with "/", on Windows too');
  if (/^(\$|~[^/])/.test(pattern)) throw new Error('a path starts with "./", "/", "~/" or "//", and has no variables');
  const [, written, path] = /^(\/\/|~\/|~$|\/|\.\/|\.$)?(.*)$/s.exec(pattern)!;
  const names = path.split("/").filter(Boolean);
  // A name on its own is found at any depth.
  if (!written && names.length === 1 && names[0] !== "..") names.unshift("**");
  while (names.at(-1) === "**") names.pop();
  const wild = names.findIndex((name) => /[*?[{]/.test(name.replace(/\\./g, "")));
  const rest = wild < 0 ? [] : names.splice(wild);
  return {
    anchor: (written?.replace(/^[~.]$/, "$&/") ?? "./") as PathPattern["anchor"],
    prefix: names.join("/").replace(/\\(.)/g, "$1"),
    glob: rest.length ? globOf(rest) : undefined,
  };
}

function globOf(names: readonly string[]): PathPattern["glob"] {
  const glob = names.join("/");
  if (glob.endsWith("\\")) throw new Error('write a path with "/", on Windows too');
  const [matches, matchesAbove] = [glob, `${glob}/**`].map(globMatcher);
  return {
    matches: (rest) => rest !== "" && (matches(rest) || matchesAbove(rest)),
    depth: glob.includes("**") ? Infinity : names.length,
  };
}

/** The pattern for just this path. */
export function patternFor(realPath: string): string {
  return `/${realPath.replace(/[*?[\]{}\\]/g, "\\$&")}`;
}

/** Where a pattern allows. No link in it is followed, since the agent may have made that link. */
export function regionOf({ anchor, folder, prefix, glob }: PathPattern, { cwd, top }: Place): Region {
  const base = anchor === "~/" ? realPath(userHome()) : { "//": "/", "/": folder ?? top, "./": folder ?? cwd }[anchor];
  return { folder: resolvePath(base, `./${prefix}`), glob };
}

/** Where a pattern denies or asks: under every reading of it. */
export function regionsOf(written: PathPattern, place: Place): Region[] {
  const pattern = { ...written, folder: undefined };
  const { cwd, top, project, isRemote, started } = place;
  const inMainTree = { ...place, top: project, cwd: project + cwd.slice(top.length) };
  const folders = [regionOf(written, place), regionOf(pattern, place), regionOf(pattern, inMainTree)]
    .map(({ folder }) => folder);
  if (started) {
    const inOwnTree = [top + started.cwd.slice(started.top.length), top].map((cwd) => ({ ...place, cwd }));
    for (const other of [started, ...inOwnTree]) folders.push(regionOf(pattern, other).folder);
  }
  // People do write `/etc/passwd` for `//etc/passwd`. But `/lib` is the project's, and no command runs without the other.
  const start = /^[^/]+\/[^/]+/.exec(pattern.prefix)?.[0];
  if (pattern.anchor === "/" && start && (isRemote || exists(`/${start}`))) {
    folders.push(resolvePath("/", pattern.prefix));
  }
  const real = isRemote ? [] : [...new Set(folders)].map(realPath);
  return [...new Set([...folders, ...real])].map((folder) => ({ folder, glob: pattern.glob }));
}

/** Whether a pattern such as `/etc/**` was likely meant to start at the top of the disk, where it does not. */
export function looksAbsolute({ anchor, prefix }: PathPattern, { top, isRemote }: Place): boolean {
  return anchor === "/" && /^[^/]+$/.test(prefix) && !isRemote && exists(`/${prefix}`) && !exists(`${top}/${prefix}`);
}

export function holds({ folder, glob }: Region, path: string): boolean {
  if (!within(folder, path)) return false;
  return !glob || glob.matches(path.slice(folder.length).replace(/^\//, ""));
}

/** Whether a search for its files would go through far more than the work tree, as for `~/**` and `//**`. */
export function isTooWide({ folder, glob }: Region, { top }: Place): boolean {
  return glob?.depth === Infinity && folder !== top && within(folder, top);
}

/** What earlier walks for the same regions found in each folder, while it had that stamp. */
export type Findings = Map<string, { stamp: string; held: string[]; inner: string[] }>;

/** The real paths that the regions hold now. Only globs cost a walk, and they share it. */
export async function pathsIn(regions: readonly Region[], place: Place, earlier: Findings): Promise<string[]> {
  const found = regions.filter(({ glob, folder }) => !glob && !isInMissingRepository(folder))
    .map(({ folder }) => folder);
  const globs = regions.filter(({ glob }) => glob);
  const startOf = (region: Region) => isTooWide(region, place) ? place.top : region.folder;
  const leadsInto = (path: string) =>
    globs.some((region) =>
      within(startOf(region), path) && depthOf(path) - depthOf(region.folder) < region.glob!.depth
    );
  const pause = pacer();
  const folders = new Set(globs.map(startOf));
  for (const folder of folders) {
    await pause();
    const stamp = stampOf(folder);
    let finding = earlier.get(folder);
    if (!stamp || finding?.stamp !== stamp) {
      finding = { stamp, held: [], inner: [] };
      for (const { name, isDirectory } of entriesOf(folder)) {
        const path = folder === "/" ? `/${name}` : `${folder}/${name}`;
        if (globs.some((region) => holds(region, path))) finding.held.push(path);
        else if (isDirectory && leadsInto(path)) finding.inner.push(path);
      }
      earlier.set(folder, finding);
    }
    for (const path of finding.held) found.push(path);
    for (const path of finding.inner) folders.add(path);
  }
  return [...new Set(found.map(realPath))];
}

/** It changes with a folder's entries. It is empty if the last change was too recent to be told from the next. */
function stampOf(folder: string): string {
  try {
    const { ino, ctime } = Deno.lstatSync(folder);
    return Date.now() - ctime!.getTime() > CLOCK_TICK_MS ? `${ino} ${ctime!.getTime()}` : "";
  } catch {
    return "";
  }
}

function depthOf(path: string): number {
  return path === "/" ? 0 : path.split("/").length - 1;
}

/** The sandbox would put an empty folder in its place, and so make a subfolder look like a repository of its own. */
function isInMissingRepository(path: string): boolean {
  const git = /^.*\/\.git(?=\/|$)/s.exec(path)?.[0];
  return git !== undefined && !exists(git);
}

function exists(path: string): boolean {
  try {
    return Boolean(Deno.lstatSync(path));
  } catch {
    return false;
  }
}

/** What cannot be listed here cannot be listed by a command either. */
function entriesOf(folder: string): Deno.DirEntry[] {
  try {
    return [...Deno.readDirSync(folder)];
  } catch {
    return [];
  }
}
