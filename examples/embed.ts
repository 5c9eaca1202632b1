/** Tenon as a library, with a tool of the host program's own: `deno run -A examples/embed.ts "Is order 7 out?"` */
import * as z from "zod";
import { ask, boot } from "../mod.ts";

const orders = new Map([[7, "shipped"]]);

await using ctx = await boot({ flags: { ephemeral: true } });
ctx.tools.register({
  name: "order_status",
  description: "Look up an order.",
  parameters: z.object({ id: z.int() }),
  execute: ({ id }) => orders.get(id) ?? "unknown",
});

const { ok, text, problem } = await ask(ctx, Deno.args.join(" "));
console.log(ok ? text : problem);
Deno.exitCode = ok ? 0 : 1;
