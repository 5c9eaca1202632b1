/** Calls between two processes, as lines of JSON. Both ends use it. */
import { codeOf, deepFreeze, messageOf, TenonError } from "tenon";

// deno-lint-ignore no-explicit-any
export type Any = any;
export type Handlers = Record<string, (...args: Any[]) => unknown>;

/** An object that stays where it is. The other end gets one mirror of it, and can name it by sending that back. */
export interface Handle {
  /** Each time that it crosses, the fields that have changed are copied. */
  data: Record<string, unknown>;
  methods?: Handlers;
}

export interface ChannelOptions {
  /** Random. It starts each line and marks what is not plain data, so that no data can pass for either. */
  tag: string;
  send(line: string): void;
  handlers: Handlers;
  /** Functions cross only from an end that says so. Elsewhere they are left out, so none is handed over by accident. */
  sharesFunctions?: boolean;
  handleOf?(value: object): Handle | undefined;
}

export class Channel {
  #options: ChannelOptions;
  #handlers: Handlers;
  #count = 0;
  #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  #closed = new AbortController();

  #functions = new Map<number, Handlers[string]>();
  #ids = new WeakMap<object, number>();
  #lastSent = new WeakMap<object, Handle["data"]>();
  #originals = new Map<number, WeakRef<object>>();
  #mirrors = new Map<number, object>();
  #mirrored = new WeakMap<object, number>();
  /** Tells the other end when what it keeps for this one is no longer needed. */
  #collected = new FinalizationRegistry<[string, number]>(([kind, id]) => {
    if (kind === "original") this.#originals.delete(id);
    if (this.#unneeded.push([kind, id]) === 1) {
      Deno.unrefTimer(setTimeout(() => this.notify("drop", this.#unneeded.splice(0))));
    }
  });
  /** One collection frees thousands of calls, which would be a message each. */
  #unneeded: [string, number][] = [];

  constructor(options: ChannelOptions) {
    this.#options = options;
    this.#handlers = {
      ...options.handlers,
      call: (id, ...args) => this.#functions.get(id)!(...args),
      drop: (unneeded: [string, number][]) => {
        for (const [kind, id] of unneeded) (kind === "original" ? this.#mirrors : this.#functions).delete(id);
      },
      abort: (id) => void (this.#mirrors.get(id) as AbortController | undefined)?.abort(),
      method: (original, name, ...args) => own(options.handleOf!(original)!.methods!, name)(...args),
    };
  }

  get isOpen(): boolean {
    return !this.#closed.signal.aborted;
  }

  async request(method: string, ...args: unknown[]): Promise<Any> {
    this.#closed.signal.throwIfAborted();
    const id = ++this.#count;
    const reply = Promise.withResolvers();
    this.#send({ id, method, args });
    this.#waiting.set(id, reply);
    return await reply.promise;
  }

  notify(method: string, ...args: unknown[]): void {
    this.#send({ method, args });
  }

  /** Takes a line less its tag. Throws if it is no message. */
  receive(line: string): void {
    const { id, method, args, omitted, value, error } = this.#parse(line);
    if (method === undefined) {
      if (error) this.#waiting.get(id)?.reject(new TenonError(String(error.code), String(error.message)));
      else this.#waiting.get(id)?.resolve(value);
      return void this.#waiting.delete(id);
    }
    const given = omitted ? args.map((arg: unknown, index: number) => omitted[index] ? undefined : arg) : args;
    const done = Promise.try(() => own(this.#handlers, method)(...given));
    if (id === undefined) return void done.catch(() => {});
    done.then((value) => this.#send({ id, value }))
      .catch((cause) => this.#send({ id, error: { code: codeOf(cause), message: messageOf(cause) } }));
  }

  /** Every request, now and later, rejects with `error`. */
  close(error: Error): void {
    this.#closed.abort(error);
    for (const { reject } of this.#waiting.values()) reject(error);
    for (const table of [this.#waiting, this.#functions, this.#originals, this.#mirrors]) table.clear();
  }

  #send(message: { id?: number; method?: string; args?: unknown[]; value?: unknown; error?: object }): void {
    if (!this.isOpen) return;
    // JSON would turn an argument that was left out into null.
    const omitted = message.args?.includes(undefined) ? message.args.map((arg) => arg === undefined) : undefined;
    try {
      this.#options.send(`${this.#options.tag}${JSON.stringify({ ...message, omitted }, this.#encode)}\n`);
    } catch (error) {
      this.#lastSent = new WeakMap(); // Some of it has not been sent after all.
      throw error;
    }
  }

  #encode = (_key: string, value: Any): unknown => {
    const { tag, sharesFunctions, handleOf } = this.#options;
    if (typeof value === "function") {
      if (!sharesFunctions) return undefined;
      this.#functions.set(++this.#count, value);
      return { [tag]: "function", id: this.#count };
    }
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    if (this.#mirrored.has(value)) return { [tag]: "original", id: this.#mirrored.get(value) };
    if (value instanceof Uint8Array) return { [tag]: "bytes", data: value.toBase64() };
    if (value instanceof AbortSignal) return { [tag]: "signal", id: this.#idOf(value), data: value.aborted };
    if (value instanceof Error) return { name: value.name, code: codeOf(value), message: value.message };
    const handle = handleOf?.(value);
    if (!handle) return value;
    const last = this.#lastSent.get(value);
    this.#lastSent.set(value, handle.data);
    const data: Handle["data"] = {};
    for (const key in handle.data) if (handle.data[key] !== last?.[key]) data[key] = handle.data[key];
    return {
      [tag]: "handle",
      id: this.#idOf(value),
      data,
      methods: last ? undefined : handle.methods && Object.keys(handle.methods).join(),
    };
  };

  #idOf(original: object): number {
    if (this.#ids.has(original)) return this.#ids.get(original)!;
    const id = ++this.#count;
    this.#ids.set(original, id);
    this.#originals.set(id, new WeakRef(original));
    this.#collected.register(original, ["original", id]);
    if (original instanceof AbortSignal) {
      original.addEventListener("abort", () => this.notify("abort", id), { signal: this.#closed.signal, once: true });
    }
    return id;
  }

  /** A reviver would be several times slower, and most replies hold plain data alone. */
  #parse(line: string): Any {
    const message = JSON.parse(line);
    return line.includes(this.#options.tag) ? this.#decode(message) : message;
  }

  #decode(value: Any): unknown {
    if (typeof value !== "object" || value === null) return value;
    for (const key in value) if (typeof value[key] === "object") value[key] = this.#decode(value[key]);
    const kind = value[this.#options.tag];
    if (kind === undefined) return value;
    const { id, data, methods } = value;
    if (kind === "original") return this.#originals.get(id)?.deref();
    if (kind === "bytes") return Uint8Array.fromBase64(data);
    if (kind === "function") {
      const proxy = (...args: unknown[]) => this.request("call", id, ...args);
      this.#collected.register(proxy, ["function", id]);
      return proxy;
    }
    if (kind === "signal") {
      if (!this.#mirrors.has(id)) this.#mirrors.set(id, new AbortController());
      const controller = this.#mirrors.get(id) as AbortController;
      if (data) controller.abort();
      this.#mirrored.set(controller.signal, id);
      return controller.signal;
    }
    // A forged mirror could pass for an agent or a call, so only the end without handles of its own takes them.
    if (this.#options.handleOf) throw new Error("it sent an object that it cannot have");
    const mirror: Any = this.#mirrors.get(id) ?? {};
    for (const name of methods?.split(",") ?? []) {
      mirror[name] ??= (...args: unknown[]) => this.request("method", mirror, name, ...args);
    }
    this.#mirrors.set(id, mirror);
    this.#mirrored.set(mirror, id);
    deepFreeze(data.arguments);
    return Object.assign(mirror, data);
  }
}

export function own<T>(table: Record<string, T>, name: string): T {
  if (Object.hasOwn(table, name)) return table[name];
  throw new TenonError("UNKNOWN_METHOD", `There is no method "${name}".`);
}
