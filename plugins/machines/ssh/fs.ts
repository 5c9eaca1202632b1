import type { Context } from "tenon";
import { filesOn } from "../fs/mod.ts";
import { requireOtherHalf, shellDisk } from "../remote/mod.ts";
import type {} from "./mod.ts";

export const name = "ssh/fs";
export const inject = ["app", "ssh"] as const;

export function apply(ctx: Context<typeof inject>): void {
  requireOtherHalf(ctx, "ssh/subprocess");
  const { cwd, home, sftp } = ctx.ssh;
  ctx.provide("fs", filesOn({ ...shellDisk(ctx.ssh), ...sftp }, { cwd, remote: true, home: () => home }));
}
