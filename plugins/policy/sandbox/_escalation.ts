/** One call asks for more than its session has: written once, for every tool that takes `escalation`. */
import type { Context } from "tenon";
import type { Execution, PreDecision } from "../../core/tools/mod.ts";
import { canEscalate, type Policy, SANDBOX_MODES, type SandboxMode } from "./mod.ts";

export type Grant = SandboxMode | "network";

export const rank = (mode: SandboxMode): number => SANDBOX_MODES.indexOf(mode);

/**
 * Has each request approved, and returns the look-up of a call's grant. A call that is refused never reaches its body,
 * so one that does holds what it asked for.
 */
export function escalations(
  ctx: Context<["tools"]>,
  standing: (exec: Execution) => Pick<Policy, "mode" | "network"> & { cap?: SandboxMode },
): (exec: object) => Grant | undefined {
  const grants = new WeakMap<object, Grant>();

  function isHeld(exec: Execution, grant: Grant): boolean {
    const { mode, network } = standing(exec);
    return grant === "network" ? network : rank(grant) <= rank(mode);
  }

  function refusal(exec: Execution, grant: Grant): string | undefined {
    const { cap } = standing(exec);
    if (!exec.arguments.justification?.trim()) return "sandbox_permissions needs a justification for the user to read.";
    if (cap && (grant === "network" || rank(grant) > rank(cap))) {
      return `This agent is held to ${cap} for now, as in plan mode, and cannot ask for more.`;
    }
  }

  ctx.on("tools/pre-execute", (exec, next): PreDecision | Promise<PreDecision> => {
    const grant: Grant | undefined = exec.arguments.sandbox_permissions;
    if (!grant || !canEscalate(ctx.tools.get(exec.name, exec.agent))) return next();
    // Some models fill in every field, and so ask for what they have.
    if (isHeld(exec, grant)) return next();
    const reason = refusal(exec, grant);
    if (reason) return { kind: "deny", reason };
    grants.set(exec, grant);
    return { kind: "ask", reason: `it asks for ${grant}: ${exec.arguments.justification}`, grants: [grant] };
  }, { prepend: true });

  return (call) => {
    const { name = "", agent } = call as Partial<Execution>;
    // In a dry run only file tools may write, since only their writes are staged.
    return ctx.get("fs")?.isStaged && ctx.tools.get(name, agent)?.kind !== "change" ? "read-only" : grants.get(call);
  };
}
