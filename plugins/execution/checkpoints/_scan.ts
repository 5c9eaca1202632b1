/** Finds what differs between the workspace and how it was last seen, by times and sizes alone. */
import { codeOf, TenonError } from "tenon";
import { pacer } from "../../../lib/abort/mod.ts";
import { type IgnoreRules, ignoreRules, localFiles, type Rules } from "../../machines/fs/mod.ts";
import { checkoutOf } from "../../policy/sandbox/mod.ts";
import { type Entry, isFolder, isOutside, isSame, objectName, repositoryOf } from "./_entries.ts";
import { hasSettled, look, openLooker } from "./_local.ts";
import { othersTest, outerRepository } from "./_repository.ts";
import type { Store } from "./_store.ts";
import type { Sight } from "./_tree.ts";

export interface Limits {
  maxFileMb: number;
  maxFiles: number;
  maxWorkspaceMb: number;
}

/** It has no entry if it is gone. A file with neither a hash nor a reason to be skipped has yet to be read. */
export interface Finding extends Partial<Sight> {
  path: string;
  /** It is no command's doing: nobody has looked there before, or it is another work tree's. */
  unseen?: boolean;
}

export interface ScanOptions extends Limits {
  root: string;
  /** Tenon's home and other absolute paths that are not the workspace's, wherever they lie. */
  excluded: readonly string[];
  /** Ignored folders to look into all the same. */
  included: readonly string[];
  /**
   * An agent may have been at work. Then a folder stays kept or ignored whatever has become of the ignore files, or
   * deleting `.gitignore` would look like creating `node_modules`.
   */
  isAgents: boolean;
}

/** What a Tenon stages beside a file that it writes. */
const STAGED = /^\.tenon-[\da-f-]{36}-/;
const OUT_OF_REACH = ["EACCES", "EPERM", "ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG", "FS_STALE_VERSION"];
const MB = 2 ** 20;
const LOOKS_BETWEEN_PAUSES = 128;

/** Fails with `TOO_LARGE_TO_COVER` past the limits, unless an agent has brought that about. */
export async function scan(store: Store, options: ScanOptions): Promise<Finding[]> {
  using looker = openLooker(options.root);
  const walk = new Walk(store, options, await ignoreRules(localFiles(options.root)), looker.look);
  await walk.start();
  return walk.findings;
}

/** The findings that a path is gone, with all that was known under it. */
export function* gone(store: Store, path: string): Generator<Finding> {
  yield* emptied(store, path);
  if (store.entry(path)) yield { path };
}

export function* emptied(store: Store, folder: string): Generator<Finding> {
  for (const path of store.entriesIn(folder)?.keys() ?? []) yield* gone(store, path);
}

/** What to record of a file or link, if anything. */
export function examine(path: string, sight: Sight, known: Entry | undefined, maxBytes: number): Finding | undefined {
  const { entry, changedAt } = sight;
  if (known?.stamp && known.stamp === entry.stamp && known.size === entry.size) return undefined;
  const object = objectName(path);
  if (object) {
    return known
      ? undefined
      : { path, changedAt, entry: { mode: entry.mode, size: entry.size, hash: object, linked: true } };
  }
  if (entry.size! > maxBytes) return { path, changedAt, entry: { ...entry, skipped: "too large" } };
  return { path, changedAt, entry: settled(sight) };
}

function settled({ entry, changedAt }: Sight): Entry {
  return changedAt && hasSettled(changedAt) ? entry : { ...entry, stamp: "" };
}

function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** The ignore rules that reach a folder. Most scans need few of them. */
type LazyRules = () => Promise<Rules>;

class Walk {
  readonly findings: Finding[] = [];
  #store: Store;
  #options: ScanOptions;
  #ignoring: IgnoreRules;
  #lookFromRoot: typeof look;
  #pace = pacer();
  #looks = 0;
  #size = { files: 0, bytes: 0 };
  #isElsewhere = false;

