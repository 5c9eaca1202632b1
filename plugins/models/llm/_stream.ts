/** From a response's bytes to a reply's chunks. */
import { createParser } from "eventsource-parser";
import { isRecord, TenonError } from "tenon";
import { after, setDeadline } from "../../../lib/abort/mod.ts";
import { oneLine } from "../../../lib/text/mod.ts";
import { type Chunk, LlmError } from "../../core/llm/mod.ts";
import type { Draft, Reader } from "../wire/mod.ts";
import { silence } from "./_failure.ts";
import type { Provider } from "./_settings.ts";

/** Far above any reply, so only a server that never stops gets there. */
const MAX_BYTES = 512 * 1024 * 1024;

/** Feeds `reader` and yields the deltas, once for each read from the network. Throws unless the reply is whole. */
export async function* readStream(
  response: Response,
  draft: Draft,
  reader: Reader,
  provider: Provider,
): AsyncIterable<Chunk> {
  const { host } = provider.url;
  if (response.headers.get("content-type")?.includes("html") || !response.body) {
    await response.body?.cancel();
    throw new TenonError("INVALID_REQUEST", `${host} did not answer as a model server does. Check the base URL.`);
  }
  const events = splitEvents((data) => {
    if (draft.done || !data) return;
    if (data.startsWith("[DONE]")) draft.done = true;
    else reader.read(parseEvent(data));
  });
  const body = response.body.getReader();
  const decoder = new TextDecoder();
  let idle = false;
  let total = 0;
  const giveUp = () => body.cancel().catch(() => {});
  try {
    while (!draft.done) {
      const clearDeadline = setDeadline(() => (idle = true, giveUp()), provider.idleTimeoutMs);
      const { value } = await body.read().catch((error) => {
        if (!draft.finishReason || error.name === "AbortError") throw error;
        return { value: undefined };
      }).finally(clearDeadline);
      if (!value) break;
      if ((total += value.length) > MAX_BYTES) throw new TenonError("REPLY_TOO_LARGE", `${host} sent over 512 MiB.`);
      events.feed(decoder.decode(value, { stream: true }));
      yield* draft.take();
    }
    events.end();
    reader.end?.();
    yield* draft.take();
  } finally {
    // Reading on to the end of the body keeps the connection for the next request.
    if (!draft.done) giveUp();
    else {
      const clearTimer = after(1000, giveUp);
      body.read().catch(() => {}).then(giveUp).then(clearTimer);
    }
  }
  if (draft.done || draft.finishReason) return;
  if (idle) throw silence(provider);
  throw new TenonError("STREAM_CLOSED", `${host} closed the connection before the reply was finished.`);
}

/** A server that ignores `stream` sends one JSON object. Its first character tells, since servers mislabel both kinds. */
function splitEvents(onEvent: (data: string) => void): { feed(text: string): void; end(): void } {
  const parser = createParser({ onEvent: ({ data }) => onEvent(data) });
  let isStream = false;
  let held = "";
  return {
    feed(text) {
      if (isStream) return parser.feed(text);
      held += text;
      isStream = /^\s*[^\s{]/.test(held);
      if (isStream) parser.feed(held.trimStart());
    },
    end: () => isStream ? undefined : onEvent(held.trim()),
  };
}

function parseEvent(data: string): object {
  try {
    const event = JSON.parse(data);
    return isRecord(event) ? event : {};
  } catch (cause) {
    const message = `The server sent something that is not JSON: ${oneLine(data, 200)}`;
    throw new LlmError({ code: "MALFORMED_RESPONSE", message }, { cause });
  }
}
