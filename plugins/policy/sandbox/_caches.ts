/**
 * Package caches. Tools fail unless they can write to theirs, yet what a command left in the user's own would run later,
 * in any project and outside the sandbox. So each project has its own: where it can, as a layer over the user's, which
 * is then read in its usual place; else as a folder that the tool's variable names.
 */
import { realPath } from "../../../kernel/boot/mod.ts";
import { userHome } from "../../../lib/settings/mod.ts";
import { digestText } from "../../core/sessions/mod.ts";
import type { Spawner } from "../../machines/subprocess/mod.ts";
import { CACHES, verdictOn } from "./_bounds.ts";
import { list, look } from "./_entries.ts";
import { type Bounds, within } from "./mod.ts";

interface Cache {
  name: string;
  /** From the user's folder. */
  usual?: string;
  variable?: string;
  /** In place of a variable, for Maven. */
  option?: string;
  /** The part of that folder that is the cache. */
  inner?: string;
  /** Its tool can build from it while it is read-only, so an empty one is worse until there is a way to fill it. */
  worksReadOnly?: true;
}

const KNOWN: Cache[] = [
  { name: "npm", usual: ".npm", variable: "npm_config_cache" },
  { name: "yarn", usual: ".cache/yarn" },
  { name: "pip", usual: ".cache/pip", variable: "PIP_CACHE_DIR" },
  { name: "uv", usual: ".cache/uv", variable: "UV_CACHE_DIR" },
  { name: "go-build", usual: ".cache/go-build", variable: "GOCACHE" },
  { name: "go", usual: "go", variable: "GOPATH", inner: "/pkg", worksReadOnly: true },
  { name: "go-modules", variable: "GOMODCACHE", worksReadOnly: true },
  { name: "cargo", usual: ".cargo", variable: "CARGO_HOME", worksReadOnly: true },
  { name: "maven", usual: ".m2/repository", option: "-Dmaven.repo.local=", worksReadOnly: true },
  { name: "gradle", usual: ".gradle", variable: "GRADLE_USER_HOME", worksReadOnly: true },
];
const KEPT_DAYS = 30;

/** The real path of each of the user's caches, by name. It need not exist. */
export function usersCaches(): Map<string, string> {
  const places = new Map<string, string>();
  for (const { name, usual, variable, inner = "" } of KNOWN) {
    const cacheHome = Deno.env.get("XDG_CACHE_HOME") || `${userHome()}/.cache`;
    const byDefault = usual?.startsWith(".cache/") ? cacheHome + usual.slice(6) : usual && `${userHome()}/${usual}`;
    const folder = (variable && Deno.env.get(variable)?.split(":")[0]) || byDefault;
    if (folder?.startsWith("/")) places.set(name, realPath(folder + inner));
  }
  return places;
}

export function cachesOf(home: string, project: string): string {
  return `${realPath(home)}/${CACHES}/${digestText(project)}`;
}

/** Makes the project's folder in Tenon's home. Commands write in its `own`, and never see the rest. */
export function openCaches(home: string, project: string): string {
  const folder = cachesOf(home, project);
  if (!look(`${folder}/own`)) {
    Deno.mkdirSync(`${folder}/own`, { recursive: true, mode: 0o700 });
    lendCargoConfig(`${folder}/own`);
  }
  Deno.utimeSync(folder, new Date(), new Date());
  return folder;
}

/** It may name a mirror. Later the folder is the commands', and nothing outside the sandbox writes in it. */
function lendCargoConfig(own: string): void {
  const config = `${usersCaches().get("cargo")}/config.toml`;
  if (!look(config) || look(`${own}/cargo`)) return;
  Deno.mkdirSync(`${own}/cargo`, { recursive: true });
  Deno.symlinkSync(config, `${own}/cargo/config.toml`);
}

/** The caches of projects in which no command has run for a long time. */
export function staleCaches(home: string): string[] {
  const oldest = Date.now() - KEPT_DAYS * 86_400_000;
  const folders = list(`${home}/${CACHES}`).map(({ name }) => `${home}/${CACHES}/${name}`);
  return folders.filter((folder) => (look(folder)?.mtime?.getTime() ?? Infinity) < oldest);
}

/** Go makes its folders read-only. */
export async function removeCaches(host: Spawner, folders: readonly string[]): Promise<void> {
  if (folders.length === 0) return;
  const argv = ["/bin/sh", "-c", 'chmod -R u+rwX "$@"; rm -rf "$@"', "sh", ...folders];
  const process = await host.spawn({ argv, cwd: "/" }).catch(() => undefined);
  await Promise.all([process?.stdout.cancel(), process?.stderr.cancel(), process?.done]);
}

/** A layer would let commands change their view of all that is in the folder, Tenon's own code perhaps. */
export function canOverlay(bounds: Bounds, path: string): boolean {
  const named = [...bounds.protected, ...bounds.writable, ...bounds.exposed];
  return verdictOn(bounds, "write", path) === "outside" && !named.some((other) => within(path, other));
}

export interface CacheUse {
  bounds: Bounds;
  /** Where the caches go that have no layer. */
  own: string;
  places: ReadonlyMap<string, string>;
  overlays?: ReadonlyMap<string, string>;
  canDownload: boolean;
}

export function cacheVariables(use: CacheUse, inherited: Readonly<Record<string, string>>): Record<string, string> {
  const { bounds, own, places, overlays, canDownload } = use;
  const env: Record<string, string> = {};
  for (const { name, variable, option, worksReadOnly } of KNOWN) {
    const place = places.get(name);
    if (!place || overlays?.has(place) || !verdictOn(bounds, "write", place)) continue;
    const folder = `${own}/${name}`;
    if (worksReadOnly && !canDownload && look(place) && list(folder).every(({ isSymlink }) => isSymlink)) continue;
    if (variable) env[variable] = folder;
    // Maven splits its options at every space.
    else if (option && !/\s/.test(folder)) env.MAVEN_OPTS = `${option}${folder} ${inherited.MAVEN_OPTS ?? ""}`;
  }
  return env;
}
