/** From a provider's settings to its adapter. The wire and the catalog load only when they are needed. */
import { type Context, TenonError } from "tenon";
import type { Checkup } from "../../core/doctor/mod.ts";
import type { Adapter } from "../../core/llm/mod.ts";
import { isOpenAiHost } from "../wire/mod.ts";
import type { Streamer } from "./_adapter.ts";
import { hasDrifted, keepEndpoint } from "./_endpoint.ts";
import { KNOWN, type Known, knownAs, variablesOf } from "./_known.ts";
import { Models } from "./_models.ts";
import { needsKey, type Provider, type Settings } from "./_settings.ts";
import type { Trial, Tried } from "./mod.ts";

export type ProviderContext = Context<["llm", "credentials"]>;

export interface ProviderAdapter extends Adapter {
  /** Its part in `tenon doctor`. */
  check(checkup: Checkup): Promise<void>;
}

/** What a provider's own row does. `habits` never includes a URL, so no key can end up at another provider's host. */
export function registerProvider(ctx: ProviderContext, name: string, config: Settings, habits?: Known): void {
  const provider = providerOf(name, config, habits);
  // A stray variable must not stop those who use another provider.
  const isRowAtFault = config.baseUrl || (!Object.hasOwn(KNOWN, name) && !urlFromEnvironment(name));
  if (!provider && isRowAtFault) throw noUrl(name);
  const adapter = provider ? adapterFor(ctx, provider) : unusable(name);
  ctx.llm.registerAdapter([name], adapter);
  ctx.on("doctor/check", (checkup) => checkup.config.provider === name && adapter.check(checkup));
  ctx.on("llm/trial", (trial, next) => trial.provider === name ? tryProvider(ctx, trial, config, habits) : next());
}

export async function tryProvider(ctx: ProviderContext, trial: Trial, own: Settings, habits?: Known): Promise<Tried> {
  return (await import("./_trial.ts")).tryProvider(ctx, trial, own, habits);
}

/** A built-in provider that has no row. */
export function builtInAdapter(ctx: ProviderContext, name: string): ProviderAdapter {
  const provider = providerOf(name, {});
  return provider ? adapterFor(ctx, provider) : unusable(name);
}

/** `undefined` if it has no usable URL. */
export function providerOf(name: string, own: Settings, habits?: Known): Provider | undefined {
  const known = knownAs(name);
  const chosenUrl = own.baseUrl || urlFromEnvironment(name);
  const url = URL.parse(chosenUrl || (known.baseUrl ?? ""));
  if (!url || !/^https?:$/.test(url.protocol)) return undefined;
  const api = own.api ?? known.api ?? (isOpenAiHost(url) ? "responses" : "chat");
  let path = url.pathname.replace(/(\/(chat\/completions|responses|messages))?\/?$/, "");
  // Anthropic's base URLs are given without it, and Azure's portal shows only the host.
  if ((api === "messages" || known.api === "messages") && !path.endsWith("/v1")) path += "/v1";
  else if (!path && url.hostname.endsWith(".azure.com")) path = "/openai/v1";
  url.pathname = path;
  const defaults = { apiKeyEnv: variablesOf(name).key, images: true, pdfs: api !== "chat", idleTimeoutMs: 300_000 };
  return { ...defaults, ...habits, ...known, ...own, name, api, url, isDefaultUrl: !chosenUrl, own };
}

function urlFromEnvironment(name: string): string | undefined {
  return Deno.env.get(variablesOf(name).baseUrl)?.trim();
}

function adapterFor(ctx: ProviderContext, provider: Provider): ProviderAdapter {
  const models = new Models(ctx, provider);
  const sessionOf = (id = "") => ctx.get("sessions")?.get(id);
  let streamer: Promise<Streamer> | undefined;
  return {
    listModels: () => provider.models?.map(({ id }) => models.describe(id)) ?? [],
    resolveModel: (_name, id) => models.describe(id),
    // Nor may the key go to the public host, for a session that ran elsewhere.
    prepare: (about) => models.learn(about, !hasDrifted(sessionOf(about.sessionId), provider)),
    discoverModels: (_name, signal) => models.list(signal),
    costOf: (spending) => models.costOf(spending),
    async isReady() {
      const { apiKeyEnv, isDefaultUrl, own } = provider;
      if (apiKeyEnv && (await ctx.credentials.describe(apiKeyEnv)).configured) return true;
      return !needsKey(provider) && (!isDefaultUrl || Object.keys(own).length > 0);
    },
    endpoint: {
      baseUrl: provider.url.href.replace(/\/$/, ""),
      apiKeyEnv: provider.apiKeyEnv ?? "",
      needsKey: needsKey(provider),
    },
    retryPolicy: { maxRetries: provider.maxRetries },
    async *stream(request) {
      const session = sessionOf(request.sessionId);
      if (session) keepEndpoint(session, provider, request.model);
      streamer ??= import("./_adapter.ts").then(({ Streamer }) => new Streamer(ctx, provider));
      yield* (await streamer).stream(request, models.describe(request.model));
    },
    check: async (checkup) => (await import("./_check.ts")).checkProvider(ctx, provider, models, checkup),
  };
}

function unusable(name: string): ProviderAdapter {
  return {
    stream() {
      throw noUrl(name);
    },
    isReady: () => false,
    check: () => Promise.reject(noUrl(name)),
  };
}

export function noUrl(name: string): TenonError {
  const example = name === "azure" ? "https://RESOURCE.openai.azure.com" : "http://localhost:8080/v1";
  return new TenonError(
    "INVALID_CONFIG",
    `The provider "${name}" needs a base URL that starts with http:// or https://, as in ${example}. ` +
      `Set it with --base-url, ${variablesOf(name).baseUrl} or the row's baseUrl.`,
  );
}
