/** A server's list of its models. Each kind of server states their facts in places of its own. */
import type { ModelCapabilities } from "@anthropic-ai/sdk/resources/models";
import { LlmError, type Price } from "../../core/llm/mod.ts";
import { count, type Model } from "../wire/mod.ts";
import { connect } from "./_client.ts";
import { failureOf } from "./_failure.ts";
import type { ProviderContext } from "./_provider.ts";
import type { Provider } from "./_settings.ts";

interface Entry {
  id: string;
  /** vLLM; OpenRouter and Moonshot; Groq; Mistral; Anthropic; llama.cpp. */
  max_model_len?: unknown;
  context_length?: unknown;
  context_window?: unknown;
  max_context_length?: unknown;
  max_input_tokens?: unknown;
  meta?: { n_ctx?: unknown };
  /** Anthropic; Groq; OpenRouter. */
  max_tokens?: unknown;
  max_completion_tokens?: unknown;
  top_provider?: { max_completion_tokens?: unknown };
  /** Anthropic, and Mistral's `vision`; OpenRouter. */
  capabilities?: Partial<ModelCapabilities> & { vision?: boolean };
  architecture?: { input_modalities?: string[] };
  /** OpenRouter: dollars for one token, as text. */
  pricing?: { prompt?: unknown; completion?: unknown; input_cache_read?: unknown; input_cache_write?: unknown };
}

const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;

/** Fails with `NO_LISTING` if the server answers, but with no list. */
export async function listModels(ctx: ProviderContext, provider: Provider, signal?: AbortSignal): Promise<Model[]> {
  const { client, wire, key } = await connect(ctx, provider);
  const { host, pathname } = provider.url;
  const noListing = {
    code: "NO_LISTING",
    message: `${host} lists no models at ${pathname.replace(/\/?$/, "/models")}.`,
  };
  let entries: unknown;
  try {
    const response = await client.get(wire.modelsPath, { signal }).asResponse();
    entries = Object(await response.json().catch(() => undefined)).data;
  } catch (cause) {
    const late = { code: "TIMEOUT", message: `${host} did not list its models in time.` };
    const failure = signal?.aborted ? late : failureOf(cause, provider, key);
    throw new LlmError(failure.code.startsWith("HTTP_4") ? noListing : failure, { cause });
  }
  if (!Array.isArray(entries)) throw new LlmError(noListing);
  return entries.filter((entry) => typeof entry?.id === "string").map(modelOf);
}

function modelOf(entry: Entry): Model {
  const { capabilities: can, architecture } = entry;
  const { max_model_len, context_length, context_window, max_context_length, max_input_tokens, meta } = entry;
  const isAdaptive = can?.thinking?.types?.adaptive?.supported;
  const efforts = EFFORTS.filter((effort) => can?.effort?.[effort]?.supported);
  const canStop = can?.thinking?.types?.disabled?.supported !== false;
  return {
    // Gemini lists `models/ID`, and takes the id alone.
    id: entry.id.replace(/^models\/(?=[^/]+$)/, ""),
    contextWindow: firstCount(
      [max_model_len, context_length, context_window, max_context_length, max_input_tokens, meta?.n_ctx],
    ),
    outputLimit: firstCount([entry.max_tokens, entry.max_completion_tokens, entry.top_provider?.max_completion_tokens]),
    images: can?.image_input?.supported ?? can?.vision ?? architecture?.input_modalities?.includes?.("image"),
    pdfs: can?.pdf_input?.supported,
    efforts: isAdaptive && efforts.length ? [...canStop ? ["off"] : [], ...efforts] : undefined,
    thinkingStyle: isAdaptive === undefined ? undefined : isAdaptive ? "adaptive" : "budget",
    price: priceOf(entry.pricing ?? {}),
  };
}

function firstCount(values: unknown[]): number | undefined {
  return values.map(count).find(Boolean);
}

function priceOf(pricing: NonNullable<Entry["pricing"]>): Price | undefined {
  const { prompt, completion, input_cache_read, input_cache_write } = pricing;
  // A router, whose price depends on the model that it picks, states -1.
  const [input, output, cacheRead, cacheWrite] = [prompt, completion, input_cache_read, input_cache_write]
    .map((text) =>
      typeof text === "string" && parseFloat(text) >= 0 ? Number((+text * 1e6).toPrecision(10)) : undefined
    );
  return input === undefined || output === undefined ? undefined : { input, output, cacheRead, cacheWrite };
}
