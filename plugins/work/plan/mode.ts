/** Two locks keep plan mode read-only: the sandbox for commands, and a guard for all that the sandbox cannot see. */
import { codeOf, type Context, TenonError } from "tenon";
import * as z from "zod";
import type { Agent } from "../../core/agents/mod.ts";
import { agentOf, type Execution } from "../../core/tools/mod.ts";
import type { PlanMode } from "./mod.ts";

export const name = "plan/mode";
export const inject = ["tools", "systemPrompt"] as const;
export const Config = z.object({
  allow: z.array(z.string()).default([]).describe("More tools that may run, though they are not marked read-only"),
});

const APPROVE = "Approve";
const WITHDRAWN = "The user left plan mode without approving this plan. Ask what they want before you change anything.";
const GUIDANCE = "Plan mode is on: you may read and explore, and whatever would change anything is refused.";

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  /** Withdraws the plan that a person is looking at. */
  const reviews = new WeakMap<Agent, AbortController>();

  const isActive: PlanMode["get"] = (agent) =>
    agent.parent ? isActive(agent.parent) : agent.session.latest("plan/mode")?.data.active ?? false;

  function set(agent: Agent, active: boolean): void {
    if (active === isActive(agent)) return;
    agent.session.append("plan/mode", { active });
    reviews.get(agent)?.abort(new TenonError("PLAN_WITHDRAWN", WITHDRAWN));
  }

  function denialOf({ agent, name, arguments: args }: Execution): string | undefined {
    if (!agent || !isActive(agent) || config.allow.includes(name)) return;
    const tool = ctx.tools.get(name, agent);
    if (tool?.readOnly || tool?.kind === "delegate" || tool?.kind === "manage") return;
    const confined = ctx.get("sandboxPolicy") && !ctx.get("subprocess")?.remote;
    if (tool?.sandboxed && confined && !args.sandbox_permissions) return;
    return `This ${name} call may change things, so plan mode refuses it. Put the change in your plan.`;
  }

  async function review(plan: string, exec: Execution): Promise<{ approved: true; note?: string }> {
    const agent = agentOf(exec);
    if (!isActive(agent)) throw new TenonError("NOT_PLANNING", "Plan mode is off, so there is nothing to approve.");
    const options = [{ label: APPROVE }, { label: "Keep planning" }];
    const questions = [{ id: "plan", header: "Plan", question: "Carry out this plan?", plan, options }];
    reviews.set(agent, new AbortController());
    const signal = AbortSignal.any([exec.signal, reviews.get(agent)!.signal]);
    const [answer] = await ctx.get("userQuestions")?.ask({ agent, questions, callId: exec.callId, signal })
      .catch((error) => codeOf(error) === "NO_PROVIDER" ? [] : Promise.reject(error)) ?? [];
    if (!answer) {
      throw new TenonError("NO_PROVIDER", "There is nobody to approve it. Give the whole plan as your final answer.");
    }
    exec.annotate({ note: answer.custom });
    if (answer.selected[0] !== APPROVE) {
      const advice = answer.custom ? `Revise it. Their feedback: ${answer.custom}` : "Ask what they want changed.";
      throw new TenonError("PLAN_REJECTED", `The user did not approve the plan. ${advice}`);
    }
    set(agent, false);
    return { approved: true, note: answer.custom };
  }

  ctx.provide("planMode", { get: isActive, set });

  // The listener spares a person from approving a call that the guard, which has the last word, would refuse.
  ctx.on("tools/pre-execute", (exec, next) => {
    const reason = denialOf(exec);
    return reason ? { kind: "deny", reason } : next();
  }, { prepend: true });
  ctx.tools.guard(denialOf);
  ctx.inject(["sandboxPolicy"], (ctx) => ctx.sandboxPolicy.limit((agent) => isActive(agent) ? "read-only" : undefined));

  ctx.systemPrompt.section({
    name: "plan",
    order: 50,
    text(agent) {
      if (!isActive(agent)) return undefined;
      if (agent.parent) return GUIDANCE;
      const how = ctx.tools.get("exit_plan_mode", agent) ? "with exit_plan_mode" : "as your answer";
      return `${GUIDANCE} When you have a complete plan, present it ${how}.`;
    },
  });

  ctx.tools.register({
    name: "exit_plan_mode",
    kind: "manage",
    roles: { markdown: "plan" },
    description: "In plan mode only: submit your Markdown plan for approval.",
    readOnly: true,
    isConcurrencySafe: () => false,
    parameters: z.object({ plan: z.string().trim().min(1) }),
    execute: ({ plan }, exec) => review(plan, exec),
    output: {
      render: (_, { note }) =>
        `The user approved the plan, and plan mode is off. Carry it out.${note ? ` They add: ${note}` : ""}`,
    },
  });

  ctx.inject(["commands"], (ctx) =>
    ctx.commands.register({
      name: "plan",
      description: "Plan first, and change nothing until the plan is approved",
      hint: "[message|off]",
      execute({ agent, input }) {
        const active = input !== "off";
        set(agent, active);
        if (active && input) agent.steer(input);
        return active ? "Plan mode is on. /plan off leaves it." : "Plan mode is off.";
      },
    }));
}
