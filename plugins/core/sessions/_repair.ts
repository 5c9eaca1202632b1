import { userMessage } from "../llm/mod.ts";
import type { EventType, Placement, SessionView, TurnEnd } from "./mod.ts";

const EXPLANATIONS = {
  TOOL_NOT_STARTED: "Error: the session was interrupted before this call started. It did not run.",
  TOOL_OUTCOME_UNKNOWN: "Error: the session was interrupted during this call, so its outcome is unknown. " +
    "Check for its side effects before you repeat it.",
};

/** The events that honestly close the turn that a session was left in, if any. */
export function* closingEvents(
  session: SessionView,
  reason: TurnEnd = { kind: "interrupted" },
): Iterable<{ type: EventType; data: unknown; placement?: Placement }> {
  const start = session.latest("turn/start");
  if (!start || (session.latest("turn/end")?.seq ?? -1) > start.seq) return;

  const reply = session.latest("assistant/message");
  if (reply && reply.seq > start.seq) {
    const { turn, step, message } = reply.data;
    const since = session.events.slice(reply.seq);
    const started = new Map(
      since.flatMap((event) => event.type === "tool/call" ? [[event.data.callId, event.seq]] : []),
    );
    const sources = since.flatMap((event) => event.type === "tool/result" ? [event.data.message.source] : []);
    const answered = new Set(sources.map((source) => source.kind === "tool" && source.callId));
    for (const block of message.content) {
      if (block.type !== "tool-call" || answered.has(block.id)) continue;
      const code = started.has(block.id) ? "TOOL_OUTCOME_UNKNOWN" : "TOOL_NOT_STARTED";
      const content = [{ type: "text", text: EXPLANATIONS[code] } as const];
      const result = { type: "tool-result", toolCallId: block.id, content, isError: true } as const;
      yield {
        type: "tool/result",
        data: {
          turn,
          step,
          message: userMessage([result], { kind: "tool", callId: block.id }),
          error: { name: "Error", code },
        },
        placement: { sourceEventSeqs: [started.get(block.id) ?? reply.seq] },
      };
    }
  }

  const step = session.latest("step/start");
  if (step && step.seq > (session.latest("step/end")?.seq ?? -1)) yield { type: "step/end", data: step.data };
  yield { type: "turn/end", data: { turn: start.data.turn, reason } };
}
