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
  /** Asks for an answer that is JSON of this shape. Not every server enforces it, so validate. Never on a step. */
  schema?: JsonSchema;
}

export interface Usage {
  /** Uncached input only. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  /** Part of `outputTokens`. */
  reasoningTokens?: number;
  /** The server gave no counts, so these are Tenon's own. */
  estimated?: boolean;
  /** What the server says that it charged. */
  costUsd?: number;
}

/** US dollars for a million tokens. Cached ones without a price of their own cost as much as other input. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** What one request used. Some prices depend on the time. */
export interface Spending {
  provider: string;
  model: string;
  usage: Usage;
  time: number;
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
  /** Nothing that was asked states the window. */
  isWindowGuessed?: boolean;
  /** The most that one reply can have. */
  outputLimit?: number;
  price?: Price;
  /** Defaults for a request that sets none. */
  maxTokens?: number;
  reasoningEffort?: string;
  efforts?: readonly string[];
  images?: boolean;
  pdfs?: boolean;
}

export interface AboutModel extends Pick<Request, "provider" | "model" | "sessionId" | "signal"> {
  wantsPrice?: boolean;
}

/** A provider that is ready, and what it has. With a `problem`, its server gave no list. */
export interface Offer {
  provider: string;
  models: readonly ModelInfo[];
  problem?: string;
}

/** How long a person is kept waiting for the servers' lists. */
export const LISTING_MS = 5000;

export interface RetryPolicy {
  maxRetries?: number;
}

export interface Adapter {
  /** One attempt, which honours `request.signal`. It may throw; an `LlmError` keeps its details. */
  stream(request: Request): AsyncIterable<Chunk>;
  /** Advisory: ids that are not listed work too. */
  listModels?(provider: string): readonly ModelInfo[];
  resolveModel?(provider: string, model: string): ModelInfo;
  /** Finds out what `resolveModel` cannot wait for. It is called before every step, so it must remember. */
  prepare?(about: AboutModel): Promise<void>;
  /** Whether the user has set it up, as by giving its key. By default it is. */
  isReady?(): boolean | Promise<boolean>;
  /** As `listModels`, but it may ask the server. */
  discoverModels?(provider: string, signal?: AbortSignal): Promise<Omit<Offer, "provider">>;
  /** In US dollars, if known. By default from the model's `price`. */
  costOf?(spending: Spending): Promise<number | undefined>;
  retryPolicy?: RetryPolicy;
  /** Where it sends its key, for other features of the same provider, which must send it nowhere else. */
  endpoint?: { baseUrl: string; apiKeyEnv: string; needsKey?: boolean };
}

export interface Llm {
  /** All of `providers` or none. */
  registerAdapter(providers: readonly string[], adapter: Adapter): Disposer;
  /** Providers that stand in where no adapter of their name is registered. Each is made when it is first used. */
  registerDefaults(defaults: { providers(): readonly string[]; adapterOf(provider: string): Adapter }): Disposer;
  providers(): string[];
  /** Those that the user has set up. It asks no server. */
  readyProviders(): Promise<string[]>;
  /** The ready providers with their models. It asks their servers, and no other. */
  offers(signal?: AbortSignal): Promise<Offer[]>;
  listModels(provider: string): readonly ModelInfo[];
  /** What is known now. After `prepare`, that includes what the server and the catalog say. */
  resolveModel(provider: string, model: string): ModelInfo;
  /** It never rejects, and resolves early if `signal` aborts. */
  prepare(about: AboutModel): Promise<void>;
  /** In US dollars. `undefined` if the price is unknown. */
  costOf(spending: Spending): Promise<number | undefined>;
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
    /** What any request cost, be it a step or not, and even if it `failed` or was cancelled. */
    "llm/usage": { request: Request; usage: Usage; failed?: boolean };
  }
  interface Waterfalls {
    /** Wraps or answers a call. The request is frozen. */
    "llm/stream": (request: Request) => AsyncIterable<Chunk>;
    /** As `agent/request-error`, for a request that is no step. It is the same object at each try. */
    "llm/request-error": (about: { request: Request; failure: Failure }) => { kind: "retry" } | undefined;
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

/** A model that a program names. With no provider in it, it is another of the session's provider. */
export function modelSettings(name: string): Partial<CallConfig> {
  return name.includes("/") ? parseModel(name) : { model: name };
}

/** A request's `schema` in words. */
export function demandOf(schema: JsonSchema): string {
  return `Answer with only a JSON value that fits this JSON Schema: ${JSON.stringify(schema)}`;
}

export function costAt({ input, output, cacheRead = input, cacheWrite = input }: Price, usage: Usage): number {
  const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage;
  const cached = cacheReadTokens * cacheRead + cacheWriteTokens * cacheWrite;
  return (inputTokens * input + cached + outputTokens * output) / 1e6;
}
