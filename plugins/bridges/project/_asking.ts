/** The question in a chat. */
import { type Context, TenonError } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import type {} from "../../work/questions/mod.ts";
import { describeReview, QUESTION } from "./_words.ts";
import type { Project, Review } from "./mod.ts";

// Enter takes the first, and must not trust anything.
const [LATER, YES, NEVER] = ["Not now", "Trust them", "Do not ask again"];

/** Resolves to what became of it, for the person. */
export async function askAbout(
  project: Project,
  folder: string,
  review: Review,
  { agent, signal }: { agent: Agent; signal: AbortSignal },
): Promise<string> {
  const question = {
    id: "trust",
    header: "Project trust",
    question: `${describeReview(review)}\n\n${QUESTION}`,
    options: [LATER, YES, NEVER].map((label) => ({ label })),
  };
  const [{ selected }] = await agent.ctx.get("userQuestions")!.ask({ agent, questions: [question], signal });
  if (selected.length === 0) agent.ctx.warn(`Only "${YES}" trusts a project. /trust asks again.`);
  if (selected[0] === NEVER) await project.decline(folder, review.digest);
  if (selected[0] !== YES) return "Nothing was trusted.";
  await project.trust(folder, review.digest);
  return "Trusted. /trust revoke takes that back.";
}

/** `/trust`. */
export async function runCommand(
  ctx: Context<[]>,
  folder: string,
  invocation: { agent: Agent; input: string; signal: AbortSignal },
): Promise<string> {
  const project = ctx.get("project")!;
  if (invocation.input === "revoke") {
    return await project.revoke(folder) ? "This project is no longer trusted." : "This project was not trusted.";
  }
  if (invocation.input) throw new TenonError("USAGE", "Use /trust, or /trust revoke.");
  const review = await project.review(folder);
  if (review.files.every(({ status, problem }) => status === "trusted" || problem)) return describeReview(review);
  if (ctx.get("userQuestions")?.canAsk(invocation.agent)) return askAbout(project, folder, review, invocation);
  return `${describeReview(review)}\n\nTo trust these, run tenon trust in that folder.`;
}
