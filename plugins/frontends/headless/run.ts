/** One task, one answer on stdout, and an exit code. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { inert, print, printError } from "../../../kernel/boot/mod.ts";
import { readOutputSchema } from "../../core/answers/mod.ts";
import { startOptions } from "../../core/conversation/mod.ts";
import { countRequests, describeBill, resultUsage } from "../../core/tokens/mod.ts";
import { showProgress } from "./_progress.ts";
import { readTask } from "./_task.ts";

export const name = "headless/run";
export const inject = ["app", "conversation"] as const;
export const Config = z.object({
  json: z.boolean().default(false).describe("Print the session's events as JSON Lines, then the result"),
  outputSchema: z.string().optional().describe("A file with the JSON Schema that the answer must fit"),
  continue: z.boolean().optional(),
  resume: z.string().optional(),
  fork: z.string().optional(),
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  ctx.app.run(async (signal) => {
    const schema = config.outputSchema ? await readOutputSchema(ctx.app.cwd, config.outputSchema) : undefined;
    const task = await readTask(ctx.app.args, signal, (message) => ctx.warn(message));
    if (!task.trim()) {
      throw new TenonError(
        "USAGE",
        'There is no task. Give one, as in: tenon "explain this project". See tenon --help.',
      );
    }

    const billSoFar = countRequests(ctx);
    let mainId: string | undefined;
    ctx.on("agent/setup", ({ agent }) => void (mainId ??= agent.id), { prepend: true });
    if (config.json) {
      ctx.on("session/event", ({ session, event }) => session.id === mainId && print(`${JSON.stringify(event)}\n`));
    }
    if (Deno.stderr.isTerminal()) showProgress(ctx);

    const agent = await ctx.conversation.open(await startOptions(ctx, config));
    // A provider that does not exist is a slip in the command line or the config.
    let misnamed = false;
    ctx.on("agent/error", (about) => misnamed ||= about.agent === agent && about.error.code === "NO_ADAPTER");
    const { ok, problem, text, value } = await ctx.conversation.run(agent, task, { signal, schema });
    await agent.dispose();

    if (config.json) {
      const usage = resultUsage(await billSoFar());
      print(`${JSON.stringify({ type: "result", ok, sessionId: agent.id, text, value, usage, error: problem })}\n`);
    } else if (schema) {
      if (ok) print(`${JSON.stringify(value)}\n`);
    } else if (text) print(`${(Deno.stdout.isTerminal() ? inert(text) : text).replace(/\n$/, "")}\n`);
    if (problem) ctx.warn(problem);
    const bill = Deno.stderr.isTerminal() && await billSoFar();
    if (bill && bill.usage.outputTokens) printError(describeBill(bill));
    return ok ? 0 : misnamed ? 2 : 1;
  });
}
