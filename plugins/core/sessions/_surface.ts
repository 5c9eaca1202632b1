import { isRecord, TenonError } from "tenon";
import type { Message } from "../llm/mod.ts";
import { messageIn, type SessionEvent, type SurfaceEvent } from "./mod.ts";

export function isSurfaceType(type: string): boolean {
  return type === "user/message" || type === "assistant/message" || type === "tool/result";
}

/** The part of a log that the model sees. */
export class Surface {
  readonly nodes: SurfaceEvent[] = [];
  #seqs = new Set<number>();
  #messages: Message[] | undefined = [];
  #frozen?: readonly Message[];

  has(seq: number): boolean {
    return this.#seqs.has(seq);
  }

  messages(): readonly Message[] {
    this.#messages ??= this.nodes.map(messageIn).filter(isVisible);
    return this.#frozen ??= Object.freeze(this.#messages.slice());
  }

  /** Checks an event and returns the function that commits it, so that storage can fail in between. */
  prepare(event: SessionEvent): () => void {
    if (!isSurfaceType(event.type)) return event.surfaceOp ? refuse(event, "only messages have a surfaceOp") : () => {};
    const node = event as SurfaceEvent;
    const message = messageIn(node);
    if (!isRecord(message) || !isContent(message.content) || !message.source) refuse(node, "it holds no message");
    if (node.surfaceOp === "append") {
      return () => {
        this.nodes.push(node);
        this.#seqs.add(node.seq);
        if (isVisible(message)) this.#messages?.push(message);
        this.#frozen = undefined;
      };
    }

    if (node.surfaceOp?.op !== "replace") refuse(node, 'its surfaceOp must be "append" or a replacement');
    const { start, end } = node.surfaceOp;
    const first = this.nodes.findIndex(({ seq }) => seq === start);
    const replaced = this.nodes.slice(first, this.nodes.findIndex(({ seq }) => seq === end) + 1);
    if (first < 0 || replaced.length === 0) refuse(node, `${start} to ${end} is no range of the surface`);
    const cited = new Set(node.sourceEventSeqs);
    if (!replaced.every(({ seq }) => cited.has(seq))) refuse(node, "it must cite every node that it replaces");
    if (node.type === "tool/result") {
      if (replaced.length > 1 || callIdOf(replaced[0]) !== callIdOf(node)) {
        refuse(node, "it may only replace its own result");
      }
    } else if ([replaced[0], this.nodes[first + replaced.length]].some((edge) => edge?.type === "tool/result")) {
      refuse(node, "it would part a tool call from its result");
    }
    return () => {
      this.nodes.splice(first, replaced.length, node);
      for (const { seq } of replaced) this.#seqs.delete(seq);
      this.#seqs.add(node.seq);
      this.#messages = this.#frozen = undefined;
    };
  }
}

function isContent(content: unknown): boolean {
  return Array.isArray(content) &&
    content.every((block) => isRecord(block) && (block.type !== "tool-result" || isContent(block.content)));
}

function isVisible(message: Message): boolean {
  return message.role === "user" || message.content.length > 0;
}

function callIdOf(node: SurfaceEvent): string | undefined {
  const { source } = messageIn(node);
  return source.kind === "tool" ? source.callId : undefined;
}

function refuse(event: SessionEvent, problem: string): never {
  throw new TenonError("INVALID_EVENT", `Invalid ${event.type} event at seq ${event.seq}: ${problem}.`);
}
