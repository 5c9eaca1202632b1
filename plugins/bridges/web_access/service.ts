import { type Context, Registry, TenonError } from "tenon";
import * as z from "zod";
import type { FetchProvider, Provider, SearchProvider, Source, Web } from "./mod.ts";

export const name = "web_access/service";
export const Config = z.object({
  searchProvider: z.string().optional().describe("deepseek, exa or a plugin's; needed when several are usable"),
  fetchProvider: z.string().optional(),
  maxSources: z.int().positive().default(8),
});

const MAX_URL_LENGTH = 2048;

export function apply(ctx: Context<[]>, config: z.infer<typeof Config>): void {
  const searchers = new Registry<SearchProvider>("search provider");
  const fetchers = new Registry<FetchProvider>("fetch provider");
  const { maxSources } = config;

  ctx.provide("web", (caller): Web => ({
    registerSearchProvider: (provider) => searchers.add(caller, provider.name, provider),
    registerFetchProvider: (provider) => fetchers.add(caller, provider.name, provider),

    async search(queries, request) {
      const provider = await choose(
        "search",
        searchers.list((request.agent?.ctx ?? caller).scope),
        config.searchProvider,
      );
      const failed = new AbortController();
      const signal = AbortSignal.any([request.signal, failed.signal]);
      const searches = [...new Set(queries)].map((query) => provider.search(query, { ...request, signal, maxSources }));
      const found = await Promise.all(searches).catch(async (error) => {
        failed.abort();
        await Promise.allSettled(searches);
        throw error;
      });
      const sources = interleave(found.map(({ sources }) => sources));
      const content = found.map(({ content }) => content).filter(Boolean).join("\n\n") || undefined;
      return { content, sources: sources.slice(0, maxSources), truncated: sources.length > maxSources };
    },

    async fetch(text, request) {
      const url = parseUrl(text);
      const provider = await choose("fetch", fetchers.list((request.agent?.ctx ?? caller).scope), config.fetchProvider);
      const page = await provider.fetch(url, request);
      if (!page.truncated || !request.whole) return page;
      throw new TenonError("WEB_TOO_LARGE", `Cannot fetch all of ${url}: it is too large. Download it in the shell.`);
    },
  }));
}

async function choose<P extends Provider>(verb: string, providers: readonly P[], chosen?: string): Promise<P> {
  const candidates = providers.filter(({ name }) => name === (chosen ?? name));
  const problems = await Promise.all(candidates.map((provider) => provider.problem?.()));
  const usable = candidates.filter((_, index) => !problems[index]);
  if (usable.length === 1) return usable[0];
  if (usable.length) {
    const names = usable.map(({ name }) => name).sort();
    const line = `- { id: web-access, config: { ${verb}Provider: ${names.at(-1)} } }`;
    throw new TenonError(
      "WEB_NO_PROVIDER",
      `Cannot ${verb}: ${names.join(" and ")} are each usable, so the user must name one in tenon.patch.yml in ` +
        `Tenon's home (~/.tenon), with a line such as:\n${line}`,
    );
  }
  const reason = problems.join(", or ") || `no ${verb} provider${chosen ? ` named "${chosen}"` : ""} is mounted`;
  throw new TenonError("WEB_NO_PROVIDER", `Cannot ${verb}: ${reason}.`);
}

function interleave(lists: readonly Source[][]): Source[] {
  const ranked = lists.flatMap((list) => list.map((source, rank) => ({ source, rank }))).sort((a, b) =>
    a.rank - b.rank
  );
  return [...Map.groupBy(ranked, ({ source }) => source.url).values()].map(([best]) => best.source);
}

function parseUrl(text: string): URL {
  const refuse = (problem: string): never => {
    throw new TenonError("WEB_INVALID_URL", `Cannot fetch that URL: ${problem}.`);
  };
  if (text.length > MAX_URL_LENGTH) refuse(`it is over ${MAX_URL_LENGTH} characters`);
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) return refuse("give a whole one that starts with https:// or http://");
  if (url.username || url.password) refuse("it may not hold a user name or password");
  return url;
}
