/** The web globals that models reach for. Like `_guest.ts`, the function runs inside QuickJS and must stand alone. */
import type { Ask } from "./_guest.ts";

type Pair = [string, string];

export function web(ask: Ask): Record<string, unknown> {
  // deno-lint-ignore no-explicit-any
  const host = (name: string, ...args: unknown[]): any => JSON.parse(ask(name, JSON.stringify(args))!);
  /** The URL whose query a `URLSearchParams` is. */
  const owners = new WeakMap<object, { search: string }>();

  class URLSearchParams {
    #query: string;

    constructor(init: string | Iterable<Pair> | Record<string, string> = "") {
      const isIterable = typeof init === "object" && Symbol.iterator in init;
      this.#query = host("query", isIterable ? [...init] : init, "toString").query;
    }

    static {
      const methods = "append delete entries get getAll has keys set sort toString values".split(" ");
      for (const method of methods) {
        Reflect.set(this.prototype, method, function (this: URLSearchParams, ...args: unknown[]) {
          const owner = owners.get(this);
          const { query, changed, result } = host("query", owner?.search ?? this.#query, method, ...args.map(String));
          if (changed) owner ? owner.search = query : this.#query = query;
          return ["entries", "keys", "values"].includes(method) ? result.values() : result;
        });
      }
    }

    declare entries: () => IterableIterator<Pair>;

    [Symbol.iterator](): IterableIterator<Pair> {
      return this.entries();
    }

    get size(): number {
      return [...this].length;
    }

    forEach(visit: (value: string, key: string) => void): void {
      for (const [key, value] of this) visit(value, key);
    }
  }

  class URL {
    #parts: Record<string, string>;
    declare search: string;
    readonly searchParams = new URLSearchParams();

    constructor(url: unknown, base?: unknown) {
      this.#parts = host("url", String(url), base === undefined ? null : String(base), {});
      owners.set(this.searchParams, this);
      for (const key of Object.keys(this.#parts)) {
        Object.defineProperty(this, key, {
          get: () => this.#parts[key],
          set: (value) => this.#parts = host("url", this.#parts.href, null, { [key]: String(value) }),
        });
      }
    }

    static canParse(url: unknown, base?: unknown): boolean {
      try {
        return Boolean(new URL(url, base));
      } catch {
        return false;
      }
    }

    toString(): string {
      return this.#parts.href;
    }

    toJSON(): string {
      return this.#parts.href;
    }
  }

  class TextEncoder {
    readonly encoding = "utf-8";

    encode(text: unknown = ""): Uint8Array {
      const binary = unescape(encodeURIComponent(String(text).toWellFormed()));
      const bytes = new Uint8Array(binary.length);
      for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
      return bytes;
    }
  }

  class TextDecoder {
    constructor(readonly encoding = "utf-8", readonly options = {}) {}

    decode(data: ArrayBuffer | ArrayBufferView = new ArrayBuffer(0)): string {
      const view = ArrayBuffer.isView(data) ? data : new Uint8Array(data);
      return host(
        "decode",
        [...new Uint8Array(view.buffer, view.byteOffset, view.byteLength)],
        this.encoding,
        this.options,
      );
    }
  }

  function clone(value: unknown, copies: Map<unknown, unknown>): unknown {
    if (typeof value === "function" || typeof value === "symbol") {
      throw new TypeError(`Cannot clone a ${typeof value}.`);
    }
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);
    if (value instanceof ArrayBuffer) return value.slice(0);
    if (value instanceof Error) return Object.assign(new Error(value.message), { name: value.name });
    if (value instanceof Date || value instanceof RegExp || ArrayBuffer.isView(value)) {
      return Reflect.construct(value.constructor, [value]);
    }
    const copy = value instanceof Map ? new Map() : value instanceof Set ? new Set() : Array.isArray(value) ? [] : {};
    copies.set(value, copy);
    const deep = (item: unknown) => clone(item, copies);
    if (copy instanceof Map) (value as typeof copy).forEach((item, key) => copy.set(deep(key), deep(item)));
    else if (copy instanceof Set) (value as typeof copy).forEach((item) => copy.add(deep(item)));
    for (const [key, item] of Object.entries(value)) {
      Object.defineProperty(copy, key, { value: deep(item), writable: true, enumerable: true, configurable: true });
    }
    return copy;
  }

  return {
    URL,
    URLSearchParams,
    TextEncoder,
    TextDecoder,
    atob: (text: unknown) => host("atob", String(text)),
    btoa: (text: unknown) => host("btoa", String(text)),
    structuredClone: (value: unknown) => clone(value, new Map()),
  };
}
