/** A second model adapter. This model says back what it was last told; a real one would call its provider here. */
import type { Context } from "tenon";

export const name = "echo-model";
export const inject = ["llm"] as const;

export function apply(ctx: Context<typeof inject>): void {
  ctx.llm.registerAdapter(["echo"], {
    resolveModel: (_provider, id) => ({ id, contextWindow: 100_000 }),
    async *stream({ model, messages, signal }) {
      const said = messages.findLast(({ source }) => source.kind === "user")?.content ?? [];
      const heard = said.map((block) => block.type === "text" ? block.text : "").join("");
      const text = model === "loud" ? heard.toUpperCase() : heard;

      yield { type: "block-start", index: 0, blockType: "text" };
      for (const word of text.split(/(?= )/)) {
        signal?.throwIfAborted();
        yield { type: "text-delta", index: 0, text: word };
      }
      yield { type: "block-end", index: 0, block: { type: "text", text } };
      yield { type: "finish", reason: { kind: "stop" } };
    },
  });
}
