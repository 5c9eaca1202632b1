/** The list of installed packages and their copies, in `packages/` of Tenon's home. */
import { describeIssues, TenonError } from "tenon";
import * as z from "zod";
import { denoAllows, quote, resolvePath } from "../../../kernel/boot/mod.ts";
import { lockFile, replaceFile, unlessMissing } from "../../../lib/files/mod.ts";
import { dataFolderOf } from "../../../lib/plugin_folders/mod.ts";
import { hashOfCopy, stampOfCopy } from "./_copy.ts";
import { indexIn } from "./mod.ts";

const Paths = z.array(z.string()).default([]);

/** What a Claude Code plugin brings, as paths from its folder. */
export const Parts = z.object({
  skills: Paths.describe("Files and folders of skills"),
  commands: Paths.describe("Files and folders of commands"),
  agents: Paths.describe("Files and folders of agents"),
  hooks: Paths.describe("Hooks files"),
  mcp: Paths.describe("Files of MCP servers"),
});
export type Parts = z.infer<typeof Parts>;

const Ask = z.object({ kind: z.string(), value: z.string().optional(), needsInherit: z.boolean() });
/** One thing that a package wants. Without a value, it wants the whole kind. */
export type Ask = z.infer<typeof Ask>;

const Installed = z.object({
  name: z.string(),
  version: z.string().optional(),
  /** What an update fetches, and which plugin it takes if that is a marketplace. */
  source: z.string(),
  plugin: z.string().optional(),
  /** The commit, or the npm version with its integrity. */
  revision: z.string().optional(),
  hash: z.string().regex(/^[\da-f]{64}$/),
  /** While the copy has this stamp, it need not be hashed again. */
  stamp: z.string().optional(),
  /** Names that may appear anywhere in the copy without counting as a change. */
  unpinned: z.array(z.string()),
  hasPatch: z.boolean(),
  parts: Parts.optional(),
  asks: z.array(Ask),
  /** What it has that Tenon does not use. */
  notes: z.array(z.string()),
});
export type Installed = z.infer<typeof Installed>;

const VERSION = 1;
const Index = z.object({ version: z.literal(VERSION), packages: z.array(Installed) });
/** Like the folder of a copy, a staged one ends in twelve hex digits. */
const STAGE = ".new-";
const STALE_MS = 24 * 3600_000;

export function readIndex(home: string): Installed[] {
  const file = indexIn(home);
  const invalid = (problem: string) => new TenonError("INVALID_CONFIG", `Cannot read ${file}${problem}.`);
  if (!denoAllows("read", file)) throw invalid(` without --allow-read=${home}`);
  const text = unlessMissing(() => Deno.readTextFileSync(file));
  if (text === undefined) return [];
  const wayOut = "delete it, and add the packages again";
  let value;
  try {
    value = JSON.parse(text);
  } catch {
    throw invalid(`: it is not JSON; ${wayOut}`);
  }
  if (value?.version > VERSION) throw invalid(": a later Tenon wrote it; upgrade this one");
  const { data, error } = Index.safeParse(value);
  if (error) throw invalid(`: ${describeIssues(error.issues)}; ${wayOut}`);
  return data.packages;
}

/** Each content has a folder of its own, so that replacing the list is the one step that changes what loads. */
export function folderOf(home: string, { name, hash }: Installed): string {
  return beside(home, `${slugOf(name)}-${hash.slice(0, 12)}`);
}

/** A package's name as part of a file's name, a row's id or a command. */
export function slugOf(name: string): string {
  return name.normalize().toLowerCase().replace(/[^\p{L}\p{M}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
}

export async function isIntact(home: string, installed: Installed): Promise<boolean> {
  const { stamp, hash, unpinned } = installed;
  const folder = folderOf(home, installed);
  if (!unlessMissing(() => Deno.statSync(folder))) return false;
  if (stamp && await stampOfCopy(folder, unpinned) === stamp) return true;
  return await hashOfCopy(folder, unpinned) === hash;
}

export function changedCopy(home: string, installed: Installed): string {
  const name = quote(installed.name);
  return `The package ${name} has changed since it was installed in ${folderOf(home, installed)}. ` +
    `Run "tenon plugin update ${name}" to fetch it again, or "tenon plugin remove ${name}".`;
}

/** A new folder beside the copies, so that a path which leaves it leads where it will lead once installed. */
export function stage(home: string): { path: string } & Disposable {
  const path = beside(home, STAGE + crypto.randomUUID().slice(-12));
  Deno.mkdirSync(path, { recursive: true, mode: 0o700 });
  return { path, [Symbol.dispose]: () => removeFolder(path) };
}

/** Replaces the list with what `change` makes of it, one process at a time. A throw changes nothing. */
export async function changeIndex(
  home: string,
  change: (packages: Installed[]) => Installed[] | Promise<Installed[]>,
): Promise<void> {
  Deno.mkdirSync(beside(home, "."), { recursive: true, mode: 0o700 });
  using _lock = await lockFile(beside(home, "lock"));
  const before = readIndex(home);
  const packages = await change(before);
  const dataOf = (installed: Installed) => dataFolderOf(folderOf(home, installed))!;
  for (const installed of packages.filter(({ parts }) => parts?.hooks.length || parts?.mcp.length)) {
    Deno.mkdirSync(dataOf(installed), { recursive: true, mode: 0o700 });
  }
  await replaceFile(indexIn(home), `${JSON.stringify({ version: VERSION, packages }, null, 2)}\n`);
  // The time from which a copy that was just replaced grows stale.
  const now = new Date();
  for (const old of before.filter(({ hash }) => !packages.some((each) => each.hash === hash))) {
    unlessMissing(() => Deno.utimeSync(folderOf(home, old), now, now));
  }
  for (const data of new Set(before.map(dataOf)).difference(new Set(packages.map(dataOf)))) removeFolder(data);
  sweep(home, packages);
}

export function removeFolder(path: string): void {
  unlessMissing(() => Deno.removeSync(path, { recursive: true }));
}

/**
 * A removed package goes at once. A replaced copy may still serve runs that are under way, and a staged one may wait
 * for another process's user, so those go once they are stale.
 */
function sweep(home: string, packages: readonly Installed[]): void {
  for (const { name, isDirectory } of Deno.readDirSync(beside(home, "."))) {
    const path = beside(home, name);
    const [, slug] = /^(.+)-[\da-f]{12}$/.exec(name) ?? [];
    if (!isDirectory || !slug || packages.some((installed) => folderOf(home, installed) === path)) continue;
    const mayBeInUse = name.startsWith(STAGE) || packages.some((installed) => slugOf(installed.name) === slug);
    const modified = unlessMissing(() => Deno.statSync(path).mtime?.getTime()) ?? Date.now();
    if (!mayBeInUse || Date.now() - modified > STALE_MS) removeFolder(path);
  }
}

function beside(home: string, name: string): string {
  return resolvePath(indexIn(home), `../${name}`);
}
