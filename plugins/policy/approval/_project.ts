/** Which project a folder belongs to. A repository's subfolders and linked worktrees are all one. */
import { realPath } from "../../../kernel/boot/mod.ts";
import { checkoutOf, workTreeAt } from "../sandbox/mod.ts";

/** Real paths. Outside a repository, and on another machine, all three are the working folder. */
export interface Place {
  cwd: string;
  /** The top of the work tree. */
  top: string;
  /** The top of the repository's main work tree. */
  project: string;
  isRemote: boolean;
  /** For a task of a batch, where that was started. A task's own folder must not move a rule off what it guards. */
  started?: Place;
}

export function placeOf(folder: string, isRemote: boolean): Place {
  if (isRemote) return { cwd: folder, top: folder, project: folder, isRemote };
  const cwd = realPath(folder);
  const top = workTreeAt(cwd) ?? cwd;
  const { gitDir, commonDir } = checkoutOf(cwd) ?? {};
  return { cwd, top, project: gitDir === commonDir ? top : commonDir!.replace(/\/\.git$/, ""), isRemote };
}
