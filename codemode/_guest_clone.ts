/** `structuredClone`. Like `_guest.ts`, the function runs inside QuickJS and must stand alone. */

export function clone(): { structuredClone: (value: unknown, options?: StructuredSerializeOptions) => unknown } {
  const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
  const BOXES = [Boolean, Number, String, BigInt];
  const TypedArray = Object.getPrototypeOf(Int8Array);
  const tagOf = (value: unknown) => Object.prototype.toString.call(value).slice("[object ".length, -1);

  function set(target: object, key: string, value: unknown, enumerable: boolean): void {
    Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
  }

  function refuse(value: unknown): never {
    throw Object.assign(new Error(`A ${tagOf(value)} cannot be cloned.`), { name: "DataCloneError" });
  }

  /** The copy of an object, still without the values that it holds. */
  function shell(value: object, deep: <T>(item: T) => T): object {
    if (Array.isArray(value)) return new Array(value.length);
    if (value instanceof Map) return new Map();
    if (value instanceof Set) return new Set();
    if (value instanceof Date) return new Date(value.getTime());
    if (value instanceof RegExp) return new RegExp(value.source, value.flags);
    if (value instanceof ArrayBuffer) return value.slice(0);
    if (value instanceof DataView) return new DataView(deep(value.buffer), value.byteOffset, value.byteLength);
    if (value instanceof TypedArray) {
      const { buffer, byteOffset, length } = value as Uint8Array;
      return new (Reflect.get(globalThis, tagOf(value)))(deep(buffer), byteOffset, length);
    }
    if (value instanceof Error) return new (ERRORS.find(({ name }) => name === value.name) ?? Error)(value.message);
    if (BOXES.some((box) => value instanceof box)) return Object(value.valueOf());
    const isBuiltIn = /^(Promise|Weak\w+|Symbol|URL\w*|Text..coder|.*(Iterator|Generator)( Helper)?)$/.test(
      tagOf(value),
    );
    return isBuiltIn ? refuse(value) : {};
  }

  function copyOf(value: unknown, copies: Map<unknown, object>): unknown {
    if (typeof value === "function" || typeof value === "symbol") refuse(value);
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);
    const deep = <T>(item: T) => copyOf(item, copies) as T;
    const copy = shell(value, deep);
    copies.set(value, copy);
    if (copy instanceof Map) (value as typeof copy).forEach((item, key) => copy.set(deep(key), deep(item)));
    else if (copy instanceof Set) (value as typeof copy).forEach((item) => copy.add(deep(item)));
    else if (copy instanceof Error) {
      set(copy, "stack", (value as Error).stack, false);
      if (Object.hasOwn(value, "cause")) set(copy, "cause", deep((value as Error).cause), false);
    } else if (Array.isArray(copy) || tagOf(copy) === "Object") {
      for (const [key, item] of Object.entries(value)) set(copy, key, deep(item), true);
    }
    return copy;
  }

  return {
    structuredClone(value, options) {
      if (options?.transfer?.length) throw new TypeError("structuredClone does not transfer here. Leave that out.");
      return copyOf(value, new Map());
    },
  };
}
