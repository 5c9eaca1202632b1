/** Everything in which one Chat Completions server differs from another. */
import * as z from "zod";
import type { ModelInfo } from "../../core/llm/mod.ts";

const limits = {
  contextWindow: z.int().positive().optional().describe("The window, in tokens"),
  maxTokens: z.int().positive().optional().describe("The most that one reply may use"),
  images: z.boolean().optional().describe("Whether images are sent"),
};

export const Settings = z.object({
  provider: z.string().regex(/^[a-z][a-z0-9_-]*$/).optional().describe("The PROVIDER in --model PROVIDER/ID"),
  baseUrl: z.string().optional().describe("The URL before /chat/completions; by default $<PROVIDER>_BASE_URL"),
  apiKeyEnv: z.string().nullable().optional().describe("The key's name, by default <PROVIDER>_API_KEY; null for none"),
  ...limits,
  models: z.array(z.object({ id: z.string(), ...limits })).optional().describe("Models to offer, and their own limits"),
  maxTokensField: z.enum(["max_tokens", "max_completion_tokens"]).optional().describe("The output limit's wire name"),
  streamUsage: z.boolean().optional().describe("False leaves out stream_options, which some gateways reject"),
  thinking: z.boolean().optional().describe("Speak DeepSeek's thinking mode"),
  roles: z.enum(["free", "merged", "alternating"]).optional()
    .describe("merged joins user messages in a row; alternating also puts a reply between tool results and the user"),
  unsignedCall: z.looseObject({}).optional().describe("Fields for past tool calls that this model did not sign"),
  headers: z.record(z.string(), z.string()).optional().describe("More request headers"),
  body: z.looseObject({}).optional().describe("More request fields"),
  idleTimeoutMs: z.int().positive().max(2 ** 31 - 1).default(300_000).describe("How long the server may stay silent"),
  maxRetries: z.int().min(0).optional().describe("Replaces the retry row's for this provider"),
});

export type Settings = z.infer<typeof Settings>;

/** A row's settings over its plugin's defaults. */
export interface Provider extends Omit<Settings, "provider" | "baseUrl" | "apiKeyEnv"> {
  name: string;
  url: URL;
  apiKeyEnv: string | null;
}

export const THINKING_EFFORTS = ["off", "low", "high", "max"];

export function describeModel(provider: Provider, id: string): ModelInfo {
  const listed = provider.models?.find((model) => model.id === id);
  const { contextWindow = 128_000, maxTokens, images } = { ...provider, ...listed };
  return {
    id,
    contextWindow,
    maxTokens: maxTokens && maxTokens * 2 > contextWindow ? Math.ceil(contextWindow / 4) : maxTokens,
    images,
    ...provider.thinking && { reasoningEffort: "high", efforts: THINKING_EFFORTS },
  };
}

/** A server on this machine is asked without a key if there is none. */
export function needsKey({ url, apiKeyEnv }: Provider): boolean {
  return Boolean(apiKeyEnv) && !/^(localhost|127(\.\d+){3}|\[::1\]|0\.0\.0\.0)$/.test(url.hostname);
}
