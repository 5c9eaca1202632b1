/** What every provider's row does. The wire itself loads with the first request. */
import { type Context, TenonError } from "tenon";
import type {} from "../../core/doctor/mod.ts";
import type { Adapter } from "../../core/llm/mod.ts";
import { keepEndpoint } from "./_endpoint.ts";
import { describeModel, needsKey, type Provider, type Settings } from "./_settings.ts";

export type ProviderContext = Context<["llm", "credentials"]>;

/** `defaults.baseUrl` serves only the provider that `defaults` names, so no other's key can end up there. */
export function registerProvider(
  ctx: ProviderContext,
  config: Settings,
  defaults: Partial<Settings> & { provider: string; baseUrl: string },
): void {
  const name = config.provider ?? defaults.provider;
  const prefix = name.toUpperCase().replaceAll("-", "_");
  const configured = config.baseUrl || Deno.env.get(`${prefix}_BASE_URL`)?.trim();
  const baseUrl = configured || (name === defaults.provider ? defaults.baseUrl : "");
  const url = URL.parse(baseUrl.replace(/\/chat\/completions\/?(?=$|\?)/, ""));
  if (!url || !/^https?:$/.test(url.protocol)) {
    const error = new TenonError(
      "INVALID_CONFIG",
      `The provider "${name}" needs a base URL that starts with http:// or https://, as in http://localhost:8080/v1. ` +
        `Set it with --base-url, ${prefix}_BASE_URL or the row's baseUrl.`,
    );
    if (config.baseUrl || !baseUrl) throw error;
    // A stray variable must not stop those who use another provider.
    ctx.on("doctor/check", ({ config }) => config.provider === name && Promise.reject(error));
    return void ctx.llm.registerAdapter([name], {
      stream() {
        throw error;
      },
    });
  }
  const provider: Provider = { apiKeyEnv: `${prefix}_API_KEY`, ...defaults, ...config, name, url };

  let wire: Promise<Adapter["stream"]> | undefined;
  ctx.llm.registerAdapter([name], {
    listModels: () => provider.models?.map(({ id }) => describeModel(provider, id)) ?? [],
    resolveModel: (_name, id) => describeModel(provider, id),
    endpoint: {
      baseUrl: url.href.replace(/\/$/, ""),
      apiKeyEnv: provider.apiKeyEnv ?? "",
      needsKey: needsKey(provider),
    },
    retryPolicy: { maxRetries: provider.maxRetries },
    async *stream(request) {
      const session = ctx.get("sessions")?.get(request.sessionId ?? "");
      if (session) keepEndpoint(session, request, url.origin, configured ? undefined : baseUrl);
      wire ??= import("./_adapter.ts").then(({ createStreamer }) => createStreamer(ctx, provider));
      yield* (await wire)(request);
    },
  });
  ctx.on("doctor/check", async (checkup) => (await import("./_check.ts")).checkProvider(ctx, provider, checkup));
}
