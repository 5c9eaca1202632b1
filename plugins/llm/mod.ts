/** Messages, and the models that answer them. */
import { type Disposer, type JsonObject, type JsonSchema, TenonError } from "tenon";

export interface TextBlock {
  type: "text";
  text: string;
}

export interface ReasoningBlock {
  type: "reasoning";
  text: string;
  /** Fields that the provider wants back unchanged, such as signed reasoning. */
  wire?: JsonObject;
}

/** A stored image. Logs hold this reference, never the bytes. */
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

export interface CallConfig {
  provider: string;
  model: string;
  reasoningEffort?: string;
  temperature?: number;
  maxTokens?: number;
  stop?: readonly string[];
}

export interface ToolSchema {
  name: string;
  description: string;
  parameters: JsonSchema;
}

export interface Request extends CallConfig {
  messages: readonly Message[];
  system?: string;
  tools?: readonly ToolSchema[];
  signal?: AbortSignal;
  sessionId?: string;
  /** Set on a request that is no step of the session, such as `compaction`. */
  purpose?: string;
}

export interface Usage {
  /** Uncached input only. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  reasoningTokens?: number;
}

export interface Failure {
  message: string;
  code: string;
  status?: number;
  providerRetryAfterMs?: number;
  requestId?: string;
}

export type Finish = { kind: "stop" | "tool-calls" | "max-tokens" } | { kind: "error" | "aborted"; failure: Failure };

/** `index` numbers the blocks of a reply. A block's `block-end` is the truth; its deltas are for showing it live. */
export type Chunk =
  | { type: "block-start"; index: number; blockType: Block["type"] }
  | { type: "text-delta" | "reasoning-delta"; index: number; text: string }
  | { type: "tool-call-delta"; index: number; id: string; name?: string; argumentsDelta: string }
  | { type: "block-end"; index: number; block: Block }
  | { type: "usage"; usage: Usage }
  | { type: "finish"; reason: Finish };

export interface Reply {
  /** After a failure, what had streamed so far. */
  content: Block[];
  usage?: Usage;
  finish: Finish;
}

export interface ModelInfo {
  id: string;
  contextWindow?: number;
  /** Defaults for a request that sets none. */
  maxTokens?: number;
  reasoningEffort?: string;
  efforts?: readonly string[];
  images?: boolean;
}

export interface RetryPolicy {
  maxRetries?: number;
}

export interface Adapter {
  /** One attempt, which honours `request.signal`. It may throw; an `LlmError` keeps its details. */
  stream(request: Request): AsyncIterable<Chunk>;
  /** Advisory: ids that are not listed work too. */
  listModels?(provider: string): readonly ModelInfo[];
  resolveModel?(provider: string, model: string): ModelInfo;
  retryPolicy?: RetryPolicy;
  /** Where it sends its key, for other features of the same provider, which must send it nowhere else. */
  endpoint?: { baseUrl: string; apiKeyEnv: string; needsKey?: boolean };
}

export interface Llm {
  /** All of `providers` or none. */
  registerAdapter(providers: readonly string[], adapter: Adapter): Disposer;
  providers(): string[];
  listModels(provider: string): readonly ModelInfo[];
  resolveModel(provider: string, model: string): ModelInfo;
  retryPolicy(provider: string): RetryPolicy | undefined;
  endpoint(provider: string): Adapter["endpoint"];
  /**
   * One attempt through the `llm/stream` waterfall, as heard from the caller's scope. An adapter's failure is the
   * reply's `finish`; a listener's failure is thrown.
   */
  generate(request: Request, onChunk?: (chunk: Chunk) => void): Promise<Reply>;
}

declare module "tenon" {
  interface Services {
    llm: Llm;
  }
  interface Events {
    /** Awaited, ahead of every `llm/stream` listener. A throw keeps the request from being sent. */
    "llm/request": Request;
    /** What any request cost, be it a step or not. */
    "llm/usage": { request: Request; usage: Usage };
  }
  interface Waterfalls {
    /** Wraps or answers a call. The request is frozen. */
    "llm/stream": (request: Request) => AsyncIterable<Chunk>;
  }
}

declare module "../sessions/mod.ts" {
  interface SessionEvents {
    /** A wait begins. `retry` counts from 1 in each step. */
    "llm/retry": Step & {
      retryId: string;
      provider: string;
      retry: number;
      maxRetries: number;
      delayMs: number;
      failure: Failure;
    };
    /** The wait is over. */
    "llm/retry-started": Step & { retryId: string; retry: number };
  }
}

export class LlmError extends TenonError {
  constructor(readonly failure: Failure, options?: ErrorOptions) {
    super(failure.code, failure.message, options);
  }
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

/** The text blocks, joined. */
export function textOf(content: readonly Block[]): string {
  return content.filter((block) => block.type === "text").map((block) => block.text).join("\n");
}

/** Reads `[PROVIDER/]ID`. Only the first slash divides: model ids may hold more. */
export function parseModel(name: string): Pick<CallConfig, "provider" | "model"> {
  const [, provider = "deepseek", model] = /^(?:([^/]+)\/)?(.*)$/s.exec(name)!;
  return { provider, model };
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
