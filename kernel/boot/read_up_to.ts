const CHUNK_BYTES = 2 ** 16;

/** The bytes of a file, or `undefined` if it has more than `maxBytes`. It counts as it reads, as a pipe has no size. */
export function readUpTo(path: string, maxBytes: number): Uint8Array | undefined {
  using file = Deno.openSync(path);
  const buffer = new ArrayBuffer(0, { maxByteLength: maxBytes });
  const chunk = new Uint8Array(CHUNK_BYTES);
  for (let count; (count = file.readSync(chunk)) !== null;) {
    const start = buffer.byteLength;
    if (start + count > maxBytes) return undefined;
    buffer.resize(start + count);
    new Uint8Array(buffer).set(chunk.subarray(0, count), start);
  }
  return new Uint8Array(buffer).slice();
}
