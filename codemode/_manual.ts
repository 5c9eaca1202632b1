/** What a program has besides tools, as declarations: for `tools.describe`, and for an editor. */

export const MANUAL: ReadonlyMap<string, string> = new Map(Object.entries({
  store: `/**
 * JSON that lasts between this session's programs, 1 MiB in all. Changes are kept only if the program succeeds.
 * get gives a copy, so set it again after changing it.
 */
declare const store: {
  get(key: string): any;
  set(key: string, value: unknown): void;
  delete(key: string): boolean;
  keys(): string[];
};`,

  transaction: `/** If work throws, what it changed in the workspace is taken back, and the error goes on. */
declare function transaction<T>(work: () => T | Promise<T>): Promise<T>;`,

  args: `/** Only under tenon code: the words after the program's file. */
declare const args: string[];`,

  stdin: `/** Only under tenon code: all of standard input, as text. */
declare function stdin(): Promise<string>;`,

  "node:path": `/** Node's own, for POSIX paths. resolve and relative start from the working folder. */
declare module "node:path" {
  function join(...paths: string[]): string;
  function resolve(...paths: string[]): string;
  function relative(from: string, to: string): string;
  function normalize(path: string): string;
  function dirname(path: string): string;
  function basename(path: string, suffix?: string): string;
  function extname(path: string): string;
  function isAbsolute(path: string): boolean;
  function matchesGlob(path: string, pattern: string): boolean;
  function parse(path: string): { root: string; dir: string; base: string; name: string; ext: string };
  function format(parts: Partial<ReturnType<typeof parse>>): string;
  const sep: "/";
}`,

  "node:crypto": `/** Node's own hashes, such as sha256, sha1 and md5. The global crypto is this module. */
declare module "node:crypto" {
  type DigestEncoding = "hex" | "base64" | "base64url";
  interface Digester {
    update(data: string | Uint8Array): Digester;
    digest(encoding: DigestEncoding): string;
    digest(): Uint8Array;
  }
  function createHash(algorithm: string): Digester;
  function createHmac(algorithm: string, key: string | Uint8Array): Digester;
  function hash(algorithm: string, data: string | Uint8Array, encoding?: DigestEncoding): string;
  function getHashes(): string[];
  function randomUUID(): string;
}`,

  yaml:
    `/** The whole npm package. A document keeps comments and layout when it is changed and written with toString. */
declare module "yaml" {
  function parse(text: string, options?: object): any;
  function stringify(value: unknown, options?: object): string;
  function parseDocument(text: string, options?: object): any;
  function parseAllDocuments(text: string, options?: object): any[];
}`,

  "smol-toml": `/** The whole npm package. */
declare module "smol-toml" {
  function parse(text: string, options?: object): any;
  function stringify(value: unknown, options?: object): string;
}`,

  papaparse: `/** The npm package, for CSV in strings. It finds the delimiter itself. Check errors: it never throws. */
declare module "papaparse" {
  interface Options {
    header?: boolean;
    skipEmptyLines?: boolean | "greedy";
    dynamicTyping?: boolean;
    delimiter?: string;
    [other: string]: unknown;
  }
  function parse<Row = any>(text: string, options?: Options): {
    data: Row[];
    errors: { code: string; message: string; row?: number }[];
    meta: { delimiter: string; linebreak: string; fields?: string[] };
  };
  function unparse(rows: unknown[] | { fields: string[]; data: unknown[] }, options?: Options): string;
}`,
}));
