/** Git runs what its hooks and config name, outside any sandbox, as soon as the user's prompt or editor asks it. */
import { realPath, resolvePath, within } from "../../../kernel/boot/mod.ts";
import { type Repository, settingsNamed } from "../../../lib/git/mod.ts";
import { list, look } from "./_entries.ts";
import { repositoriesAbove, repositoryAt } from "./_repositories.ts";

const HOOK_NAME = /^(applypatch|commit|fsmonitor|p4|post|pre|prepare|proc|push|reference|sendemail)-[\w-]+$|^update$/;

export interface Controls {
  /** To keep unwritable. A folder among them need not exist. */
  paths: string[];
  /** Files that git would read if they were made, and that it cannot run with a folder in the place of. */
  absent: string[];
}

/** What decides which programs git runs in a repository, when it works in `workTree`. */
export function controlsOf(repository: Repository, workTree: string): Controls {
  const { gitDir, commonDir, configFiles, includedFiles } = repository;
  const named = (key: string) => settingsNamed(repository, key).map(({ value }) => resolvePath(workTree, value));
  const pointers = [`${gitDir}/commondir`, `${gitDir}/gitdir`];
  const hookFolders = [...look(commonDir)?.isDirectory ? [`${commonDir}/hooks`] : [], ...named("core.hookspath")];
  const paths = [
    ...[...pointers, ...configFiles].filter(look),
    ...named("core.fsmonitor").filter((path) => look(path)?.isFile),
    ...hookFolders.flatMap((hooks) => hooksIn(hooks, workTree)),
  ];
  const ownConfig = settingsNamed(repository, "extensions.worktreeconfig").length ? [`${gitDir}/config.worktree`] : [];
  const sought = [...look(gitDir)?.isDirectory ? [`${gitDir}/commondir`, ...ownConfig] : [], ...includedFiles];
  return {
    paths: [...new Set(paths.flatMap((path) => [path, realPath(path)]))],
    absent: sought.filter((path) => !look(path)),
  };
}

/** Tells whether a real path is among the controls of a repository that it lies in. It looks at each folder once. */
export function gitControlTest(): (path: string) => boolean {
  const byFolder = new Map<string, string[]>();
  const byRepository = new Map<string, string[]>();
  const ofRepository = (folder: string) =>
    byRepository.getOrInsertComputed(folder, () => Object.values(controlsOf(repositoryAt(folder), folder)).flat());
  return (path) =>
    byFolder.getOrInsertComputed(
      path.slice(0, path.lastIndexOf("/")),
      () => repositoriesAbove(path).flatMap(ofRepository),
    )
      .some((control) => within(control, path));
}

/** A folder of hooks, and the scripts that links in it lead to. */
function hooksIn(hooks: string, workTree: string): string[] {
  const entries = list(hooks).filter(({ name }) => HOOK_NAME.test(name));
  // The work tree itself has to stay writable.
  if (within(hooks, workTree)) return entries.map(({ name }) => `${hooks}/${name}`);
  const links = entries.filter(({ isSymlink }) => isSymlink).map(({ name }) => `${hooks}/${name}`);
  // Husky's hooks in `.husky/_` run the scripts of the same names in `.husky`.
  const above = resolvePath(hooks, "..");
  return [
    hooks.endsWith("/_") && above !== workTree ? above : hooks,
    ...links.filter((link) => look(realPath(link))?.isFile),
  ];
}
