/** Where Tenon's own code is, which differs between a checkout and the single file. */
import { flagFor, KINDS } from "./grants.ts";
import type { Permissions } from "./mod.ts";
import { pathOf } from "./paths.ts";

const BUNDLED = import.meta.url.endsWith(".js");
const ROOT = new URL(BUNDLED ? "./" : "../../", import.meta.url);

/**
 * The URL of a module that is started rather than imported, such as a worker, given its path in the project. Pass a
 * literal: the build finds these calls and bundles each module that they name.
 */
export function entryUrl(path: `${string}.ts`): URL {
  return new URL(BUNDLED ? bundledName(path) : path, ROOT);
}

/** Every file of the bundle lies in its root, so that each finds the others. */
export function bundledName(path: string): string {
  return path.replaceAll("/", "-").replace(/ts$/, "js");
}

/** The checkout; or the cache that holds the unpacked bundle and its runtime; or the compiled file itself. */
export function codeFolder(): string {
  if (Deno.build.standalone) return Deno.execPath();
  return pathOf(BUNDLED ? new URL("..", ROOT) : ROOT);
}

/** The checkout that this code is or was built from, if this machine has it. */
export function checkout(): string | undefined {
  if (!BUNDLED) return codeFolder();
  try {
    const folder = Deno.readTextFileSync(new URL("checkout.txt", ROOT));
    return Deno.statSync(`${folder}/mod.ts`) && folder;
  } catch {
    return undefined;
  }
}

/** What to tell another process. The compiled file roots its modules under `TMPDIR`, which may differ there. */
export function fileNameOf(entry: URL): string {
  return entry.pathname.slice(entry.pathname.lastIndexOf("/") + 1);
}

/** The first argument with which the compiled file runs another entry in place of the program. */
export const RUN_ENTRY = "--run-entry";

/**
 * The command line that starts an entry as a process, with all permissions or only `permissions`. Arguments added to it
 * arrive at the end of `Deno.args`. The compiled file takes no Deno flags, so it uses a scoped worker instead.
 */
export function entryCommand(entry: URL, permissions?: Permissions): string[] {
  if (Deno.build.standalone) {
    return [Deno.execPath(), RUN_ENTRY, JSON.stringify({ name: fileNameOf(entry), permissions })];
  }
  const granted = KINDS.filter((kind) => permissions?.[kind] === true || permissions?.[kind]?.length);
  return [
    ...[Deno.execPath(), "run", "--quiet", "--no-prompt", "--no-remote", "--unstable-raw-imports"],
    ...BUNDLED ? ["--no-config", "--no-lock", "--no-npm"] : [`--config=${pathOf(ROOT)}/deno.json`, "--cached-only"],
    ...permissions ? granted.map((kind) => flagFor(kind, permissions[kind])) : ["-A"],
    ...permissions?.memoryMb ? [`--v8-flags=--max-old-space-size=${permissions.memoryMb}`] : [],
    pathOf(entry),
  ];
}

/** What such a process needs in its environment, and must be able to read, in order to start. */
export function entryNeeds(): { env: Record<string, string>; read: string[] } {
  const get = (name: string) => Deno.env.get(name);
  const caches = Deno.build.os === "darwin" ? `${get("HOME")}/Library/Caches` : `${get("HOME")}/.cache`;
  const cache = get("DENO_DIR") ?? `${get("XDG_CACHE_HOME") ?? get("LOCALAPPDATA") ?? caches}/deno`;
  return {
    env: { DENO_DIR: cache, DENO_NO_UPDATE_CHECK: "1", DENO_DISABLE_NODE_SHIM: "1", NO_COLOR: "1" },
    read: [Deno.execPath(), codeFolder(), ...BUNDLED ? [] : [cache]],
  };
}

/**
 * Deno keeps the packed form's compiled code in SQLite and never folds the write-ahead log back in, so every later start
 * would replay megabytes of it. Failing to do so costs only that time.
 */
export async function tidyCodeCache(): Promise<void> {
  if (!BUNDLED) return;
  const file = `${pathOf(ROOT)}/.deno/v8_code_cache_v2`;
  try {
    if (Deno.statSync(`${file}-wal`).size === 0) return;
    new (await import("node:sqlite")).DatabaseSync(file).exec("PRAGMA wal_checkpoint(TRUNCATE)");
  } catch { /* Another form of Tenon, or another process has it open. */ }
}
