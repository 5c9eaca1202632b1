/** Everything that can stop a call before its body runs. */
import { cascade, type Context, type Listener } from "tenon";
import type { ApprovalOutcome } from "../approval/mod.ts";
import type { Execution, Guard, PreDecision } from "./mod.ts";

const ALLOW: PreDecision = { kind: "allow" };
const STRICTNESS = { allow: 0, ask: 1, deny: 2 };
const REFUSALS: Record<Exclude<ApprovalOutcome, "allowed-once">, string> = {
  rejected: "was not approved",
  cancelled: "was cancelled while it waited for approval",
  unavailable: "needs approval, and there is nobody to ask",
};

/** Why the call may not run, or `undefined` if it may. Throws if a listener or a guard does. */
export async function denialOf(
  ctx: Context<[]>,
  exec: Execution,
  guards: () => readonly Guard[],
): Promise<string | undefined> {
  const decision = await cascade(
    "tools/pre-execute",
    ctx.listeners("tools/pre-execute").map(strictly),
    [exec],
    () => ALLOW,
  );
  if (decision.kind === "deny") return decision.reason || `${exec.name} was denied.`;
  if (decision.kind === "ask") {
    const { agent, name: toolName, callId, direct, signal } = exec;
    const { reason } = decision;
    const request = agent && { agent, toolName, callId, direct, arguments: exec.arguments, reason, signal };
    const outcome = (request && await ctx.get("approval")?.request(request))?.outcome ?? "unavailable";
    if (outcome !== "allowed-once") {
      return `This ${exec.name} call ${REFUSALS[outcome]}${reason ? ` (${reason})` : ""}. It did not run.`;
    }
  }
  for (const guard of guards()) {
    const denial = await guard(exec);
    if (typeof denial === "string") return denial || `${exec.name} was denied.`;
  }
}

/** Makes a listener fail closed: it cannot skip the rest, overrule a stricter one, or allow by saying nothing. */
function strictly({ owner, callback }: Listener): Listener {
  const decide = async (exec: Execution, next: () => Promise<PreDecision>): Promise<PreDecision> => {
    let rest: Promise<PreDecision> | undefined;
    const own = await callback(exec, () => rest ??= next()) as PreDecision | undefined;
    if (own === undefined && rest) return rest;
    if (!own || !Object.hasOwn(STRICTNESS, own.kind)) {
      return { kind: "deny", reason: `${exec.name} was blocked by "${owner}".` };
    }
    if (own.kind === "deny") return own;
    const others = await (rest ?? next());
    return STRICTNESS[others.kind] > STRICTNESS[own.kind] ? others : own;
  };
  return { owner, callback: decide };
}
