/** vscode-jsonrpc over a process's web streams. Its own bindings are for Node alone or for browsers alone. */
import * as rpc from "vscode-jsonrpc";
import type { Process } from "../../machines/subprocess/mod.ts";

const encoder = new TextEncoder();
const decoder = new TextDecoder();

class Buffer extends rpc.AbstractMessageBuffer {
  protected emptyBuffer = (): Uint8Array => new Uint8Array();
  protected allocNative = (length: number): Uint8Array => new Uint8Array(length);
  protected asNative = (bytes: Uint8Array, length?: number): Uint8Array => bytes.subarray(0, length);
  protected fromString = (text: string): Uint8Array => encoder.encode(text);
  protected override toString = (bytes: Uint8Array): string => decoder.decode(bytes);
}

const disposable = (timer: ReturnType<typeof setTimeout>) => ({ dispose: () => clearTimeout(timer) });
rpc.RAL.install({
  crypto,
  console,
  messageBuffer: { create: (encoding) => new Buffer(encoding) },
  applicationJson: {
    encoder: {
      name: "application/json",
      encode: (message) => Promise.resolve(encoder.encode(JSON.stringify(message))),
    },
    decoder: { name: "application/json", decode: (bytes) => Promise.try(() => JSON.parse(decoder.decode(bytes))) },
  },
  timer: {
    setTimeout: (callback, ms, ...args) => disposable(setTimeout(callback, ms, ...args)),
    setInterval: (callback, ms, ...args) => disposable(setInterval(callback, ms, ...args)),
    setImmediate: (callback, ...args) => disposable(setTimeout(callback, 0, ...args)),
  },
});

/** The connection is disposed, failing every request, when the process's output ends or is not the protocol. */
export function connect({ stdin, stdout }: Process): rpc.MessageConnection {
  const data = new rpc.Emitter<Uint8Array>();
  const never = { onClose: rpc.Event.None, onError: rpc.Event.None, onEnd: rpc.Event.None };
  const input = stdin!.getWriter();
  const reader = new rpc.ReadableStreamMessageReader({ ...never, onData: data.event });
  reader.partialMessageTimeout = 0;
  const writer = new rpc.WriteableStreamMessageWriter({
    ...never,
    write: (chunk: Uint8Array | string) =>
      input.write(typeof chunk === "string" ? encoder.encode(chunk) : chunk).catch(end),
    end: () => void input.close().catch(() => {}),
  });
  const connection = rpc.createMessageConnection(reader, writer);
  function end(): void {
    connection.dispose();
  }
  connection.onError(end);
  connection.listen();
  stdout.pipeTo(new WritableStream({ write: (chunk) => data.fire(chunk) })).then(end, end);
  return connection;
}
