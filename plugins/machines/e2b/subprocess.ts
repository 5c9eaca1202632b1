import type { Context } from "tenon";
import { provideProcesses, requireOtherHalf } from "../remote/mod.ts";
import type {} from "./mod.ts";

export const name = "e2b/subprocess";
export const inject = ["app", "e2b"] as const;

export function apply(ctx: Context<typeof inject>): void {
  requireOtherHalf(ctx, "e2b/fs");
  const remote = "Files and commands are in an E2B sandbox. Only its walls confine commands: they can do anything " +
    "inside it. It is deleted, with its files, when this run ends.";
  provideProcesses(ctx, ctx.e2b, remote);
}
