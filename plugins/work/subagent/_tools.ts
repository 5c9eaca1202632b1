import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { agentOf } from "../../core/tools/mod.ts";
import type {} from "./mod.ts";

export const name = "subagent/tools";
export const inject = ["tools", "subagents", "systemPrompt"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.tools.register({
    name: "subagent",
    kind: "delegate",
    description: "Give a self-contained task to another agent and get its answer. Calls run side by side. " +
      "fork shows it your finished turns.",
    isConcurrencySafe: () => true,
    parameters: z.object({
      prompt: z.string().trim().min(1),
      description: z.string().optional(),
      fork: z.boolean().optional(),
      run_in_background: z.boolean().optional(),
      provider: z.string().optional().describe("Omit unless told"),
    }),
    aliases: { message: "prompt", task: "prompt", subagent_type: "provider", agent_type: "provider" },
    async execute({ prompt, description, fork, run_in_background, provider }, exec): Promise<Delegated> {
      if (fork && provider && provider !== "fork") {
        throw new TenonError("INVALID_ARGS", "Give fork or provider, not both.");
      }
      const request = {
        parent: agentOf(exec),
        prompt,
        label: description,
        provider: fork ? "fork" : provider || undefined,
        callId: exec.callId,
      };
      exec.signal.throwIfAborted();
      if (run_in_background) return ctx.subagents.startContinuable(request);
      const { subagentId, stopReason, output, problem } = await ctx.subagents.start({
        ...request,
        signal: exec.signal,
      });
      exec.annotate({ subagentId });
      if (stopReason === "completed") return { subagentId, output };
      const partial = output && `\nIts last message:\n${output}`;
      throw new TenonError("SUBAGENT_FAILED", `Subagent ${subagentId} stopped (${stopReason}): ${problem}${partial}`);
    },
    output: {
      schema: z.object({ subagentId: z.string(), output: z.string().optional(), jobId: z.string().optional() }),
      render: (_, { subagentId, output, jobId }) =>
        jobId
          ? `Subagent ${subagentId} is running as the job ${jobId}. Its answer will come to you; do not poll.`
          : `${output || "(no answer)"}\n[subagent ${subagentId}]`,
    },
  });

  ctx.tools.register({
    name: "send_message",
    kind: "delegate",
    description: "Give one of your subagents, running or finished, another turn. Its answer comes to you later.",
    deferred: true,
    parameters: z.object({ subagent_id: z.string(), message: z.string().trim().min(1) }),
    async execute({ subagent_id, message }, exec) {
      await ctx.subagents.followup(agentOf(exec), subagent_id, message);
      return { queued: true };
    },
  });

  ctx.tools.register({
    name: "interrupt_agent",
    kind: "manage",
    description: "Stop a subagent below you, and all that it has started.",
    deferred: true,
    parameters: z.object({ agent_id: z.string() }),
    execute: ({ agent_id }, exec) => ({ interrupted: ctx.subagents.interrupt(agentOf(exec), agent_id) }),
  });

  ctx.tools.register({
    name: "list_agents",
    description: "List your subagents.",
    parameters: z.object({}),
    deferred: true,
    readOnly: true,
    execute: (_, exec) => ({ agents: ctx.subagents.listChildren(agentOf(exec)) }),
  });

  ctx.systemPrompt.section({
    name: "subagent-providers",
    order: 150,
    text: (agent) =>
      ctx.subagents.providers(agent).filter(({ description }) => description && ctx.tools.get("subagent", agent))
        .map(({ name, description }) => `subagent takes provider "${name}": ${description}`).join("\n"),
  });
  // A fact and not a section, so that a child shares its parent's cached prefix.
  ctx.systemPrompt.context({
    name: "subagent",
    text: ({ parent }) =>
      parent && "You are a subagent. Nobody can be asked, and only your final message is passed on.",
  });
}

interface Delegated {
  subagentId: string;
  output?: string;
  jobId?: string;
}
