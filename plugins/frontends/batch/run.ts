/** `tenon batch`: a file of tasks, each in a session of its own, here or on a fleet. */
import type { Context } from "tenon";
import * as z from "zod";
import { batchCommand } from "./_command.ts";
import { SERVICES } from "./_session.ts";
import { DEFAULT_SLOTS, MAX_SLOTS } from "./_task.ts";

export const name = "batch/run";
export const inject = SERVICES;
export const Config = z.object({
  out: z.string().optional().describe("The file of results; without one they go to stdout"),
  jobs: z.int().min(1).max(MAX_SLOTS).default(DEFAULT_SLOTS).describe("How many tasks run at once"),
  worktree: z.boolean().default(false).describe("Give each task a checkout, and return its patch"),
  fresh: z.boolean().default(false).describe("Run every task anew"),
  json: z.boolean().optional().describe("Changes nothing: results are always JSON Lines"),
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  ctx.app.run((signal) => batchCommand(ctx, config, signal));
}
