import { TenonError } from "tenon";
import type { Message } from "../llm/mod.ts";
import { projection, type Session } from "../sessions/mod.ts";
import type { Queue } from "./mod.ts";

/** The queues are a fold of logged splices. A fork inherits no pending input, so the fold skips its seed. */
export const inboxOf = projection<Record<Queue, readonly Message[]>>(
  () => ({ "next-turn": [], "next-step": [] }),
  (queues, { type, seq, data }, { header }) => {
    if (type !== "agent/inbox/spliced" || seq < (header.seedLength ?? 0)) return queues;
    return {
      ...queues,
      [data.target]: queues[data.target].toSpliced(data.start, data.removedCount ?? 0, ...data.inserted),
    };
  },
);

export function enqueue(session: Session, target: Queue, message: Message): Message {
  if (!isInput(message)) {
    throw new TenonError("INVALID_MESSAGE", "An inbox takes user messages of text and images; see pluginMessage().");
  }
  const queues = inboxOf(session);
  if (Object.values(queues).some((queue) => queue.some(({ id }) => id === message.id))) {
    throw new TenonError("DUPLICATE_MESSAGE", `Message ${message.id} is already in the inbox.`);
  }
  return session.append("agent/inbox/spliced", { target, start: queues[target].length, inserted: [message] }).data
    .inserted[0];
}

/** Anything else would fail the step that claims it or, as a result that answers no call, every later request. */
function isInput(message: Message): boolean {
  return message?.role === "user" && !!message.id && !!message.source && Array.isArray(message.content) &&
    message.content.every((block) => block?.type === "image" ? block.attachment : typeof block?.text === "string");
}

/** Removes up to `count` messages and returns them. */
export function dequeue(
  session: Session,
  target: Queue,
  start: number,
  count: number,
  outcome?: "canceled",
): Message[] {
  const removed = inboxOf(session)[target].slice(start, start + count);
  if (removed.length) {
    session.append("agent/inbox/spliced", { target, start, removedCount: removed.length, inserted: [], outcome });
  }
  return removed;
}
