/** The reading half of SFTP version 3 (draft-ietf-secsh-filexfer-02). Any number of requests may be in flight. */
import type { Entry, FileInfo, FileType } from "../fs/mod.ts";
import type { Ssh } from "./mod.ts";

const REQUEST = { init: 1, open: 3, close: 4, read: 5, opendir: 11, readdir: 12, realpath: 16, stat: 17, readlink: 19 };
const [VERSION, STATUS] = [2, 101];
const [OK, EOF] = [0, 1];
const CODES: Record<number, string> = { 2: "ENOENT", 3: "EACCES" };
const TYPES: Record<number, FileType> = { 0o10: "file", 0o04: "directory", 0o12: "symlink" };
const FOR_READING = 1;
/** Every server takes reads of this size. None sends a packet near the limit; a login that prints text seems to. */
const [CHUNK, CHUNKS_IN_FLIGHT, MAX_PACKET] = [32_768, 64, 2 ** 20];

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** A number is a uint32, a bigint a uint64. */
type Field = number | bigint | string | Uint8Array;

export class Sftp {
  /** Resolves once the server has greeted us. */
  readonly ready: Promise<unknown>;
  #writer: WritableStreamDefaultWriter<Uint8Array>;
  #waiting = new Map<number, PromiseWithResolvers<Packet | undefined>>();
  /** The greeting has the version where a request has its id. */
  #nextId = 3;
  #failure?: Error;

  /** `onEnd` gives the error for every request that is left, or made later. */
  constructor(
    input: WritableStream<Uint8Array>,
    output: ReadableStream<Uint8Array>,
    onEnd: (problem?: string) => Promise<Error>,
  ) {
    this.#writer = input.getWriter();
    this.ready = this.request("init");
    this.#receive(output).then(() => onEnd(), (error) => onEnd(error.message)).then((failure) => {
      this.#failure = failure;
      for (const { reject } of this.#waiting.values()) reject(failure);
    });
  }

  /** Resolves to `undefined` at the end of a file or a listing. */
  request(type: keyof typeof REQUEST, ...fields: Field[]): Promise<Packet | undefined> {
    if (this.#failure) return Promise.reject(this.#failure);
    const [id, reply] = [this.#nextId++, Promise.withResolvers<Packet | undefined>()];
    this.#waiting.set(id, reply);
    this.#writer.write(encode(REQUEST[type], [id, ...fields])).catch(() => {}); // The output ends too.
    return reply.promise;
  }

  async #receive(output: ReadableStream<Uint8Array>): Promise<void> {
    let held = new Uint8Array();
    for await (const chunk of output) {
      const joined = new Uint8Array(held.length + chunk.length);
      joined.set(held);
      joined.set(chunk, held.length);
      for (held = joined; held.length >= 4;) {
        const length = new Packet(held).uint32();
        if (length > MAX_PACKET) throw new Error("its shell start-up files print text, which breaks SFTP");
        if (held.length < 4 + length) break;
        this.#settle(held[4], new Packet(held.subarray(5, 4 + length)));
        held = held.subarray(4 + length);
      }
    }
  }

  #settle(type: number, packet: Packet): void {
    const id = type === VERSION ? 3 : packet.uint32();
    const { resolve, reject } = this.#waiting.get(id)!;
    const status = type === STATUS ? packet.uint32() : undefined;
    if (status === undefined) resolve(packet);
    else if (status === OK || status === EOF) resolve(undefined);
    else reject(Object.assign(new Error(packet.text()), { code: CODES[status] }));
    this.#waiting.delete(id);
  }
}

