/** Search through DeepSeek's Anthropic-format API, where a model runs the search as a server tool. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { missingKey, post } from "./_api.ts";
import type { Findings } from "./mod.ts";

export const name = "web_access/deepseek";
export const inject = ["app", "credentials", "llm"] as const;
export const Config = z.object({
  model: z.string().default("deepseek-flash"),
  maxUses: z.int().positive().default(5).describe("Searches that the model may run for one query"),
  maxTokens: z.int().positive().default(4096),
});

export function apply(ctx: Context<typeof inject>, { model, maxUses, maxTokens }: z.infer<typeof Config>): void {
  // The key belongs to the model's endpoint, which may be a gateway, so searches go there too.
  const account = () => ctx.llm.endpoint("deepseek");
  ctx.inject(["web"], ({ web }) =>
    web.registerSearchProvider({
      name: "deepseek",
      problem: async () => account() ? await missingKey(ctx, account()!.apiKeyEnv) : 'enable the row "llm-deepseek"',
      async search(query, { agent, signal }) {
        const { baseUrl, apiKeyEnv } = account()!;
        const url = `${baseUrl.replace(/(\/v1|\/beta)?\/?$/, "")}/anthropic/v1/messages`;
        agent?.session.append("web/deepseek-search-llm-request", { endpoint: new URL(url).host, model, query });
        const reply = await post(ctx, {
          url,
          apiKeyEnv,
          headers: (key) => ({ "x-api-key": key, "anthropic-version": "2023-06-01" }),
          body: {
            model,
            max_tokens: maxTokens,
            messages: [{ role: "user", content: `Search the web, then answer briefly with citations: ${query}` }],
            tools: [{ type: "web_search_20250305", name: "web_search", max_uses: maxUses }],
          },
          reply: replySchema(),
          signal,
        });
        const { input_tokens: inputTokens = 0, output_tokens: outputTokens = 0 } = reply.usage ?? {};
        const request = { provider: "deepseek", model, messages: [], sessionId: agent?.id, purpose: "web-search" };
        (agent?.ctx ?? ctx).emit("llm/usage", { request, usage: { inputTokens, outputTokens } });
        return findingsOf(reply.content);
      },
    }));
}

interface Block {
  type: string;
  citations?: { url?: string | null; cited_text?: string | null }[] | null;
  content?: { url: string; title?: string | null; page_age?: string | null }[] | { error_code: string };
}

function replySchema(): z.ZodType<{ content: Block[]; usage?: { input_tokens?: number; output_tokens?: number } }> {
  const text = z.string().nullish();
  const results = z.array(z.object({ url: z.string(), title: text, page_age: text }));
  const block = z.object({
    type: z.string(),
    citations: z.array(z.object({ url: text, cited_text: text })).nullish(),
    content: results.or(z.object({ error_code: z.string() })).optional(),
  });
  const usage = z.object({ input_tokens: z.number().optional(), output_tokens: z.number().optional() }).optional();
  return z.object({ content: z.array(block), usage });
}

/** Only what the search itself returned counts. The model's prose may be made up. */
function findingsOf(blocks: readonly Block[]): Findings {
  const searches = blocks.filter(({ type }) => type === "web_search_tool_result").flatMap(({ content }) =>
    content ? [content] : []
  );
  const lists = searches.filter((search) => Array.isArray(search));
  if (!lists.length) {
    const reason = (searches[0] as { error_code: string } | undefined)?.error_code ?? "the model did not search";
    throw new TenonError("WEB_SEARCH_FAILED", `DeepSeek returned no search results (${reason}). Try again.`);
  }
  const citations = blocks.flatMap(({ citations }) => citations ?? []);
  return {
    sources: lists.flat().map(({ url, title, page_age }) => ({
      url,
      title: title || undefined,
      snippet: citations.find((citation) => citation.url === url)?.cited_text || undefined,
      publishedAt: page_age || undefined,
    })),
  };
}
