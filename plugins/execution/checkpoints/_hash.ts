/** `node:crypto` takes 10 ms to load, and `crypto.subtle` 50 µs more for each hash. Most turns need only a few. */
const FEW = 64;

let count = 0;
let node: typeof import("node:crypto") | undefined;

/** The first half of the SHA-256: 128 bits are plenty, and a journal names every file's. */
export async function hashOf(bytes: Uint8Array): Promise<string> {
  if (++count <= FEW) {
    return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes as BufferSource), 0, 16).toHex();
  }
  node ??= await import("node:crypto");
  return node.hash("sha256", bytes).slice(0, 32);
}
