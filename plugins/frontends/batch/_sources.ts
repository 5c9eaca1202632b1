/** The two ways to start a checkout. Each leaves a folder with a `.git` that is at the right commit, and no files. */
import { realPath, resolvePath } from "../../../kernel/boot/mod.ts";
import { git } from "./_git.ts";

export interface Started {
  base: string;
  /** Where its `HEAD` and index are. */
  gitDir: string;
  /** Where its objects and config are. */
  commonDir: string;
}

/** Git fails on a worktree that another git has half made or half removed. */
let lastChange: Promise<unknown> = Promise.resolve();
function inTurn<T>(change: () => Promise<T>): Promise<T> {
  const result = lastChange.then(change);
  lastChange = result.catch(() => {});
  return result;
}

export async function addWorktree(top: string, folder: string, ref = "HEAD"): Promise<Started> {
  const base = await commitOf(top, ref) ?? missing(ref);
  const commonDir = realPath(resolvePath(top, await git(top, ["rev-parse", "--git-common-dir"])));
  await inTurn(() => git(top, ["worktree", "add", "--quiet", "--force", "--no-checkout", "--detach", folder, base]));
  const gitDir = resolvePath(folder, Deno.readTextFileSync(`${folder}/.git`).replace(/^gitdir: |\n$/g, ""));
  return { base, gitDir, commonDir };
}

/** Drops the entry, if there is one, of a worktree whose folder is gone. */
export async function forgetWorktree(top: string, folder: string): Promise<void> {
  await inTurn(() => git(top, ["worktree", "remove", "-ff", folder])).catch(() => {});
}

export async function clone(source: string, folder: string, ref = "HEAD", signal: AbortSignal): Promise<Started> {
  const flags = ["--quiet", "--no-checkout", "--no-local", "--template=", "--origin=origin"];
  await git(resolvePath(folder, ".."), ["clone", ...flags, "--", source, folder], { signal });
  // Such as refs/pull/1/head, which a clone leaves out.
  const fetched = () =>
    git(folder, ["fetch", "--quiet", "--no-recurse-submodules", "--", "origin", ref], { signal })
      .then(() => commitOf(folder, "FETCH_HEAD"), () => undefined);
  const base = await commitOf(folder, ref) ?? await commitOf(folder, `origin/${ref}`) ?? await fetched() ??
    missing(ref);
  await git(folder, ["update-ref", "--no-deref", "HEAD", base]);
  return { base, gitDir: `${folder}/.git`, commonDir: `${folder}/.git` };
}

function commitOf(folder: string, ref: string): Promise<string | undefined> {
  return git(folder, ["rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`]).catch(() =>
    undefined
  );
}

function missing(ref: string): never {
  throw new Error(`it has no branch, tag or commit "${ref}".`);
}
