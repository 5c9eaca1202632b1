import type { Context, Disposer } from "tenon";
import * as z from "zod";
import type { Agent } from "../../core/agents/mod.ts";
import { agentOf } from "../../core/tools/mod.ts";
import type {} from "./mod.ts";

export const name = "questions/tool";
export const inject = ["tools", "userQuestions"] as const;

const NAME = "ask_user_question";

export function apply(ctx: Context<typeof inject>): void {
  // Decided at each step, since a front end may come to answer only once the session is open.
  const masks = new WeakMap<Agent, Disposer | undefined>();
  ctx.on("agent/pre-step", async ({ agent }, next) => {
    if (ctx.userQuestions.canAsk(agent)) {
      await masks.get(agent)?.();
      masks.delete(agent);
    } else masks.getOrInsertComputed(agent, () => agent.ctx.get("tools")?.restrict({ deny: [NAME] }));
    return next();
  });

  ctx.tools.register({
    name: NAME,
    kind: "manage",
    roles: { questions: "questions" },
    description: "Ask the user what only they can decide.",
    readOnly: true,
    isConcurrencySafe: () => false,
    parameters: z.object({
      questions: z.array(z.object({
        id: z.string(),
        question: z.string(),
        header: z.string().optional(),
        options: z.array(z.object({ label: z.string(), description: z.string().optional() })).optional(),
        multi_select: z.boolean().optional(),
      })).min(1),
    }),
    async execute(args, exec) {
      const { callId, signal } = exec;
      const questions = args.questions.map(({ multi_select, ...rest }) => ({ ...rest, multiSelect: multi_select }));
      const answers = await ctx.userQuestions.ask({ agent: agentOf(exec), questions, callId, signal });
      exec.annotate({ answers: answers.map(({ selected, custom }) => [...selected, ...custom ? [custom] : []]) });
      return { answers };
    },
  });
}
