/** A folder on this machine as a source. */
import { basename } from "node:path";
import { unlessMissing } from "../../../lib/files/mod.ts";
import { SDK } from "./_templates.ts";
import { checkSize, type Entry, invalid, type Tree } from "./_tree.ts";

/** What tools leave in the folder of somebody who works on a package. */
const PASSED_OVER = [".git", ".DS_Store", "node_modules", "__pycache__", ".venv", SDK];

export function folderTree(root: string): Tree {
  if (!unlessMissing(() => Deno.statSync(root))) throw invalid("The folder is no longer there.");
  const entries = new Map<string, Entry>();
  const visit = (folder: string): void => {
    for (const { name, isDirectory } of Deno.readDirSync(`${root}/${folder}`)) {
      if (PASSED_OVER.includes(name)) continue;
      if (isDirectory) visit(`${folder}${name}/`);
      else entries.set(folder + name, entryAt(`${root}/${folder}${name}`));
      checkSize(entries.size, 0);
    }
  };
  visit("");
  const read = (paths: string[]) => Promise.resolve(paths.map((path) => Deno.readFileSync(`${root}/${path}`)));
  return { entries, read, name: basename(root) };
}

function entryAt(path: string): Entry {
  const { size, mode, isFile, isSymlink } = Deno.lstatSync(path);
  if (isSymlink) return { size, isExecutable: false, link: Deno.readLinkSync(path) };
  if (!isFile) return { size: 0, isExecutable: false, unusable: "not a plain file" };
  // It is where an author keeps their own keys.
  if (/^\.env(\.local)?$/.test(basename(path))) return { size: 0, isExecutable: false, unusable: "private" };
  return { size, isExecutable: !!((mode ?? 0) & 0o100) };
}
