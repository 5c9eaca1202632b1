/** Policy as a listener. It sees every call, be it the model's own or one from inside a program. */
import type { Context } from "tenon";
import * as z from "zod";

export const name = "approval-list";
export const Config = z.object({
  block: z.array(z.string()).default([]),
  ask: z.array(z.string()).default([]),
});

export function apply(ctx: Context<[]>, { block, ask }: z.infer<typeof Config>): void {
  ctx.on("tools/pre-execute", (exec, next) => {
    if (block.includes(exec.name)) return; // Neither a decision nor next(): the call is denied.
    if (ask.includes(exec.name)) return { kind: "ask", reason: `${exec.name} is on the list` };
    return next();
  });
}
