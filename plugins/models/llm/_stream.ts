/** From a response's bytes to a reply's chunks. */
import { createParser } from "eventsource-parser";
import { TenonError } from "tenon";
import { setDeadline } from "../../../lib/abort/mod.ts";
import type { Chunk } from "../../core/llm/mod.ts";
import { silence } from "./_failure.ts";
import type { ReplyReader } from "./_reply.ts";
import type { Provider } from "./_settings.ts";

/** Far above any reply, so only a server that never stops gets there. */
const MAX_BYTES = 512 * 1024 * 1024;

/** Feeds `reply` and yields its deltas, once for each read from the network. Throws unless the reply is whole. */
export async function* readStream(response: Response, reply: ReplyReader, provider: Provider): AsyncIterable<Chunk> {
  const { host } = provider.url;
  const type = response.headers.get("content-type") ?? "";
  if (type.includes("html") || !response.body) {
    await response.body?.cancel();
    throw new TenonError("INVALID_REQUEST", `${host} did not answer as a model server does. Check the base URL.`);
  }
  // A server that ignores `stream` sends the reply as one JSON value, which is read as one event.
  const plain = type.includes("application/json");
  const body = response.body.getReader();
  const decoder = new TextDecoder();
  const parser = createParser({ onEvent: ({ data }) => reply.read(data) });
  let idle = false;
  let total = 0;
  const giveUp = () => body.cancel().catch(() => {});
  try {
    if (plain) parser.feed("data: ");
    while (!reply.done) {
      const clearDeadline = setDeadline(() => (idle = true, giveUp()), provider.idleTimeoutMs);
      const { value } = await body.read().catch((error) => {
        if (!reply.finishReason || error.name === "AbortError") throw error;
        return { value: undefined };
      }).finally(clearDeadline);
      if (!value) break;
      if ((total += value.length) > MAX_BYTES) throw new TenonError("REPLY_TOO_LARGE", `${host} sent over 512 MiB.`);
      const text = decoder.decode(value, { stream: true });
      parser.feed(plain ? text.replace(/[\r\n]/g, "") : text);
      yield* reply.take();
    }
    if (plain) parser.feed("\n\n");
    yield* reply.take();
  } finally {
    // Reading on to the end of the body keeps the connection for the next request.
    if (!reply.done) giveUp();
    else {
      const timer = setTimeout(giveUp, 1000);
      Deno.unrefTimer(timer);
      body.read().catch(() => {}).then(giveUp).then(() => clearTimeout(timer));
    }
  }
  if (reply.done || reply.finishReason) return;
  if (idle) throw silence(provider);
  throw new TenonError("STREAM_CLOSED", `${host} closed the connection before the reply was finished.`);
}
