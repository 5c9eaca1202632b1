/** Git runs what its hooks and config name, outside any sandbox, as soon as the user's prompt or editor asks it. */
import { realPath, resolvePath, within } from "../../../kernel/boot/mod.ts";
import { sleep } from "../../../lib/abort/mod.ts";
import { readRepository, type Repository, settingsNamed } from "../../../lib/git/mod.ts";
import { userHome } from "../../../lib/settings/mod.ts";
import { list, look, setAside } from "./_entries.ts";

/** How many folders are looked through for repositories. A home folder may have millions. */
export const MAX_FOLDERS = 100_000;
const FOLDERS_BETWEEN_PAUSES = 500;
const HOOK_NAME = /^(applypatch|commit|fsmonitor|p4|post|pre|prepare|proc|push|reference|sendemail)-[\w-]+$|^update$/;

/** All that `git init`, `git clone` and `git remote add` write, by section. None of it names a program. */
const PLAIN: Record<string, string> = {
  core: "repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks",
  extensions: "objectformat|refstorage",
  user: "name|email",
  remote: "url|fetch",
  branch: "remote|merge",
};

/** The folders under `root` that hold a `.git`, nearest first. */
export async function nestedRepositories(root: string): Promise<{ found: string[]; isComplete: boolean }> {
  const folders = [root];
  const found: string[] = [];
  for (const [index, folder] of folders.entries()) {
    if (index === MAX_FOLDERS) return { found, isComplete: false };
    if (index % FOLDERS_BETWEEN_PAUSES === FOLDERS_BETWEEN_PAUSES - 1) await sleep(0);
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

export interface Controls {
  /** To keep unwritable. A folder among them need not exist. */
  paths: string[];
  /** Files that git would read if they were made, and that it cannot run with a folder in the place of. */
  absent: string[];
}

/** What decides which programs git runs in the repository at `folder`. */
export function controlsOf(folder: string): Controls {
  const git = `${folder}/.git`;
  const info = look(git);
  if (!info) return { paths: [], absent: [] };
  const repository = read(folder);
  const { commonDir, configFiles, includedFiles } = repository;
  const own = info.isDirectory ? ["commondir", "modules", "worktrees"].map((name) => `${git}/${name}`) : [git];
  const monitors = settingsNamed(repository, "core.fsmonitor").map(({ value }) => resolvePath(folder, value));
  const named = settingsNamed(repository, "core.hookspath").map(({ value }) => resolvePath(folder, value));
  const hookFolders = [...look(commonDir)?.isDirectory ? [`${commonDir}/hooks`] : [], ...named];
  const paths = [
    ...[...own, ...configFiles].filter(look),
    ...monitors.filter((path) => look(path)?.isFile),
    ...hookFolders.flatMap((hooks) => hooksIn(hooks, folder)),
  ];
  return {
    paths: [...new Set(paths.flatMap((path) => [path, realPath(path)]))],
    absent: [...info.isDirectory ? [`${git}/commondir`] : [], ...includedFiles].filter((path) => !look(path)),
  };
}

/** Tells whether a real path is among the controls of a repository that it lies in. It looks at each folder once. */
export function gitControlTest(): (path: string) => boolean {
  const byFolder = new Map<string, string[]>();
  const byRepository = new Map<string, string[]>();
  const ofRepository = (folder: string) =>
    byRepository.getOrInsertComputed(folder, () => Object.values(controlsOf(folder)).flat());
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

function read(folder: string): Repository {
  const reading = readRepository(folder, { home: userHome(), env: (name) => Deno.env.get(name) });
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

/** Takes out of a `.git` that a command has just made whatever would run a program, and says where that was. */
export function makeInert(git: string): string[] {
  const info = look(git);
  if (!info) return [];
  if (!info.isDirectory) return [setAside(git)];
  const [hooks, config] = [`${git}/hooks`, `${git}/config`];
  const unsafe = [`${git}/commondir`, `${git}/config.worktree`].filter(look);
  if (look(hooks)?.isSymlink || list(hooks).some(({ name }) => !name.endsWith(".sample"))) unsafe.push(hooks);
  const text = look(config)?.isFile ? Deno.readTextFileSync(config) : undefined;
  const plain = plainPart(text ?? "");
  if (look(config) && plain !== text) unsafe.push(config);
  unsafe.forEach(setAside);
  if (unsafe.includes(config)) Deno.writeTextFileSync(config, plain, { createNew: true });
  return unsafe;
}

function plainPart(config: string): string {
  let keys: string | undefined;
  return config.split("\n").filter((line) => {
    const section = line.match(/^\[(\w+)( "[^"\\]*")?\]$/)?.[1];
    if (section) keys = Object.hasOwn(PLAIN, section) ? PLAIN[section] : undefined;
    return !line || (keys && (section || new RegExp(`^\\t(${keys}) = [^\\\\]*$`).test(line)));
  }).join("\n");
}
