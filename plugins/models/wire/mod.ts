/** What is left for a wire to say, once all that wires share is done: how to write a request and how to read a reply. */
import type { ModelInfo, ReasoningBlock, Request, TextBlock, ToolCallBlock } from "../../core/llm/mod.ts";
import type { Draft } from "./_draft.ts";

export { count, Draft, openAiUsage, StreamedError } from "./_draft.ts";
export { isStrict } from "./_schemas.ts";

export type Api = "chat" | "responses" | "messages";

/** An image or a PDF, in base64. */
export interface FilePart {
  type: "image" | "pdf";
  mediaType: string;
  name: string;
  data: string;
}

/** Text is never blank. */
export type Part = { type: "text"; text: string } | FilePart;

/** All that comes between two replies. No list of parts is empty. */
export interface Input {
  role: "user";
  results: { id: string; parts: Part[]; isError?: boolean }[];
  messages: Part[][];
}

/** A past reply. Its calls have ids, names and arguments that any server takes. */
export interface Output {
  role: "assistant";
  /** This model wrote it on this wire. Only then do blocks have `wire`, which any other would refuse. */
  isOwn: boolean;
  blocks: (TextBlock | ReasoningBlock | ToolCallBlock)[];
}

export type Turn = Input | Output;

/** The settings of a provider that bear on what is sent. */
export interface Dialect {
  url: URL;
  thinking?: boolean;
  roles?: "free" | "merged" | "alternating";
  streamUsage?: boolean;
  maxTokensField?: string;
  unsignedCall?: object;
}

export interface Model extends ModelInfo {
  /** On Messages: whether it is given an effort, or a budget of tokens. */
  thinkingStyle?: "adaptive" | "budget";
}

/** Whom a conversation is written for. */
export interface Target {
  dialect: Dialect;
  /** The server caches only as far as a request marks. */
  marksCache: boolean;
  /** Which of the wire's `optional` the server has refused, and `reasoning` if it takes none back. */
  refused: ReadonlySet<string>;
}

export interface ClientOptions {
  baseURL: string;
  apiKey: string;
  defaultHeaders: Record<string, string | null>;
  fetch: typeof fetch;
  fetchOptions: { redirect: "manual" };
  maxRetries: number;
  timeout: number;
  logLevel: "off";
}

/** What the vendors' clients have in common. */
export interface Client {
  get(path: string, options: { signal?: AbortSignal }): { asResponse(): Promise<Response> };
  post(
    path: string,
    options: { body: Uint8Array; headers: Record<string, string>; signal?: AbortSignal },
  ): { asResponse(): Promise<Response> };
}

export interface Wire {
  /** Both follow the base URL. */
  path: string;
  modelsPath: string;
  /** The field that holds the history. */
  historyField: string;
  /** By default OpenAI's client. */
  createClient?(options: ClientOptions, key: string | undefined): Client;
  /** What a request can do without, each with the words by which servers refuse it. */
  optional: Readonly<Record<string, RegExp>>;
  /** All of a request but its history, and what comes first in that. */
  head(request: Request, model: Model, target: Target): { fields: object; lead?: object };
  /** A turn's entries in the history. With `isMarked`, the server is to cache as far as their end. */
  encode(turn: Turn, target: Target, isMarked: boolean): object[];
  Reader: new (draft: Draft) => Reader;
}

/** Fills in the draft of one reply. */
export interface Reader {
  /** Takes one event, or the whole reply from a server that does not stream. Throws if it is an error. */
  read(event: object): void;
  end?(): void;
}

export const CACHE_MARK = { cache_control: { type: "ephemeral" } } as const;

/** A copy in which the last block bears the mark. */
export function markLast<T extends object>(blocks: readonly T[]): T[] {
  return blocks.map((block, index) => index === blocks.length - 1 ? { ...block, ...CACHE_MARK } : block);
}

export function dataUrl({ mediaType, data }: FilePart): string {
  return `data:${mediaType};base64,${data}`;
}

export function isText(part: Part): part is Exclude<Part, FilePart> {
  return part.type === "text";
}

export function joinText(parts: readonly Part[], separator: string): string {
  return parts.filter(isText).map(({ text }) => text).join(separator);
}

export function isOpenAiHost({ hostname }: URL): boolean {
  return /\.(openai|azure)\.com$/.test(hostname);
}
