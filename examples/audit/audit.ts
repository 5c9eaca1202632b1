/** An observer: one line of JSON for every call. It can write to its folder and nowhere else. */
import type { Context } from "tenon";
import * as z from "zod";

export const name = "audit";
export const Config = z.object({ file: z.string() });

export function apply(ctx: Context<[]>, config: z.infer<typeof Config>): () => void {
  const file = Deno.openSync(config.file, { append: true, create: true });
  ctx.on("tools/result", ({ exec, result }) => {
    const entry = { session: exec.agent?.id, tool: exec.name, arguments: exec.arguments, error: result.error?.code };
    file.writeSync(new TextEncoder().encode(`${JSON.stringify(entry)}\n`));
  });
  return () => file.close();
}
