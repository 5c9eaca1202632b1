/** Models: what they are asked, and how they answer. */
import { type Disposer, type JsonSchema, TenonError } from "tenon";
import type { Block, Message } from "./_messages.ts";

export * from "./_messages.ts";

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

export class LlmError extends TenonError {
  constructor(readonly failure: Failure, options?: ErrorOptions) {
    super(failure.code, failure.message, options);
  }
}

/** Reads `[PROVIDER/]ID`. Only the first slash divides: model ids may hold more. */
export function parseModel(name: string): Pick<CallConfig, "provider" | "model"> {
  const [, provider = "deepseek", model] = /^(?:([^/]+)\/)?(.*)$/s.exec(name)!;
  return { provider, model };
}
