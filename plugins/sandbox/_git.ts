/** Git runs what its hooks and config name, outside any sandbox, as soon as the user's prompt or editor asks it. */
import { list, look, setAside } from "./_entries.ts";

/** How far repositories inside a writable folder are looked for. */
const [MAX_DEPTH, MAX_FOLDERS] = [3, 2000];
const SKIPPED = /^(\.|node_modules$)/;

/** All that `git init`, `git clone` and `git remote add` write, by section. None of it names a program. */
const PLAIN: Record<string, string> = {
  core: "repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks",
  extensions: "objectformat|refstorage",
  user: "name|email",
  remote: "url|fetch",
  branch: "remote|merge",
};

/** The folders under `root` that hold a `.git`, nearest first. */
export function nestedRepositories(root: string): string[] {
  const folders = [{ path: root, depth: 0 }];
  for (const { path, depth } of folders) {
    if (depth === MAX_DEPTH || folders.length >= MAX_FOLDERS) break;
    for (const { name, isDirectory } of list(path)) {
      if (isDirectory && !SKIPPED.test(name)) folders.push({ path: `${path}/${name}`, depth: depth + 1 });
    }
  }
  return folders.slice(1).map(({ path }) => path).filter((path) => look(`${path}/.git`));
}

/** What to keep unwritable in the repository at `folder`. */
export function controlsOf(folder: string): string[] {
  const git = `${folder}/.git`;
  const info = look(git);
  if (!info?.isDirectory) return info ? [git] : [];
  const others = ["config", "config.worktree", "commondir", "modules", "worktrees"].map((name) => `${git}/${name}`);
  return [`${git}/hooks`, ...others.filter(look)];
}

/** Takes out of a `.git` that a command has just made whatever would run a program, and says where that was. */
export function disarm(git: string): string[] {
  const info = look(git);
  if (!info) return [];
  if (!info.isDirectory) return [setAside(git)];
  const [hooks, config] = [`${git}/hooks`, `${git}/config`];
  const armed = [`${git}/commondir`, `${git}/config.worktree`].filter(look);
  if (look(hooks)?.isSymlink || list(hooks).some(({ name }) => !name.endsWith(".sample"))) armed.push(hooks);
  const text = look(config)?.isFile ? Deno.readTextFileSync(config) : undefined;
  const plain = plainPart(text ?? "");
  if (look(config) && plain !== text) armed.push(config);
  armed.forEach(setAside);
  if (armed.includes(config)) Deno.writeTextFileSync(config, plain, { createNew: true });
  return armed;
}

function plainPart(config: string): string {
  let keys: string | undefined;
  return config.split("\n").filter((line) => {
    const section = line.match(/^\[(\w+)( "[^"\\]*")?\]$/)?.[1];
    if (section) keys = Object.hasOwn(PLAIN, section) ? PLAIN[section] : undefined;
    return !line || (keys && (section || new RegExp(`^\\t(${keys}) = [^\\\\]*$`).test(line)));
  }).join("\n");
}
