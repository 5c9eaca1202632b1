/** A package's files on disk, and the hash that pins them. */
import { messageOf, TenonError } from "tenon";
import { resolvePath } from "../../../kernel/boot/mod.ts";
import { sleep } from "../../../lib/abort/mod.ts";
import { sha256 } from "../../../lib/text/mod.ts";

/** By path from the package's folder. There are only plain files, so nothing that is written can lead elsewhere. */
export type Files = Map<string, { bytes: Uint8Array; isExecutable: boolean }>;

const SMALL = { files: 50, bytes: 2 ** 20 };

export function writeCopy(folder: string, files: Files): void {
  for (const [name, { bytes, isExecutable }] of files) {
    const path = `${folder}/${name}`;
    try {
      Deno.mkdirSync(resolvePath(path, ".."), { recursive: true });
      Deno.writeFileSync(path, bytes, { createNew: true, mode: isExecutable ? 0o755 : 0o644 });
    } catch (error) {
      throw new TenonError("INVALID_PACKAGE", `Cannot write its file ${name}: ${messageOf(error).split(":")[0]}.`);
    }
  }
}

/** Of the paths and contents of all files, but for what is named in `unpinned`. */
export async function hashOfCopy(root: string, unpinned: readonly string[]): Promise<string> {
  const lines = [];
  for (const { path, isFile } of entriesOf(root, unpinned)) {
    lines.push(`${isFile ? await sha256(Deno.readFileSync(`${root}/${path}`)) : "no plain file"} ${path}\0`);
  }
  return sha256(lines.sort().join(""));
}

/** It costs no reading, and differs after any write: a program can set the time of modification, but not of change. */
export function stampOfCopy(root: string, unpinned: readonly string[]): Promise<string> {
  const lines = entriesOf(root, unpinned).map(({ path }) => {
    const { ino, size, ctime } = Deno.lstatSync(`${root}/${path}`);
    return `${ino} ${size} ${ctime?.getTime()} ${path}\0`;
  });
  return sha256(lines.sort().join(""));
}

/** For a copy that was just written, unless it is small enough to hash at every start. */
export async function firstStamp(
  root: string,
  files: Files,
  unpinned: readonly string[],
  signal: AbortSignal,
): Promise<string | undefined> {
  const size = files.values().reduce((sum, { bytes }) => sum + bytes.length, 0);
  if (files.size <= SMALL.files && size <= SMALL.bytes) return undefined;
  // Deno gives the time of change in whole seconds, so a write in this second would not show.
  await sleep(1050 - Date.now() % 1000, signal);
  return stampOfCopy(root, unpinned);
}

function entriesOf(root: string, unpinned: readonly string[], folder = ""): { path: string; isFile: boolean }[] {
  return [...Deno.readDirSync(`${root}/${folder}`)].flatMap(({ name, isDirectory, isFile }) => {
    if (unpinned.includes(name)) return [];
    return isDirectory ? entriesOf(root, unpinned, `${folder}${name}/`) : [{ path: folder + name, isFile }];
  });
}
