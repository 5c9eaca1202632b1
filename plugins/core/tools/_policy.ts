/** Everything that can stop a call before its body runs. */
import { cascade, type Context, type Listener } from "tenon";
import type { ApprovalOutcome, ApprovalRequest } from "../approval/mod.ts";
import type { Execution, Guard, PreDecision } from "./mod.ts";

const ALLOW: PreDecision = { kind: "allow" };
const STRICTNESS = { allow: 0, ask: 1, deny: 2 };
const REFUSALS: Record<Exclude<ApprovalOutcome, "allowed-once">, string> = {
  rejected: "was not approved",
  cancelled: "was cancelled while it waited for approval",
  unavailable: "needs approval, and there is nobody to ask",
};

type Concerns = NonNullable<ApprovalRequest["concerns"]>[number][];

/** Why the call may not run, or `undefined` if it may. Throws if a listener or a guard does. */
export async function denialOf(
  ctx: Context<[]>,
  exec: Execution,
  guards: () => readonly Guard[],
): Promise<string | undefined> {
  const concerns: Concerns = [];
  const listeners = ctx.listeners("tools/pre-execute").map((listener) => strictly(listener, concerns));
  const decision = await cascade("tools/pre-execute", listeners, [exec], () => ALLOW);
  if (decision.kind === "deny") return decision.reason || `${exec.name} was denied.`;
  const refusal = decision.kind === "ask" && await refusalOf(ctx, exec, concerns);
  if (refusal) return refusal;
  for (const guard of guards()) {
    const denial = await guard(exec);
    if (typeof denial === "string") return denial || `${exec.name} was denied.`;
  }
}

/**
 * Makes a listener fail closed: it cannot skip the rest, overrule a stricter one, or allow by saying nothing. What it
 * asks is added to `concerns`, so that no other's question can take its place.
 */
function strictly({ owner, callback }: Listener, concerns: Concerns): Listener {
  const decide = async (exec: Execution, next: () => Promise<PreDecision>): Promise<PreDecision> => {
    let rest: Promise<PreDecision> | undefined;
    const own = await callback(exec, () => rest ??= next()) as PreDecision | undefined;
    if (own === undefined && rest) return rest;
    if (!own || !Object.hasOwn(STRICTNESS, own.kind)) {
      return { kind: "deny", reason: `${exec.name} was blocked by "${owner}".` };
    }
    if (own.kind === "deny") return own;
    const others = await (rest ?? next());
    // A confined plugin that only passes a decision on returns a copy of it.
    if (own.kind === "ask" && !(rest && JSON.stringify(own) === JSON.stringify(others))) {
      concerns.unshift({ ...own, owner });
    }
    return STRICTNESS[others.kind] > STRICTNESS[own.kind] ? others : own;
  };
  return { owner, callback: decide };
}

/** Puts all concerns in one question. Unless the answer is yes, it returns what the model is told. */
async function refusalOf(ctx: Context<[]>, exec: Execution, concerns: Concerns): Promise<string | undefined> {
  const { agent, name: toolName, callId, direct, parent, signal } = exec;
  const reason = [...new Set(concerns.flatMap(({ reason }) => reason || []))].join("; ") || undefined;
  const grants = concerns.flatMap(({ grants = [] }) => grants);
  const summary = {
    reason,
    grants: grants.length ? grants : undefined,
    host: concerns.length === 1 ? concerns[0].host : undefined,
  };
  const call = { toolName, callId, direct, parent, arguments: exec.arguments, signal };
  const decision = agent && await ctx.get("approval")?.request({ agent, ...call, ...summary, concerns });
  const outcome = decision?.outcome ?? "unavailable";
  if (outcome === "allowed-once") return undefined;
  const refusal = `This ${toolName} call ${REFUSALS[outcome]}${reason ? ` (${reason})` : ""}. It did not run.`;
  return decision?.reason ? `${refusal} ${decision.reason}` : refusal;
}
