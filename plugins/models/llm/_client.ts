/** The `openai` client for one provider, with that provider's key and no other. */
import { OpenAI } from "openai/client";
import { TenonError } from "tenon";
import type { Credentials } from "../../core/credentials/mod.ts";
import { needsKey, type Provider } from "./_settings.ts";

const clients = new WeakMap<Provider, { key?: string; client: OpenAI }>();

/** Reads the key anew, so that a changed one applies from the next request. */
export async function connect(provider: Provider, credentials: Credentials): Promise<{ key?: string; client: OpenAI }> {
  const key = await keyOf(provider, credentials);
  const last = clients.get(provider);
  if (last && last.key === key) return last;
  const client = withoutEnvironment(() =>
    new OpenAI({
      baseURL: provider.url.href,
      apiKey: key ?? "none",
      defaultHeaders: { ...key ? {} : { authorization: null }, ...provider.headers },
      // Following a redirect would hand the conversation to a host that nobody configured.
      fetchOptions: { redirect: "manual" },
      maxRetries: 0,
      timeout: provider.idleTimeoutMs,
      logLevel: "off",
    })
  );
  clients.set(provider, { key, client });
  return { key, client };
}

async function keyOf(provider: Provider, credentials: Credentials): Promise<string | undefined> {
  const { name, url, apiKeyEnv } = provider;
  if (!apiKeyEnv) return undefined;
  const key = (await credentials.resolve(apiKeyEnv))?.value;
  if (!key && needsKey(provider)) {
    throw new TenonError(
      "MISSING_CREDENTIAL",
      `There is no API key for ${name} at ${url.host}. Set ${apiKeyEnv}, or choose another model with --model.`,
    );
  }
  return key;
}

/**
 * The client's constructor takes headers and ids from `OPENAI_*` variables, whichever server it is for, and has no
 * switch against that. It reads them from `process`, which Deno is also slow to set up.
 */
function withoutEnvironment<T>(construct: () => T): T {
  const real = Object.getOwnPropertyDescriptor(globalThis, "process")!;
  Object.defineProperty(globalThis, "process", { value: {}, configurable: true });
  try {
    return construct();
  } finally {
    Object.defineProperty(globalThis, "process", real);
  }
}
