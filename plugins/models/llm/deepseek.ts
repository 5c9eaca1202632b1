/** DeepSeek's own API. */
import type { Context } from "tenon";
import { registerProvider } from "./_provider.ts";
import { Settings } from "./_settings.ts";

export const name = "llm/deepseek";
export const inject = ["llm", "credentials"] as const;
export const Config = Settings;

export function apply(ctx: Context<typeof inject>, config: Settings): void {
  registerProvider(ctx, config, {
    provider: "deepseek",
    baseUrl: "https://api.deepseek.com",
    contextWindow: 1_000_000,
    maxTokens: 256_000,
    images: true,
    thinking: true,
    roles: "free",
    models: [{ id: "deepseek-flash" }, { id: "deepseek-v4-pro", images: false }],
  });
}
