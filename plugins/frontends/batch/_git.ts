/** Git for a batch: it asks nobody for a password, runs no hook, and speaks only the usual protocols. */
import { loadWorktrees } from "../../../kernel/boot/mod.ts";

const SETTINGS = ["core.splitIndex=false", "gc.auto=0", "maintenance.auto=false"].flatMap((setting) => ["-c", setting]);
const VARIABLES = {
  GIT_ALLOW_PROTOCOL: "file:https:http:ssh:git",
  GIT_TERMINAL_PROMPT: "0",
  GIT_NO_LAZY_FETCH: "1",
  PGPASSWORD: "",
};

type Options = Pick<Deno.CommandOptions, "env" | "signal">;

export async function git(folder: string, args: string[], options?: Options): Promise<string> {
  return new TextDecoder().decode(await bytesOf(folder, args, options)).trimEnd();
}

async function bytesOf(folder: string, args: string[], { env, signal }: Options = {}): Promise<Uint8Array> {
  signal?.throwIfAborted();
  const { gitBytes } = await loadWorktrees();
  return gitBytes([...SETTINGS, "-C", folder, ...args], { env: { ...VARIABLES, ...env }, signal });
}

/** How the files of `folder` differ from the commit `base`, as the bare repository `own` and its index see them. */
export async function patchOf(
  warn: (leftOut: string) => void,
  folder: string,
  own: string,
  base: string,
): Promise<string> {
  const through = [`--git-dir=${own}`, `--work-tree=${folder}`];
  const list = async (...flags: string[]) => (await git(folder, [...through, "ls-files", "-z", ...flags])).split("\0");
  await Deno.remove(`${own}/index.lock`).catch(() => {});

  // To add a repository within this one, git would run in it, and obey its config.
  const [tracked, untracked] = await Promise.all([list("--stage"), list("--others", "--exclude-standard")]);
  const submodules = tracked.filter((entry) => entry.startsWith("160000 ")).map((entry) =>
    entry.replace(/^.*?\t/s, "")
  );
  const embedded = untracked.filter((path) => path.endsWith("/"));
  if (embedded.length) warn(embedded.join(", "));
  const excluded = [...submodules, ...embedded].map((path) => `:(exclude,literal)${path}`);
  await git(folder, [...through, "add", "--all", "--", ".", ...excluded]);

  const diff = () => bytesOf(folder, [...through, "diff-index", "--cached", "--patch", "--binary", base]);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await diff());
  } catch {
    // JSON cannot hold text in another encoding, but it can hold a binary patch.
    Deno.mkdirSync(`${own}/info`, { recursive: true });
    Deno.writeTextFileSync(`${own}/info/attributes`, "* -diff\n");
    return new TextDecoder().decode(await diff());
  }
}
