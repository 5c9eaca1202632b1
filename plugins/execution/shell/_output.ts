/** A command's output, in bounded memory. */
import { head, tail } from "../../../lib/text/mod.ts";
import type { SpillWriter } from "../../context/spill/mod.ts";
import type { Execution } from "../../core/tools/mod.ts";
import { LONGEST_SECRET, type Masker } from "../../policy/secrets/mod.ts";

export const MAX_VALUE_BYTES = 32 * 2 ** 20;
const MAX_SPILL_BYTES = 64 * 2 ** 20;
/** What is shown, and before it enough to know a secret by. */
const REPORTED_BYTES = 4096 + LONGEST_SECRET;

/** Passes the stream on, and shows people the end of each chunk. */
export async function* reported(stream: AsyncIterable<Uint8Array>, exec: Execution): AsyncIterable<Uint8Array> {
  const decoder = new TextDecoder();
  for await (const chunk of stream) {
    exec.report(decoder.decode(chunk.subarray(-REPORTED_BYTES), { stream: true }));
    yield chunk;
  }
}

/** For a program: all of it, or `undefined` if it is too long. The stream is read to its end either way. */
export async function whole(stream: AsyncIterable<Uint8Array>): Promise<string | undefined> {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  let text = "";
  let bytes = 0;
  for await (const chunk of stream) {
    text = (bytes += chunk.length) > MAX_VALUE_BYTES ? "" : text + decoder.decode(chunk, { stream: true });
  }
  return bytes > MAX_VALUE_BYTES ? undefined : text + decoder.decode();
}

/** For the model: at most about `limit` bytes, from the head and the tail, and where to find the rest. */
export async function clipped(
  stream: AsyncIterable<Uint8Array>,
  limit: number,
  openSpill: () => SpillWriter | undefined,
  masker?: Masker,
): Promise<string> {
  const recent: Uint8Array[] = [];
  let [bytes, held] = [0, 0];
  let overflow: { first: Uint8Array[]; spill?: SpillWriter } | undefined;
  for await (const chunk of stream) {
    recent.push(chunk);
    const room = MAX_SPILL_BYTES - bytes;
    bytes += chunk.length;
    held += chunk.length;
    if (bytes <= limit) continue;
    if (!overflow) {
      overflow = { first: [...recent], spill: openSpill() };
      for (const earlier of recent) await overflow.spill?.write(earlier);
    } else if (room > 0) await overflow.spill?.write(chunk.subarray(0, room));
    while (held - recent[0].length > limit + LONGEST_SECRET) held -= recent.shift()!.length;
  }
  if (!overflow) return decode(recent);
  const saved = await overflow.spill?.close().catch(() => undefined);
  const where = saved
    ? `${bytes > MAX_SPILL_BYTES ? " Only the first 64 MiB were saved." : ""} ${saved.retrievalHint}`
    : "";
  // What is left out may hold the other half of a secret.
  const [first, last] = [decode(overflow.first), decode(recent)];
  const [kept, keptEnd] = [head(first, limit / 3), tail(last, limit * 2 / 3)];
  const start = masker?.mask(first, 0, kept.length) ?? kept;
  const end = masker?.mask(last, last.length - keptEnd.length) ?? keptEnd;
  return `${start}\n[The middle of ${bytes} bytes is left out.${where}]\n${end}`;
}

function decode(chunks: readonly Uint8Array[]): string {
  const decoder = new TextDecoder();
  return chunks.map((chunk) => decoder.decode(chunk, { stream: true })).join("") + decoder.decode();
}
