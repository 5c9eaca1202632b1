/** Where a package comes from, as people type it. */
import { pathToFileURL } from "node:url";
import { TenonError } from "tenon";
import { unlessMissing } from "../../../lib/files/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import { folderTree } from "./_folder.ts";
import { gitTree } from "./_git.ts";
import { npmTree } from "./_npm.ts";
import { plainPath, type Tree } from "./_tree.ts";

export interface Opened extends Disposable {
  tree: Tree;
  /** The package's place in it. */
  folder: string;
}

/** `scheme://`, or `user@host:path`. */
const GIT_URL = /^([a-z][a-z\d+.-]*:\/\/|[\w.-]+@[\w.-]+:)/i;

/** A source in the form that is stored, which means the same from any folder. */
export function sourceOf(given: string, cwd: string): string {
  const text = given.trim();
  if (text.startsWith("npm:")) return text;
  if (text.startsWith("github:")) return `https://github.com/${text.slice("github:".length)}`;
  if (GIT_URL.test(text)) return text.replace(/^git\+/, "");
  const path = locate(cwd, given);
  const stat = (at: string) => unlessMissing(() => Deno.statSync(at));
  if (stat(path)?.isDirectory) {
    const isBareRepository = stat(`${path}/HEAD`) && stat(`${path}/objects`);
    return isBareRepository ? pathToFileURL(path).href : path;
  }
  const problem = stat(path) ? `${path} is a file` : `There is no folder ${path}`;
  throw new TenonError(
    "USAGE",
    `${problem}. Give a folder, a git URL such as https://HOST/REPO.git#REF:FOLDER, or npm:NAME.`,
  );
}

export async function open(source: string, signal: AbortSignal): Promise<Opened> {
  const inMemory = (tree: Tree): Opened => ({ tree, folder: "", [Symbol.dispose]() {} });
  if (source.startsWith("npm:")) return inMemory(await npmTree(source.slice("npm:".length), signal));
  if (!GIT_URL.test(source)) return inMemory(folderTree(source));
  const [, url, ref, place = ""] = /^([^#]*)(?:#([^:]*)(?::(.*))?)?$/s.exec(source)!;
  const folder = plainPath(place);
  const repository = Deno.makeTempDirSync({ prefix: "tenon-package-" });
  const remove = () => Deno.removeSync(repository, { recursive: true });
  try {
    return { tree: await gitTree(url, ref || "HEAD", repository, signal), folder, [Symbol.dispose]: remove };
  } catch (error) {
    remove();
    throw error;
  }
}
