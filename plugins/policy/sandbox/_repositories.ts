/** Finding the git repositories in and around a folder, on this machine. */
import { realPath, resolvePath, within } from "../../../kernel/boot/mod.ts";
import { pacer } from "../../../lib/abort/mod.ts";
import { readGitDir, type Reading, readRepository, type Repository, settingsNamed } from "../../../lib/git/mod.ts";
import { userHome } from "../../../lib/settings/mod.ts";
import { list, look } from "./_entries.ts";

/** How many folders are looked through for repositories. A home folder may have millions. */
export const MAX_FOLDERS = 100_000;

/** The folders under `root` that hold a `.git`, nearest first. */
export async function nestedRepositories(root: string): Promise<{ found: string[]; isComplete: boolean }> {
  const folders = [root];
  const found: string[] = [];
  const pace = pacer();
  for (const [index, folder] of folders.entries()) {
    if (index === MAX_FOLDERS) return { found, isComplete: false };
    await pace();
    for (const { name, isDirectory } of list(folder)) {
      if (name === ".git" && index > 0) found.push(folder);
      else if (isDirectory && name !== ".git" && name !== "node_modules") folders.push(`${folder}/${name}`);
    }
  }
  return { found, isComplete: true };
}

/** The repositories that `path` lies in, outermost first. */
export function repositoriesAbove(path: string): string[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index)).filter((above) => look(`${above}/.git`));
}

/** The top of the work tree that `folder` lies in. One that holds the user's whole home is no project's. */
export function workTreeAt(folder: string): string | undefined {
  const top = repositoriesAbove(`${folder}/`).at(-1);
  return top && !within(top, realPath(userHome())) ? top : undefined;
}

/** Real paths. */
export interface Checkout {
  workTree: string;
  gitDir: string;
  commonDir: string;
}

/**
 * The repository that work in `folder` is committed to. A `.git` file can name any folder, so that one must name the
 * work tree in turn.
 */
export function checkoutOf(folder: string): Checkout | undefined {
  const workTree = workTreeAt(folder);
  if (!workTree) return undefined;
  const git = `${workTree}/.git`;
  if (look(git)?.isDirectory) return look(`${git}/HEAD`) && { workTree, gitDir: git, commonDir: git };

  const repository = repositoryAt(workTree);
  const [gitDir, commonDir] = [repository.gitDir, repository.commonDir].map(realPath);
  const isLinked = resolvePath(gitDir, "..") === `${commonDir}/worktrees` && linkedWorkTree(gitDir) === workTree;
  const isSubmodule = gitDir === commonDir && realPath(workTreeSetIn(repository)) === workTree;
  return (isLinked || isSubmodule) && look(`${commonDir}/objects`) ? { workTree, gitDir, commonDir } : undefined;
}

/** Real paths. Outside a repository, all three are the working folder. */
export interface Location {
  cwd: string;
  /** The top of the work tree. */
  top: string;
  /** The top of the repository's main work tree. */
  project: string;
}

/** Which project a folder belongs to. A repository's subfolders and linked worktrees are all one. */
export function locationOf(folder: string): Location {
  const cwd = realPath(folder);
  const { workTree: top = workTreeAt(cwd) ?? cwd, gitDir, commonDir } = checkoutOf(cwd) ?? {};
  return { cwd, top, project: gitDir === commonDir ? top : commonDir!.replace(/\/\.git$/, "") };
}

/** The work tree that a folder in `worktrees/` belongs to. */
export function linkedWorkTree(gitDir: string): string | undefined {
  const named = textIn(`${gitDir}/gitdir`)?.trim();
  return named && realPath(resolvePath(gitDir, `${named}/..`));
}

/** The repository's work trees that lie outside `folder` and do not hold it: each one's own folder, and its branch. */
export function otherWorkTrees({ gitDir, commonDir }: Checkout, folder: string): { gitDir: string; ref?: string }[] {
  const linked = list(`${commonDir}/worktrees`).map(({ name }) => `${commonDir}/worktrees/${name}`);
  return [commonDir, ...linked].filter((other) => other !== gitDir && !within(folder, linkedWorkTree(other) ?? "/"))
    .map((gitDir) => ({ gitDir, ref: textIn(`${gitDir}/HEAD`)?.match(/^ref: (.*)/)?.[1] }));
}

/** A submodule's repository names its work tree. */
export function workTreeSetIn(repository: Repository): string {
  return resolvePath(repository.gitDir, settingsNamed(repository, "core.worktree").at(-1)?.value ?? ".");
}

/** The repositories of the submodules that are kept in `gitDir`, at any depth. A submodule's name may hold slashes. */
export function modulesIn(gitDir: string): string[] {
  const under = (folder: string): string[] =>
    list(folder).filter(({ isDirectory }) => isDirectory).flatMap(({ name }) => {
      const path = `${folder}/${name}`;
      return look(`${path}/config`)?.isFile ? [path, ...modulesIn(path)] : under(path);
    });
  return look(`${gitDir}/modules`) ? under(`${gitDir}/modules`) : [];
}

export function repositoryAt(workTree: string): Repository {
  return readHere(readRepository(workTree, { home: userHome(), env: Deno.env.get }));
}

export function repositoryIn(gitDir: string): Repository {
  return readHere(readGitDir(gitDir, { home: userHome(), env: Deno.env.get }));
}

function readHere<T>(reading: Reading<T>): T {
  let step = reading.next();
  while (!step.done) step = reading.next(textIn(step.value));
  return step.value;
}

function textIn(path: string): string | undefined {
  try {
    return look(path) && Deno.statSync(path).isFile ? Deno.readTextFileSync(path) : undefined;
  } catch {
    return undefined;
  }
}
