/** Messages in wire form. Whatever a log holds, from whichever model, comes out as something that servers accept. */
import { isRecord, snapshot } from "tenon";
import { type Attachment, type Block, type Message, textOf, type ToolCallBlock } from "../../core/llm/mod.ts";
import { BodyBuffer } from "./_buffer.ts";
import type { Provider } from "./_settings.ts";

type Part = { type: "text"; text: string } | { type: "image_url"; image_url: { url: string } };

/** An image's data URL, if it is to be sent. */
export type ImageUrls = (attachment: Attachment) => string | undefined;

export class Conversation {
  /** The characters that the server is sure to count: no reasoning, no images. */
  textLength = 0;
  /** An output limit that the server has forced on this history. */
  cap = Infinity;
  #buffer = new BodyBuffer();
  #lastRole?: string;
  /** What the user's side has said and the next message may still join. */
  #held: Part[] = [];
  /** The wire ids of the calls that await their results. */
  #open = new Map<string, string>();
  #renamed = 0;

  constructor(readonly provider: Provider, readonly model: string, readonly imageUrl: ImageUrls) {}

  add(message: Message): this {
    const [first] = message.content;
    if (message.role === "assistant") {
      this.#release();
      this.#push(this.#assistant(message));
    } else if (first?.type === "tool-result") {
      const parts = this.#parts(first.content);
      const id = this.#open.get(first.toolCallId) ?? first.toolCallId;
      this.#open.delete(first.toolCallId);
      const images = parts.filter((part) => part.type === "image_url");
      const content = joinText(parts, "\n") || (images.length ? "(see the image below)" : "(no output)");
      this.#push({ role: "tool", tool_call_id: id, content });
      // A tool message cannot hold an image, and nothing may come between the results.
      if (images.length) this.#held.push({ type: "text", text: `From the call ${id}:` }, ...images);
    } else {
      if (this.provider.roles === "free" && this.#open.size === 0) this.#release();
      const parts = this.#parts(message.content);
      this.#held.push(...parts.length ? parts : [{ type: "text", text: "(empty)" } as const]);
    }
    return this;
  }

  /** `messages` comes last, so that each body begins with the bytes of the one before. */
  wrap(fields: object, system: string | undefined): ReturnType<BodyBuffer["wrap"]> {
    const lead = system ? JSON.stringify({ role: "system", content: system }) : "";
    const head = `${JSON.stringify(fields).slice(0, -1)},"messages":[${lead}`;
    const tail = this.#heldMessages().map((message) => JSON.stringify(message)).join();
    const comma = (needed: unknown) => needed ? "," : "";
    return this.#buffer.wrap(
      head + comma(lead && this.#lastRole),
      `${comma(tail && (lead || this.#lastRole))}${tail}]}`,
    );
  }

  #push(message: { role: string; [field: string]: unknown }): void {
    this.#buffer.append((this.#lastRole ? "," : "") + JSON.stringify(message));
    this.#lastRole = message.role;
  }

  #release(): void {
    for (const message of this.#heldMessages()) this.#push(message);
    this.#held = [];
  }

  #heldMessages(): { role: string; content: string | Part[] }[] {
    if (this.#held.length === 0) return [];
    const content = this.#held.some(({ type }) => type === "image_url") ? this.#held : joinText(this.#held, "\n\n");
    const bridged = this.provider.roles === "alternating" && this.#lastRole === "tool";
    return [...bridged ? [{ role: "assistant", content: "(results received)" }] : [], { role: "user", content }];
  }

  #parts(content: readonly Block[]): Part[] {
    return content.flatMap((block): Part[] => {
      if (block.type === "image") {
        const url = this.imageUrl(block.attachment);
        const text = `[An image, ${block.attachment.name ?? block.attachment.mediaType}, cannot be shown to you.]`;
        return [url ? { type: "image_url", image_url: { url } } : { type: "text", text }];
      }
      if (block.type !== "text" || !block.text) return [];
      this.textLength += block.text.length;
      return [{ type: "text", text: block.text }];
    });
  }

  /** Signed and encrypted fields go back only to the model that wrote them; any other would refuse them. */
  #assistant({ content, source }: Message): { role: string } {
    const own = source.kind === "model" && source.provider === this.provider.name && source.model === this.model;
    const text = textOf(content);
    this.textLength += text.length;
    this.#open.clear();
    const calls = content.filter((block) => block.type === "tool-call").map((call) => this.#call(call, own));
    const thoughts = content.filter((block) => block.type === "reasoning");
    const reasoning = thoughts.map((block) => block.text).join("");
    const { field = "reasoning_content", ...signed } = own && thoughts[0]?.wire || {};
    return {
      role: "assistant",
      ...{ content: text },
      ...this.provider.thinking ? { reasoning_content: reasoning } : own && reasoning && { [String(field)]: reasoning },
      ...signed,
      ...calls.length && { tool_calls: calls },
    };
  }

  #call(call: ToolCallBlock, own: boolean): object {
    const id = own || /^[\w-]{1,40}$/.test(call.id) ? call.id : `call_moved_${++this.#renamed}`;
    const name = call.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
    const args = soundArguments(call.arguments);
    // Gemini signs the first of parallel calls, and checks no other.
    const signed = own && call.wire || this.#open.size === 0 && this.provider.unsignedCall;
    this.#open.set(call.id, id);
    this.textLength += args.length;
    return { id, type: "function", function: { name, arguments: args }, ...signed };
  }
}

function joinText(parts: readonly Part[], separator: string): string {
  return parts.filter((part) => part.type === "text").map((part) => part.text).join(separator);
}

/** Servers parse past arguments into an object. The call's result has told the model what was wrong with others. */
function soundArguments(text: string): string {
  try {
    const value = snapshot(JSON.parse(text));
    if (!isRecord(value)) return "{}";
    return /\\ud[89a-f]/i.test(text) ? JSON.stringify(value) : text;
  } catch {
    return "{}";
  }
}
