/** The two ways to start a checkout. Each leaves a folder with a `.git` that is at the right commit, and no files. */
import { loadWorktrees, realPath, resolvePath } from "../../../kernel/boot/mod.ts";
import { unlessMissing } from "../../../lib/files/mod.ts";
import { git } from "./_git.ts";

export interface Started {
  base: string;
  gitDir: string;
}

/**
 * A checkout of the user's own repository, which borrows its objects and has a copy of its config and its refs. A linked
 * worktree would share the refs: tasks would pop each other's stashes, and the user's.
 */
export async function borrow(top: string, folder: string, ref = "HEAD"): Promise<Started> {
  const { refuseOwnFilters } = await loadWorktrees();
  const [base, common, refs] = await Promise.all([
    commitOf(top, ref).then((commit) => commit ?? missing(ref)),
    git(top, ["rev-parse", "--git-common-dir"]).then((path) => realPath(resolvePath(top, path))),
    git(top, ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"]),
    refuseOwnFilters(top),
  ]);
  const gitDir = `${folder}/.git`;
  for (const inner of ["objects/info", "refs"]) Deno.mkdirSync(`${gitDir}/${inner}`, { recursive: true });
  Deno.writeTextFileSync(`${gitDir}/objects/info/alternates`, `${common}/objects\n`);
  Deno.writeTextFileSync(`${gitDir}/packed-refs`, refs && `${refs}\n`);
  Deno.writeTextFileSync(`${gitDir}/HEAD`, `${base}\n`);
  for (const name of ["config", "shallow"]) {
    unlessMissing(() => Deno.copyFileSync(`${common}/${name}`, `${gitDir}/${name}`));
  }
  // These say where the other repository keeps its own things. Git fails on one that is not set.
  for (const key of ["core.bare", "core.worktree", "core.sparseCheckout", "extensions.refStorage"]) {
    await git(top, ["config", `--file=${gitDir}/config`, "--unset-all", key]).catch(() => {});
  }
  return { base, gitDir };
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
  return { base, gitDir: `${folder}/.git` };
}

function commitOf(folder: string, ref: string): Promise<string | undefined> {
  return git(folder, ["rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`]).catch(() =>
    undefined
  );
}

function missing(ref: string): never {
  throw new Error(`it has no branch, tag or commit "${ref}".`);
}
