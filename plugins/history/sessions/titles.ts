/** Names a session after the first words of its first task, of its goal, or of the command that began it. */
import type { Context } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import type {} from "../../core/agents/mod.ts";
import type {} from "../../core/commands/mod.ts";
import { titleOf } from "../../core/sessions/mod.ts";
import type {} from "../../work/goal/mod.ts";

export const name = "sessions/titles";

export function apply(ctx: Context<[]>): void {
  ctx.on("agent/pre-step", async ({ agent: { session }, messages }, next) => {
    const decision = await next();
    if (decision.kind !== "enter" || session.latest("session/title")) return decision;
    const objective = session.latest("goal/change")?.data.goal?.objective;
    const command = session.latest("command/run")?.data;
    const title = titleOf(messages) || oneLine(objective ?? (command ? `/${command.name} ${command.input}` : ""), 80);
    if (title) session.append("session/title", { title });
    return decision;
  });
}
