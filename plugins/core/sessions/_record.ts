import { TenonError } from "tenon";
import type { Request } from "../llm/mod.ts";
import { digestRequest, type Session } from "./mod.ts";

const SETTINGS = ["provider", "model", "reasoningEffort", "temperature", "maxTokens", "stop"] as const;

/**
 * Model-visible means logged: whichever loop sends a step's request, it must be the logged one. Logged values are
 * frozen, so identity proves equality at no cost. The digest lets `sessions verify` prove it again from the file.
 */
export function recordRequest(session: Session, request: Request): void {
  const header = session.latest("request/header")?.data.header;
  const logged = header && request.messages === session.deriveMessages() && request.system === header.system &&
    request.tools === header.tools && SETTINGS.every((key) => request[key] === header.config[key]);
  if (!logged) {
    throw new TenonError(
      "REQUEST_NOT_LOGGED",
      `A request for session ${session.id} differs from its log; build it from deriveMessages() and the latest request/header.`,
    );
  }
  session.append("request/sent", { digest: digestRequest(header, request.messages) });
}
