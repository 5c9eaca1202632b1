/** Completes `@path` from a listing that is kept for a few keystrokes. */
import type { Context } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../machines/fs/mod.ts";
import type {} from "../../policy/sandbox/mod.ts";
import { mentionOf } from "./_mentions.ts";
import type { FileCandidate } from "./mod.ts";

const MAX_RESULTS = 20;
const MAX_ENTRIES = 10_000;
const FRESH_MS = 5000;
const WALK_MS = 2000;
const SKIPPED = /(^|\/)node_modules\/|["\n]/;

const listings = new WeakMap<Agent, { folder: string; until: number; paths: Promise<string[]> }>();

export async function complete(
  ctx: Context<["fs"]>,
  agent: Agent,
  query: string,
  signal?: AbortSignal,
): Promise<FileCandidate[]> {
  const folder = query.slice(0, query.lastIndexOf("/") + 1);
  let listing = listings.get(agent);
  if (listing?.folder !== folder || listing.until < Date.now()) {
    listings.set(agent, listing = { folder, until: Date.now() + FRESH_MS, paths: walk(ctx, agent, folder) });
  }
  const paths = await listing.paths;
  signal?.throwIfAborted();
  const word = query.slice(folder.length).toLowerCase();
  return paths
    .map((path) => ({ path, rank: rankOf(path.slice(folder.length).toLowerCase(), word) }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank || a.path.length - b.path.length || (a.path < b.path ? -1 : 1))
    .slice(0, MAX_RESULTS)
    .map(({ path }) => ({ path, mention: mentionOf(path) }));
}

/** Lower is better, and -1 is no match. With nothing typed, the folder's own entries match. */
function rankOf(path: string, word: string): number {
  const name = path.slice(path.lastIndexOf("/", path.length - 2) + 1);
  if (!word) return name === path ? 0 : -1;
  return [name.startsWith(word), name.includes(word), path.includes(word)].indexOf(true);
}

/** What git does not ignore, with the folders that hold it. The cap costs only the longest paths. */
async function walk(ctx: Context<["fs"]>, agent: Agent, top: string): Promise<string[]> {
  const bans = ctx.get("sandboxPolicy")?.resolve({ agent }).bans.filter(({ access }) => access === "read") ?? [];
  const denial = (real: string) => bans.map((ban) => ban.reason(agent, real)).find(Boolean);
  const search = async (pattern: string) => {
    const cwd = await ctx.fs.resolve(top || ".", agent.cwd);
    return (await ctx.fs.glob(pattern, { cwd, denial, signal: AbortSignal.timeout(WALK_MS) })).items;
  };
  // A tree as large as a home folder is listed only near its top.
  const files = await search("**").catch(() => search("{*,*/*}")).catch(() => []);
  const paths = new Set<string>();
  for (const file of files.filter((file) => !SKIPPED.test(file))) {
    for (const { index } of file.matchAll(/\/|$/g)) paths.add(top + file.slice(0, index + 1));
  }
  return [...paths].sort((a, b) => a.length - b.length).slice(0, MAX_ENTRIES);
}