  constructor(store: Store, options: ScanOptions, ignoring: IgnoreRules, lookFromRoot: typeof look) {
    this.#store = store;
    this.#options = options;
    this.#ignoring = ignoring;
    this.#lookFromRoot = lookFromRoot;
  }

  async start(): Promise<void> {
    const { root } = this.#options;
    if (!isFolder(look(root)?.entry)) return this.#add(emptied(this.#store, ""));
    this.#isElsewhere = Deno.statSync(root).dev !== Deno.statSync(this.#store.folder).dev;
    await this.#visit("", this.#list(""), () => this.#ignoring.above(root));

    const checkout = checkoutOf(root);
    const outer = outerRepository(this.#store, root, checkout);
    if (outer) await this.#visitOuter(outer);
    const changed = this.findings.filter(({ path, entry }) => entry && !entry.linked && repositoryOf(path));
    const isOthers = checkout && changed.length ? othersTest(checkout, root) : undefined;
    for (const finding of changed) finding.unseen ||= isOthers?.(this.#absolute(finding.path));
  }

  async #visitOuter(folder: string): Promise<void> {
    const known = this.#store.entry(folder);
    const sight = this.#look(folder);
    if (sight === undefined) return this.#add(gone(this.#store, folder));
    if (!sight || !isFolder(sight.entry)) return;
    this.#isElsewhere = Deno.statSync(folder).dev !== Deno.statSync(this.#store.folder).dev;
    const first = this.findings.length;
    await this.#folder(folder, sight, known);
    if (known?.stamp === undefined) { for (const finding of this.findings.slice(first)) finding.unseen = true; }
  }

  /** Without `listing`, only what is known in the folder is looked at. Without `outer`, no rule applies. */
  async #visit(folder: string, listing: string[] | undefined, outer?: LazyRules): Promise<void> {
    const known = this.#store.entriesIn(folder) ?? new Map<string, Entry>();
    const paths = listing ?? [...known.keys()];
    let own: Promise<Rules> | undefined;
    const rules = outer && (() =>
      own ??= outer().then((above) => {
        const names = paths.map((path) => ({ name: nameOf(path) }));
        return this.#ignoring.inside(this.#absolute(folder).replace(/\/?$/, "/"), names, above);
      }));

    if (listing && known.size) {
      for (const path of new Set(known.keys()).difference(new Set(listing))) this.#add(gone(this.#store, path));
    }
    for (const path of paths) {
      const old = known.get(path);
      if (old?.linked) continue;
      if (++this.#looks % LOOKS_BETWEEN_PAUSES === 0) await this.#pace();
      const sight = this.#look(path);
      if (sight === undefined) this.#add(gone(this.#store, path));
      else if (sight === null) continue;
      else if (isFolder(sight.entry)) await this.#folder(path, sight, old, nameOf(path) === ".git" ? undefined : rules);
      else this.#file(path, sight, old);
    }
  }

  #file(path: string, sight: Sight, known?: Entry): void {
    const { maxFileMb, isAgents } = this.#options;
    if (isFolder(known)) this.#add(emptied(this.#store, path));
    // One that was skipped may fit by now.
    const finding = examine(path, sight, known?.skipped && !isAgents ? undefined : known, maxFileMb * MB);
    const entry = finding?.entry ?? known!;
    const isCopied = entry.linked ? this.#isElsewhere : !entry.skipped;
    if (!this.#fits(Number(!entry.linked), isCopied ? entry.size! : 0) && !known) {
      this.findings.push({ ...finding!, entry: { ...sight.entry, skipped: "too large" } });
    } else if (finding && !(entry.skipped && isSame(entry, known))) this.findings.push(finding);
  }

