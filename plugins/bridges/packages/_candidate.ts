/** Fetches a package into a folder and works out what it is. None of its code runs. */
import { messageOf, TenonError } from "tenon";
import { type App, readPatch, realPath } from "../../../kernel/boot/mod.ts";
import { canonicalJson } from "../../../lib/text/mod.ts";
import { patchAsks, reservedIds } from "./_asks.ts";
import { jsonIn, layoutOf, MANIFEST, textsIn } from "./_claude.ts";
import { hookAsks, serverAsks } from "./_claude_asks.ts";
import { type Files, firstStamp, hashOfCopy, writeCopy } from "./_copy.ts";
import { PATCH } from "./_layers.ts";
import { findListed } from "./_marketplace.ts";
import { open, type Opened } from "./_source.ts";
import { type Ask, type Installed, slugOf } from "./_store.ts";
import { filesIn, invalid } from "./_tree.ts";

export type Origin = Pick<Installed, "source" | "plugin">;

export interface Candidate {
  installed: Installed;
  description?: string;
  /** Where a marketplace sent Tenon for it. */
  via?: string;
  /** Such as `2 skills`. */
  texts: string[];
}

interface Fetched extends Pick<Installed, "name" | "revision" | "notes"> {
  files: Files;
  entry?: Record<string, unknown>;
  via?: string;
}

/** What a package's own hooks and servers leave in its folder when they run. */
const LEFT_BY_PROGRAMS = ["__pycache__", "node_modules", ".venv"];
const MAX_NAME = 64;

export async function examine(app: App, origin: Origin, root: string, signal: AbortSignal): Promise<Candidate> {
  const { files, entry, notes, revision, via, name: fallback } = await fetchFiles(origin, signal);
  const json = async (path: string) => files.has(path) ? await jsonIn(path, files.get(path)!.bytes) : undefined;
  const manifests = [await json(MANIFEST), entry].filter((manifest) => manifest !== undefined);
  const npm = await json("package.json") ?? {};
  const label = (key: string) =>
    [...manifests.toReversed(), npm].map((each) => each[key]).find((value): value is string =>
      typeof value === "string" && value !== ""
    );

  const hasPatch = files.has(PATCH);
  const layout = manifests.length || !hasPatch ? layoutOf(files, manifests) : undefined;
  notes.push(...layout?.notes ?? []);
  if (Object.keys(Object(npm.dependencies)).length) notes.push("the dependencies in package.json are not installed");
  writeCopy(root, files);

  const site = { root, home: app.home };
  const texts = layout ? textsIn(files, layout.parts) : [];
  const asks: Ask[] = texts.length ? [{ kind: "texts", needsInherit: false }] : [];
  for (const file of layout?.parts.hooks ?? []) {
    const hooks = await hookAsks(file, site, (problem) => notes.push(problem));
    asks.push(...hooks);
    // Nobody agreed to the hooks that only a later Tenon can run.
    if (hooks.length === 0) layout!.parts.hooks = layout!.parts.hooks.filter((each) => each !== file);
  }
  for (const file of layout?.parts.mcp ?? []) asks.push(...await serverAsks(file, site));
  if (hasPatch) {
    const [layer] = await readPatch(`${root}/${PATCH}`, true, () => {});
    asks.push(...await patchAsks(layer, site, reservedIds(app)));
  } else if (asks.length === 0) {
    const lacks = `It has no ${PATCH}, and no skills, commands, agents, hooks or MCP servers for Claude Code`;
    throw invalid(`${[lacks, ...notes].join("; ")}.`);
  }

  const runsPrograms = asks.some(({ kind }) => kind === "hook" || kind === "server");
  const shipped = new Set(files.keys().flatMap((path) => path.split("/")));
  const unpinned = [".DS_Store", ...runsPrograms ? LEFT_BY_PROGRAMS : []].filter((name) => !shipped.has(name));
  const stamp = await firstStamp(root, files, unpinned, signal);
  const placed = asks.map((ask) => ({ ...ask, value: ask.value && fromRoot(ask.value, root) }));
  const installed = {
    name: nameOf(origin.source.startsWith("npm:") && !entry ? fallback : label("name") ?? fallback),
    version: label("version"),
    ...origin,
    revision,
    hash: await hashOfCopy(root, unpinned),
    stamp,
    unpinned,
    hasPatch,
    parts: layout?.parts,
    asks: [...new Map(placed.map((ask) => [canonicalJson(ask), ask])).values()],
    notes: [...new Set(notes.map((note) => fromRoot(note, root).replace(/\.$/, "")))],
  };
  return { installed, description: label("description"), via, texts };
}

/** `text` with the paths in a staged copy as the package's author knows them. */
export function fromRoot(text: string, root: string): string {
  return text.replaceAll(realPath(root), ".").replaceAll(root, ".");
}

async function fetchFiles({ source, plugin }: Origin, signal: AbortSignal): Promise<Fetched> {
  using opened = await open(source, signal);
  const listed = await findListed(opened, plugin);
  if (!listed?.source) return { ...await take(opened, listed?.folder), entry: listed?.entry };
  using other = await open(listed.source, signal).catch((cause) => {
    throw new TenonError("INVALID_PACKAGE", `It is listed as ${listed.source}. ${messageOf(cause)}`, { cause });
  });
  return { ...await take(other), entry: listed.entry, via: listed.source };
}

async function take({ tree, folder: own }: Opened, folder = own): Promise<Fetched> {
  return { ...await filesIn(tree, folder), name: folder.split("/").at(-1) || tree.name, revision: tree.revision };
}

/** One word that can be typed after `tenon plugin remove`. */
function nameOf(given: string): string {
  const name = /^(@[\w.-]+\/)?\w[\w.-]*$/.test(given) ? given : slugOf(given);
  if (slugOf(name) && name.length <= MAX_NAME) return name;
  throw invalid(`Its name needs a letter or digit, and at most ${MAX_NAME} characters; set "name" in package.json.`);
}
