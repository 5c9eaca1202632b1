/** Where Tenon's own code is, which differs between a checkout and the single file. */
import { pathOf } from "./paths.ts";

const BUNDLED = import.meta.url.endsWith(".js");
const ROOT = new URL(BUNDLED ? "./" : "../../", import.meta.url);

/**
 * The URL of a module that is started rather than imported, such as a worker, given its path in the project. Pass a
 * literal: the build finds these calls and bundles each module that they name.
 */
export function entryUrl(path: `${string}.ts`): URL {
  return new URL(BUNDLED ? path.replace(/ts$/, "js") : path, ROOT);
}

/** The checkout; or the cache that holds the unpacked bundle and its runtime; or the compiled file itself. */
export function codeFolder(): string {
  if (Deno.build.standalone) return Deno.execPath();
  return pathOf(BUNDLED ? new URL("..", ROOT) : ROOT);
}
