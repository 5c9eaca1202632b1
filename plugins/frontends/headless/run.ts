/** One task, one answer on stdout, and an exit code. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { inert, print, printError } from "../../../kernel/boot/mod.ts";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import { type Agent, type Outcome, startOptions } from "../../core/agents/mod.ts";
import { textOf } from "../../core/llm/mod.ts";
import { describeUsage, showProgress } from "./_progress.ts";
import { readTask } from "./_task.ts";

export const name = "headless/run";
export const inject = ["app", "agents"] as const;
export const Config = z.object({
  json: z.boolean().default(false).describe("Print the session's events as JSON Lines, then the result"),
  continue: z.boolean().optional(),
  resume: z.string().optional(),
  fork: z.string().optional(),
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  ctx.app.run(async (signal) => {
    const task = await readTask(ctx.app.args, signal, (message) => ctx.warn(message));
    if (!task.trim()) {
      throw new TenonError(
        "USAGE",
        'There is no task. Give one, as in: tenon "explain this project". See tenon --help.',
      );
    }

    const usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0 };
    ctx.on("llm/usage", ({ usage: used }) => {
      for (const key of Object.keys(usage) as (keyof typeof usage)[]) usage[key] += used[key] ?? 0;
    });
    let mainId: string | undefined;
    ctx.on("agent/setup", ({ agent }) => void (mainId ??= agent.id), { prepend: true });
    if (config.json) {
      ctx.on("session/event", ({ session, event }) => session.id === mainId && print(`${JSON.stringify(event)}\n`));
    }
    if (Deno.stderr.isTerminal()) showProgress(ctx);

    const agent = await ctx.agents.create(await startOptions(ctx, config));
    // A provider that does not exist is a slip in the command line or the config.
    let misnamed = false;
    ctx.on("agent/error", (about) => misnamed ||= about.agent === agent && about.error.code === "NO_ADAPTER");
    const { ok, problem, text } = await perform(ctx, agent, task, signal);
    await agent.dispose();

    if (config.json) {
      print(`${JSON.stringify({ type: "result", ok, sessionId: agent.id, text, usage, error: problem })}\n`);
    } else if (text) print(`${(Deno.stdout.isTerminal() ? inert(text) : text).replace(/\n$/, "")}\n`);
    if (problem) ctx.warn(problem);
    if (Deno.stderr.isTerminal() && usage.outputTokens) printError(describeUsage(usage));
    return ok ? 0 : misnamed ? 2 : 1;
  });
}

async function perform(
  ctx: Context<typeof inject>,
  agent: Agent,
  task: string,
  signal: AbortSignal,
): Promise<Outcome & { text: string }> {
  signal.throwIfAborted();
  signal.addEventListener("abort", () => agent.cancel({ kind: "user" }));
  const firstSeq = agent.session.events.length;
  const command = await ctx.get("commands")?.execute(agent, task, signal);
  if (command && !command.ok) return { ok: false, problem: command.text, text: "" };
  if (!command) agent.followup(task);

  // Whatever holds the agent, or wakes it again, an interrupted run ends.
  const settled = await unlessAborted(agent.whenSettled(), signal).catch((error) => {
    if (!signal.aborted) throw error;
    return agent.dispose();
  });
  const outcome = settled && !signal.aborted ? settled : { ok: false, problem: "The run was interrupted." };
  const reply = agent.session.latest("assistant/message");
  if (!reply || reply.seq < firstSeq) return { ...outcome, text: command?.text ?? "" };
  // What the model said on its way to a call that was never followed up is no answer.
  const { content } = reply.data.message;
  return { ...outcome, text: outcome.ok || !content.some(({ type }) => type === "tool-call") ? textOf(content) : "" };
}
