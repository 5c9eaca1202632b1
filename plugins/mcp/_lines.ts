import type { Transport } from "@modelcontextprotocol/sdk/shared/transport";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types";

export const MAX_MESSAGE_BYTES = 64 * 2 ** 20;
export const TOO_LARGE = "it sent a message of more than 64 MiB";

/** MCP's stdio framing over web streams. The SDK's own needs Node's, and copies a long message once for each chunk. */
export class LineTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  /** Resolves when the input has ended, and rejects if it could not be read. It never calls `onclose`. */
  ended?: Promise<void>;
  #reader: ReadableStreamDefaultReader<Uint8Array>;
  #write: (line: string) => void | Promise<void>;

  constructor(input: ReadableStream<Uint8Array>, write: (line: string) => void | Promise<void>) {
    this.#reader = input.getReader();
    this.#write = write;
  }

  start(): Promise<void> {
    this.ended = this.#read();
    return Promise.resolve();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    await this.#write(`${JSON.stringify(message)}\n`);
  }

  close(): Promise<void> {
    this.#reader.cancel().catch(() => {});
    this.onclose?.();
    return Promise.resolve();
  }

  async #read(): Promise<void> {
    const decoder = new TextDecoder();
    let pending = "";
    for (let chunk = await this.#reader.read(); !chunk.done; chunk = await this.#reader.read()) {
      const lines = decoder.decode(chunk.value, { stream: true }).split("\n");
      lines[0] = pending + lines[0];
      pending = lines.pop()!;
      if (pending.length > MAX_MESSAGE_BYTES) throw new Error(TOO_LARGE);
      for (const line of lines) {
        const message = parse(line);
        if (message) this.onmessage?.(message);
      }
    }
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
