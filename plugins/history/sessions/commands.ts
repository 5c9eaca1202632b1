/** `/export` and `/rename`. */
import type { Context } from "tenon";
import type {} from "../../core/commands/mod.ts";
import type {} from "../../core/sessions/mod.ts";

export const name = "sessions/commands";
export const inject = ["app"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.inject(["commands", "sessionQuery"], ({ commands, sessionQuery }) => {
    commands.register({
      name: "export",
      description: "Save this session, its subagents and its images as a ZIP",
      hint: "[file]",
      async execute({ agent, input }) {
        const { saveExport } = await import("./_export.ts");
        return `Saved ${await saveExport(ctx, sessionQuery, agent.id, input)}`;
      },
    });
    commands.register({
      name: "rename",
      description: "Give this session a title",
      hint: "<title>",
      execute: ({ agent, input }) => sessionQuery.rename(agent.id, input).then(() => "Renamed."),
    });
  });
}
