/** Hears each line of a stream, the last even without its newline. A line over `max` characters goes to `tooLong`. */
export async function readLines(
  stream: AsyncIterable<Uint8Array>,
  hear: (line: string) => void,
  limit?: { max: number; tooLong(): void },
): Promise<void> {
  const decoder = new TextDecoder();
  /** `undefined` while the rest of a long line is skipped. */
  let line: string | undefined = "";
  for await (const chunk of stream) {
    for (const [index, piece] of decoder.decode(chunk, { stream: true }).split("\n").entries()) {
      if (index > 0) {
        if (line !== undefined) hear(line);
        line = "";
      }
      if (line === undefined) continue;
      line += piece;
      if (limit && line.length > limit.max) {
        line = undefined;
        limit.tooLong();
      }
    }
  }
  if (line) hear(line);
}

/** The chunks of a stream, which is cancelled when `signal` aborts, even in the middle of a read. */
export async function* chunksOf(stream: ReadableStream<Uint8Array>, signal: AbortSignal): AsyncIterable<Uint8Array> {
  const reader = stream.getReader();
  signal.addEventListener("abort", () => reader.cancel().catch(() => {}));
  for (let read; !signal.aborted && !(read = await reader.read()).done;) yield read.value;
}
