/** A provider's wire and its vendor's client, with that provider's key and no other. */
import { OpenAI } from "openai/client";
import { TenonError } from "tenon";
import { trustingFetch } from "../../../kernel/boot/mod.ts";
import { setDeadline } from "../../../lib/abort/mod.ts";
import { wire as chat } from "../chat/mod.ts";
import type { Api, Client, ClientOptions, Wire } from "../wire/mod.ts";
import type { ProviderContext } from "./_provider.ts";
import { needsKey, type Provider } from "./_settings.ts";

export interface Connection {
  wire: Wire;
  client: Client;
  key?: string;
}

/** Most runs speak Chat Completions, which so costs no further module. */
const WIRES: Record<Api, () => Wire | Promise<Wire>> = {
  chat: () => chat,
  responses: async () => (await import("../responses/mod.ts")).wire,
  messages: async () => (await import("../messages/mod.ts")).wire,
};

/** Its own timer would count the time that Tenon is suspended, and load Node's timers. */
class OpenAiClient extends OpenAI {
  override fetchWithTimeout(...[url, init, ms, controller]: Parameters<OpenAI["fetchWithTimeout"]>): Promise<Response> {
    const clearDeadline = setDeadline(() => controller.abort(), ms);
    const signal = init?.signal ? AbortSignal.any([init.signal, controller.signal]) : controller.signal;
    return trustingFetch(url, { ...init, method: init?.method?.toUpperCase(), signal }).finally(clearDeadline);
  }
}

const connections = new WeakMap<Provider, Connection>();

/** Reads the key anew, so that a changed one applies from the next request. */
export async function connect(ctx: ProviderContext, provider: Provider): Promise<Connection> {
  const key = provider.key || await keyOf(ctx, provider);
  const last = connections.get(provider);
  if (last && last.key === key) return last;
  const wire = await WIRES[provider.api]();
  const options: ClientOptions = {
    baseURL: provider.url.href,
    apiKey: key ?? "none",
    defaultHeaders: { ...key ? {} : { authorization: null }, ...provider.headers },
    fetch: trustingFetch,
    // Following a redirect would hand the conversation to a host that nobody configured.
    fetchOptions: { redirect: "manual" },
    maxRetries: 0,
    timeout: provider.idleTimeoutMs,
    logLevel: "off",
  };
  const client = withoutEnvironment(() => wire.createClient?.(options, key) ?? new OpenAiClient(options));
  connections.set(provider, { wire, client, key });
  return { wire, client, key };
}

async function keyOf(ctx: ProviderContext, provider: Provider): Promise<string | undefined> {
  const { name, url, apiKeyEnv } = provider;
  if (!apiKeyEnv) return undefined;
  const key = (await ctx.credentials.resolve(apiKeyEnv))?.value;
  if (key || !needsKey(provider)) return key;
  // They are only offered: a prompt goes to no provider that the user did not choose.
  const ready = await ctx.llm.readyProviders();
  const offer = ready.length
    ? `use a provider that is ready: ${ready.map((other) => `--model ${other}/ID`).join(", ")}. ` +
      '"tenon models" lists their models.'
    : "choose another model with --model.";
  throw new TenonError(
    "MISSING_CREDENTIAL",
    `There is no API key for ${name} at ${url.host}. Set ${apiKeyEnv}, or ${offer}`,
  );
}

/**
 * The clients' constructors take headers and ids from `OPENAI_*` and `ANTHROPIC_*` variables, whichever server they are
 * for, and have no switch against that. They read them from `process`, which Deno is also slow to set up.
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
