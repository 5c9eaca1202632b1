/**
 * The URL of a module that is started rather than imported, such as a worker, given its path in the project. Pass a
 * literal: the build finds these calls and bundles each module that they name.
 */
export function entryUrl(path: `${string}.ts`): URL {
  const bundled = import.meta.url.endsWith(".js");
  return new URL(bundled ? path.replace(/ts$/, "js") : `../../${path}`, import.meta.url);
}
