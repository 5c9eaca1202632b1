/** Settings files that people wrote for other agents, which name commands for Tenon to run. */
import type { Context } from "tenon";
import type { RuleSet } from "../../core/approval/mod.ts";
import { inheritable, localSpawner, type Spawner } from "../../machines/subprocess/mod.ts";

/**
 * Starts a file's commands where the file is: on this machine, unconfined, even when `ctx.subprocess` is remote.
 * Whatever is still running when `ctx` unloads is terminated.
 */
export function launcher(ctx: Context<["app"]>): Spawner["spawn"] {
  const spawner = localSpawner(() => inheritable(Deno.env.toObject()));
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

/** The rules in another agent's settings file, in forms that Tenon takes. */
export async function permissionsIn(file: string): Promise<RuleSet | undefined> {
  return (await import("./_permissions.ts")).permissionsIn(file);
}

/** Whether the path is a program's, or would be if it were there. */
export function isScript(path: string): boolean {
  const isNamedSo = /\.([cm]?[jt]s|(ba|z)?sh|py|rb|pl|php|ps1|jar)$/.test(path);
  try {
    const { isFile, mode } = Deno.statSync(path);
    return isFile && (isNamedSo || ((mode ?? 0) & 0o111) !== 0);
  } catch (error) {
    // Most words are no path: URLs, options, patterns and inline code.
    return isNamedSo && error instanceof Deno.errors.NotFound && /^.:?[^:=*?$;\n]*\/[\w.-]+$/.test(path);
  }
}
