/** OpenAI, or any server that speaks its Chat Completions. Each further row with a `provider` adds one more. */
import type { Context } from "tenon";
import { registerProvider } from "./_provider.ts";
import { Settings } from "./_settings.ts";

export const name = "llm/openai";
export const inject = ["llm", "credentials"] as const;
export const Config = Settings;

export function apply(ctx: Context<typeof inject>, config: Settings): void {
  registerProvider(ctx, config, {
    provider: "openai",
    baseUrl: "https://api.openai.com/v1",
    images: true,
    roles: "merged",
  });
}
