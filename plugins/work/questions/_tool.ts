import type { Context } from "tenon";
import * as z from "zod";
import { agentOf } from "../../core/tools/mod.ts";
import type {} from "./mod.ts";

export const name = "questions/tool";
export const inject = ["tools", "userQuestions"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.tools.register({
    name: "ask_user_question",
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
      return { answers: await ctx.userQuestions.ask({ agent: agentOf(exec), questions, callId, signal }) };
    },
  });
}
