/** Names a session after the first words of its first task. */
import type { Context } from "tenon";
import type {} from "../agents/mod.ts";
import { titleOf } from "./mod.ts";

export const name = "sessions/titles";

export function apply(ctx: Context<[]>): void {
  ctx.on("agent/pre-step", async ({ agent: { session }, messages }, next) => {
    const decision = await next();
    const title = decision.kind === "enter" && !session.latest("session/title") && titleOf(messages);
    if (title) session.append("session/title", { title });
    return decision;
  });
}
