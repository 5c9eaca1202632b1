/** What `tenon doctor` says of packages. The row is in the tree only while there are any. */
import type { Context } from "tenon";
import type {} from "../../core/doctor/mod.ts";
import { readIndex } from "./_store.ts";
import { oneInertLine, titleOf } from "./_words.ts";

export const name = "packages/doctor";
export const inject = ["app"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.on("doctor/check", ({ report }) => {
    for (const installed of readIndex(ctx.app.home)) {
      const subject = `package ${installed.name}`;
      const power = installed.asks.some(({ needsInherit }) => needsInherit) ? ", with --inherit" : "";
      report({ subject, status: "ok", message: titleOf(installed) + power });
      for (const note of installed.notes) {
        report({ subject, status: "warn", message: `Left out: ${oneInertLine(note)}.` });
      }
    }
  });
}
