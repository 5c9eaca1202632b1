/** Tries a provider's settings before they are saved. Listing its models proves the URL and the key, and costs nothing. */
import { listModels } from "./_listing.ts";
import type { Known } from "./_known.ts";
import { isConversing } from "./_models.ts";
import { noUrl, type ProviderContext, providerOf } from "./_provider.ts";
import { needsKey, type Settings } from "./_settings.ts";
import type { Trial, Tried } from "./mod.ts";

/** `own` is the provider's row as it stands, whose headers and the like apply. */
export async function tryProvider(ctx: ProviderContext, trial: Trial, own: Settings, habits?: Known): Promise<Tried> {
  const { provider: name, baseUrl = own.baseUrl, api = own.api, key, signal } = trial;
  const provider = providerOf(name, { ...own, baseUrl, api: api || undefined }, habits);
  if (!provider) throw noUrl(name);
  const hasKey = key || (provider.apiKeyEnv && (await ctx.credentials.describe(provider.apiKeyEnv)).configured);
  // A server on one's own network often takes none.
  const isKeyless = !hasKey && needsKey(provider) && !provider.isDefaultUrl;
  const listed = await listModels(ctx, { ...provider, key, ...isKeyless && { apiKeyEnv: null } }, signal);
  return { models: listed.filter(isConversing).map(({ id }) => id), isKeyless };
}
