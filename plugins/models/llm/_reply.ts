/** A reply, put together from the frames of a stream. */
import { isRecord, type JsonObject } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import { type Block, type Chunk, type Finish, LlmError, type Usage } from "../../core/llm/mod.ts";
import { Calls, type Fragment } from "./_calls.ts";
import { streamedError } from "./_failure.ts";

interface Delta {
  content?: unknown;
  refusal?: unknown;
  reasoning_content?: unknown;
  reasoning?: unknown;
  reasoning_details?: unknown;
  tool_calls?: (Fragment | null)[] | null;
}

interface WireUsage {
  prompt_tokens?: unknown;
  completion_tokens?: unknown;
  total_tokens?: unknown;
  prompt_cache_hit_tokens?: unknown;
  prompt_tokens_details?: { cached_tokens?: unknown; cache_write_tokens?: unknown };
  completion_tokens_details?: { reasoning_tokens?: unknown };
}

interface Frame {
  error?: unknown;
  usage?: WireUsage;
  choices?: { delta?: Delta; message?: Delta; finish_reason?: unknown; usage?: WireUsage; error?: unknown }[];
}

const [REASONING, TEXT, FIRST_CALL] = [0, 1, 2];
const STOPS = ["stop", "tool_calls", "function_call", "eos", "end_turn", "stop_sequence", "tool_use"];
const CUTS = ["length", "max_tokens", "model_length", "model_context_window_exceeded"];
/** The server itself gave up, and may do better next time. */
const BREAKDOWNS = ["error", "insufficient_system_resource", "network_error", "abort", "aborted"];

export class ReplyReader {
  /** The server has said that nothing follows. */
  done = false;
  /** The server has said why the reply ended; only its usage may follow. */
  finishReason?: string;
  usage?: Usage;
  #texts = ["", ""];
  #reasoningField?: "reasoning";
  #details: Record<string, unknown>[] = [];
  #calls = new Calls();
  #started = new Set<number>();
  #chunks: Chunk[] = [];

