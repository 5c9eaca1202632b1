/** The providers that are built in, and what providers add to a session's log. */
import type { Failure, Request } from "../../core/llm/mod.ts";
import type { Step } from "../../core/sessions/mod.ts";
import type { Api } from "../wire/mod.ts";

export { KNOWN, knownAs, variablesOf } from "./_known.ts";

/** For a model that does not say which it has. */
export const USUAL_EFFORTS: readonly string[] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

/** A body on its way to a server. `bytes` are good only while the listener runs. */
export interface Posted {
  request: Request;
  /** Without its query, which may hold a secret. */
  url: string;
  bytes: Uint8Array;
  /** How many of the bytes come before the history: the settings, the system prompt and the tools. */
  headLength: number;
  /** What the server said to the last form of this request, which this one gives way to. */
  refusal?: Failure;
}

/** Settings to try in place of a provider's own. What is left out stays as it is. */
export interface Trial {
  provider: string;
  /** The empty string stands for the provider's usual one, here and in `api`. */
  baseUrl?: string;
  api?: Api | "";
  key?: string;
  signal?: AbortSignal;
}

/** A server that has answered a trial. */
export interface Tried {
  models: string[];
  /** It answered with no key, though its address calls for one. */
  isKeyless: boolean;
}

declare module "tenon" {
  interface Events {
    /** A built-in provider is about to send these very bytes. */
    "llm/posted": Posted;
  }
  interface Waterfalls {
    /** Asks a provider's server for its models under other settings, and changes nothing. It fails as the server does. */
    "llm/trial": (trial: Trial) => Tried | undefined;
  }
}

declare module "../../core/sessions/mod.ts" {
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
