/**
 * The file of a session's request bodies, as JSON Lines. A step's body mostly repeats the one before, so a record holds
 * only what is new in it.
 */
import { Buffer } from "node:buffer";
import { unlessMissing } from "../../../lib/files/mod.ts";
import { parseLine } from "./_format.ts";
import { FileBytes, linesIn, textAt } from "./_lines.ts";
import type { KeptRequest, Outcome } from "./mod.ts";

const VERSION = 1;

/** A body as its difference from the last step's. */
interface Difference {
  /** Absent if it is the same. */
  head?: string;
  /** The history is this many bytes of that one's, and then `rest`. */
  keep: number;
  rest: string;
}

export type BodyRecord = { type: "sent" } & KeptRequest & Difference | { type: "ended"; id: string } & Outcome;

export interface Body {
  head: string;
  history: Uint8Array;
}

/** The line break comes first, which also ends a line that a kill cut short. */
export function lineOf(record: BodyRecord): Uint8Array {
  return new TextEncoder().encode(`\n${JSON.stringify({ version: VERSION, ...record })}`);
}

export function recordsIn(file: string): BodyRecord[] {
  using bytes = unlessMissing(() => new FileBytes(file));
  const records = bytes ? Array.from(linesIn(bytes), (line) => parseLine(textAt(bytes, line))) : [];
  return records.filter((record) => record?.version === VERSION) as unknown as BodyRecord[];
}

export function differenceOf({ head, history }: Body, last?: Body): Difference {
  const keep = last ? sharedLength(history, last.history) : 0;
  return { head: head === last?.head ? undefined : head, keep, rest: new TextDecoder().decode(history.subarray(keep)) };
}

export function requestsOf(records: readonly BodyRecord[]): KeptRequest[] {
  const requests = new Map<string, KeptRequest>();
  for (const record of records) {
    if (record.type === "sent") {
      const { id, at, time, url, model, purpose } = record;
      requests.set(id, { id, at, time, url, model, purpose });
    } else {
      const { id, ms, usage, reply, failure } = record;
      Object.assign(requests.get(id) ?? {}, { ms, usage, reply, failure });
    }
  }
  return [...requests.values()];
}

/** Walks back from the request, taking from each step what the later ones kept of it. */
export function bodyOf(records: readonly BodyRecord[], id: string): string | undefined {
  const sent = records.filter((record) => record.type === "sent");
  const chain = sent.slice(0, sent.findIndex((record) => record.id === id) + 1)
    .filter((record) => !record.purpose || record.id === id).reverse();
  const pieces: Uint8Array[] = [];
  let wanted = Infinity;
  for (const { keep, rest } of chain) {
    if (keep < wanted) pieces.push(new TextEncoder().encode(rest).subarray(0, wanted - keep));
    wanted = Math.min(wanted, keep);
  }
  const head = chain.find((record) => record.head !== undefined)?.head;
  return head === undefined || wanted > 0 ? undefined : head + Buffer.concat(pieces.reverse()).toString();
}

const BLOCK_BYTES = 16_384;

/** In bytes, and never ending inside a character. */
function sharedLength(a: Uint8Array, b: Uint8Array): number {
  const most = Math.min(a.length, b.length);
  const block = (bytes: Uint8Array, at: number) => bytes.subarray(at, at + BLOCK_BYTES);
  let length = 0;
  while (length + BLOCK_BYTES <= most && Buffer.compare(block(a, length), block(b, length)) === 0) {
    length += BLOCK_BYTES;
  }
  while (length < most && a[length] === b[length]) length++;
  while ((a[length] & 0xc0) === 0x80) length--;
  return length;
}
