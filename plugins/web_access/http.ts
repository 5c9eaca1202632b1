/** Fetches pages itself, from public addresses only. */
import type { Context } from "tenon";
import * as z from "zod";

export const name = "web_access/http";
export const inject = ["app"] as const;
export const Config = z.object({
  allowPrivate: z.array(z.string()).default([])
    .describe("Host names, addresses or CIDR ranges that may be fetched though they are not public"),
  maxBytes: z.int().positive().default(5_000_000).describe("Of a response, once decompressed"),
  maxChars: z.int().positive().default(100_000).describe("Of the body that a fetch returns"),
  maxRedirects: z.int().nonnegative().default(5),
});

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  ctx.inject(["web"], ({ web }) =>
    web.registerFetchProvider({
      name: "http",
      async fetch(url, { signal }) {
        const { download } = await import("./_download.ts");
        const { version, grants } = ctx.app;
        return download(url, { ...config, version, grants, resolver: ctx.get("webResolver"), signal });
      },
    }));
}
