/** Bounds against the disk as it is now: what to mount where, and what no mount can hold. */
import { verdictOn } from "./_bounds.ts";
import { look, setAside } from "./_entries.ts";
import { gitLayoutOf, makeInert } from "./_git_layout.ts";
import { modulesIn, repositoriesAbove } from "./_repositories.ts";
import { type Bounds, within } from "./mod.ts";

export type Mount = "read" | "write" | "show" | "hide-folder" | "hide-file";

export interface Layout {
  /** By real path. A deeper one wins. */
  mounts: Map<string, Mount>;
  /** Entries that a mount cannot pin, to be put back after a command: a link's target, or `undefined` for absent. */
  watched: Map<string, string | undefined>;
  /** Each `.git` that is not there yet, to be made inert if a command makes it. */
  missingRepositories: string[];
  /** The repositories that commands can write in. A submodule's that appears among them is made inert too. */
  gitDirs: string[];
  /** Their config files, to which a harmless change is made for a command. */
  configs: string[];
  /** Changes when a mount would: the host's git, for one, replaces its config rather than write to it. */
  stamp: string;
}

/** A mount needs something to stand on, so an empty folder is made for what is missing, and listed in `placeholders`. */
export function layOut(bounds: Bounds, placeholders: Set<string>, nested: (root: string) => string[]): Layout {
  const mounts = new Map<string, Mount>();
  const watched: Layout["watched"] = new Map();
  const missingRepositories: string[] = [];
  const identities: unknown[] = [];
  const shown = bounds.readable && [...bounds.readable, ...bounds.writable];
  const isShown = (path: string) => shown?.some((root) => within(root, path)) ?? true;
  const isOutOfBounds = (path: string) =>
    ["hidden", "outside"].includes(verdictOn(bounds, "write", path)!) ||
    !bounds.writable.some((root) => within(root, path));

  function mount(path: string, kind: Mount, info = look(path)): void {
    if (!info) return;
    mounts.set(path, kind);
    identities.push(path, kind, info.ino, info.birthtime?.getTime(), info.isFile && info.ctime?.getTime());
  }

  function make(path: string): Deno.FileInfo | undefined {
    try {
      const parent = path.slice(0, path.lastIndexOf("/"));
      if (parent && !look(parent)) make(parent);
      Deno.mkdirSync(path, { mode: 0o700 });
      placeholders.add(path);
    } catch {
      // Then a command could not make it either.
    }
    return look(path);
  }

  /** Each folder on the way becomes a mount too, or it could be renamed and another put in its place. */
  function pin(path: string, kind: Mount): void {
    const root = bounds.writable.toSorted().find((root) => within(root, path) && look(root));
    for (const { index } of root ? `${path}/`.matchAll(/\//g) : []) {
      const step = path.slice(0, index);
      if (step.length <= root!.length || (mounts.get(step) === "write" && step !== path)) continue;
      if (mounts.get(step) === "read") return;
      if (step !== path && isOutOfBounds(step)) return;
      const found = look(step);
      if (found?.isSymlink) return void watched.set(step, Deno.readLinkSync(step));
      if (step === path || !found?.isDirectory) return mount(step, step === path ? kind : "read", found ?? make(step));
      mount(step, "write", found);
    }
  }

  const isProtected = (path: string) => bounds.protected.some((root) => within(root, path));
  const workTrees = new Set<string>();
  for (const root of bounds.writable) {
    if (isProtected(root)) {
      mount(root, "read");
      continue;
    }
    mount(root, "write", look(root) ?? (bounds.granted?.includes(root) ? make(root) : undefined));
    // A folder that was made for a grant is the agent's own, with any repository in it.
    if (look(root)?.isDirectory && !look(`${root}/.git`) && !placeholders.has(root)) {
      missingRepositories.push(`${root}/.git`);
    }
    for (const folder of [...repositoriesAbove(root), root, ...nested(root)]) workTrees.add(folder);
  }
  const { paths, absent, gitDirs } = gitLayoutOf([...workTrees], (path) => !isOutOfBounds(path));
  const configs = gitDirs.map((gitDir) => `${gitDir}/config`).filter((path) =>
    !isProtected(path) && !isOutOfBounds(path)
  );
  for (const path of absent) if (!isOutOfBounds(path)) watched.set(path, undefined);
  for (const path of [...bounds.protected, ...paths].sort()) if (!isOutOfBounds(path)) pin(path, "read");
  for (const path of bounds.exposed) {
    const isHidden = bounds.hidden.some((hidden) => within(hidden, path));
    if (isOutOfBounds(path) && (isHidden || !isShown(path))) {
      mount(path, "show", look(path) ?? (isHidden ? make(path) : undefined));
    }
  }
  for (const path of bounds.hidden.filter(isShown)) {
    const isInTheOpen = bounds.protected.includes(path) && bounds.writable.some((root) => within(root, path));
    const info = look(path) ?? (isInTheOpen ? make(path) : undefined);
    if (info && !info.isSymlink) {
      pin(path, "read");
      mount(path, info.isDirectory ? "hide-folder" : "hide-file", info);
    }
  }
  return { mounts, watched, missingRepositories, gitDirs, configs, stamp: JSON.stringify([identities, [...watched]]) };
}

export type Restorable = Pick<Layout, "watched" | "missingRepositories" | "gitDirs">;

/** Puts back what a command changed, and says what that was. What it left there is renamed, not lost. */
export function restore({ watched, missingRepositories, gitDirs }: Restorable): string[] {
  const restored = [...watched].flatMap(([path, target]) => {
    const info = look(path);
    if (target === undefined ? !info : info?.isSymlink && Deno.readLinkSync(path) === target) return [];
    if (info) setAside(path);
    if (target !== undefined) Deno.symlinkSync(target, path);
    return path;
  });
  const modules = new Set([...gitDirs, ...missingRepositories].flatMap(modulesIn)).difference(new Set(gitDirs));
  return [
    ...restored,
    ...missingRepositories.flatMap((git) => makeInert(git)),
    ...[...modules].flatMap((git) => makeInert(git, true)),
  ];
}

export function clear(placeholders: Set<string>): void {
  for (const path of [...placeholders].reverse()) {
    try {
      if (look(path)?.isDirectory) Deno.removeSync(path);
    } catch {
      // It is in use now.
    }
  }
  placeholders.clear();
}