  /** Takes the data of one event. Throws if it is an error, or no frame. */
  read(data: string): void {
    if (this.done || !data) return;
    if (data.startsWith("[DONE]")) return void (this.done = true);
    const frame = parseFrame(data);
    const choice = frame.choices?.[0];
    const error = frame.error ?? choice?.error;
    if (error) throw streamedError(error);
    const usage = frame.usage ?? choice?.usage;
    if (usage) this.usage = usageOf(usage) ?? this.usage;
    if (choice?.finish_reason) this.finishReason ??= String(choice.finish_reason).toLowerCase();
    const delta = choice?.delta ?? choice?.message;
    if (!delta) return;

    const reasoning = delta.reasoning_content || delta.reasoning;
    if (reasoning && !delta.reasoning_content) this.#reasoningField = "reasoning";
    if (reasoning) this.#addText(REASONING, reasoning);
    if (delta.content || delta.refusal) this.#addText(TEXT, delta.content || delta.refusal);
    if (Array.isArray(delta.reasoning_details)) delta.reasoning_details.forEach((detail) => this.#addDetail(detail));
    if (Array.isArray(delta.tool_calls)) delta.tool_calls.forEach((fragment) => fragment && this.#addCall(fragment));
  }

  /** What has arrived since the last time, with neighbouring deltas joined. */
  take(): Chunk[] {
    return this.#chunks.splice(0);
  }

  blocks(): Map<number, Block> {
    const blocks = new Map<number, Block>();
    const [reasoning, text] = this.#texts;
    const reasoning_details = this.#details.length ? this.#details as JsonObject[] : undefined;
    const wire = (this.#reasoningField || reasoning_details) && { field: this.#reasoningField, reasoning_details };
    if (reasoning || reasoning_details) blocks.set(REASONING, { type: "reasoning", text: reasoning, wire });
    if (text) blocks.set(TEXT, { type: "text", text });
    this.#calls.blocks.forEach((call, position) => blocks.set(FIRST_CALL + position, call));
    return blocks;
  }

  finish(): Finish {
    const reason = this.finishReason ?? "stop";
    const failed = (code: string, message: string): Finish => ({ kind: "error", failure: { code, message } });
    if (CUTS.includes(reason)) return { kind: "max-tokens" };
    if (!STOPS.includes(reason)) {
      const code = reason.includes("malformed")
        ? "MALFORMED_RESPONSE"
        : BREAKDOWNS.includes(reason)
        ? "SERVER"
        : reason;
      return failed(code.toUpperCase(), `The server ended the reply early, with the reason "${reason}".`);
    }
    if (this.#calls.blocks.length) return { kind: "tool-calls" };
    // Markup in backticks is being talked about.
    const text = this.#texts[TEXT];
    return text.includes("DSML") && /<[｜|]+DSML[｜|]/.test(text.replace(/```[^]*?```|`.*?`/g, ""))
      ? failed("MALFORMED_RESPONSE", "The model wrote a tool call as raw markup, which the server did not read as one.")
      : { kind: "stop" };
  }

  #start(index: number, blockType: Block["type"]): void {
    if (!this.#started.has(index)) this.#chunks.push({ type: "block-start", index, blockType });
    this.#started.add(index);
  }

  #addText(index: number, text: unknown): void {
    if (typeof text !== "string") return;
    this.#texts[index] += text;
    const last = this.#chunks.at(-1);
    if (last && "text" in last && last.index === index) return void (last.text += text);
    this.#start(index, index === TEXT ? "text" : "reasoning");
    this.#chunks.push({ type: index === TEXT ? "text-delta" : "reasoning-delta", index, text });
  }

  /** OpenRouter streams one entry in pieces, and its signature holds only for the whole. */
  #addDetail(detail: unknown): void {
    if (!isRecord(detail)) return;
    const last = this.#details.at(-1);
    const key = detail.type === "reasoning.text" ? "text" : detail.type === "reasoning.summary" && "summary";
    if (!key || !last || last.type !== detail.type || last.index !== detail.index || last.signature) {
      return void this.#details.push(detail);
    }
    const filled = Object.entries(detail).filter(([, value]) => value !== null && value !== "");
    Object.assign(last, Object.fromEntries(filled), { [key]: `${last[key] ?? ""}${detail[key] ?? ""}` });
  }

  #addCall(fragment: Fragment): void {
    const { call, piece } = this.#calls.add(fragment);
    const index = FIRST_CALL + this.#calls.blocks.lastIndexOf(call);
    const last = this.#chunks.at(-1);
    if (last?.type === "tool-call-delta" && last.index === index && last.name) {
      return void (last.argumentsDelta += piece);
    }
    this.#start(index, "tool-call");
    this.#chunks.push({ type: "tool-call-delta", index, id: call.id, name: call.name, argumentsDelta: piece });
  }
}

function parseFrame(data: string): Frame {
  try {
    const frame = JSON.parse(data);
    return isRecord(frame) ? frame : {};
  } catch (cause) {
    const message = `The server sent something that is not JSON: ${oneLine(data, 200)}`;
    throw new LlmError({ code: "MALFORMED_RESPONSE", message }, { cause });
  }
}

/** On the wire, cached tokens are part of the prompt's. Gemini counts its thinking in the total alone. */
function usageOf(usage: WireUsage): Usage | undefined {
  const count = (value: unknown) => Number.isSafeInteger(value) && Number(value) >= 0 ? Number(value) : undefined;
  const prompt = count(usage.prompt_tokens);
  if (!prompt) return undefined;
  const cacheReadTokens = count(usage.prompt_tokens_details?.cached_tokens) ?? count(usage.prompt_cache_hit_tokens);
  const cacheWriteTokens = count(usage.prompt_tokens_details?.cache_write_tokens);
  return {
    inputTokens: Math.max(0, prompt - (cacheReadTokens ?? 0) - (cacheWriteTokens ?? 0)),
    outputTokens: Math.max(count(usage.completion_tokens) ?? 0, (count(usage.total_tokens) ?? 0) - prompt),
    cacheReadTokens,
    cacheWriteTokens,
    reasoningTokens: count(usage.completion_tokens_details?.reasoning_tokens),
  };
}
