/** Asks about a project before a session's first step in it. For a chat whose sessions are in any folder. */
import { cascade, type Context } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";
import { localFolder } from "./_sources.ts";
import type { Review } from "./mod.ts";

export const name = "project/question";
export const inject = ["app", "project"] as const;

export function apply(ctx: Context<typeof inject>): void {
  const seen = new WeakSet<Agent>();
  const answered = new Set<string>();
  const willAsk = ({ isUndecided, digest }: Review) => isUndecided && !answered.has(digest);
  ctx.provide("projectQuestion", { willAsk });
  ctx.on("agent/pre-step", async (step, next) => {
    const { agent } = step;
    if (seen.has(agent) || !ctx.get("userQuestions")?.canAsk(agent)) return next();
    const folder = localFolder(ctx, agent);
    const review = await ctx.project.review(folder);
    if (!willAsk(review)) {
      seen.add(agent);
      return next();
    }
    const earlier = agent.ctx.listeners("agent/pre-step");
    await (await import("./_asking.ts")).askAbout(ctx.project, folder, review, step);
    answered.add(review.digest);
    seen.add(agent);

    // This step took its listeners and its messages before the hooks and servers that are now trusted gave theirs.
    const added = agent.ctx.listeners("agent/pre-step").filter((listener) => !earlier.includes(listener));
    const entry = await cascade("agent/pre-step", added, [step], next);
    if (entry.kind === "reject") return entry;
    const contexts = agent.inbox["next-step"].filter(({ source }) => source.kind === "plugin");
    for (const { id } of contexts) agent.discard(id);
    return { ...entry, messages: [...contexts, ...entry.messages] };
  }, { prepend: true });
}
