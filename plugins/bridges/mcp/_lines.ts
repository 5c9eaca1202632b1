import type { Transport } from "@modelcontextprotocol/sdk/shared/transport";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types";
import { chunksOf, readLines } from "../../../lib/text/mod.ts";

export const MAX_MESSAGE_BYTES = 64 * 2 ** 20;
export const TOO_LARGE = "it sent a message of more than 64 MiB";

/** MCP's stdio framing over web streams. The SDK's own needs Node's, and copies a long message once for each chunk. */
export class LineTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  /** Resolves when the input has ended, and rejects if it could not be read. It never calls `onclose`. */
  ended?: Promise<void>;
  #closed = new AbortController();
  #input: ReadableStream<Uint8Array>;
  #write: (line: string) => void | Promise<void>;

  constructor(input: ReadableStream<Uint8Array>, write: (line: string) => void | Promise<void>) {
    this.#input = input;
    this.#write = write;
  }

  start(): Promise<void> {
    const hear = (line: string) => {
      const message = parse(line);
      if (message) this.onmessage?.(message);
    };
    const tooLong = () => {
      throw new Error(TOO_LARGE);
    };
    this.ended = readLines(chunksOf(this.#input, this.#closed.signal), hear, { max: MAX_MESSAGE_BYTES, tooLong });
    return Promise.resolve();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    await this.#write(`${JSON.stringify(message)}\n`);
  }

  close(): Promise<void> {
    this.#closed.abort();
    this.onclose?.();
    return Promise.resolve();
  }
}

/** Servers print banners and logs among their messages. */
function parse(line: string): JSONRPCMessage | undefined {
  try {
    return line.includes('"jsonrpc"') ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}
