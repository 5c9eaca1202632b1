/** Where a task may work. On a worker, whoever wrote the task is not who started the process. */
import { type Context, TenonError } from "tenon";
import { realPath, resolvePath, within } from "../../../kernel/boot/mod.ts";
import { opensHost } from "../../../lib/hosts/mod.ts";
import { workingFolder } from "../../core/agents/mod.ts";
import type {} from "../../policy/sandbox/mod.ts";

type Ctx = Context<["app"]>;

const PORTS: Record<string, number> = { "https:": 443, "http:": 80, "ssh:": 22, "git:": 9418 };

/** The real path of a task's `cwd`, or of a `repo` that is a folder. */
export async function folderOf(ctx: Ctx, name: string, isBounded: boolean): Promise<string> {
  const real = await ctx.get("fs")?.resolve(name, workingFolder(ctx)) ?? realPath(resolvePath(ctx.app.cwd, name));
  const problem = isBounded && await folderProblem(ctx, real);
  if (problem) throw new TenonError("OUT_OF_BOUNDS", `This worker does not work in "${name}": ${problem}`);
  return real;
}

async function folderProblem(ctx: Ctx, real: string): Promise<string | undefined> {
  const own = await folderOf(ctx, ".", false);
  if (real === own) return undefined;
  const policy = ctx.get("sandboxPolicy")?.resolve({});
  const added = policy?.bounds?.writable.filter((folder) => folder !== policy.temp && folder !== "/") ?? [];
  if (![own, ...added].some((folder) => within(folder, real))) {
    return "it is outside its folder. Start the worker above it, or with --add-dir.";
  }
  // The sandbox guards these from the folders above them, and would open one that it took for the workspace.
  if (/\/\.git(\/|$)/i.test(real)) return "it is part of git's own files.";
  return policy?.denial("read", real) ?? (policy?.mode === "read-only" ? undefined : policy?.denial("write", real));
}

/** What to hand to git for a task's `repo`: a URL of a known kind, or a real path. */
export async function sourceOf(ctx: Ctx, repo: string, isBounded: boolean): Promise<string> {
  if (repo.startsWith("file://")) return await folderOf(ctx, decodeURIComponent(new URL(repo).pathname), isBounded);
  const isUrl = repo.includes("://");
  const short = /^((?:[\w.-]+@)?\w[\w.-]*):/.exec(repo)?.[1];
  if (!isUrl && !short) return await folderOf(ctx, repo, isBounded);

  const url = URL.parse(isUrl ? repo : `ssh://${short}`);
  if (!url || !PORTS[url.protocol] || !/^[\w.:[\]-]+$/.test(url.hostname)) {
    throw new TenonError(
      "CHECKOUT_FAILED",
      '"repo" must be a folder, or a URL that starts with https, http, ssh, git or file.',
    );
  }
  const host = `${url.hostname}:${url.port || PORTS[url.protocol]}`;
  ctx.app.grants?.check("net", host);
  const policy = ctx.get("sandboxPolicy")?.resolve({});
  if (isBounded && !opensHost(policy, host)) {
    throw new TenonError("OUT_OF_BOUNDS", `This worker does not clone from ${host}. Start it with --network=${host}.`);
  }
  // As it was parsed, so that git cannot read another host in it.
  return isUrl ? url.href : repo;
}
