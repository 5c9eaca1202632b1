import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport";
import { messageOf } from "tenon";
import { trustingFetch } from "../../../kernel/boot/mod.ts";
import { MAX_MESSAGE_BYTES } from "./_lines.ts";

/** Its errors name only the origin, as a URL may hold a secret, and no message may fill the memory. */
export function boundedFetch(onTooLarge?: () => void): FetchLike {
  return async (url, init) => {
    const response = await trustingFetch(url, init).catch((error) => {
      if (init?.signal?.aborted) throw error;
      throw new Error(`cannot reach ${new URL(url).origin}: ${messageOf(error.cause ?? error).split(": ").at(-1)}`);
    });
    if (!response.body) return response;
    const isStream = init?.method === "GET" || new Headers(init?.headers).get("accept") === "text/event-stream";
    let size = 0;
    const limit = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, stream) {
        // A stream of events lasts as long as the session, and holds any number of messages.
        size = isStream && response.ok && chunk.includes(10) ? 0 : size + chunk.length;
        if (size <= MAX_MESSAGE_BYTES) return stream.enqueue(chunk);
        onTooLarge?.();
        stream.terminate();
      },
    });
    return new Response(response.body.pipeThrough(limit), response);
  };
}
