import type { Context } from "tenon";
import * as z from "zod";
import type { Agent } from "../../core/agents/mod.ts";
import type { ApprovalOutcome, ApprovalPolicy, ApprovalRequest } from "../../core/approval/mod.ts";

export const name = "approval/service";

const Policy = z.enum(["ask", "never"]);
export const Config = z.strictObject({
  policy: Policy.optional().describe("For new sessions. By default never with danger-full-access, else ask"),
  override: Policy.optional().describe("A policy that also replaces that of a resumed session, as the flag does"),
  ask: z.array(z.string().trim().min(1)).default([]).describe(
    "Tools (write, mcp__github__*) and commands (rm -rf *) that always need approval",
  ),
});

const OUTCOMES: readonly ApprovalOutcome[] = ["allowed-once", "rejected", "cancelled", "unavailable"];

export function apply(ctx: Context<[]>, config: z.infer<typeof Config>): void {
  function policy(agent: Agent): ApprovalPolicy {
    if (agent.parent || agent.session.header.origin === "subagent") return "never";
    return agent.session.latest("approval/policy")?.data.policy ?? config.override ?? config.policy ?? "ask";
  }

  function setPolicy({ session }: Agent, policy: ApprovalPolicy): void {
    if (session.latest("approval/policy")?.data.policy !== policy) session.append("approval/policy", { policy });
  }

  ctx.provide("approval", {
    policy,
    setPolicy,
    hostDenial: () => Promise.resolve(undefined),
    configured: { policy: config.policy, override: config.override },
    async request(request) {
      const { agent, toolName, callId, reason } = request;
      const id = crypto.randomUUID();
      agent.session.append("approval/asked", { id, toolName, callId, reason });
      const outcome = policy(agent) === "never" ? "rejected" : await consult({ ...request, id });
      agent.session.append("approval/decided", { id, outcome });
      return { outcome };
    },
  });

  if (config.ask.length === 0) return;
  const rules = import("./_rules.ts").then(({ compile }) => compile(config.ask));
  ctx.on("tools/pre-execute", async (exec, next) => {
    const rule = (await rules)(exec, ctx.get("tools")?.get(exec.name, exec.agent));
    return rule ? { kind: "ask", reason: `it matches "${rule}" in the approval row's ask list` } : next();
  });
}

/** A cancelled call does not wait for a front end to notice. */
function consult(request: ApprovalRequest & { id: string }): Promise<ApprovalOutcome> {
  const { agent, signal } = request;
  if (signal.aborted) return Promise.resolve("cancelled");
  const { promise, resolve } = Promise.withResolvers<ApprovalOutcome>();
  const cancel = () => resolve("cancelled");
  signal.addEventListener("abort", cancel);
  agent.ctx.waterfall("approval/request", request, () => "unavailable").then(
    (outcome) => resolve(OUTCOMES.includes(outcome) ? outcome : "unavailable"),
    () => resolve("unavailable"),
  );
  return promise.finally(() => signal.removeEventListener("abort", cancel));
}
