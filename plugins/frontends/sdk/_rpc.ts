/** JSON-RPC 2.0 on stdio, one line a frame. */
import { codeOf, describeIssues, isRecord, messageOf, TenonError } from "tenon";
import type * as z from "zod";
import { chunksOf, readLines } from "../../../lib/text/mod.ts";

const MAX_FRAME = 64 * 2 ** 20;
const CODES: Record<string, number> = {
  PARSE: -32700,
  INVALID_REQUEST: -32600,
  NO_METHOD: -32601,
  INVALID_PARAMS: -32602,
};

export type Method = (params: unknown) => unknown;

/** A method whose parameters are checked first. */
export function method<T>(schema: z.ZodType<T>, handle: (params: T) => unknown): Method {
  return (params) => {
    const { data, error } = schema.safeParse(params ?? {});
    if (error) throw new TenonError("INVALID_PARAMS", `Invalid params: ${describeIssues(error.issues)}.`);
    return handle(data);
  };
}

export class Connection {
  #unsent = "";
  #sending?: Promise<void>;
  #lastId = 0;
  #asked = new Map<unknown, PromiseWithResolvers<unknown>>();

  /** Serves until the input ends or `signal` aborts, and until every request taken by then has its answer. */
  async serve(methods: Readonly<Record<string, Method>>, signal: AbortSignal): Promise<void> {
    const answering = new Set<Promise<void>>();
    const take = (line: string): void => {
      if (!line.trim() || signal.aborted) return;
      const answer: Promise<void> = this.#receive(line, methods).finally(() => answering.delete(answer));
      answering.add(answer);
    };
    const tooLong = () =>
      this.#refuse(null, new TenonError("INVALID_REQUEST", "A frame is over 64 MiB; send less in one request."));
    await readLines(chunksOf(Deno.stdin.readable, signal), take, { max: MAX_FRAME, tooLong });
    for (const { reject } of this.#asked.values()) reject(new Error("The client has gone."));
    await Promise.all(answering);
  }

  notify(method: string, params: object): void {
    this.#send({ method, params });
  }

  /** Asks the client. Rejects when `signal` aborts. */
  async request(method: string, params: object, signal: AbortSignal): Promise<unknown> {
    signal.throwIfAborted();
    const id = `tenon-${++this.#lastId}`;
    const reply = Promise.withResolvers();
    const abandon = () => reply.reject(signal.reason);
    signal.addEventListener("abort", abandon);
    this.#asked.set(id, reply);
    this.#send({ id, method, params });
    try {
      return await reply.promise;
    } finally {
      this.#asked.delete(id);
      signal.removeEventListener("abort", abandon);
    }
  }

  async flush(): Promise<void> {
    await this.#sending;
  }

  async #receive(line: string, methods: Readonly<Record<string, Method>>): Promise<void> {
    let id: unknown = null;
    try {
      const frame = parseFrame(line);
      if (frame.method === undefined && ("result" in frame || "error" in frame)) {
        const asked = this.#asked.get(frame.id);
        return isRecord(frame.error)
          ? asked?.reject(new Error(String(frame.error.message)))
          : asked?.resolve(frame.result);
      }
      if (typeof frame.method !== "string") throw new TenonError("INVALID_REQUEST", "A request needs a method.");
      id = frame.id;
      if (!Object.hasOwn(methods, frame.method)) {
        throw new TenonError(
          "NO_METHOD",
          `There is no method "${frame.method}"; use ${Object.keys(methods).join(", ")}.`,
        );
      }
      const result = await methods[frame.method](frame.params) ?? {};
      if (id !== undefined) this.#send({ id, result });
    } catch (error) {
      if (id !== undefined) this.#refuse(id, error);
    }
  }

  #refuse(id: unknown, error: unknown): void {
    const code = codeOf(error);
    this.#send({ id, error: { code: CODES[code] ?? -32603, message: messageOf(error), data: { code } } });
  }

  /** Never blocks, so a client that writes for a while before it reads cannot deadlock with us. */
  #send(frame: object): void {
    this.#unsent += `${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`;
    this.#sending ??= this.#drain();
  }

  async #drain(): Promise<void> {
    await undefined;
    while (this.#unsent) {
      let bytes = new TextEncoder().encode(this.#unsent);
      this.#unsent = "";
      // A client that has gone shows as the end of the input.
      while (bytes.length) bytes = bytes.subarray(await Deno.stdout.write(bytes).catch(() => bytes.length));
    }
    this.#sending = undefined;
  }
}

function parseFrame(line: string): Record<string, unknown> {
  let frame: unknown;
  try {
    frame = JSON.parse(line);
  } catch (cause) {
    throw new TenonError("PARSE", `A frame must be one line of JSON: ${messageOf(cause)}`, { cause });
  }
  if (isRecord(frame)) return frame;
  throw new TenonError("INVALID_REQUEST", "A frame must be one object; batches are not supported.");
}
