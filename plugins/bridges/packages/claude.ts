/** An installed Claude Code plugin: hands each of its parts to the service that knows that format. */
import type { Context } from "tenon";
import * as z from "zod";
import { resolvePath } from "../../../kernel/boot/mod.ts";
import type {} from "../../policy/sandbox/mod.ts";
import type {} from "../../work/subagent/mod.ts";
import type {} from "../hooks/mod.ts";
import type {} from "../mcp/mod.ts";
import type {} from "../skills/mod.ts";
import { Parts } from "./_store.ts";

export const name = "packages/claude";
export const Config = z.object({
  root: z.string().describe("The plugin's folder, from which the other paths start"),
  namespace: z.string().optional().describe("Goes before the names of its skills, commands and agents"),
  ...Parts.shape,
});

/**
 * Each part waits for its own service, so that a user who has switched one off keeps the rest. Hooks may be guards,
 * though, so a row that has any injects `hooks`, and does not start without them.
 */
export async function apply(ctx: Context<["hooks"]>, config: z.infer<typeof Config>): Promise<void> {
  const { root: pluginRoot, namespace } = config;
  const paths = (part: keyof Parts) => config[part].map((path) => resolvePath(pluginRoot, path));

  // Its texts tell the model to read and run the files beside them.
  ctx.inject(["sandboxPolicy"], ({ sandboxPolicy }) => void sandboxPolicy.expose(pluginRoot));
  ctx.inject(["skills"], ({ skills }) => {
    for (const kind of ["skills", "commands"] as const) {
      for (const path of paths(kind)) skills.addFolder({ path, kind, pluginRoot, namespace });
    }
  });
  ctx.inject(["subagents"], ({ subagents }) => {
    for (const path of paths("agents")) subagents.addFolder({ path, pluginRoot, namespace });
  });
  if (config.mcp.length) {
    await ctx.inject(["mcp"], async ({ mcp }) => void await mcp.load(paths("mcp"), { pluginRoot }));
  }
  for (const file of paths("hooks")) await ctx.hooks.load(file, { pluginRoot, dialect: "claude-code" });
}