  async #folder(path: string, sight: Sight, known: Entry | undefined, rules?: LazyRules): Promise<void> {
    if (known?.skipped && this.#options.included.includes(path)) return await this.#include(path, sight);
    const old = isFolder(known) ? known : undefined;
    const wasListed = old?.stamp !== undefined;
    const inner = async () => await this.#ignoring.into(this.#absolute(path), nameOf(path), await rules!());
    const isDecided = this.#options.isAgents && (wasListed || old?.skipped);
    let skipped = isDecided ? old!.skipped : rules && !await inner() ? "ignored" as const : undefined;
    if (!this.#fits(1, 0) && !old) skipped = "too large";

    const isFresh = old?.stamp && old.stamp === sight.entry.stamp;
    const listing = skipped || isFresh ? undefined : this.#list(path);
    if (!skipped && !isFresh && !listing && !wasListed) skipped = "unreadable";
    const entry = skipped ? { mode: sight.entry.mode, skipped } : settled(sight);
    if (entry.stamp !== old?.stamp || entry.mode !== old?.mode || skipped !== old?.skipped) {
      this.findings.push({ path, entry, changedAt: sight.changedAt });
    }
    if (skipped && wasListed) this.#add(emptied(this.#store, path));
    else if (skipped) this.#recheck(path);
    else await this.#visit(path, listing, rules && (async () => await inner() ?? await rules()));
  }

  async #include(path: string, sight: Sight): Promise<void> {
    const first = this.findings.push({ path, entry: settled(sight), changedAt: sight.changedAt });
    await this.#visit(path, this.#list(path));
    for (const finding of this.findings.slice(first)) finding.unseen = !this.#store.entry(finding.path);
  }

  /** In a folder that is skipped, only what file tools have changed is followed. */
  #recheck(folder: string): void {
    for (const [path, known] of this.#store.entriesIn(folder) ?? []) {
      const sight = this.#look(path);
      if (sight === null) continue;
      if (!sight || isFolder(sight.entry) !== isFolder(known)) this.#add(gone(this.#store, path));
      else if (isFolder(known)) this.#recheck(path);
      else this.#file(path, sight, known);
    }
  }

  #fits(files: number, bytes: number): boolean {
    const { maxFiles, maxWorkspaceMb, isAgents } = this.#options;
    this.#size.files += files;
    this.#size.bytes += bytes;
    const excess = this.#size.files > maxFiles
      ? `${maxFiles.toLocaleString("en")} files (maxFiles)`
      : this.#size.bytes > maxWorkspaceMb * MB && `${maxWorkspaceMb.toLocaleString("en")} MiB (maxWorkspaceMb)`;
    if (excess && !isAgents) throw new TenonError("TOO_LARGE_TO_COVER", `the workspace holds over ${excess}`);
    return !excess;
  }

  #list(folder: string): string[] | undefined {
    const prefix = folder && `${folder}/`;
    const inRepository = repositoryOf(folder) !== undefined;
    const isOwn = (name: string) =>
      !STAGED.test(name) && !(inRepository && name.endsWith(".lock")) &&
      !this.#options.excluded.includes(this.#absolute(prefix + name));
    try {
      return Array.from(Deno.readDirSync(this.#absolute(folder)), ({ name }) => name).filter(isOwn)
        .map((name) => prefix + name);
    } catch (error) {
      ignoreOutOfReach(error);
    }
  }

  #look(path: string): Sight | undefined | null {
    try {
      return this.#lookFromRoot(path);
    } catch (error) {
      return ignoreOutOfReach(error);
    }
  }

  #absolute(path: string): string {
    if (isOutside(path)) return path;
    return path ? `${this.#options.root}/${path}` : this.#options.root;
  }

  #add(findings: Iterable<Finding>): void {
    for (const finding of findings) this.findings.push(finding);
  }
}

/** Gives `null` for a path that may not be looked at, which stays as it was known. Any other error is thrown again. */
export function ignoreOutOfReach(error: unknown): null {
  if (error instanceof Deno.errors.NotCapable || OUT_OF_REACH.includes(codeOf(error))) return null;
  throw error;
}
