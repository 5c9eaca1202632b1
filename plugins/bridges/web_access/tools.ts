/** `web_search` and `web_fetch`. */
import type { Context } from "tenon";
import * as z from "zod";
import { hostAndPort, opensHost, shortHost } from "../../../lib/hosts/mod.ts";
import { frame, oneLine } from "../../../lib/text/mod.ts";
import type { Source } from "./mod.ts";

export const name = "web_access/tools";
export const Config = z.object({
  searchTimeoutMs: z.int().positive().default(60_000),
  fetchTimeoutMs: z.int().positive().default(30_000),
});

export function apply(ctx: Context<[]>, config: z.infer<typeof Config>): void {
  ctx.inject(["tools", "web"], (ctx) => offer(ctx, config));
}

function offer(ctx: Context<readonly ["tools", "web"]>, config: z.infer<typeof Config>): void {
  const text = { type: "string" };
  const object = (properties: object, ...required: string[]) => ({ type: "object", properties, required });

  ctx.tools.register({
    name: "web_search",
    kind: "fetch",
    description: "Search the web.",
    parameters: z.object({ queries: z.array(z.string().trim().min(1)).min(1).max(4) }),
    aliases: { query: "queries" },
    readOnly: true,
    timeoutMs: config.searchTimeoutMs,
    execute: ({ queries }, { agent, signal }) => ctx.web.search(queries, { agent, signal }),
    output: {
      schema: object(
        {
          content: text,
          sources: {
            type: "array",
            items: object({ url: text, title: text, snippet: text, publishedAt: text }, "url"),
          },
          truncated: { type: "boolean" },
        },
        "sources",
        "truncated",
      ),
      render(_, { content, sources, truncated }) {
        const found = [content, ...sources.map(describe)].filter(Boolean).join("\n\n");
        return found
          ? frame("web_results", found) + (truncated ? "\n[More results were left out.]" : "")
          : "No results.";
      },
    },
  });

  ctx.tools.register({
    name: "web_fetch",
    kind: "fetch",
    roles: { url: "url" },
    description: "Fetch a public URL as text; HTML becomes Markdown.",
    parameters: z.object({ url: z.string() }),
    readOnly: true,
    timeoutMs: config.fetchTimeoutMs,
    execute: ({ url }, { agent, signal, direct }) => ctx.web.fetch(url, { agent, signal, whole: !direct }),
    output: {
      schema: object(
        { url: text, statusCode: { type: "integer" }, body: text, truncated: { type: "boolean" } },
        ...["url", "statusCode", "body", "truncated"],
      ),
      render: (_, { url, statusCode, body, truncated }) =>
        frame("web_page", body, { url, status: String(statusCode) }) + (truncated ? "\n[The page was cut short.]" : ""),
    },
  });

  // A URL can carry data out, so it needs what a command's use of the network needs.
  ctx.on("tools/pre-execute", (exec, next) => {
    const policy = exec.name === "web_fetch" && ctx.get("sandboxPolicy")?.resolve(exec);
    // The call itself says what is wrong with an address that has no host.
    const url = policy && !policy.network && URL.parse(exec.arguments.url);
    if (!url || !url.hostname) return next();
    const host = hostAndPort(url);
    if (opensHost(policy, host)) return next();
    return {
      kind: "ask",
      reason: `it uses the network; --network=${shortHost(host)} allows that without asking`,
      host,
    };
  });
}

function describe({ url, title, snippet, publishedAt }: Source): string {
  const heading = [title && oneLine(title, 200), publishedAt && `(${oneLine(publishedAt, 40)})`].filter(Boolean).join(
    " ",
  );
  return [heading, url, snippet && oneLine(snippet, 1000)].filter(Boolean).join("\n");
}
