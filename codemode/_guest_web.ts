/** The web globals that models reach for. Like `_guest.ts`, the function runs inside QuickJS and must stand alone. */
import type { Ask } from "./_guest.ts";

type Pair = [string, string];

export function web(ask: Ask): Record<string, unknown> {
  // deno-lint-ignore no-explicit-any
  const host = (name: string, ...args: unknown[]): any => JSON.parse(ask(name, JSON.stringify(args))!);
  /** Values become text here, since JSON would change some, such as `NaN`. */
  const text = (value: unknown) => `${value}`;
  /** The URL whose query a `URLSearchParams` is. */
  const owners = new WeakMap<object, { search: string }>();

  class URLSearchParams {
    #query: string;
    /** The pairs of a query, so that a loop over them asks the host once. */
    #parsed?: { query: string; pairs: Pair[] };

    constructor(init: unknown = "") {
      const pairs = typeof init !== "object" || init === null
        ? undefined
        : [...Symbol.iterator in init ? init as Iterable<unknown[]> : Object.entries(init)];
      this.#query = host("query", pairs?.map((pair) => [...pair].map(text)) ?? text(init), "toString").query;
    }

    static {
      for (const method of ["append", "delete", "get", "getAll", "has", "set", "sort", "toString"]) {
        const value = function (this: URLSearchParams, ...args: unknown[]): unknown {
          if (args[1] === undefined && (method === "has" || method === "delete")) args = args.slice(0, 1);
          const { query, changed, result } = host("query", this.#current(), method, ...args.map(text));
          const owner = owners.get(this);
          if (changed && owner) owner.search = query;
          else if (changed) this.#query = query;
          return result;
        };
        Object.defineProperty(this.prototype, method, { value, writable: true, configurable: true });
      }
    }

    #current(): string {
      return owners.get(this)?.search ?? this.#query;
    }

    #pairs(): Pair[] {
      const query = this.#current();
      if (this.#parsed?.query !== query) this.#parsed = { query, pairs: host("query", query, "entries").result };
      return this.#parsed.pairs;
    }

    /** It sees the changes that are made while it runs. */
    *entries(): Generator<Pair> {
      for (let index = 0; index < this.size; index++) yield [...this.#pairs()[index]];
    }

    *keys(): Generator<string> {
      for (const [key] of this) yield key;
    }

    *values(): Generator<string> {
      for (const [, value] of this) yield value;
    }

    [Symbol.iterator](): Generator<Pair> {
      return this.entries();
    }

    get size(): number {
      return this.#pairs().length;
    }

    forEach(visit: (value: string, key: string, all: this) => void, self?: unknown): void {
      for (const [key, value] of this) visit.call(self, value, key, this);
    }
  }

  class URL {
    #parts: Record<string, string>;
    #searchParams = new URLSearchParams();
    declare search: string;

    constructor(url: unknown, base?: unknown) {
      this.#parts = host("url", text(url), base === undefined ? null : text(base), {});
      owners.set(this.#searchParams, this);
    }

    static {
      for (const key of Object.keys(host("url", "a:", null, {}))) {
        Object.defineProperty(this.prototype, key, {
          get(this: URL) {
            return this.#parts[key];
          },
          set(this: URL, value) {
            this.#parts = host("url", this.#parts.href, null, { [key]: text(value) });
          },
          enumerable: true,
        });
      }
    }

    static parse(url: unknown, base?: unknown): URL | null {
      try {
        return new URL(url, base);
      } catch {
        return null;
      }
    }

    static canParse(url: unknown, base?: unknown): boolean {
      return URL.parse(url, base) !== null;
    }

    get searchParams(): URLSearchParams {
      return this.#searchParams;
    }

    toString(): string {
      return this.#parts.href;
    }

    toJSON(): string {
      return this.#parts.href;
    }
  }

  class TextEncoder {
    get encoding(): string {
      return "utf-8";
    }

    encode(input: unknown = ""): Uint8Array {
      const binary = unescape(encodeURIComponent(text(input).toWellFormed()));
      const bytes = new Uint8Array(binary.length);
      for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
      return bytes;
    }
  }

  class TextDecoder {
    readonly encoding: string;
    readonly fatal: boolean;
    readonly ignoreBOM: boolean;

    constructor(label: unknown = "utf-8", options?: TextDecoderOptions) {
      this.encoding = host("encoding", text(label));
      this.fatal = Boolean(options?.fatal);
      this.ignoreBOM = Boolean(options?.ignoreBOM);
    }

    decode(data: unknown = new ArrayBuffer(0), options?: TextDecodeOptions): string {
      if (options?.stream) throw new TypeError("TextDecoder does not stream here. Join the bytes, then decode them.");
      const view = data instanceof ArrayBuffer ? new Uint8Array(data) : data;
      if (!ArrayBuffer.isView(view)) throw new TypeError("decode takes an ArrayBuffer or a view of one.");
      const bytes = [...new Uint8Array(view.buffer, view.byteOffset, view.byteLength)];
      return host("decode", bytes, this.encoding, { fatal: this.fatal, ignoreBOM: this.ignoreBOM });
    }
  }

  const classes = { URL, URLSearchParams, TextEncoder, TextDecoder };
  for (const [value, { prototype }] of Object.entries(classes)) {
    Object.defineProperty(prototype, Symbol.toStringTag, { value, configurable: true });
  }
  return {
    ...classes,
    atob: (input: unknown) => host("atob", text(input)),
    btoa: (input: unknown) => host("btoa", text(input)),
  };
}
