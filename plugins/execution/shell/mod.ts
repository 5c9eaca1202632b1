/** The command language of the machine where the agent works, and the one way to start things there under a policy. */
import { type Context, TenonError } from "tenon";
import type { Spawner, SpawnSpec } from "../../machines/subprocess/mod.ts";
import type { Policy, Watch, WatchOptions } from "../../policy/sandbox/mod.ts";

export type Launch = Pick<SpawnSpec, "argv" | "env">;

export interface Shell {
  /** As the model is told: `bash`, `PowerShell`. */
  readonly language: string;
  /** Runs `command` once, with no start-up files. */
  command(command: string): Launch;
  /** A shell for a terminal, which prints `marker` whenever it shows its prompt. */
  interactive(marker: string): Launch;
}

declare module "tenon" {
  interface Services {
    shell: Shell;
  }
}

/** Where processes start under `policy`: in the sandbox if it confines anything on this machine. */
export function spawnerFor(ctx: Context<["subprocess"]>, policy: Policy): Spawner | Promise<Spawner> {
  const { remote } = ctx.subprocess;
  if (!policy.bounds || (remote && policy.mode !== "read-only")) return ctx.subprocess;
  const sandbox = remote ? undefined : ctx.get("sandbox");
  if (sandbox) return sandbox.enter(policy);
  throw new TenonError(
    "SANDBOX_UNAVAILABLE",
    remote
      ? "Cannot run commands in read-only mode: nothing on the remote machine would hold them to it."
      : "Cannot run commands: the sandbox-backend row is off. Enable it, or use --sandbox danger-full-access.",
  );
}

/** How to start something for a call: who spawns it, in which folder, and the facts that go in its environment. */
export async function placeFor(
  ctx: Context<["app", "fs", "sandboxPolicy", "subprocess"]>,
  policy: Policy,
  workdir = ".",
): Promise<{ spawner: Spawner; cwd: string; env: Record<string, string> }> {
  const { agent } = policy;
  const cwd = await ctx.fs.resolve(workdir, agent?.cwd);
  const denial = ctx.subprocess.remote ? undefined : policy.denial("read", cwd);
  if (denial) throw new TenonError("SANDBOX_DENIED", denial);
  const own = { TENON_HOME: ctx.app.home, ...agent && { TENON_SESSION_ID: agent.id } };
  const env = { ...ctx.sandboxPolicy.passedVariables(), ...own };
  return { spawner: await spawnerFor(ctx, policy), cwd, env };
}

/** Follows a command that is about to start in such a place, if a sandbox binds it. */
export function watchFor(
  ctx: Context<["subprocess"]>,
  policy: Policy,
  options: WatchOptions,
): Promise<Watch> | undefined {
  return policy.bounds && !ctx.subprocess.remote ? ctx.get("sandbox")?.watch(policy, options) : undefined;
}
