/** `read`, `write`, `edit`, `glob` and `grep`. They never learn where the files are. */
import type { Context } from "tenon";
import * as z from "zod";
import { registerChanges } from "./_change.ts";
import { readTool } from "./_read.ts";
import { registerSearches } from "./_search.ts";

export const name = "fs/tools";
export const inject = ["fs", "sandboxPolicy", "tools"] as const;

const count = z.int().positive();
export const Config = z.object({
  maxLines: count.default(2000).describe("Lines that one read shows the model"),
  maxBytes: count.default(51_200).describe("Bytes that one read shows the model"),
  maxLineLength: count.default(2000).describe("Where a line is clipped for the model"),
  maxPaths: count.default(100).describe("Paths that glob shows the model"),
  maxMatches: count.default(250).describe("Matches that grep shows the model"),
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  ctx.tools.register(readTool(ctx, config));
  registerChanges(ctx);
  registerSearches(ctx, config);
}
