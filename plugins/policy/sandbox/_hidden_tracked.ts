/**
 * Git cannot diff, add or stash in a work tree where it may not read a tracked file. So commands get a file system
 * monitor, by which every tracked file may have changed except the hidden ones, and the index notes those as clean.
 * Unlike `skip-worktree`, that note binds only a git with this monitor: the user's own still sees their changes.
 */
import { quote } from "../../../kernel/boot/mod.ts";
import { setDeadline } from "../../../lib/abort/mod.ts";
import type { Spawner, SpawnSpec } from "../../machines/subprocess/mod.ts";
import { look } from "./_entries.ts";
import type { Layout } from "./_layout.ts";
import { repositoryAt, workTreeAt } from "./_repositories.ts";

type Variables = Record<string, string>;

/** Linux starts no program with a variable of over 128 KiB. */
const MAX_MONITOR_LENGTH = 30_000;
/** No command can be cancelled while this runs, and git may never end. */
const PATIENCE_MS = 3000;
/** Its arguments are pathspecs. It writes the index only if it must, and succeeds if a file is noted as clean. */
const NOTE = `git ls-files -f -- "$@" | grep -q ^H &&
  git ls-files -z -- "$@" | git update-index -z --fsmonitor-valid --stdin
git ls-files -f -- "$@" | grep -q ^h`;

/** What was last done for each sandbox, and to which versions of the indexes. */
const noted = new WeakMap<Spawner, { stamp: string; variables: Promise<Variables> }>();

/** The variables that a command in `sandbox` needs for that, on top of `env`. Most need none. */
export function monitorVariables(sandbox: Spawner, { mounts }: Layout, env: Variables): Promise<Variables> | undefined {
  const hidden = [...mounts].flatMap(([path, kind]) => kind.startsWith("hide") ? path : []);
  const byWorkTree = Map.groupBy(hidden, (path) => workTreeAt(path.slice(0, path.lastIndexOf("/"))) ?? "");
  byWorkTree.delete("");
  if (byWorkTree.size === 0) return undefined;

  // The user's git drops the notes whenever it replaces an index.
  const indexes = Array.from(byWorkTree.keys(), (top) => look(`${repositoryAt(top).gitDir}/index`));
  const stamp = JSON.stringify([indexes.map((info) => [info?.ino, info?.mtime]), env.GIT_CONFIG_COUNT]);
  if (noted.get(sandbox)?.stamp !== stamp) noted.set(sandbox, { stamp, variables: note(sandbox, byWorkTree, env) });
  return noted.get(sandbox)!.variables;
}

async function note(sandbox: Spawner, byWorkTree: Map<string, string[]>, env: Variables): Promise<Variables> {
  const needy = new Map<string, string[]>();
  for (const [top, paths] of byWorkTree) {
    const variables = variablesFor(new Map([[top, paths]]), env);
    const argv = ["/bin/sh", "-c", NOTE, "sh", ...paths.map((path) => `:(literal)${path}`)];
    if (variables && await succeeds(sandbox, { argv, cwd: top, env: variables })) needy.set(top, paths);
  }
  return needy.size > 0 ? variablesFor(needy, env) ?? {} : {};
}

function variablesFor(byWorkTree: Map<string, string[]>, env: Variables): Variables | undefined {
  const cases = Array.from(byWorkTree, ([top, paths]) => {
    const excluded = paths.map((path) => quote(`:(exclude,literal)${path.slice(top.length + 1)}`)).join(" ");
    return `${quote(top)}) printf 'tenon\\0'; exec git -c core.fsmonitor= ls-files -z -- ${excluded};;`;
  });
  // In any other repository it fails, and git then looks at every file. Git appends arguments, which `:` ignores.
  const monitor = `case $(pwd -P) in ${cases.join(" ")} *) exit 1;; esac; :`;
  if (monitor.length > MAX_MONITOR_LENGTH) return undefined;
  const count = Number(env.GIT_CONFIG_COUNT ?? 0);
  return {
    GIT_CONFIG_COUNT: `${count + 2}`,
    [`GIT_CONFIG_KEY_${count}`]: "core.fsmonitor",
    [`GIT_CONFIG_VALUE_${count}`]: monitor,
    // With a monitor, that cache would miss new files.
    [`GIT_CONFIG_KEY_${count + 1}`]: "core.untrackedCache",
    [`GIT_CONFIG_VALUE_${count + 1}`]: "false",
  };
}

/** If the sandbox has stopped, the command itself is about to say so. */
async function succeeds(sandbox: Spawner, spec: SpawnSpec): Promise<boolean> {
  try {
    const { stdout, stderr, done, terminate } = await sandbox.spawn(spec);
    const [{ exitCode }] = await Promise.all([
      done.finally(setDeadline(terminate, PATIENCE_MS)),
      stdout.pipeTo(new WritableStream()),
      stderr.pipeTo(new WritableStream()),
    ]);
    return exitCode === 0;
  } catch {
    return false;
  }
}
