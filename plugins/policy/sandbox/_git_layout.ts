/** What must hold still for git to be safe outside the sandbox, while commands commit, branch and add work trees. */
import { realPath, within } from "../../../kernel/boot/mod.ts";
import type { Repository } from "../../../lib/git/mod.ts";
import { list, look, setAside } from "./_entries.ts";
import { plainPart } from "./_git_config.ts";
import { type Controls, controlsOf } from "./_git.ts";
import { linkedWorkTree, modulesIn, repositoryAt, repositoryIn, workTreeSetIn } from "./_repositories.ts";

export interface GitLayout extends Controls {
  /** Each repository's own folder, real, its submodules' included. */
  gitDirs: string[];
}

/** `workTrees` are the user's. Any other work tree in a writable place is the agent's own to change and remove. */
export function gitLayoutOf(workTrees: readonly string[], isWritable: (path: string) => boolean): GitLayout {
  const layout: GitLayout = { paths: [], absent: [], gitDirs: [] };
  const seen = new Set<string>();

  function add(repository: Repository, workTree: string): void {
    const { paths, absent } = controlsOf(repository, workTree);
    layout.paths.push(...paths);
    layout.absent.push(...absent);
    seen.add(realPath(repository.gitDir));
    const commonDir = realPath(repository.commonDir);
    if (isWritable(commonDir) && !layout.gitDirs.includes(commonDir)) layout.gitDirs.push(commonDir);
  }

  for (const workTree of workTrees) {
    const info = look(`${workTree}/.git`);
    if (info) add(repositoryAt(workTree), workTree);
    if (info && !info.isDirectory) layout.paths.push(`${workTree}/.git`);
  }
  for (const module of new Set(layout.gitDirs.flatMap(modulesIn))) {
    if (seen.has(module)) continue;
    const repository = repositoryIn(module);
    add(repository, workTreeSetIn(repository));
  }
  for (const folder of layout.gitDirs.map((gitDir) => `${gitDir}/worktrees`).filter(look)) {
    for (const gitDir of list(folder).map(({ name }) => `${folder}/${name}`)) {
      const workTree = linkedWorkTree(gitDir);
      // One in the private `/tmp` is not to be found here.
      const isAgents = !workTree || isWritable(workTree) || (within("/tmp", workTree) && !look(workTree));
      if (!seen.has(gitDir) && !isAgents) layout.paths.push(gitDir);
    }
  }
  return layout;
}

/** Takes out of a repository that a command has just made whatever would run a program, and says where that was. */
export function makeInert(git: string, isSubmodule = false): string[] {
  const info = look(git);
  if (!info) return [];
  if (!info.isDirectory) return [setAside(git)];
  const [hooks, config] = [`${git}/hooks`, `${git}/config`];
  const unsafe = [`${git}/commondir`, `${git}/config.worktree`].filter(look);
  if (look(hooks)?.isSymlink || list(hooks).some(({ name }) => !name.endsWith(".sample"))) unsafe.push(hooks);
  const text = look(config)?.isFile ? Deno.readTextFileSync(config) : undefined;
  const plain = plainPart(text ?? "", isSubmodule);
  if (look(config) && plain !== text) unsafe.push(config);
  unsafe.forEach(setAside);
  if (unsafe.includes(config)) Deno.writeTextFileSync(config, plain, { createNew: true });
  return unsafe;
}
