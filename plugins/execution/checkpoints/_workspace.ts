/**
 * One workspace's checkpoints. All that it does is to look at paths and record how they differ from before. A turn
 * opens a window just after one such look and closes it just after another, so what differs in between is its doing.
 */
import { resolvePath, within } from "../../../kernel/boot/mod.ts";
import { blame } from "./_blame.ts";
import { capture } from "./_capture.ts";
import { type Change, type Entry, isFolder, isOutside, isSame, stepsTo } from "./_entries.ts";
import { pathsOf, type Window } from "./_journal.ts";
import { Leases } from "./_leases.ts";
import { emptied, examine, type Finding, gone, ignoreOutOfReach, type Limits, scan } from "./_scan.ts";
import { type Checkpoint, Store } from "./_store.ts";
import type { Tree } from "./_tree.ts";

export interface Place {
  root: string;
  /** Where its checkpoints are kept. */
  folder: string;
  tree: Tree;
  excluded: readonly string[];
  limits: Limits;
}

export type Owner = Pick<Checkpoint, "id" | "session" | "turn">;

export class Workspace {
  readonly root: string;
  readonly tree: Tree;
  readonly store: Store;
  /** Why it cannot be scanned, once that is known. */
  uncovered?: string;
  /** How long the last scan took. */
  scanMs = 0;
  #place: Place;
  #leases: Leases;

  constructor(place: Place) {
    this.root = place.root;
    this.tree = place.tree;
    this.store = new Store(place.folder);
    this.#place = place;
    this.#leases = new Leases(place.folder);
  }

  absolute = (path: string): string => isOutside(path) ? path : resolvePath(this.root, `./${path}`);

  relative(real: string): string {
    return within(this.root, real) && real !== this.root ? real.slice(this.root.replace(/\/?$/, "/").length) : real;
  }

  /** Runs `work` under the store's lock, once the windows that a kill left open are closed. */
  use<T>(work: () => T | Promise<T>): Promise<T> {
    return this.store.locked(async () => {
      for (const window of [...this.store.windows.values()]) {
        if (this.#leases.endOf(window) < Infinity) await this.#close(window);
      }
      return await work();
    });
  }

  /**
   * Once it resolves, to the window's id, what the window covers is safe from a power cut. `isObserved` says that the
   * caller has just looked at that.
   */
  open(
    { id: checkpoint, session, turn }: Owner,
    scope: Pick<Window, "path" | "others" | "command">,
    isObserved = false,
  ): Promise<string> {
    return this.use(async () => {
      if (!isObserved) await this.observe(pathsOf(scope));
      if (!this.store.checkpoints.has(checkpoint)) {
        this.store.append({ type: "turn", checkpoint, session, turn, time: Date.now() });
      }
      const id = crypto.randomUUID();
      this.#leases.take(id);
      try {
        this.store.append({ type: "open", id, checkpoint, ...scope, time: Date.now() });
        await this.store.sync();
        return id;
      } catch (error) {
        this.#leases.forget(id);
        throw error;
      }
    });
  }

  /** Keeps these ignored folders too, until no window is open on the workspace. */
  async include(folders: readonly string[]): Promise<void> {
    if (folders.length === 0) return;
    await this.use(async () => {
      await this.#record(await this.#scan(folders));
      await this.store.sync();
    });
  }

  /** If it fails, whoever next uses the workspace closes the window. */
  close(id: string): Promise<void> {
    return this.use(async () => {
      const window = this.store.windows.get(id);
      if (window) await this.#close(window);
    }).finally(() => this.#leases.release(id));
  }

  /**
   * Records how `paths` are now, or by default the whole workspace. `owners` overrules the windows. It needs the lock.
   */
  async observe(paths?: readonly string[], owners?: readonly string[]): Promise<void> {
    await this.#record(paths ? await this.#lookAt(paths) : await this.#scan(), owners);
  }

  async #record(findings: readonly Finding[], owners?: readonly string[]): Promise<void> {
    const { store } = this;
    const windows = [...store.windows.values()].map((window) => ({ ...window, end: this.#leases.endOf(window) }));
    await store.allOrNothing(async () => {
      await capture(store, this.tree, findings, this.absolute);
      const news = findings.filter(({ path, entry }) => differs(entry, store.entry(path)));
      const changes = new Map<string, Change[]>();
      for (const finding of news) {
        const change = { path: finding.path, before: store.entry(finding.path), after: finding.entry };
        const ids = isSame(change.before, change.after) ? [] : owners ?? blame(finding, windows);
        for (const id of ids) {
          changes.getOrInsert(id, []).push(ids.length > 1 ? { ...change, contested: true } : change);
        }
      }
      if (news.length === 0) return;
      store.append({
        type: "seen",
        entries: news.map(({ path, entry }) => [path, entry ?? null]),
        changes: [...changes],
      });
    });
  }

  async #close({ id, ...scope }: Window): Promise<void> {
    await this.observe(pathsOf(scope));
    this.store.append({ type: "close", id });
    this.#leases.forget(id);
  }

  async #scan(included: readonly string[] = []): Promise<Finding[]> {
    const { root, excluded, limits } = this.#place;
    const isAgents = this.store.windows.values().some(({ path }) => path === undefined);
    const began = performance.now();
    const findings = await scan(this.store, { root, excluded, included, isAgents, ...limits });
    this.scanMs = performance.now() - began;
    return findings;
  }

  /** The folders on the way are looked at too, since a file tool makes those that are missing. */
  async #lookAt(paths: readonly string[]): Promise<Finding[]> {
    const { store } = this;
    const findings = new Map<string, Finding>();
    const add = (some: Iterable<Finding>) => Iterator.from(some).forEach((each) => findings.set(each.path, each));
    for (const path of new Set(paths.flatMap(stepsTo))) {
      const known = store.entry(path);
      const sight = await Promise.try(this.tree.look, this.absolute(path)).catch(ignoreOutOfReach);
      if (sight === null) continue;
      const unseen = !known && stepsTo(path).some((step) => store.entry(step)?.skipped);
      if (!sight) add(gone(store, path));
      else if (isFolder(sight.entry)) {
        const entry = { ...isFolder(known) && known, mode: sight.entry.mode };
        add([{ path, unseen, entry, changedAt: sight.changedAt }]);
      } else {
        add(emptied(store, path));
        const finding = examine(path, sight, known, this.#place.limits.maxFileMb * 2 ** 20);
        if (finding) add([{ ...finding, unseen }]);
      }
    }
    return [...findings.values()];
  }
}

/** In any respect, a mere stamp included. */
function differs(a?: Entry, b?: Entry): boolean {
  return a && b ? JSON.stringify(a) !== JSON.stringify(b) : a !== b;
}
