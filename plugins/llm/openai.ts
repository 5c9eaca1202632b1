import type { Context } from "tenon";
import type * as z from "zod";
import { createAdapter, settings } from "./_adapter.ts";

export const name = "llm/openai";
export const inject = ["llm", "credentials"] as const;
export const Config = settings({ provider: "openai", apiKeyEnv: "OPENAI_API_KEY" });

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const baseUrl = config.baseUrl ?? (Deno.env.get("OPENAI_BASE_URL") || "https://api.openai.com/v1");
  ctx.llm.registerAdapter([config.provider], createAdapter(ctx.credentials, { ...config, baseUrl }));
}
