/** The thread's half of `node:path` and `node:crypto`. Each is slow to load, and is fetched when a program first asks. */

type Piece = [text: string, encoding: "utf8"] | [bytes: number[]];

const nodeCrypto = () => process.getBuiltinModule("node:crypto");

/** Relative paths start from the session's folder, which may be on another machine, and never from the process's. */
export function path(cwd: string, method: string, args: string[]): unknown {
  const { posix } = process.getBuiltinModule("node:path");
  if (method === "resolve") return posix.resolve(cwd, ...args);
  if (method === "relative") return posix.relative(posix.resolve(cwd, args[0]), posix.resolve(cwd, args[1]));
  if (!Object.hasOwn(posix, method)) throw new TypeError("No such function.");
  return Reflect.get(posix, method)(...args);
}

export function hash(algorithm: string, key: Piece | null, options: object | null, pieces: Piece[]): number[] {
  const { Buffer } = process.getBuiltinModule("node:buffer");
  const bytesOf = ([data, encoding]: Piece) =>
    typeof data === "string" ? Buffer.from(data, encoding) : Uint8Array.from(data);
  const state = key
    ? nodeCrypto().createHmac(algorithm, bytesOf(key))
    : nodeCrypto().createHash(algorithm, options ?? {});
  for (const piece of pieces) state.update(bytesOf(piece));
  return [...state.digest()];
}

export function encode(bytes: number[], encoding: "hex"): string {
  return process.getBuiltinModule("node:buffer").Buffer.from(bytes).toString(encoding);
}

export function hashes(): string[] {
  return nodeCrypto().getHashes();
}
