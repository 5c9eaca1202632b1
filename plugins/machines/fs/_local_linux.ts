/** What a write needs of Linux, and Deno has no call for. */
import { libc, loadLibc } from "../../../lib/libc/mod.ts";
import { pin, type Pinned } from "../../../lib/pin/mod.ts";

const HAS_LIBC = loadLibc();
/** The kernel's limit on a list of names, and on a value. */
const SIZE = 65_536n;
const buffer = new Uint8Array(Number(SIZE));
const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

/** Extended ones, such as the ACL and the security label. False too where that cannot be found out. */
export function haveSameAttributes(a: string, b: string): boolean {
  return HAS_LIBC && attributesOf(a) === attributesOf(b);
}

/**
 * Whoever lets go of a replaced file last waits while its blocks are freed, which can take longer than the write did.
 * This pin lets go of it on another thread.
 */
export function pinToReplace(real: string): Pinned {
  const pinned = pin(real);
  const { handle } = pinned;
  if (handle === undefined) return pinned;
  return { ...pinned, [Symbol.dispose]: () => void libc!.closeOnAnotherThread(handle) };
}

function attributesOf(path: string): string {
  const filled = (size: number) => buffer.subarray(0, Math.max(size, 0));
  const file = cString(path);
  const names = decoder.decode(filled(libc!.listxattr(file, buffer, SIZE))).split("\0").slice(0, -1);
  const valueOf = (name: string) => filled(libc!.getxattr(file, cString(name), buffer, SIZE)).toHex();
  return names.sort().map((name) => `${name}=${valueOf(name)}`).join();
}

function cString(text: string): Uint8Array<ArrayBuffer> {
  return encoder.encode(`${text}\0`);
}
