/** Joins the fragments of tool calls, whatever a server does with their `index` and `id`. */
import type { JsonObject } from "tenon";
import type { ToolCallBlock } from "../../core/llm/mod.ts";

export interface Fragment {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown } | null;
  extra_content?: JsonObject | null;
}

export class Calls {
  readonly blocks: ToolCallBlock[] = [];
  #byIndex = new Map<number, ToolCallBlock>();

  /** Returns the call that the fragment went to, and the text that it added. */
  add(fragment: Fragment): { call: ToolCallBlock; piece: string } {
    const { index, extra_content } = fragment;
    const id = String(fragment.id ?? "");
    const name = String(fragment.function?.name ?? "");
    const given = fragment.function?.arguments ?? "";
    let piece = typeof given === "string" ? given : JSON.stringify(given);

    let call = typeof index === "number"
      ? this.#byIndex.get(index) ?? (id || name ? undefined : this.blocks.at(-1))
      : id && this.blocks.findLast((block) => block.id === id) || this.blocks.at(-1);
    // Some servers end by sending the whole call once more.
    if (id && call?.id === id && call.name === name && call.arguments === piece && isWhole(piece)) piece = "";
    if (!call || opensAnother(call, id, name, piece)) {
      this.blocks.push(call = { type: "tool-call", id, name, arguments: "" });
    }
    if (typeof index === "number") this.#byIndex.set(index, call);
    call.id ||= id;
    call.name ||= name;
    call.arguments += piece;
    if (extra_content) call.wire = { extra_content };
    return { call, piece };
  }
}

function opensAnother(call: ToolCallBlock, id: string, name: string, piece: string): boolean {
  if (id && call.id && id !== call.id) return Boolean(name) || isWhole(call.arguments);
  if (!name || !call.name) return false;
  return name !== call.name || piece.startsWith("{") && isWhole(call.arguments);
}

function isWhole(text: string): boolean {
  try {
    return text.trimEnd().endsWith("}") && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}
