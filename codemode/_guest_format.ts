/** How a program's values become text. Like `_guest.ts`, the function runs inside QuickJS and must stand alone. */

export interface Format {
  /** The arguments of one `console.log`. */
  line(values: unknown[]): string;
  /** What follows an error's message, if another error led to it. */
  cause(error: Error): string;
  /** The JSON of a returned value, once the promises inside it have settled. */
  settledJson(value: unknown): Promise<string | undefined>;
  promiseToJson(promise: Promise<unknown>): unknown;
}

export function format(): Format {
  /** Set while `toJson` runs. Anywhere else, a promise as JSON would be a silent `{}`. */
  let onPromise: ((promise: Promise<unknown>) => unknown) | undefined;

  /** What JSON would drop or turn into `{}`, as something that it can show. */
  function plain(value: unknown): unknown {
    if (typeof value === "function") return `[Function ${value.name}]`;
    if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
    if (typeof value === "bigint" || typeof value === "symbol") return String(value);
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    if (value instanceof Error) return { ...value, name: value.name, message: value.message };
    if (value instanceof RegExp) return String(value);
    if (value instanceof Map) {
      // An object would put keys such as "404" in numeric order.
      const [object, keys] = [Object.fromEntries([...value].filter(([key]) => typeof key === "string")), value.keys()];
      if (Object.keys(object).every((key) => key === keys.next().value) && keys.next().done) return object;
    }
    return Symbol.iterator in value ? [...value as Iterable<unknown>] : value;
  }

  function toJson(root: unknown, promised: typeof onPromise): string | undefined {
    const holders: unknown[] = [];
    const originals: unknown[] = [];
    onPromise = promised;
    try {
      return JSON.stringify(root, function (_key, value) {
        if (typeof value !== "object" || value === null) return plain(value);
        holders.length = originals.length = holders.lastIndexOf(this) + 1;
        if (originals.includes(value)) return "[Circular]";
        originals.push(value);
        return holders[holders.length] = plain(value);
      });
    } finally {
      onPromise = undefined;
    }
  }

  function show(value: unknown): string {
    if (value instanceof Error) return `${value.name}: ${value.message}`;
    if (typeof value !== "object") return Object.is(value, -0) ? "-0" : String(plain(value));
    return String(toJson(value, () => "[Promise: add await]"));
  }

  /** A value in the place of a mark such as `%d`. */
  function marked(mark: string, value: unknown): string {
    if (mark === "%c") return "";
    const toNumber = { "%d": Number, "%i": parseInt, "%f": parseFloat }[mark];
    return show(toNumber && typeof value !== "bigint" ? toNumber(String(value)) : value);
  }

  return {
    line([...values]) {
      if (typeof values[0] === "string" && values.length > 1) {
        const fill = (mark: string) =>
          mark === "%%" ? "%" : values.length > 1 ? marked(mark, values.splice(1, 1)[0]) : mark;
        values[0] = values[0].replace(/%[sdifjoOc%]/g, fill);
      }
      return values.map(show).join(" ");
    },

    cause(error) {
      const cause = error instanceof AggregateError ? error.errors[0] : error.cause;
      return cause === undefined ? "" : ` (because of ${show(cause)})`;
    },

    async settledJson(value) {
      const settled = new Map<Promise<unknown>, unknown>();
      while (true) {
        const found: Promise<unknown>[] = [];
        const json = toJson(value, (promise) => settled.has(promise) ? settled.get(promise) : found.push(promise));
        if (!found.length) return json;
        (await Promise.all(found)).forEach((result, index) => settled.set(found[index], result));
      }
    },

    promiseToJson(promise) {
      if (!onPromise) throw new TypeError("A promise cannot be turned into JSON. Add the missing await.");
      return onPromise(promise);
    },
  };
}
