import { type Context, TenonError } from "tenon";
import type { Confinement } from "../../kernel/boot/mod.ts";

export function callFs(_ctx: Context, { name }: Confinement, method: string, _args: unknown[]): unknown {
  throw new TenonError("PERMISSION_DENIED", `"${name}" may not use ctx.fs.${method}.`);
}
