/** What is known of one provider's models: the row's word first, then the server's, then the catalog's. */
import { codeOf } from "tenon";
import { type AboutModel, costAt, type ModelInfo, type Spending } from "../../core/llm/mod.ts";
import type { Model } from "../wire/mod.ts";
import type { ProviderContext } from "./_provider.ts";
import type { Provider } from "./_settings.ts";

const THINKING_EFFORTS = ["off", "low", "high", "max"];
const GUESSED_WINDOW = 128_000;
/** Messages demands an output limit, and every current Claude has room for this one. */
const GUESSED_OUTPUT_LIMIT = 32_000;
/** How long a first request waits for the server's list. */
const LISTING_MS = 3000;
/** Failures that the user may mend while a chat is open, after which the server is asked again. */
const MENDABLE = /^(TRANSPORT|\w+_CREDENTIAL)$/;
/** The Claude models that take a budget of thinking and no effort. */
const EARLY_CLAUDE = /claude-(3|[a-z]+-4([-.][015])?(-\d{8}|@|$))/;
/** Servers list these too, but they hold no conversation. */
const OTHER_KINDS = /embed|whisper|transcribe|moderation|dall-e|gpt-image|realtime|\b(tts|ocr|sora|imagen|veo)\b/i;

export class Models {
  #served: readonly Model[] = [];
  #asked?: Promise<unknown>;
  #catalogued = new Map<string, Partial<Model>>();

  constructor(readonly ctx: ProviderContext, readonly provider: Provider) {}

  describe(id: string): Model {
    const { usualWindow = GUESSED_WINDOW, api, thinking } = this.provider;
    const { maxTokens, ...facts } = this.#facts(id);
    const contextWindow = facts.contextWindow ?? usualWindow;
    const limit = maxTokens ?? (api === "messages" ? facts.outputLimit ?? GUESSED_OUTPUT_LIMIT : undefined);
    return {
      thinkingStyle: id.includes("claude") && !EARLY_CLAUDE.test(id) ? "adaptive" : "budget",
      ...facts,
      id,
      contextWindow,
      isWindowGuessed: facts.contextWindow === undefined,
      maxTokens: limit && limit * 2 > contextWindow ? Math.ceil(contextWindow / 4) : limit,
      ...thinking && { reasoningEffort: "high", efforts: THINKING_EFFORTS },
    };
  }

  /** Looks up only what is missing, so that a run whose row has all that it needs loads and asks nothing. */
  async learn({ model, wantsPrice }: AboutModel, mayAsk: boolean): Promise<void> {
    const { api, isDefaultUrl } = this.provider;
    const isLacking = () => {
      const { contextWindow, price } = this.#facts(model);
      return !contextWindow || (wantsPrice && !price);
    };
    // The catalog speaks for the provider's own host. A server of the user's may run the model with a smaller window.
    if (isDefaultUrl && isLacking()) await this.#lookUp(model);
    const lacksLimit = api === "messages" && !this.#facts(model).maxTokens;
    if (mayAsk && (isLacking() || lacksLimit)) {
      this.#asked ??= this.ask(AbortSignal.timeout(LISTING_MS)).catch((error) => {
        if (MENDABLE.test(codeOf(error))) this.#asked = undefined;
      });
      await this.#asked;
    }
    if (isLacking()) await this.#lookUp(model);
  }

  /** The server's own list. */
  async ask(signal?: AbortSignal): Promise<readonly Model[]> {
    const { listModels } = await import("./_listing.ts");
    this.#served = await listModels(this.ctx, this.provider, signal);
    return this.#served;
  }

  /** The row's models and the server's. If the server gives none, the catalog's stand in, and `problem` says why. */
  async list(signal?: AbortSignal): Promise<{ models: ModelInfo[]; problem?: string }> {
    const { catalogModels } = await import("./_catalog.ts");
    let problem: string | undefined;
    const served = await this.ask(signal).catch((error: Error) => {
      problem = error.message;
      return this.provider.isDefaultUrl ? catalogModels(this.provider) : [];
    });
    const conversing = served.filter(isConversing);
    const ids = new Set([...this.provider.models ?? [], ...conversing].map(({ id }) => id));
    for (const id of ids) await this.#lookUp(id);
    return { models: Array.from(ids, (id) => this.describe(id)), problem };
  }

  async costOf(spending: Spending): Promise<number | undefined> {
    const { model, usage } = spending;
    const price = this.#listed(model)?.price ?? this.provider.price ?? this.servedAs(model)?.price;
    // The catalog also knows the prices that change with the hour, or with the length of the prompt.
    return price ? costAt(price, usage) : (await import("./_catalog.ts")).catalogCost(this.provider, spending);
  }

  /** The server's entry for a model, which it may list under a longer name. */
  servedAs(id: string): Model | undefined {
    return this.#served.find((model) => model.id === id) ??
      this.#served.find((model) => model.id.replace(/(:latest|-\d{8})$/, "") === id);
  }

  /** As the server states it. A server with one model, as llama.cpp is, answers to any name. */
  servedWindow(id: string): number | undefined {
    return (this.servedAs(id) ?? (this.#served.length === 1 ? this.#served[0] : undefined))?.contextWindow;
  }

  #facts(id: string): Partial<Model> {
    const { provider } = this;
    const served = { ...this.servedAs(id), contextWindow: this.servedWindow(id) };
    const sources = [this.#catalogued.get(id), factsIn(provider), served, factsIn(provider.own), this.#listed(id)];
    const stated = sources.flatMap((source) => Object.entries(source ?? {}));
    return Object.fromEntries(stated.filter(([, value]) => value !== undefined));
  }

  #listed(id: string): Partial<Model> | undefined {
    return this.provider.models?.find((model) => model.id === id);
  }

  async #lookUp(id: string): Promise<void> {
    if (this.#catalogued.has(id)) return;
    this.#catalogued.set(id, (await import("./_catalog.ts")).catalogFacts(this.provider, id));
  }
}

export function isConversing({ id }: Model): boolean {
  return !OTHER_KINDS.test(id);
}

function factsIn({ contextWindow, maxTokens, images, pdfs, price }: Provider["own"]): Partial<Model> {
  return { contextWindow, maxTokens, images, pdfs, price };
}
