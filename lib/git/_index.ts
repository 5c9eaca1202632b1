/** Which paths git tracks, from its index (gitformat-index, versions 2 to 4). */

export interface Index {
  /** Sorted. They stay bytes, since a search asks about very few of them. */
  names: Uint8Array[];
  /** Where each entry starts in the file, and where the last one ends. */
  bounds: number[];
  /** The file beside a split index that holds the rest of it. */
  shared?: string;
}

/** Whether a path from the work tree's root is tracked, or is a folder that holds something tracked. */
export type Tracks = (path: string) => boolean;

const HEADER_BYTES = 12;
/** Times, device, inode, mode, owner and size, which come before an entry's hash. */
const STAT_BYTES = 40;
const MODE_AT = 24;
const HAS_EXTENDED_FLAGS = 0x4000;
/** No system has longer paths. In version 4 each name may repeat the last, so a small file could fill the memory. */
const MAX_NAME_BYTES = 4096;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** Of a damaged index, it gives the entries before the damage. */
export function parseIndex(bytes: Uint8Array, hashBytes: number): Index {
  const index: Index = { names: [], bounds: [] };
  const { names } = index;
  const tagAt = (at: number) => decoder.decode(bytes.subarray(at, at + 4));
  if (bytes.length < HEADER_BYTES || tagAt(0) !== "DIRC") return index;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const isCompressed = view.getUint32(4) === 4;
  let at = HEADER_BYTES;
  for (let left = view.getUint32(8); left > 0; left--) {
    const flagsAt = at + STAT_BYTES + hashBytes;
    if (flagsAt + 2 > bytes.length) return index;
    const nameAt = flagsAt + (view.getUint16(flagsAt) & HAS_EXTENDED_FLAGS ? 4 : 2);
    const { name, end } = isCompressed ? compressedName(bytes, nameAt, names.at(-1)) : plainName(bytes, nameAt);
    if (end < 0 || name.length > MAX_NAME_BYTES) return index;
    names.push(name);
    index.bounds.push(at);
    // An uncompressed entry is padded with NULs to a multiple of eight bytes.
    at = isCompressed ? end + 1 : at + (end - at + 8 & ~7);
  }
  index.bounds.push(at);
  for (; at + 8 + hashBytes <= bytes.length; at += 8 + view.getUint32(at + 4)) {
    if (tagAt(at) !== "link") continue;
    return { ...index, shared: `sharedindex.${bytes.subarray(at + 8, at + 8 + hashBytes).toHex()}` };
  }
  return index;
}

/** An index less the times and sizes that even `git status` brings up to date: equal for two that stage the same. */
export function stagedIn(bytes: Uint8Array): Uint8Array {
  // The file does not say how long its hashes are, but the flags that follow a hash give the length of the name.
  const short = parseIndex(bytes, 20);
  const isShort = short.names[0]?.length === bytes[HEADER_BYTES + STAT_BYTES + 21];
  const { bounds, shared } = isShort ? short : parseIndex(bytes, 32);
  if (shared || bounds.length === 0) return bytes;
  const staged = new Uint8Array(bytes.subarray(0, bounds.pop()));
  for (const at of bounds) staged.fill(0, at, at + MODE_AT).fill(0, at + MODE_AT + 4, at + STAT_BYTES);
  return staged;
}

function plainName(bytes: Uint8Array, at: number): { name: Uint8Array; end: number } {
  const end = bytes.indexOf(0, at);
  return { name: bytes.subarray(at, end), end };
}

/** How many bytes to drop from the end of the name before, as a varint, then those to add. */
function compressedName(bytes: Uint8Array, at: number, previous = bytes.subarray(0, 0)): ReturnType<typeof plainName> {
  let dropped = bytes[at] & 0x7f;
  while (bytes[at++] & 0x80) dropped = (dropped + 1) * 128 + (bytes[at] & 0x7f);
  const kept = previous.subarray(0, Math.max(0, previous.length - dropped));
  const { name: added, end } = plainName(bytes, at);
  const name = new Uint8Array(kept.length + added.length);
  name.set(kept);
  name.set(added, kept.length);
  return { name, end };
}

export function tracksOf(indexes: readonly Index[]): Tracks {
  return (path) =>
    indexes.some(({ names }) => firstFrom(names, path) === path || firstFrom(names, `${path}/`).startsWith(`${path}/`));
}

/** The first name that does not sort before `path`, or the empty string. */
function firstFrom(names: Uint8Array[], path: string): string {
  const wanted = encoder.encode(path);
  let [low, high] = [0, names.length];
  while (low < high) {
    const middle = low + high >>> 1;
    if (sortsBefore(names[middle], wanted)) low = middle + 1;
    else high = middle;
  }
  return decoder.decode(names[low]);
}

function sortsBefore(a: Uint8Array, b: Uint8Array): boolean {
  const at = a.findIndex((byte, index) => byte !== b[index]);
  return at < 0 ? a.length < b.length : a[at] < b[at];
}
