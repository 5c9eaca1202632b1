/** What the search providers share: a key, and one JSON request to an API. */
import { type Context, describeIssues, messageOf, TenonError } from "tenon";
import type * as z from "zod";
import { trustingFetch } from "../../../kernel/boot/mod.ts";
import { hostAndPort } from "../../../lib/hosts/mod.ts";
import { oneLine } from "../../../lib/text/mod.ts";

export interface ApiCall<T> {
  url: string;
  apiKeyEnv: string;
  headers(key: string): Record<string, string>;
  body: unknown;
  reply: z.ZodType<T>;
  signal: AbortSignal;
}

type Needs = Context<readonly ["app", "credentials"]>;

export async function missingKey(ctx: Needs, apiKeyEnv: string): Promise<string | undefined> {
  return await ctx.credentials.resolve(apiKeyEnv) ? undefined : `set ${apiKeyEnv}`;
}

/** Follows no redirect, so the key goes to `url` and nowhere else. No error repeats the key. */
export async function post<T>(ctx: Needs, { url, apiKeyEnv, headers, body, reply, signal }: ApiCall<T>): Promise<T> {
  ctx.app.grants?.check("net", hostAndPort(new URL(url)));
  const key = (await ctx.credentials.resolve(apiKeyEnv))?.value.trim() ?? "";
  const fail = (problem: string): never => {
    throw new TenonError("WEB_SEARCH_FAILED", `Cannot search at ${new URL(url).host}: ${problem}`);
  };
  if (!/^[!-~]+$/.test(key)) fail(`${apiKeyEnv} holds something other than a key; set it again.`);

  const request = { method: "POST", redirect: "manual", body: JSON.stringify(body), signal } as const;
  const response = await trustingFetch(url, {
    ...request,
    headers: { "content-type": "application/json", ...headers(key) },
  })
    .catch((error) => signal.aborted ? Promise.reject(error) : fail(messageOf(error.cause ?? error)));
  const text = await response.text();
  const shown = () => oneLine(text.replaceAll(key, "[key]"), 300);
  if (!response.ok) {
    fail(`HTTP ${response.status}${[401, 403].includes(response.status) ? `; check ${apiKeyEnv}` : ""}. ${shown()}`);
  }
  const parsed = reply.safeParse(
    await Promise.try(JSON.parse, text).catch(() => fail(`the reply is not JSON: ${shown()}`)),
  );
  return parsed.data ?? fail(`the reply has an unexpected shape (${describeIssues(parsed.error!.issues)}).`);
}

/** As `--allow-net` names it. */
