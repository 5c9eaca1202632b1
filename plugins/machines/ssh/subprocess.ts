import type { Context } from "tenon";
import { provideProcesses, requireOtherHalf } from "../remote/mod.ts";
import type {} from "./mod.ts";

export const name = "ssh/subprocess";
export const inject = ["app", "ssh"] as const;

export function apply(ctx: Context<typeof inject>): void {
  requireOtherHalf(ctx, "ssh/fs");
  const remote = `Files and commands are on ${ctx.ssh.name}, over SSH. No sandbox confines commands there: ` +
    "they can do all that the account can, and use the network.";
  provideProcesses(ctx, ctx.ssh, remote);
}
