/** A refusal that the same conversation can get past in another form is no failure. */
import type { Failure } from "../../core/llm/mod.ts";
import type { Wire } from "../wire/mod.ts";
import type { FileKind } from "./_files.ts";

/** With less room than this for a reply, the window counts as full. */
const LEAST_CAP = 512;

/** Signed reasoning may be tied to all that came before it, so a compaction or a new prompt can void it. */
const STALE_SIGNATURE =
  /invalid.{1,4}signature.{1,6}thinking|thinking.{1,40}cannot be modified|encrypted.content.{0,80}(verif|decrypt|invalid)|invalid.encrypted.content|item.{1,80}(not found|required .{0,12}item)/i;
const UNKNOWN_FIELD = /unsupported|not (supported|permitted|allowed)|unknown|unrecognized|unexpected|extra_forbidden/i;
const REASONING_FIELD = /\breasoning_(content|details)\b|(messages|assistant)\b.{0,200}\breasoning\b(?!.effort)/i;
/** Mistral, wherever it is served, takes only nine letters and digits. */
const ODD_ID = /tool.call.ids?\b.{0,120}\b(length (of )?9|9 characters)/i;
const ABOUT: Record<FileKind, RegExp> = {
  pdf: /\b(pdfs?|documents?|input_file|file_data|files?)\b/i,
  image: /\b(images?|image_url|input_image|vision|multi.?modal)\b/i,
};

/** What the request that met `failure` may do without, most likely first. */
export function blamedParts(failure: Failure, wire: Wire, sent: ReadonlySet<FileKind>): string[] {
  const { status, code, message } = failure;
  // llama.cpp answers 500 to a file that it cannot take.
  if (!/^(INVALID_REQUEST|HTTP_4)/.test(code) && status !== 500) return [];
  const files = (["pdf", "image"] as const).filter((kind) =>
    sent.has(kind) && (status === 413 || ABOUT[kind].test(message))
  );
  return [
    ...Object.keys(wire.optional).filter((field) => wire.optional[field].test(message)),
    ...STALE_SIGNATURE.test(message) ? ["signatures"] : [],
    ...UNKNOWN_FIELD.test(message) && REASONING_FIELD.test(message) ? ["reasoning"] : [],
    ...ODD_ID.test(message) ? ["ids"] : [],
    ...files,
  ];
}

/** An output limit to try next, if it is the limit and not the prompt that is too large. `room` is our own estimate. */
export function lowerCap({ code, message }: Failure, cap: number, room: number): number | undefined {
  const most = Number(/max_tokens: \d+ > (\d+)/.exec(message)?.[1]);
  if (most < cap) return most;
  if (code !== "CONTEXT_WINDOW_EXCEEDED") return undefined;
  const window = /(?:context length is|\+ \d+ >) (\d+)/.exec(message)?.[1];
  const prompt = /\b(\d+) (?:in the messages|in your prompt|input tokens|of text input|\+ \d+ >)/.exec(message)?.[1];
  if (window && prompt) room = Number(window) - Number(prompt);
  else if (room >= cap && !new RegExp(`\\b${cap}\\b`).test(message)) return undefined;
  // Halving too, because vLLM counts a prompt only as far as it needs to.
  const lower = Math.floor(Math.min(room, cap / 2));
  return lower >= LEAST_CAP ? lower : undefined;
}
