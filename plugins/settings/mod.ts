/** Settings files that people wrote for other agents, which name commands for Tenon to run. */
import type { Context } from "tenon";
import { resolvePath } from "../../kernel/boot/mod.ts";
import { inheritable, localSpawner, type Spawner } from "../subprocess/mod.ts";

/** Reads JSON, with comments and trailing commas, or TOML. Fails with `INVALID_CONFIG`, naming the file and line. */
export async function readSettings(file: string): Promise<Record<string, unknown>> {
  return (await import("./_read.ts")).read(file);
}

/** A path as people type it: from `base`, or from their home folder after `~`. */
export function locate(base: string, path: string): string {
  return resolvePath(base, path.replace(/^~(?=[\\/]|$)/, userHome));
}

/** Matches whole texts, with `*` standing for anything. */
export function wildcard(pattern: string): RegExp {
  return new RegExp(`^${pattern.split("*").map(RegExp.escape).join(".*")}$`, "s");
}

export function userHome(): string {
  return Deno.env.get("HOME") ?? Deno.env.get("USERPROFILE") ?? "~";
}

/**
 * Starts a file's commands where the file is: on this machine, unconfined, even when `ctx.subprocess` is remote.
 * Whatever is still running when `ctx` unloads is terminated.
 */
export async function launcher(ctx: Context<["app"]>): Promise<Spawner["spawn"]> {
  const spawner = await localSpawner(() => inheritable(Deno.env.toObject()));
  ctx.effect(() => () => spawner.close());
  return (spec) => {
    ctx.app.grants?.check("run", spec.argv[0]);
    return spawner.spawn(spec);
  };
}

/**
 * Keeps the agent from writing `files`, and the scripts among the paths that `named` gives for its folder. Those run
 * outside the sandbox, so whoever may change them, or create one that is missing, is outside it too.
 */
export function protect(ctx: Context<[]>, files: readonly string[], named: (cwd: string) => readonly string[]): void {
  const scripts = new Map<string, string[]>();
  ctx.inject(["sandboxPolicy"], ({ sandboxPolicy }) => {
    for (const file of files) sandboxPolicy.protect(file);
    sandboxPolicy.protect(({ cwd }) => {
      if (!scripts.has(cwd)) scripts.set(cwd, named(cwd).filter(isScript));
      return scripts.get(cwd);
    });
  });
}

function isScript(path: string): boolean {
  const isNamedSo = /\.([cm]?[jt]s|(ba|z)?sh|py|rb|pl|php|ps1|jar)$/.test(path);
  try {
    const { isFile, mode } = Deno.statSync(path);
    return isFile && (isNamedSo || ((mode ?? 0) & 0o111) !== 0);
  } catch (error) {
    // Most words are no path: URLs, options, patterns and inline code.
    return isNamedSo && error instanceof Deno.errors.NotFound && /^.:?[^:=*?$;\n]*\/[\w.-]+$/.test(path);
  }
}
