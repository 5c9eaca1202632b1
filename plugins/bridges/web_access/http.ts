/** Fetches pages itself, from public addresses only. */
import type { Context } from "tenon";
import * as z from "zod";

export const name = "web_access/http";
export const inject = ["app"] as const;
export const Config = z.object({
  allowPrivate: z.array(z.string()).default([])
    .describe("Host names, addresses or CIDR ranges that may be fetched though they are not public"),
  maxBytes: z.int().positive().default(5_000_000).describe("Of a response, once decompressed"),
  maxChars: z.int().positive().default(100_000).describe("Of the body that the model reads; a program gets all"),
  trustProxy: z.boolean().default(false).describe("Leave a name that does not resolve here to the proxy, unchecked"),
  maxRedirects: z.int().nonnegative().default(5),
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  ctx.inject(["web"], ({ web }) =>
    web.registerFetchProvider({
      name: "http",
      async fetch(url, { signal, whole }) {
        const { download } = await import("./_download.ts");
        const { version, grants } = ctx.app;
        const maxChars = whole ? Infinity : config.maxChars;
        return download(url, { ...config, maxChars, version, grants, resolver: ctx.get("webResolver"), signal });
      },
    }));
}
