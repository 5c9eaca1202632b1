/** Putting a question to whichever front end there is, and logging it with its answer. */
import { type Context, messageOf } from "tenon";
import * as z from "zod";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import { type ApprovalAnswer, type ApprovalPrompt, type ApprovalRequest, LASTING } from "../../core/approval/mod.ts";
import type { SessionEvents } from "../../core/sessions/mod.ts";

const Answer = z.object({
  outcome: z.enum(["allowed-once", ...LASTING, "rejected", "cancelled", "unavailable"]),
  reason: z.string().trim().optional(),
});

type Decided = SessionEvents["approval/decided"];

export async function askPerson(
  ctx: Context<[]>,
  { parent: _, concerns, ...request }: ApprovalRequest,
  choices: Pick<ApprovalPrompt, "offers" | "rules">,
  mayAsk: boolean,
): Promise<Decided> {
  const { agent, toolName, callId, reason, grants, host } = request;
  const prompt = { ...request, id: crypto.randomUUID(), isRunning: host !== undefined && !concerns, ...choices };
  const call = prompt.isRunning ? { duringCall: callId } : { callId };
  agent.session.append("approval/asked", { id: prompt.id, toolName, ...call, reason, grants, host });
  const decided = decisionOf(ctx, prompt, mayAsk ? await consult(ctx, prompt) : { outcome: "rejected" });
  agent.session.append("approval/decided", decided);
  return decided;
}

/** A cancelled call does not wait for a front end to notice. */
async function consult(ctx: Context<[]>, prompt: ApprovalPrompt): Promise<ApprovalAnswer> {
  const { agent, signal } = prompt;
  try {
    signal.throwIfAborted();
    const reply = await unlessAborted(agent.ctx.waterfall("approval/request", prompt, () => "unavailable"), signal);
    signal.throwIfAborted();
    return Answer.safeParse(typeof reply === "string" ? { outcome: reply } : reply).data ?? { outcome: "unavailable" };
  } catch (error) {
    if (signal.aborted) return { outcome: "cancelled" };
    ctx.warn(`Cannot ask for approval of ${prompt.toolName}: ${messageOf(error)}`);
    return { outcome: "unavailable" };
  }
}

function decisionOf(ctx: Context<[]>, prompt: ApprovalPrompt, { outcome, reason }: ApprovalAnswer): Decided {
  const { id, offers, rules } = prompt;
  if (outcome === "rejected") return { id, outcome, reason: reason || undefined };
  if (outcome === "allowed-once" || outcome === "cancelled" || outcome === "unavailable") return { id, outcome };
  if (offers.some((offer) => offer.outcome === outcome)) {
    return { id, outcome: "allowed-once", lasting: outcome, rules: outcome === "allowed-program" ? undefined : rules };
  }
  ctx.warn(`The answer ${outcome} was not on offer for this ${prompt.toolName} call, so it is allowed once.`);
  return { id, outcome: "allowed-once" };
}
