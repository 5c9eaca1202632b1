/** A session's requests, rebuilt from its log alone. */
import type { Message } from "../llm/mod.ts";
import { Surface } from "./_surface.ts";
import { digestRequest, type RequestHeader, type SessionEvent } from "./mod.ts";

export interface LoggedRequest {
  sent: SessionEvent<"request/sent">;
  header: RequestHeader;
  messages: readonly Message[];
}

/** Throws at an event that does not fit the surface. */
export function* requestsIn(events: readonly SessionEvent[]): Generator<LoggedRequest> {
  const surface = new Surface();
  let header: RequestHeader = { config: { provider: "", model: "" } };
  for (const event of events) {
    surface.prepare(event)();
    if (event.type === "request/header") header = event.data.header;
    else if (event.type === "request/sent") yield { sent: event, header, messages: surface.messages() };
  }
}

/** How many requests match the digest logged when they were sent, up to the seq of the first that does not. */
export function verify(events: readonly SessionEvent[]): { requests: number; mismatch?: number } {
  let requests = 0;
  for (const { sent, header, messages } of requestsIn(events)) {
    if (digestRequest(header, messages) !== sent.data.digest) return { requests, mismatch: sent.seq };
    requests++;
  }
  return { requests };
}