export function filesOver(connected: () => Promise<Sftp>): Ssh["sftp"] {
  async function name(type: "realpath" | "readlink", path: string): Promise<string> {
    const packet = (await (await connected()).request(type, path))!;
    packet.uint32();
    return packet.text();
  }

  /** With the `size` known, the last short read is the end, and nobody need ask. */
  async function* stream(path: string, size = Infinity): AsyncGenerator<Uint8Array> {
    const sftp = await connected();
    const handle = (await sftp.request("open", path, FOR_READING, 0))!.bytes();
    try {
      for (let offset = 0;;) {
        const length = offset > size ? 1 : Math.min(Math.floor((size - offset) / CHUNK) + 1, CHUNKS_IN_FLIGHT);
        const reads = Array.from({ length }, (_, i) => sftp.request("read", handle, BigInt(offset + i * CHUNK), CHUNK));
        for (const reply of await Promise.all(reads)) {
          const bytes = reply?.bytes();
          if (!bytes?.length) return;
          yield bytes;
          offset += bytes.length;
          if (bytes.length < CHUNK && offset === size) return;
          if (bytes.length < CHUNK) break;
        }
      }
    } finally {
      sftp.request("close", handle).catch(() => {});
    }
  }

  return {
    realPath: (path) => name("realpath", path),
    readLink: (path) =>
      name("readlink", path).catch((error) => {
        if (error.code === "CONNECTION_LOST") throw error;
        return undefined;
      }),
    stat: async (path) => (await (await connected()).request("stat", path))!.attributes(),
    async list(path) {
      const sftp = await connected();
      const handle = (await sftp.request("opendir", path))!.bytes();
      const entries: Entry[] = [];
      try {
        for (let packet; (packet = await sftp.request("readdir", handle));) {
          for (let count = packet.uint32(); count > 0; count--) {
            const [name, , { type }] = [packet.text(), packet.bytes(), packet.attributes()];
            if (name !== "." && name !== "..") entries.push({ name, type });
          }
        }
      } finally {
        sftp.request("close", handle).catch(() => {});
      }
      return entries;
    },
    async read(path, size) {
      const chunks = await Array.fromAsync(stream(path, size));
      return chunks.length === 1 ? chunks[0] : await new Blob(chunks as BlobPart[]).bytes();
    },
    stream,
  };
}

function encode(type: number, fields: Field[]): Uint8Array {
  const parts = fields.map((field) => typeof field === "string" ? encoder.encode(field) : field);
  const packet = new Uint8Array(parts.reduce<number>((size, part) => size + 8 + ((part as Uint8Array).length ?? 0), 5));
  const view = new DataView(packet.buffer);
  let at = 5;
  for (const part of parts) {
    if (typeof part === "bigint") view.setBigUint64(at, part);
    else view.setUint32(at, typeof part === "number" ? part : part.length);
    at += typeof part === "bigint" ? 8 : 4;
    if (typeof part !== "object") continue;
    packet.set(part, at);
    at += part.length;
  }
  view.setUint32(0, at - 4);
  packet[4] = type;
  return packet.subarray(0, at);
}

/** A reply, read from front to back. */
class Packet {
  #bytes: Uint8Array;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  uint32(): number {
    return this.#take(4).reduce((value, byte) => value * 256 + byte, 0);
  }

  bytes(): Uint8Array {
    return this.#take(this.uint32());
  }

  text(): string {
    return decoder.decode(this.bytes());
  }

  /** Each group of fields is there only if its flag is set. */
  attributes(): FileInfo {
    const flags = this.uint32();
    const size = flags & 1 ? this.uint32() * 2 ** 32 + this.uint32() : 0;
    if (flags & 2) this.#take(8);
    const mode = flags & 4 ? this.uint32() : 0;
    if (flags & 8) this.#take(4);
    const mtime = flags & 8 ? this.uint32() * 1000 : 0;
    for (let extensions = flags >>> 31 ? this.uint32() * 2 : 0; extensions > 0; extensions--) this.bytes();
    return { type: TYPES[mode >> 12] ?? "other", size, mtime };
  }

  #take(length: number): Uint8Array {
    if (this.#at + length > this.#bytes.length) throw new Error("an SFTP packet was cut short");
    return this.#bytes.subarray(this.#at, this.#at += length);
  }
}
