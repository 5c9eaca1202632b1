/** The modules that a program can import. Like `_guest.ts`, the function runs inside QuickJS and must stand alone. */
import type { Ask } from "./_guest.ts";

type Exports = Record<string, unknown>;

export interface Modules {
  /** It is a global too. */
  crypto: Exports;
  /** What `require` gives, with `default` as well. Each of `names` must be there. */
  load(specifier: string, cwd: string, names?: readonly string[]): Exports;
}

export function modules(ask: Ask): Modules {
  const host = (name: string, ...args: unknown[]) => JSON.parse(ask(name, JSON.stringify(args))!);
  const evaluate = eval;
  const loaded: Record<string, Exports> = Object.create(null);

  function path(cwd: string): Exports {
    const methods = "basename dirname extname format isAbsolute join matchesGlob normalize parse relative resolve";
    const exports: Exports = { sep: "/", delimiter: ":" };
    for (const method of methods.split(" ")) {
      // `names.map(path.dirname)` passes more, and JSON would make null of an argument that is left out.
      exports[method] = (...args: unknown[]) =>
        host("path", cwd, method, method === "basename" && args[1] === undefined ? [args[0]] : args);
    }
    return Object.assign(exports, { posix: exports });
  }

  function crypto(): Exports {
    /** Text with its encoding, or bytes. */
    function piece(data: unknown, encoding = "utf8"): unknown {
      if (typeof data === "string") return [data, encoding];
      if (ArrayBuffer.isView(data)) return [[...new Uint8Array(data.buffer, data.byteOffset, data.byteLength)]];
      throw new TypeError("A hash takes a string or a Uint8Array. For other values, use JSON.stringify first.");
    }
    /** As much of a Buffer as hashes need. Its slices are of the same kind. */
    class Digest extends Uint8Array {
      override toString(encoding = "utf8", start?: number, end?: number): string {
        return host("encode", [...this.subarray(start, end)], encoding);
      }
    }
    function createHash(algorithm: string, key: unknown = null, options: unknown = null) {
      const pieces: unknown[] = [];
      return {
        update(data: unknown, encoding?: string) {
          pieces.push(piece(data, encoding));
          return this;
        },
        digest(encoding?: string) {
          const bytes = new Digest(host("hash", algorithm, key, options, pieces));
          return encoding && encoding !== "buffer" ? bytes.toString(encoding) : bytes;
        },
      };
    }
    return {
      createHash: (algorithm: string, options?: object) => createHash(algorithm, null, options),
      createHmac: (algorithm: string, key: unknown) => createHash(algorithm, piece(key)),
      hash: (algorithm: string, data: unknown, encoding = "hex") => createHash(algorithm).update(data).digest(encoding),
      getHashes: () => host("hashes"),
      randomUUID: () => ask("uuid"),
    };
  }

  function fromPackage(name: string): Exports {
    const module = { exports: {} as Exports };
    evaluate(`(function (module, exports) {${ask("package", name)}\n})`)(module, module.exports);
    return (module.exports.default ?? { ...module.exports }) as Exports;
  }

  return {
    crypto: loaded.crypto = crypto(),
    load(specifier, cwd, names = []) {
      const name = ask("moduleNamed", `${specifier}`)!;
      const exports = loaded[name] ??= name === "path" ? path(cwd) : fromPackage(name);
      if (!exports.default) Object.defineProperty(exports, "default", { value: exports });
      const missing = names.find((key) => !(key in exports));
      if (!missing) return exports;
      throw new SyntaxError(`"${specifier}" has no "${missing}" here. It has ${Object.keys(exports).join(", ")}.`);
    },
  };
}
