/** `--worktree`: a run in a git work tree and on a branch of its own. */
import { TenonError } from "tenon";
import { quote, realPath } from "./paths.ts";

/** A folder that was copied, and not cloned, brings its author's hooks and config. */
const INERT = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];
const GIT_LFS = /^git-lfs (filter-process|clean|smudge)( --skip)?( --)?( %f)?$/;

export interface Worktree {
  /** The same place in it that the run was started from. */
  cwd: string;
  /** For the user, if it lacks something that they may expect. */
  caveat?: string;
  /** Removes it if nothing has changed, and says what became of it. */
  leave(): Promise<string>;
}

export async function addWorktree(from: string, home: string): Promise<Worktree> {
  const { top, prefix, start } = await repositoryOf(from);
  const id = crypto.randomUUID().slice(0, 8);
  const branch = `tenon/${id}`;
  const folder = `${worktreesIn(home)}/${top.split("/").at(-1)}-${id}`;
  const [changes] = await Promise.all([
    statusOf(top),
    git(top, "worktree", "add", "--quiet", "--no-track", "-b", branch, folder, start),
  ]);
  const cwd = `${folder}/${prefix}`.replace(/\/$/, "");
  Deno.mkdirSync(cwd, { recursive: true });

  async function leave(): Promise<string> {
    const [head, ref] = (await git(folder, "rev-parse", "HEAD", "--abbrev-ref", "HEAD")).split("\n");
    const uncommitted = await statusOf(folder);
    // An ignored file may be somebody's result, too.
    const isUnchanged = head === start && ref === branch && !uncommitted && !await statusOf(folder, "--ignored");
    if (isUnchanged && await git(top, "worktree", "remove", folder).then(() => true, () => false)) {
      await git(top, "branch", "--delete", "--force", branch);
      return "Nothing changed, so the worktree and its branch were removed.";
    }
    const where = ref === "HEAD" ? `at the commit ${head.slice(0, 12)}` : `on the branch ${ref}`;
    return `The work is ${where}${uncommitted ? ", with changes not yet committed," : ""} in ${folder}\n` +
      `  Go on:   tenon -C ${quote(cwd)} --continue\n  Remove:  git worktree remove ${quote(folder)}`;
  }
  return {
    cwd,
    leave,
    caveat: changes && "The worktree starts from your last commit, without your uncommitted changes.",
  };
}

/** The top of the work tree, the way from there to `folder`, and the commit that it is at. */
export async function repositoryOf(folder: string): Promise<{ top: string; prefix: string; start: string }> {
  const facts = await git(folder, "rev-parse", "--show-toplevel", "--show-prefix", "--verify", "HEAD").catch(
    (error) => {
      throw new TenonError("USAGE", `--worktree needs a git repository with a commit: ${error.message}`);
    },
  );
  const [top, prefix, start] = facts.split("\n");
  await refuseOwnFilters(top);
  return { top, prefix, start };
}

/** Git would run them outside the sandbox, and without them it might check out the wrong content. */
export async function refuseOwnFilters(top: string): Promise<void> {
  const listed = await git(top, "config", "--null", "--show-scope", "--list");
  for (const [, scope, key, command] of listed.matchAll(/([^\0]*)\0([^\0\n]*)\n?([^\0]*)\0/g)) {
    const isOwn = scope === "local" || scope === "worktree";
    if (!isOwn || !/^filter\..*\.(clean|smudge|process)$/.test(key) || GIT_LFS.test(command)) continue;
    throw new TenonError(
      "USAGE",
      `--worktree would run ${key} of this repository's own config outside the sandbox. ` +
        "If you set that up, move it to your own with git config --global.",
    );
  }
}

/** Makes the one folder of Tenon's home in which the sandbox lets an agent work. */
export function worktreesIn(home: string): string {
  Deno.mkdirSync(`${home}/worktrees`, { recursive: true, mode: 0o700 });
  return `${realPath(home)}/worktrees`;
}

/** It does not look inside submodules, where git would obey a config that the agent may have written. */
export function statusOf(folder: string, ...flags: string[]): Promise<string> {
  return git(folder, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty", ...flags);
}

export async function git(folder: string, ...args: string[]): Promise<string> {
  return new TextDecoder().decode(await gitBytes(["-C", folder, ...args])).trimEnd();
}

export async function gitBytes(args: string[], options?: Deno.CommandOptions): Promise<Uint8Array> {
  const { success, stdout, stderr } = await new Deno.Command("git", { args: [...INERT, ...args], ...options }).output();
  if (!success) throw new TenonError("GIT_FAILED", new TextDecoder().decode(stderr).trimEnd());
  return stdout;
}
