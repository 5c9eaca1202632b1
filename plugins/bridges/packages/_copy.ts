/** A package's files on disk, and the hash that pins them. */
import { messageOf, TenonError } from "tenon";
import { resolvePath } from "../../../kernel/boot/mod.ts";
import { sha256 } from "../../../lib/text/mod.ts";

/** By path from the package's folder. There are only plain files, so nothing that is written can lead elsewhere. */
export type Files = Map<string, { bytes: Uint8Array; isExecutable: boolean }>;

export function writeCopy(folder: string, files: Files): void {
  for (const [name, { bytes, isExecutable }] of files) {
    const path = `${folder}/${name}`;
    try {
      Deno.mkdirSync(resolvePath(path, ".."), { recursive: true });
      Deno.writeFileSync(path, bytes, { createNew: true, mode: isExecutable ? 0o755 : 0o644 });
    } catch (cause) {
      throw new TenonError("INVALID_PACKAGE", `Cannot write its file ${name}: ${messageOf(cause).split(":")[0]}.`);
    }
  }
}

/** Of the paths and contents of all files, but for what is named in `unpinned`. */
export async function hashOfCopy(root: string, unpinned: readonly string[]): Promise<string> {
  const lines: Promise<string>[] = [];
  const visit = (folder: string): void => {
    for (const { name, isDirectory, isFile } of Deno.readDirSync(`${root}/${folder}`)) {
      const path = folder + name;
      if (unpinned.includes(name)) continue;
      if (isDirectory) visit(`${path}/`);
      else {
        const content = isFile ? sha256(Deno.readFileSync(`${root}/${path}`)) : Promise.resolve("no plain file");
        lines.push(content.then((hash) => `${hash} ${path}\0`));
      }
    }
  };
  visit("");
  return sha256((await Promise.all(lines)).sort().join(""));
}
