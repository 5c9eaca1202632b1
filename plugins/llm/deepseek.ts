import type { Context } from "tenon";
import type * as z from "zod";
import { createAdapter, settings } from "./_adapter.ts";

export const name = "llm/deepseek";
export const inject = ["llm", "credentials"] as const;
export const Config = settings({ provider: "deepseek", apiKeyEnv: "DEEPSEEK_API_KEY" });

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const baseUrl = config.baseUrl ?? (Deno.env.get("DEEPSEEK_BASE_URL") || "https://api.deepseek.com");
  ctx.llm.registerAdapter([config.provider], createAdapter(ctx.credentials, { ...config, baseUrl }));
}
