/** What Tenon asks of a client that said it would answer: approvals and the model's questions. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { LASTING } from "../../core/approval/mod.ts";
import { previewOf } from "../../core/conversation/mod.ts";
import type { Connection } from "./_rpc.ts";

const Verdict = z.object({
  outcome: z.enum(["allowed-once", ...LASTING, "rejected", "cancelled"]),
  reason: z.string().nullish(),
});
const Answers = z.object({
  answers: z.array(
    z.object({ id: z.string(), selected: z.array(z.string()).default([]), custom: z.string().optional() }),
  ),
});

export function askClient(
  ctx: Context<[]>,
  connection: Connection,
  client: { capabilities: { approvals?: boolean; questions?: boolean } },
): void {
  ctx.on("approval/request", async (request, next) => {
    if (!client.capabilities.approvals) return next();
    const { agent, signal, ...about } = request;
    const { traits, diff } = await previewOf(request);
    const params = { sessionId: agent.id, ...about, ...traits, diff };
    const { outcome, reason } = Verdict.parse(await connection.request("approval/request", params, signal));
    return { outcome, reason: reason ?? undefined };
  });
  ctx.inject(["userQuestions"], ({ userQuestions }) => {
    userQuestions.registerProvider({
      async ask({ agent, signal, ...request }) {
        if (!client.capabilities.questions) {
          throw new TenonError("NO_PROVIDER", "There is nobody to ask; decide for yourself.");
        }
        return Answers.parse(await connection.request("question/request", { sessionId: agent.id, ...request }, signal))
          .answers;
      },
    });
  });
}
