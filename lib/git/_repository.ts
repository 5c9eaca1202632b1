import { resolvePath } from "../../kernel/boot/mod.ts";
import { parseConfig, type Setting } from "./_config.ts";

/**
 * Work that yields the path of each file that it needs, and is given its text, or `undefined` if there is none. So a
 * search can run it over SSH, and the sandbox's policy, which cannot wait, on this machine.
 */
export type Reading<T> = Generator<string, T, string | undefined>;

export interface Repository {
  /** Holds this work tree's index. */
  gitDir: string;
  /** Holds what linked work trees share, such as the config and the hooks. */
  commonDir: string;
  /** Git's own folder among the user's settings. */
  userDir: string;
  /** The system's, the user's and the repository's, so the last one stands. Paths have `~` filled in. */
  settings: (Setting & { conditional: boolean })[];
  /** Every file that is or would be read for settings, and those among them that another includes. */
  configFiles: string[];
  includedFiles: string[];
}

export interface User {
  home: string;
  env(name: string): string | undefined;
}

/** Git's own limit. */
const MAX_INCLUDE_DEPTH = 10;

/** The repository whose work tree is `folder`. */
export function* readRepository(folder: string, user: User): Reading<Repository> {
  const redirect = (yield `${folder}/.git`)?.match(/^gitdir: (.*)/)?.[1];
  return yield* readGitDir(resolvePath(folder, redirect?.trim() ?? ".git"), user);
}

export function* readGitDir(gitDir: string, { home, env }: User): Reading<Repository> {
  const commonDir = resolvePath(gitDir, (yield `${gitDir}/commondir`)?.trim() ?? ".");
  const userDir = `${env("XDG_CONFIG_HOME") || `${home}/.config`}/git`;
  const repository: Repository = { gitDir, commonDir, userDir, settings: [], configFiles: [], includedFiles: [] };

  function* load(file: string, conditional: boolean, depth: number): Reading<void> {
    if (depth > MAX_INCLUDE_DEPTH || repository.configFiles.includes(file)) return;
    repository.configFiles.push(file);
    if (depth > 0) repository.includedFiles.push(file);
    for (const { key, value: written } of parseConfig((yield file) ?? "")) {
      const value = written.replace(/^~(?=\/|$)/, () => home);
      repository.settings.push({ key, value, conditional });
      if (!value || (key !== "include.path" && key !== "includeif.path")) continue;
      yield* load(resolvePath(`${file}/..`, value), conditional || key === "includeif.path", depth + 1);
    }
  }

  const chosen = env("GIT_CONFIG_GLOBAL");
  const userFiles = chosen ? [chosen] : [`${userDir}/config`, `${home}/.gitconfig`];
  for (const file of ["/etc/gitconfig", ...userFiles, `${commonDir}/config`, `${gitDir}/config.worktree`]) {
    yield* load(file, false, 0);
  }
  return repository;
}

/** The settings of one key, in order. Those from an `includeIf` are `conditional`: its condition is not evaluated. */
export function settingsNamed({ settings }: Repository, key: string): Repository["settings"] {
  return settings.filter((setting) => setting.key === key);
}
