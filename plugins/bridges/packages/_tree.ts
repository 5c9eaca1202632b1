/** What a source holds, and how a part of that becomes the files of a package. */
import { posix } from "node:path";
import { TenonError } from "tenon";
import { counted } from "../../../lib/text/mod.ts";
import type { Files } from "./_copy.ts";

const MAX_FILES = 10_000;
const MAX_BYTES = 128 * 2 ** 20;
const MAX_HOPS = 8;

export interface Entry {
  size: number;
  isExecutable: boolean;
  /** Where it leads, if it is a symbolic link. */
  link?: string;
  /** Why it cannot be copied, such as "a submodule". */
  unusable?: string;
}

export interface Tree {
  /** By path. Folders are not listed. */
  entries: Map<string, Entry>;
  read(paths: string[]): Promise<Uint8Array[]>;
  /** What the package is called, unless it says. */
  name: string;
  revision?: string;
}

/** The files under `folder`. Each link is replaced with what it leads to, which must be in the tree. */
export async function filesIn(tree: Tree, folder: string): Promise<{ files: Files; notes: string[] }> {
  const chosen = new Map<string, string>();
  const notes: string[] = [];
  let [count, bytes] = [0, 0];

  function take(from: string, to: string, hops: number): boolean {
    const found = tree.entries.has(from) ? [from] : [...tree.entries.keys()].filter((path) => isUnder(from, path));
    for (const path of found) {
      const { size, link, unusable } = tree.entries.get(path)!;
      const name = plainPath(posix.join(to, posix.relative(`/${from}`, `/${path}`)));
      checkSize(++count, bytes += size);
      if (unusable) notes.push(`${name} is ${unusable}`);
      else if (link === undefined) chosen.set(name, path);
      else if (hops === MAX_HOPS) throw invalid(`Its link ${path} leads round in a circle.`);
      else if (!take(targetOf(path, link), name, hops + 1)) notes.push(`${name} is a link that leads nowhere`);
    }
    return found.length > 0;
  }

  if (tree.entries.get(folder)?.link === undefined && tree.entries.has(folder)) {
    throw invalid(`${folder} is not a folder of files; name the folder that holds the package.`);
  }
  if (!take(folder, "", 0)) throw invalid(folder ? `It has no folder ${folder}.` : "It has no files.");
  const contents = await tree.read([...chosen.values()]);
  const files: Files = new Map();
  for (const [index, [name, path]] of [...chosen].entries()) {
    files.set(name, { bytes: contents[index], isExecutable: tree.entries.get(path)!.isExecutable });
  }
  return { files, notes };
}

/** A path that somebody else wrote, without its `.` parts. It throws if the path could lead out of its folder. */
export function plainPath(path: string): string {
  const names = path.split("/").filter((name) => name && name !== ".");
  const isUnsafe = (name: string) => /^(\.\.|\.git)$/i.test(name) || /[\\\0]|^[A-Za-z]:/.test(name);
  if (path.startsWith("/") || names.some(isUnsafe)) throw invalid(`The path ${path} leads outside the package.`);
  return names.join("/");
}

export function isUnder(folder: string, path: string): boolean {
  return folder === "" || path.startsWith(`${folder}/`);
}

export function checkSize(files: number, bytes: number): void {
  const over = files > MAX_FILES ? counted(MAX_FILES, "file") : bytes > MAX_BYTES && `${MAX_BYTES >> 20} MiB`;
  if (over) throw invalid(`It has over ${over}, which is the most that a package may have.`);
}

export function invalid(problem: string): TenonError {
  return new TenonError("INVALID_PACKAGE", problem);
}

function targetOf(path: string, link: string): string {
  const target = posix.join(posix.dirname(path), link);
  if (link.startsWith("/") || /^\.\.(\/|$)/.test(target)) {
    throw invalid(`Its link ${path} leads outside the package, to ${link}; put a copy in its place.`);
  }
  return plainPath(target);
}
