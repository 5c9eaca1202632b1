import type { Context } from "tenon";
import type {} from "../../core/home/mod.ts";
import { localFiles } from "./mod.ts";

export const name = "fs/local";
export const inject = ["app"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.provide("fs", localFiles(ctx.app.cwd, (path) => ctx.get("leftovers")?.note({ kind: "prefix", path })));
}
