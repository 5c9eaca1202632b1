/** A git repository as a source. Its objects are read with no checkout, so no hook, filter or submodule runs. */
import { codeOf, TenonError } from "tenon";
import { unlessMissing } from "../../../lib/files/mod.ts";
import { checkSize, type Entry, invalid, type Tree } from "./_tree.ts";

const SETTINGS = ["core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=1"];
/** What git sets for its own hooks, from one of which Tenon may have been started. */
const OF_ANOTHER_REPOSITORY = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|QUARANTINE_PATH)$/;
const LINK = "120000";
/** Above a package's own limit, as the commit may hold much besides its folder. */
const MAX_DOWNLOAD = 512 * 2 ** 20;
const MEASURE_MS = 200;
const decoder = new TextDecoder();

/** Fetches `ref` into the empty folder `repository`, which must last as long as the tree is read. */
export async function gitTree(
  url: string,
  ref: string,
  repository: string,
  signal: AbortSignal,
  maxBytes: number = MAX_DOWNLOAD,
): Promise<Tree> {
  if (/^[-+^]|[\s*:]/.test(ref)) throw invalid(`"${ref}" is no branch, tag or commit.`);
  const git = (args: string[], input?: string) => run(repository, args, signal, input);
  const text = async (...args: string[]) => decoder.decode(await git(args)).trimEnd();
  const fetch = (...args: string[]) => download(repository, args, signal, maxBytes);

  await git(["init", "--quiet", "--bare", "--template="]);
  const wanted = await fetch("--depth=1", "--", url, ref).then(() => "FETCH_HEAD", (error: Error) => {
    if (/does not support shallow/.test(error.message)) return fetch("--", url, ref).then(() => "FETCH_HEAD");
    // No server hands out a commit by the start of its hash, and some not by the whole.
    if (codeOf(error) !== "GIT_FAILED" || !/^[\da-f]{7,40}$/.test(ref)) throw error;
    return fetch("--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*").then(() => ref);
  });
  const commit = await text("rev-parse", "--verify", "--quiet", `${wanted}^{commit}`).catch(() => {
    throw invalid(`It has no commit ${ref}.`);
  });

  const entries = new Map<string, Entry & { id: string; mode: string }>();
  for (const line of (await text("ls-tree", "-r", "-l", "-z", commit)).split("\0").filter(Boolean)) {
    const [, mode, type, id, size, path] = /^(\d+) (\w+) (\w+) +(\S+)\t(.*)$/s.exec(line)!;
    const unusable = type === "blob" ? undefined : "a submodule";
    entries.set(path, { id, mode, size: Number(size) || 0, isExecutable: mode === "100755", unusable });
  }

  async function read(paths: string[]): Promise<Uint8Array[]> {
    const blobs = paths.map((path) => entries.get(path)!);
    checkSize(0, blobs.reduce((sum, { size }) => sum + size, 0));
    const output = await git(["cat-file", "--batch"], blobs.map(({ id }) => `${id}\n`).join(""));
    // Each is a line of header, its content, and a newline.
    let end = -1;
    return blobs.map(({ size }) => {
      const start = output.indexOf(10, end + 1) + 1;
      end = start + size;
      return output.subarray(start, end);
    });
  }

  const links = [...entries.keys()].filter((path) => entries.get(path)!.mode === LINK);
  for (const [index, target] of (await read(links)).entries()) entries.get(links[index])!.link = decoder.decode(target);
  return { entries, read, name: url.replace(/\/?(\.git)?\/*$/, "").split(/[/:]/).at(-1)!, revision: commit };
}

/** Git has no limit of its own, so what it has written is measured as it goes. */
async function download(repository: string, args: string[], signal: AbortSignal, maxBytes: number): Promise<void> {
  const tooLarge = new AbortController();
  const measure = (): void => {
    if (sizeOf(`${repository}/objects`) <= maxBytes) return;
    tooLarge.abort(invalid(`Its download is over ${maxBytes >> 20} MiB. Clone it yourself, and add the folder.`));
  };
  const timer = setInterval(measure, MEASURE_MS);
  const fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", ...args];
  await run(repository, fetch, AbortSignal.any([signal, tooLarge.signal])).finally(() => clearInterval(timer));
  measure();
  tooLarge.signal.throwIfAborted();
}

/** Git renames files while they are counted. */
function sizeOf(path: string): number {
  return unlessMissing(() => {
    const { isDirectory, size } = Deno.lstatSync(path);
    return isDirectory
      ? [...Deno.readDirSync(path)].reduce((sum, { name }) => sum + sizeOf(`${path}/${name}`), 0)
      : size;
  }) ?? 0;
}

async function run(repository: string, args: string[], signal: AbortSignal, input = ""): Promise<Uint8Array> {
  const inherited = Object.entries(Deno.env.toObject()).filter(([name]) => !OF_ANOTHER_REPOSITORY.test(name));
  const env = {
    // Other protocols, such as `ext::`, start programs.
    GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file",
    GIT_TERMINAL_PROMPT: Deno.stdin.isTerminal() ? "1" : "0",
    ...Object.fromEntries(inherited),
    LC_ALL: "C",
  };
  let child: Deno.ChildProcess;
  try {
    child = new Deno.Command("git", {
      args: ["--git-dir=.", ...SETTINGS.flatMap((setting) => ["-c", setting]), ...args],
      ...{ cwd: repository, env, clearEnv: true, signal },
      ...{ stdin: "piped", stdout: "piped", stderr: "piped" },
    }).spawn();
  } catch (error) {
    throw codeOf(error) === "ENOENT" ? new TenonError("GIT_FAILED", "git is not on the PATH; install it.") : error;
  }
  const feeding = new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
  const [{ success, stdout, stderr }] = await Promise.all([child.output(), feeding]);
  signal.throwIfAborted();
  if (!success) {
    throw new TenonError("GIT_FAILED", `git says: ${decoder.decode(stderr).trim().replace(/^fatal: /, "")}`);
  }
  return stdout;
}
