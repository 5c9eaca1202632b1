/** What the SDK's failures mean, in words for people. */
// @ts-types="@modelcontextprotocol/sdk/client/streamableHttp"
import { StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
// @ts-types="@modelcontextprotocol/sdk/types"
import { ErrorCode, LATEST_PROTOCOL_VERSION } from "@modelcontextprotocol/sdk/types.js";
import { type Context, messageOf } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import type {} from "../../policy/secrets/mod.ts";

export function statusOf(error: unknown): number | undefined {
  return error instanceof StreamableHTTPError ? error.code : undefined;
}

/** A failure of the SDK as a short clause. */
export function explain(ctx: Context<[]>, error: unknown): string {
  const status = statusOf(error) ?? 0;
  if (status === 401 || status === 403) {
    return `it refused access (HTTP ${status}); check the token in its "headers"`;
  }
  const said = masked(ctx, messageOf(error));
  const message = oneLine(said.replace(/^Streamable HTTP error: (Error POSTing to endpoint:)?/, ""), 500);
  return (status > 0 ? `it answered HTTP ${status} ${message}` : message).replace(/[.\s]+$/, "");
}

/** A server that fails may repeat the token or key that it was given, and a warning passes no other mask. */
export function masked(ctx: Context<[]>, text: string): string {
  return ctx.get("secrets")?.masker().mask(text) ?? text;
}

/** Later revisions have no `initialize`. Their servers should name those that they speak when they refuse it. */
export function laterRevision(error: unknown): Error | undefined {
  const said = `${messageOf(error)} ${JSON.stringify(Object(error).data ?? "")}`;
  const dates = /version|revision/i.test(said) ? said.match(/\d{4}-\d\d-\d\d\b/g) ?? [] : [];
  const later = [...new Set(dates)].filter((date) => date > LATEST_PROTOCOL_VERSION);
  const ours = `Tenon speaks ${LATEST_PROTOCOL_VERSION} and earlier. Use a release or a mode of it that does too`;
  if (later.length) return new Error(`it speaks only a later revision of MCP (${later.join(", ")}), and ${ours}`);
  if (!said.includes(String(ErrorCode.MethodNotFound))) return undefined;
  return new Error(`it does not know "initialize", so it may speak only a later revision of MCP. ${ours}`);
}
