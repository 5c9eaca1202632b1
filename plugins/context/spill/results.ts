/** Moves what is too long for the model into a file, and tells it where. The call's value is never touched. */
import type { Context } from "tenon";
import * as z from "zod";
import { byteLength, head, tail } from "../../../lib/text/mod.ts";
import { textOf } from "../../core/llm/mod.ts";
import type { Execution, PostDecision, ToolResult } from "../../core/tools/mod.ts";
import type {} from "./mod.ts";

export const name = "spill/results";
export const Config = z.object({
  maxBytes: z.int().min(2000).default(50_000).describe("The most text of one result that the model gets"),
  exempt: z.array(z.string()).default(["read"]).describe("Tools whose results are left alone"),
});

export function apply(ctx: Context<[]>, { maxBytes, exempt }: z.infer<typeof Config>): void {
  async function spill(exec: Execution, result: ToolResult, decided: Promise<PostDecision>): Promise<PostDecision> {
    const decision = await decided;
    if (decision.kind !== "accept" || decision.value !== undefined) return decision;
    const given = decision.content ?? result.content;
    const blocks = typeof given === "string" ? [{ type: "text", text: given } as const] : given;
    const shown = textOf(blocks);
    // Content that a listener replaced may have been redacted, and the value has not.
    const whole = decision.content === undefined && !result.isError
      ? ctx.get("tools")?.get(exec.name, exec.agent)?.output?.unabridged?.(exec.arguments, result.value)
      : undefined;
    const bytes = byteLength(shown);
    if (!whole && bytes <= maxBytes) return decision;

    const spilled = await ctx.get("spillStore")?.saveText(exec.agent!.id, whole ?? shown).catch(() => undefined);
    if (!spilled) return decision;
    const room = maxBytes - byteLength(spilled.retrievalHint) - 100;
    const [start, end] = [head(shown, Math.floor(room * 0.7)), tail(shown, Math.floor(room * 0.3))];
    const text = bytes <= room
      ? `${shown}\n[${spilled.retrievalHint}]`
      : `${start}\n[… ${bytes - byteLength(start + end)} bytes cut. ${spilled.retrievalHint}]\n${end}`;
    return { ...decision, content: [{ type: "text", text }, ...blocks.filter((block) => block.type === "image")] };
  }

  // Outermost, so that it sees what every other listener made of the result. A program's calls cost it no await.
  ctx.on("tools/post-execute", (exec, result, next) => {
    const forModel = exec.direct && !exec.parent && exec.agent && exec.agent.session.header.origin !== "code";
    return forModel && !exempt.includes(exec.name) ? spill(exec, result, next()) : next();
  }, { prepend: true });
}
