/** Packages: the bundles and Claude Code plugins that `tenon plugin add` has installed. */
import { denoAllows, type LayerSource } from "../../../kernel/boot/mod.ts";
import { unlessMissing } from "../../../lib/files/mod.ts";

/** One layer for each package, in the order that they were added. A copy that has changed stops the boot. */
export const packageLayers: LayerSource = async ({ home }, _warn, onFile) => {
  const index = indexIn(home);
  onFile(index);
  if (denoAllows("read", index) && !isThere(index)) return [];
  return (await import("./_layers.ts")).installedLayers(home, onFile);
};

/** The file that lists the packages. Their copies lie beside it. */
export function indexIn(home: string): string {
  return `${home}/packages/installed.json`;
}

function isThere(path: string): boolean {
  try {
    return !!unlessMissing(() => Deno.statSync(path));
  } catch (error) {
    // Reading it will name any other problem.
    return !(error instanceof Deno.errors.NotADirectory);
  }
}
