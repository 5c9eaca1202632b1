/** The cheap half of compaction: long results lose their middles, with no model call. */
import type { Context } from "tenon";
import * as z from "zod";
import { type Block, type Content, textOf } from "../../core/llm/mod.ts";
import { messageIn, type Session, type SurfaceEvent } from "../../core/sessions/mod.ts";
import { codePoints, cutMiddle, cutTo } from "./_cut.ts";
import type {} from "./mod.ts";

export const name = "compaction/pruner";
export const Config = z.object({
  maxChars: z.int().positive().default(8192).describe("A result with more code points than this is pruned"),
  headChars: z.int().positive().default(4096).describe("Kept from its start"),
  tailChars: z.int().positive().default(1024).describe("Kept from its end"),
});

export function apply(ctx: Context<[]>, { maxChars, headChars, tailChars }: z.infer<typeof Config>): void {
  const pruned = (text: string) => codePoints(text) > maxChars ? cutMiddle(text, headChars, tailChars) : text;
  ctx.provide("toolResultPruner", {
    prune(session, nodes) {
      for (const node of nodes.filter(({ type }) => type === "tool/result")) shorten(session, node, pruned);
    },
    squeeze(session, nodes, limit) {
      for (const node of nodes.filter((node) => ["tool", "plugin"].includes(messageIn(node).source.kind))) {
        shorten(session, node, (text) => cutTo(text, limit));
      }
    },
  });
}

function shorten(session: Session, node: SurfaceEvent, cut: (text: string) => string): void {
  const message = messageIn(node);
  const result = message.content.find((block) => block.type === "tool-result");
  const blocks: readonly Block[] = result?.content ?? message.content;
  const whole = textOf(blocks);
  const text = cut(whole);
  if (text === whole) return;

  const { seq } = node;
  const content: Content[] = [{ type: "text", text }, ...blocks.filter((block) => block.type === "image")];
  const placement = { surfaceOp: { op: "replace", start: seq, end: seq }, sourceEventSeqs: [seq] } as const;
  session.append("compaction/prune", { seq, removedChars: codePoints(whole) - codePoints(text) });
  if (node.type === "tool/result") {
    const shortened = { ...message, content: [{ ...result!, content }] };
    session.append("tool/result", { ...node.data, message: shortened }, placement);
  } else session.append("user/message", { ...message, content }, placement);
}
