/** Search through Exa's API. */
import type { Context } from "tenon";
import * as z from "zod";
import { missingKey, post } from "./_api.ts";

export const name = "web_access/exa";
export const inject = ["app", "credentials"] as const;
export const Config = z.object({
  baseUrl: z.string().refine(URL.canParse, "Expected a URL").default("https://api.exa.ai"),
  apiKeyEnv: z.string().default("EXA_API_KEY"),
});

export function apply(ctx: Context<typeof inject>, { baseUrl, apiKeyEnv }: z.infer<typeof Config>): void {
  ctx.inject(["web"], ({ web }) =>
    web.registerSearchProvider({
      name: "exa",
      problem: () => missingKey(ctx, apiKeyEnv),
      async search(query, { signal, maxSources }) {
        const text = z.string().nullish();
        const result = z.object({
          url: z.string(),
          title: text,
          publishedDate: text,
          highlights: z.array(text).nullish(),
        });
        const { results } = await post(ctx, {
          url: `${baseUrl.replace(/\/$/, "")}/search`,
          apiKeyEnv,
          headers: (key) => ({ authorization: `Bearer ${key}` }),
          body: { query, numResults: maxSources, contents: { highlights: true } },
          reply: z.object({ results: z.array(result) }),
          signal,
        });
        return {
          sources: results.map(({ url, title, highlights, publishedDate }) => ({
            url,
            title: title || undefined,
            snippet: highlights?.[0] || undefined,
            publishedAt: publishedDate || undefined,
          })),
        };
      },
    }));
}
