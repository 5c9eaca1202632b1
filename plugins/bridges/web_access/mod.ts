/** Searching the web, and fetching pages from it. All that comes back is untrusted. */
import type { Disposer } from "tenon";
import type { Agent } from "../../core/agents/mod.ts";

export interface Source {
  url: string;
  title?: string;
  snippet?: string;
  publishedAt?: string;
}

export interface Findings {
  /** The provider's own summary, if it writes one. */
  content?: string;
  /** Best first. */
  sources: Source[];
}

export interface Page {
  /** After redirects. */
  url: string;
  statusCode: number;
  /** HTML comes as Markdown. */
  body: string;
  truncated: boolean;
}

export interface WebRequest {
  agent?: Agent;
  signal: AbortSignal;
}

export interface FetchRequest extends WebRequest {
  /** Fail rather than give a page that is `truncated`. */
  whole?: boolean;
}

export interface Provider {
  name: string;
  /** What it lacks to be usable, such as a key, put as the way out. */
  problem?(): Promise<string | undefined>;
}

export interface SearchProvider extends Provider {
  search(query: string, request: WebRequest & { maxSources: number }): Promise<Findings>;
}

export interface FetchProvider extends Provider {
  /** Any status is a result. It must keep to public addresses and to the run's grants. */
  fetch(url: URL, request: FetchRequest): Promise<Page>;
}

/** The configured provider answers, or else the only usable one. */
export interface Web {
  registerSearchProvider(provider: SearchProvider): Disposer;
  registerFetchProvider(provider: FetchProvider): Disposer;
  /** Runs the queries side by side and interleaves their sources, each URL once. */
  search(queries: readonly string[], request: WebRequest): Promise<Findings & { truncated: boolean }>;
  fetch(url: string, request: FetchRequest): Promise<Page>;
}

declare module "tenon" {
  interface Services {
    web: Web;
  }
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** A search is about to be sent to a model, outside the conversation. */
    "web/deepseek-search-llm-request": { endpoint: string; model: string; query: string };
  }
}
