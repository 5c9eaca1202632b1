/** Which project a folder belongs to. A repository's subfolders and linked worktrees are all one. */
import { realPath, resolvePath } from "../../../kernel/boot/mod.ts";
import { userHome } from "../../../lib/settings/mod.ts";

/** Real paths. Outside a repository, and on another machine, all three are the working folder. */
export interface Place {
  cwd: string;
  /** The top of the work tree. */
  top: string;
  /** The top of the repository's main work tree. */
  project: string;
  isRemote: boolean;
}

export function placeOf(folder: string, isRemote: boolean): Place {
  const cwd = isRemote ? folder : realPath(folder);
  const top = isRemote ? undefined : topOf(cwd);
  return { cwd, top: top ?? cwd, project: top ? mainTreeOf(top) : cwd, isRemote };
}

/** A repository of dotfiles does not make one project of all that the user has. */
function topOf(folder: string): string | undefined {
  const parent = resolvePath(folder, "..");
  if (folder === parent || folder === realPath(userHome())) return undefined;
  return ifReadable(() => Deno.lstatSync(`${folder}/.git`)) ? folder : topOf(parent);
}

/** The repository must name the worktree in return, or a `.git` file could claim the rules of any other project. */
function mainTreeOf(top: string): string {
  const link = ifReadable(() => Deno.readTextFileSync(`${top}/.git`))?.match(/^gitdir: (.*)/)?.[1];
  if (!link) return top;
  const gitDir = realPath(resolvePath(top, link.trim()));
  const main = /^(.+?)(\/\.git)?\/worktrees\/[^/]+$/.exec(gitDir)?.[1];
  const backLink = main && ifReadable(() => Deno.readTextFileSync(`${gitDir}/gitdir`));
  return backLink && realPath(resolvePath(gitDir, `${backLink.trim()}/..`)) === top ? main : top;
}

function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
