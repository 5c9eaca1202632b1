/** One attempt at a reply over Chat Completions, for any server. */
import { TenonError } from "tenon";
import {
  type Adapter,
  type Block,
  type Failure,
  foldMessages,
  LlmError,
  type Message,
  type Request,
} from "../../core/llm/mod.ts";
import { connect } from "./_client.ts";
import { Conversation } from "./_conversation.ts";
import { failureOf } from "./_failure.ts";
import { imageUrl, loadImages } from "./_images.ts";
import type { ProviderContext } from "./_provider.ts";
import { ReplyReader } from "./_reply.ts";
import { describeModel, type Provider, THINKING_EFFORTS } from "./_settings.ts";
import { readStream } from "./_stream.ts";

const CHARS_PER_TOKEN = 4;
/** With less room than this for a reply, the window counts as full. */
const LEAST_CAP = 512;

export function createStreamer(ctx: ProviderContext, provider: Provider): Adapter["stream"] {
  const folds = new Map<string, (messages: readonly Message[]) => Conversation>();
  /** The sessions and models whose images the server has refused. */
  const withoutImages = new Set<string>();
  let warnedOfCut = false;

  function conversationOf({ model, messages }: Request, images: boolean): Conversation {
    const key = `${images} ${model}`;
    const start = () => new Conversation(provider, model, images ? imageUrl : () => undefined);
    if (!folds.has(key)) folds.set(key, foldMessages(start, (conversation, message) => conversation.add(message)));
    return folds.get(key)!(messages);
  }

  /** A refusal that the same messages can get past, with a lower output limit or without images, is no failure. */
  async function send(request: Request): Promise<{ response: Response; promptLength: number; key?: string }> {
    const { model, system = "", signal } = request;
    const info = describeModel(provider, model);
    const fields = fieldsOf(provider, request);
    const { client, key } = await connect(provider, ctx.credentials);
    const viewer = `${request.sessionId} ${model}`;
    const seeing = Boolean(info.images) && !withoutImages.has(viewer);
    const hasImages = seeing && await loadImages(request.messages, ctx.get("attachments"));
    const conversation = conversationOf(request, seeing);
    const promptLength = system.length + conversation.textLength;
    const cap = request.maxTokens && Math.min(request.maxTokens, conversation.cap);
    try {
      using body = conversation.wrap({ ...fields, [capField(provider)]: cap }, system);
      const options = { body: body.bytes, headers: { "content-type": "application/json" }, signal };
      return { response: await client.post("/chat/completions", options).asResponse(), promptLength, key };
    } catch (error) {
      const failure = failureOf(error, provider, key);
      const lower = cap && lowerCap(failure, cap, info.contextWindow! - promptLength / CHARS_PER_TOKEN);
      if (lower) conversation.cap = lower;
      else if (hasImages && refusesImages(failure)) {
        withoutImages.add(viewer);
        ctx.warn(`going on without images: ${failure.message}`);
      } else throw new LlmError(failure, { cause: error });
      return send(request);
    }
  }

  return async function* (request) {
    const { response, promptLength, key } = await send(request);
    const reply = new ReplyReader();
    try {
      yield* readStream(response, reply, provider);
    } catch (error) {
      throw new LlmError(failureOf(error, provider, key), { cause: error });
    }
    const blocks = reply.blocks();
    for (const [index, block] of blocks) yield { type: "block-end", index, block };

    const { inputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 } = reply.usage ?? {};
    const counted = inputTokens + cacheReadTokens + cacheWriteTokens;
    if (!warnedOfCut && looksCut(counted, promptLength)) {
      warnedOfCut = true;
      ctx.warn(
        `${provider.url.host} counted ${counted} prompt tokens of about ${tokensIn(promptLength)} sent, so it may be ` +
          "cutting the prompt. Raise its window (for Ollama, OLLAMA_CONTEXT_LENGTH) and give the same --context-window.",
      );
    }
    const usage = reply.usage ?? {
      inputTokens: tokensIn(promptLength + JSON.stringify(request.tools ?? "").length),
      outputTokens: tokensIn(blocks.values().reduce((sum, block) => sum + lengthOf(block), 0)),
    };
    yield { type: "usage", usage };
    yield { type: "finish", reason: reply.finish() };
  };
}

function fieldsOf(provider: Provider, { model, reasoningEffort: effort, temperature, stop, tools }: Request): object {
  if (provider.thinking && effort && !THINKING_EFFORTS.includes(effort)) {
    throw new TenonError(
      "UNSUPPORTED_REASONING_EFFORT",
      `${provider.name} has no reasoning effort "${effort}"; use one of ${THINKING_EFFORTS.join(", ")}.`,
    );
  }
  const off = effort === "off";
  return {
    model,
    stream: true,
    stream_options: provider.streamUsage === false ? undefined : { include_usage: true },
    thinking: provider.thinking && effort ? { type: off ? "disabled" : "enabled" } : undefined,
    reasoning_effort: off ? provider.thinking ? undefined : "none" : effort,
    temperature,
    stop,
    ...provider.body,
    tools: tools?.length ? tools.map((tool) => ({ type: "function", function: tool })) : undefined,
  };
}

function capField({ maxTokensField, url }: Provider): string {
  return maxTokensField ?? (/\.(openai|azure)\.com$/.test(url.hostname) ? "max_completion_tokens" : "max_tokens");
}

/** An output limit to try next, if it is the limit and not the prompt that overflows. `room` is our own estimate. */
function lowerCap({ code, message }: Failure, cap: number, room: number): number | undefined {
  if (code !== "CONTEXT_WINDOW_EXCEEDED") return undefined;
  const window = /context length is (\d+)/.exec(message)?.[1];
  const prompt = /(\d+) (?:in the messages|in your prompt|input tokens|of text input)/.exec(message)?.[1];
  if (window && prompt) room = Number(window) - Number(prompt);
  else if (room >= cap && !new RegExp(`\\b${cap}\\b`).test(message)) return undefined;
  // Halving too, because vLLM counts a prompt only as far as it needs to.
  const lower = Math.floor(Math.min(room, cap / 2));
  return lower >= LEAST_CAP ? lower : undefined;
}

function refusesImages({ status, code, message }: Failure): boolean {
  if (status === 413) return true;
  const isAboutImages = /\b(images?|image_url|vision|multi.?modal)\b/i.test(message);
  return isAboutImages && (/^(INVALID_REQUEST|HTTP_)/.test(code) || status === 500);
}

/** Far fewer tokens than the text can make, or fewer than it should and as many as a small default window holds. */
function looksCut(counted: number, promptLength: number): boolean {
  const fillsWindow = [2048, 4096, 8192].some((window) => Math.abs(counted - window) <= 4);
  return counted >= 2000 && counted * (fillsWindow ? 1.25 : 3) < tokensIn(promptLength);
}

function tokensIn(length: number): number {
  return Math.ceil(length / CHARS_PER_TOKEN);
}

function lengthOf(block: Block): number {
  return "text" in block ? block.text.length : "arguments" in block ? block.arguments.length : 0;
}
