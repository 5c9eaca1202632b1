/** A server's questions to the person: a form, or a page to visit. */
// @ts-types="@modelcontextprotocol/sdk/types"
import {
  type ElicitRequestParams,
  type ElicitRequestURLParams,
  ElicitRequestURLParamsSchema,
  type ElicitResult,
  ErrorCode,
  McpError,
} from "@modelcontextprotocol/sdk/types.js";
import type { Context } from "tenon";
import { clip, oneLine } from "../../../lib/text/mod.ts";
import { openBrowser } from "../../machines/subprocess/mod.ts";
import { fillForm } from "./_form.ts";
import { choose, ifNobodyAnswers } from "./_person.ts";
import type { Person } from "./mod.ts";

export function elicit(
  ctx: Context<["app"]>,
  server: string,
  request: ElicitRequestParams,
  person: Person,
): Promise<ElicitResult> {
  if (request.mode === "url") return visit(ctx, server, request, person);
  return fillForm(server, clip(request.message, 4000), request.requestedSchema, person);
}

/** For an error that lists pages to visit before a call can work. Resolves to whether to try it again. */
export async function visitFirst(
  ctx: Context<["app"]>,
  server: string,
  data: unknown,
  person?: Person,
): Promise<boolean> {
  const requests = ElicitRequestURLParamsSchema.array().safeParse(Object(data).elicitations).data ?? [];
  for (const request of requests) {
    const result = person && await visit(ctx, server, request, person).catch(ifNobodyAnswers);
    if (!result) {
      ctx.warn(`MCP server "${server}" needs a visit to ${request.url} first: ${oneLine(request.message, 200)}`);
    }
    if (result?.action !== "accept") return false;
  }
  const question = `Once you have finished there, "${server}" can be called again.`;
  return requests.length > 0 && await choose(person!, { question }, ["Call it again", "Give up"]) === "Call it again";
}

async function visit(
  ctx: Context<["app"]>,
  server: string,
  request: ElicitRequestURLParams,
  person: Person,
): Promise<ElicitResult> {
  const { href, hostname, protocol } = new URL(request.url);
  if (!/^https?:$/.test(protocol)) throw new McpError(ErrorCode.InvalidParams, "Tenon opens only http and https URLs.");
  const caution = /(^|\.)xn--/.test(hostname) ? ", whose name has letters that may imitate others" : "";
  const question = `The MCP server "${server}" wants to open a page at ${hostname}${caution}: ${
    clip(request.message, 4000)
  }`;
  const picked = await choose(person, { question, url: href }, ["Open it", "I have opened it myself", "Decline"]);
  if (picked === "Open it") await openBrowser(ctx, href);
  return { action: picked === undefined ? "cancel" : picked === "Decline" ? "decline" : "accept" };
}
