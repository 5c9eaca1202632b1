/** Every request of a session: the log's steps, joined with the bodies that were kept. */
import { digestRequest, requestsIn, type SessionView } from "../../core/sessions/mod.ts";
import type { KeptRequest, Outcome } from "../../history/sessions/mod.ts";

export interface Exchange extends Outcome {
  /** The seq of a step's `request/sent`, or else of the last event before the request. */
  seq: number;
  isStep: boolean;
  label: string;
  model: string;
  time: number;
  /** Its body, if that was kept. */
  kept?: Pick<KeptRequest, "id" | "url">;
}

const PURPOSES: Record<string, string> = {
  "compaction": "Summary of the conversation",
  "llm": "A question to the model",
  "output-schema": "The answer, made to fit its schema",
  "web-search": "Web search",
};

/** Oldest first. */
export function exchangesOf(session: SessionView, kept: readonly KeptRequest[]): Exchange[] {
  const { steps = [], asides = [] } = Object.groupBy(kept, ({ purpose }) => purpose ? "asides" : "steps");
  const logged = stepsIn(session);
  // Both are in order, and a body belongs to the last step that was logged before it.
  let last = -1;
  const tries = Map.groupBy(steps, ({ at }) => {
    while (logged[last + 1]?.seq < at) last++;
    return logged[last];
  });
  return [
    ...logged.flatMap((step) => tries.get(step)?.map((body) => withBody(step, body)) ?? step),
    ...asides.map((body) => withBody(aside(body.at - 1, body.purpose!, body), body)),
    ...asidesWithoutBody(session, asides),
  ].sort((a, b) => a.seq - b.seq || a.time - b.time);
}

/** A step's request as the log has it, before it was put in a server's form. */
export function loggedRequest(session: SessionView, seq: number): { text: string; isIntact: boolean } | undefined {
  const request = requestsIn(session.events).find(({ sent }) => sent.seq === seq);
  if (!request) return undefined;
  const { header, header: { config, system, tools }, messages, sent } = request;
  return {
    text: JSON.stringify({ ...config, system, tools, messages }),
    isIntact: digestRequest(header, messages) === sent.data.digest,
  };
}

function stepsIn({ events }: SessionView): Exchange[] {
  const steps: Exchange[] = [];
  let [label, model] = ["", ""];
  for (const { type, seq, time, data } of events) {
    const open = steps.at(-1)?.ms === undefined ? steps.at(-1) : undefined;
    const end = (outcome: Outcome) => open && Object.assign(open, { ms: time - open.time }, outcome);
    if (type === "step/start") label = `Turn ${data.turn}, step ${data.step}`;
    else if (type === "request/header") model = `${data.header.config.provider}/${data.header.config.model}`;
    else if (type === "request/sent") steps.push({ seq, isStep: true, label, model, time });
    else if (type === "cost/added" && data.for === "attempt" && open) open.usage = data.tokens;
    else if (type === "assistant/message") end({ usage: data.usage, reply: data.message.content });
    else if (type === "assistant/attempt") end({ reply: data.content, failure: data.failure.message });
    else if (type === "turn/end") end({ failure: "It was stopped before a reply came." });
  }
  return steps;
}

/** A body with an outcome of its own is not the one that the step's outcome is about. */
function withBody(exchange: Exchange, { id, url, time, ms, usage, reply, failure }: KeptRequest): Exchange {
  return { ...exchange, time, kept: { id, url }, ...ms !== undefined && { ms, usage, reply, failure } };
}

function aside(seq: number, purpose: string, { model, time }: Pick<Exchange, "model" | "time">): Exchange {
  return { seq, isStep: false, label: PURPOSES[purpose] ?? purpose, model, time };
}

/** Of these the log has only the cost. One that cost the same as a kept request is that request. */
function asidesWithoutBody({ events }: SessionView, kept: readonly KeptRequest[]): Exchange[] {
  const keyOf = ({ purpose, usage }: Partial<KeptRequest>) => `${purpose} ${usage?.inputTokens} ${usage?.outputTokens}`;
  const unmatched = Map.groupBy(kept, keyOf);
  return events.flatMap(({ type, seq, time, data }) => {
    if (type !== "cost/added" || data.for === "attempt" || data.for === "subagent") return [];
    if (unmatched.get(keyOf({ purpose: data.for, usage: data.tokens }))?.pop()) return [];
    return { ...aside(seq, data.for, { model: `${data.provider}/${data.model}`, time }), usage: data.tokens };
  });
}
