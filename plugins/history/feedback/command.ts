import { type Context, TenonError } from "tenon";
import type {} from "../../core/commands/mod.ts";
import type {} from "./mod.ts";

export const name = "feedback/command";
export const inject = ["commands"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.commands.register({
    name: "feedback",
    description: "Note in this session's log how it went",
    hint: "<text>",
    execute({ agent, input }) {
      if (!input.trim()) throw new TenonError("USAGE", "Say what to note, as in: /feedback it skipped the tests");
      agent.session.append("feedback/record", { text: input.trim() });
      return "Noted in this session's log. It is sent nowhere, and the model does not see it.";
    },
  });
}
