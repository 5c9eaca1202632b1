/** A row for presets: which tools their agents have, and how those are offered. */
import type { Context } from "tenon";
import * as z from "zod";
import type {} from "../tools/mod.ts";

export const name = "presets/tools";
export const inject = ["tools"] as const;
export const Config = z.object({
  mode: z.enum(["native", "code", "both"]).optional().describe("How tools are offered to the model"),
  allow: z.array(z.string()).optional().describe("Only these tools"),
  deny: z.array(z.string()).optional().describe("All tools but these"),
});

export function apply(ctx: Context<typeof inject>, { mode, allow, deny }: z.infer<typeof Config>): void {
  if (mode) ctx.tools.setMode(mode);
  if (allow || deny) ctx.tools.restrict({ allow, deny });
}
