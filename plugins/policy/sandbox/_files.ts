/** The sandbox's policy, applied to files. It judges real paths only, so no link widens it. */
import { type Context, TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type { Execution } from "../../core/tools/mod.ts";
import type { Fs } from "../../machines/fs/mod.ts";
import { locate, type Policy, within } from "./mod.ts";

export type Caller = Execution | { agent?: Agent };
type Guarded = Context<["fs", "sandboxPolicy"]>;

/** The real path of a file that the caller may read, as the `read` tool judges it; else `FS_SANDBOX_DENIED`. */
export function readable(ctx: Guarded, caller: Caller, path: string): Promise<string> {
  return permitted(ctx, caller, "read", path);
}

/** The files to read such a path from. Once a sandboxed command has run, one may be swapping links as we read. */
export function guardedFs(ctx: Context<["fs"]>): Fs {
  return ctx.get("sandbox")?.hasStarted() ? ctx.fs.exact : ctx.fs;
}

export async function permitted(ctx: Guarded, caller: Caller, access: "read" | "write", path: string): Promise<string> {
  const real = await locate(ctx, ctx.sandboxPolicy.resolve(caller), path);
  const denial = denier(ctx, caller, access)(real);
  if (denial) throw new TenonError("FS_SANDBOX_DENIED", denial);
  return real;
}

/** A function that says why a real path is off limits to the caller, if it is. */
export function denier(ctx: Guarded, caller: Caller, access: "read" | "write"): (path: string) => string | undefined {
  const policy = ctx.sandboxPolicy.resolve(caller);
  // The policy's paths are this machine's, so elsewhere only its mode applies. `--allow-*` grants bind everywhere.
  if (!ctx.fs.remote || ctx.get("app")?.grants) return (path) => policy.denial(access, path);
  const { mode } = policy;
  const workspace = caller.agent?.cwd ?? ctx.fs.cwd;
  return (path) => {
    const ban = banOn(policy, access, path);
    if (ban || access === "read" || mode === "danger-full-access") return ban;
    if (mode === "workspace-write" && within(workspace, path)) return undefined;
    const wider = within(workspace, path) ? "workspace-write" : "danger-full-access";
    return `Cannot write ${path} in ${mode} mode. To ask for it, repeat the call with sandbox_permissions "${wider}" ` +
      "and a justification.";
  };
}

export function banOn(
  { agent, bans }: Pick<Policy, "agent" | "bans">,
  access: "read" | "write",
  path: string,
): string | undefined {
  for (const ban of bans) {
    const reason = (ban.access === "read" || access === "write") && ban.reason(agent, path);
    if (reason) return `Cannot ${access} ${path}: ${reason}`;
  }
}
