/** Offers the standard meter to front ends and plugins. A meter of one's own takes this row's place. */
import type { Context } from "tenon";
import { standardMeter } from "./mod.ts";

export const name = "tokens/meter";
export const inject = ["llm"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.provide("tokenMeter", standardMeter(ctx.llm));
}
