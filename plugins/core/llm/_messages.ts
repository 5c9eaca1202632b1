/** What a conversation is made of. */
import type { JsonObject } from "tenon";

export interface TextBlock {
  type: "text";
  text: string;
  /** In a model's reply: fields that the provider wants back unchanged, such as an item's id. */
  wire?: JsonObject;
}

export interface ReasoningBlock {
  type: "reasoning";
  text: string;
  /** The same, such as a signature. A block that only the provider can read is one of these with no text. */
  wire?: JsonObject;
}

/** A stored image, or a PDF, whose width and height are 0. Logs hold this reference, never the bytes. */
export interface Attachment {
  /** The SHA-256 of the stored bytes, in hex. */
  id: string;
  mediaType: string;
  bytes: number;
  width: number;
  height: number;
  name?: string;
}

export interface ImageBlock {
  type: "image";
  attachment: Attachment;
}

export interface ToolCallBlock {
  type: "tool-call";
  id: string;
  name: string;
  /** As the model wrote them, which may not be JSON. */
  arguments: string;
  /** Fields that the provider wants back unchanged. */
  wire?: JsonObject;
}

export interface ToolResultBlock {
  type: "tool-result";
  toolCallId: string;
  content: readonly Content[];
  isError?: boolean;
}

/** What people, plugins and tools can say. */
export type Content = TextBlock | ImageBlock;
export type Block = Content | ReasoningBlock | ToolCallBlock | ToolResultBlock;

/** Only `user` carries human authority. */
export type Source =
  | { kind: "user" }
  | { kind: "plugin"; plugin: string; data?: JsonObject }
  | { kind: "model"; provider: string; model: string }
  | { kind: "tool"; callId: string };

/** A tool's result is a user-role message with one block. */
export interface Message {
  id: string;
  role: "user" | "assistant";
  content: readonly Block[];
  source: Source;
}

/** A user-role message, by default from a person. */
export function userMessage(content: string | readonly Block[], source: Source = { kind: "user" }): Message {
  const blocks = typeof content === "string" ? [{ type: "text", text: content } as const] : content;
  return { id: crypto.randomUUID(), role: "user", content: blocks, source };
}

/** Context that a plugin gives the model. `data` is for the plugin to recognise it by; the model never sees it. */
export function pluginMessage(plugin: string, content: string | readonly Block[], data?: JsonObject): Message {
  return userMessage(content, { kind: "plugin", plugin, data });
}

export function isPdf({ mediaType }: Pick<Attachment, "mediaType">): boolean {
  return mediaType === "application/pdf";
}

/** The text blocks, joined. */
export function textOf(content: readonly Block[]): string {
  return content.filter((block) => block.type === "text").map((block) => block.text).join("\n");
}

/**
 * A fold over a conversation that pays only for what is new: while each call's messages extend those of the call
 * before, it goes on from the state it had. `step` may change the state in place.
 */
export function foldMessages<S>(
  initial: () => S,
  step: (state: S, message: Message) => S,
): (messages: readonly Message[]) => S {
  // Keyed by first message, so that a conversation's state is freed with it.
  const folds = new WeakMap<Message, { seen: readonly Message[]; state: S }>();
  return (messages) => {
    const last = folds.get(messages[0]);
    let done = 0;
    while (last && done < last.seen.length && last.seen[done] === messages[done]) done++;
    const extended = last !== undefined && done === last.seen.length;
    folds.delete(messages[0]);
    let state = extended ? last.state : initial();
    for (let index = extended ? done : 0; index < messages.length; index++) state = step(state, messages[index]);
    if (messages.length) folds.set(messages[0], { seen: messages, state });
    return state;
  };
}

/** A message as plain text, for a request with no tools: some servers then refuse calls in the history. */
export function transcribe({ source, content }: Message): string {
  const speaker = { user: "User", plugin: "Context", model: "Assistant", tool: "Result" }[source.kind];
  return `[${speaker}] ${content.map(transcribeBlock).join("\n").trim()}`;
}

function transcribeBlock(block: Block): string {
  if (block.type === "tool-call") return `Called ${block.name}(${block.arguments})`;
  if (block.type === "tool-result") return block.content.map(transcribeBlock).join("\n");
  return block.type === "text" ? block.text : block.type === "image" ? "(an image or a PDF)" : "";
}
