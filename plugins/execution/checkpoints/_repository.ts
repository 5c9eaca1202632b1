/** The workspace's repository, which may lie outside it, and may be shared with other work trees. */
import { within } from "../../../kernel/boot/mod.ts";
import { type Checkout, otherWorkTrees } from "../../policy/sandbox/mod.ts";
import { isOutside, parentOf, repositoryOf } from "./_entries.ts";
import type { Store } from "./_store.ts";

/** What the main work tree keeps to itself in the folder that all share. */
const MAIN_TREES_OWN = /^\/(index$|[A-Z_]+$|logs\/HEAD$|rebase-|sequencer|modules\/)/;

/** Its folder, if that is to be scanned besides `root`. One that a command has ruined is known from before. */
export function outerRepository(store: Store, root: string, checkout?: Checkout): string | undefined {
  if (checkout) {
    return !within(root, checkout.commonDir) && repositoryOf(checkout.commonDir) ? checkout.commonDir : undefined;
  }
  const wasListed = (path: string) => store.entriesIn(path) && store.entry(path)?.stamp !== undefined;
  for (const [path] of store.allEntries()) {
    if (isOutside(path) && repositoryOf(path) && wasListed(path) && !wasListed(parentOf(path))) return path;
  }
}

/** Tells the real paths that are another work tree's to change: its index, its HEAD and its branch. */
export function othersTest(checkout: Checkout, root: string): (real: string) => boolean {
  const { commonDir } = checkout;
  const others = otherWorkTrees(checkout, root);
  return (real) =>
    others.some(({ gitDir, ref }) =>
      [`${commonDir}/${ref}`, `${commonDir}/logs/${ref}`].includes(real) ||
      (within(gitDir, real) && (gitDir !== commonDir || MAIN_TREES_OWN.test(real.slice(gitDir.length))))
    );
}
