/**
 * A task's own copy of a repository. Git runs here outside the sandbox, so once an agent has been in a checkout, its
 * `.git` is never obeyed again: the patch is taken through a bare repository beside it, which no agent can reach.
 */
import { type Context, messageOf, TenonError } from "tenon";
import { loadWorktrees, realPath, resolvePath, within } from "../../../kernel/boot/mod.ts";
import { ignoreMissing, unlessMissing } from "../../../lib/files/mod.ts";
import { digestText } from "../../core/sessions/mod.ts";
import { workTreeAt } from "../../policy/sandbox/mod.ts";
import { folderOf, sourceOf } from "./_bounds.ts";
import { git, patchOf } from "./_git.ts";
import { borrow, clone } from "./_sources.ts";
import { nameOf, type Order, sessionIdOf } from "./_task.ts";

export interface Checkout {
  cwd: string;
  /** It holds nothing of any earlier try. */
  isBlank: boolean;
  /** All that differs from the commit that it started at, committed or not. */
  changes(): Promise<{ patch: string; base: string }>;
  remove(): Promise<void>;
}

type Ctx = Context<["app", "queue"]>;

/** The file, in the bare repository, that names the commit which the checkout started at. */
const BASE = "BASE";

interface Origin {
  /** A URL, or the top of a repository. */
  source: string;
  /** From there to where the task works. */
  prefix: string;
  /** It is the repository that Tenon runs in. */
  isOwn: boolean;
}

/** The checkout that an interrupted try left, else a new one, with the changes of a failed try if there was one. */
export async function checkOut(ctx: Ctx, order: Order, signal: AbortSignal): Promise<Checkout> {
  const { task, earlier } = order;
  if (ctx.get("fs")?.remote) {
    throw new TenonError("CHECKOUT_FAILED", "A task cannot have a checkout on another machine.");
  }
  ctx.app.grants?.check("run", "git");
  const { source, prefix, isOwn } = await originOf(ctx, task);
  const folder = `${(await loadWorktrees()).worktreesIn(ctx.app.home)}/${await nameFor(order)}`;
  const beside = `${folder}.git`;
  const baseFile = `${beside}/${BASE}`;

  const remove = () => removeCheckout(ctx, folder, prefix);

  async function create(): Promise<void> {
    await remove();
    Deno.mkdirSync(beside);
    const wanted = earlier?.base ?? task.ref;
    const { base, gitDir } = await (isOwn ? borrow : clone)(source, folder, wanted, signal);
    await git(beside, ["init", "--quiet", "--bare", "--template=", `--object-format=sha${base.length > 40 ? 256 : 1}`]);
    Deno.writeTextFileSync(`${beside}/objects/info/alternates`, `${gitDir}/objects\n`);
    const env = { GIT_DIR: gitDir, GIT_WORK_TREE: folder, GIT_INDEX_FILE: `${beside}/index` };
    const flags = ["--reset", "-u", "--no-recurse-submodules", "--no-sparse-checkout"];
    await git(folder, ["read-tree", ...flags, base], { env, signal });
    Deno.writeFileSync(`${gitDir}/index`, Deno.readFileSync(env.GIT_INDEX_FILE), { createNew: true });
    if (earlier?.patch) {
      Deno.writeTextFileSync(`${beside}/earlier.patch`, earlier.patch);
      await git(folder, ["apply", "--whitespace=nowarn", `${beside}/earlier.patch`], { env, signal });
    }
    // Last, since it says that the checkout is whole.
    Deno.writeTextFileSync(baseFile, base);
  }

  try {
    const isNew = !unlessMissing(() => Deno.statSync(baseFile).size);
    if (isNew) await create();
    const cwd = realPath(resolvePath(folder, prefix));
    if (
      !within(folder, cwd) || /\/\.git(\/|$)/i.test(cwd.slice(folder.length)) ||
      !unlessMissing(() => Deno.statSync(cwd))
    ) {
      throw new Error(`it has no folder "${prefix}".`);
    }
    const base = Deno.readTextFileSync(baseFile);
    const warn = (paths: string) =>
      ctx.warn(`the patch of ${nameOf(task)} leaves out ${paths}: a repository of its own.`);
    const isBlank = isNew && !earlier?.base;
    return { cwd, isBlank, remove, changes: async () => ({ patch: await patchOf(warn, folder, beside, base), base }) };
  } catch (error) {
    await remove();
    throw new TenonError("CHECKOUT_FAILED", `Cannot check out the repository: ${messageOf(error)}`);
  }
}

/** Removes what interrupted tasks of a batch left, if they have changed or gone since. */
export async function removeStrays(ctx: Ctx, batch: string, keys: Iterable<string>): Promise<void> {
  const worktrees = `${realPath(ctx.app.home)}/worktrees`;
  const names = unlessMissing(() => Array.from(Deno.readDirSync(worktrees), ({ name }) => name.replace(/\.git$/, "")));
  const strays = new Set(names?.filter((name) => name.startsWith(prefixFor(batch))));
  for (const key of strays.size ? keys : []) strays.delete(await nameFor({ batch, key }));
  for (const name of strays) await removeCheckout(ctx, `${worktrees}/${name}`);
}

function prefixFor(batch: string): string {
  return `task-${digestText(batch).slice(0, 8)}-`;
}

async function nameFor({ batch, key }: Pick<Order, "batch" | "key">): Promise<string> {
  return prefixFor(batch) + await sessionIdOf(key);
}

async function removeCheckout(ctx: Ctx, folder: string, prefix = "."): Promise<void> {
  const beside = `${folder}.git`;
  if (!unlessMissing(() => Deno.lstatSync(beside))) return;
  await Deno.remove(`${beside}/${BASE}`).catch(ignoreMissing);
  await Deno.remove(folder, { recursive: true }).catch(ignoreMissing);
  await ctx.announce("folder/removed", { path: folder, cwd: resolvePath(folder, prefix) });
  await Deno.remove(beside, { recursive: true });
}

async function originOf(ctx: Ctx, { repo, cwd = "." }: Order["task"]): Promise<Origin> {
  const isBounded = ctx.queue.isShared;
  if (repo) return { source: await sourceOf(ctx, repo, isBounded), prefix: cwd, isOwn: false };
  const real = await folderOf(ctx, cwd, isBounded);
  const source = workTreeAt(real);
  if (!source) throw new TenonError("CHECKOUT_FAILED", `--worktree needs a git repository, and "${cwd}" is in none.`);
  // Any other repository may be an agent's work, with its config. A clone obeys none of that.
  return { source, prefix: `.${real.slice(source.length)}`, isOwn: source === workTreeAt(realPath(ctx.app.cwd)) };
}
