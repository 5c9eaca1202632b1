/** Names a session after the first words of its first task, or of its goal. */
import type { Context } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import type {} from "../../core/agents/mod.ts";
import { titleOf } from "../../core/sessions/mod.ts";
import type {} from "../../work/goal/mod.ts";

export const name = "sessions/titles";

export function apply(ctx: Context<[]>): void {
  ctx.on("agent/pre-step", async ({ agent: { session }, messages }, next) => {
    const decision = await next();
    if (decision.kind !== "enter" || session.latest("session/title")) return decision;
    const title = titleOf(messages) || oneLine(session.latest("goal/change")?.data.goal?.objective ?? "", 80);
    if (title) session.append("session/title", { title });
    return decision;
  });
}
