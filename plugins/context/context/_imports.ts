/** `@path` in an instruction file brings in that file. */
import { resolvePath } from "../../../kernel/boot/mod.ts";
import { withoutCode } from "../../../lib/prompt_files/mod.ts";
import { mentionsInText } from "./_mentions.ts";
import { folderOf, inBatches, type Instructions, type Reader, USER } from "./_reader.ts";

const MAX_HOPS = 4;
const MAX_LOOK_UPS = 500;

/** Other words that start with `@` and name no file are people, packages or decorators. */
const MEANT_AS_PATH = /^(\.\.?|~)\/|\.mdc?$/;

/** All that `file` imports, and what that imports in turn. */
export async function importsOf(reader: Reader, file: Instructions): Promise<Instructions[]> {
  const found = new Map([[file.real, file]]);
  let lookUps = MAX_LOOK_UPS;
  let importers = [file];
  for (let hop = 1; importers.length; hop++) {
    const next: Instructions[] = [];
    for (const importer of importers) {
      const mentions = mentionsInText(withoutCode(importer.text));
      if (mentions.length > lookUps) reader.note(`Only ${MAX_LOOK_UPS} words after @ are looked up`, file.path);
      const asked = mentions.slice(0, lookUps);
      lookUps -= asked.length;
      const files = await inBatches(asked, async ({ readings, trimmed }) => {
        const path = await located(reader, importer, readings);
        if (path) return reader.read(file.scope, path);
        if (MEANT_AS_PATH.test(trimmed)) reader.note("An import names no file", `@${trimmed}`);
      });
      for (const each of files) {
        if (!each || found.has(each.real)) continue;
        if (hop > MAX_HOPS) reader.skip(each.path, `imports go no more than ${MAX_HOPS} deep`);
        else next.push(each);
        if (hop <= MAX_HOPS) found.set(each.real, each);
      }
    }
    importers = next;
  }
  return [...found.values()].slice(1);
}

/** Claude Code's paths start at the importing file. Cursor's, and many that people write, start at the project. */
async function located(reader: Reader, importer: Instructions, readings: string[]): Promise<string | undefined> {
  const fs = reader.fs(importer.scope);
  const bases = [folderOf(importer.path), folderOf(importer.real), ...importer.scope === USER ? [] : [importer.scope]];
  const paths = [...readings, readings[0].replace(/#.*/, "")].flatMap((path) =>
    path.startsWith("~/") ? path : bases.map((base) => resolvePath(base, path))
  );
  for (const path of new Set(paths)) {
    const info = await fs.stat(path).catch(() => undefined);
    if (info?.type === "file") return path.startsWith("~/") ? await fs.resolve(path) : path;
  }
}
