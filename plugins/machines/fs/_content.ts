/** What counts as text, and how a failure with a file is told. */
import { codeOf, messageOf, TenonError } from "tenon";

const strict = new TextDecoder("utf-8", { fatal: true });

/** UTF-8 without its byte order mark, or `FS_NOT_TEXT`. */
export function textOf(bytes: Uint8Array, path: string): string {
  const text = utf8(bytes);
  if (text === undefined ? bytes.includes(0) : text.includes("\0")) throw binary(path);
  if (text !== undefined) return text;
  throw new TenonError("FS_NOT_TEXT", `${path} is not UTF-8. Convert it in the shell, as with iconv.`);
}

/** `undefined` if the bytes are in some other encoding. */
export function utf8(bytes: Uint8Array): string | undefined {
  try {
    return strict.decode(bytes);
  } catch {
    return undefined;
  }
}

export function concat(chunks: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  chunks.reduce((at, chunk) => (whole.set(chunk, at), at + chunk.length), 0);
  return whole;
}

export function isSame(a: Uint8Array, b: Uint8Array): boolean {
  if (a.length !== b.length) return false;
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return at === a.length;
}

export function binary(path: string): TenonError {
  return new TenonError("FS_NOT_TEXT", `${path} holds NUL bytes: it is binary or UTF-16. Use the shell for it.`);
}

export function tooLarge(what: string, maxBytes: number): TenonError {
  const limit = maxBytes % 2 ** 20 ? `${maxBytes} bytes` : `${maxBytes / 2 ** 20} MiB`;
  return new TenonError("FS_TOO_LARGE", `${what} is over the limit of ${limit}. Take it in parts, as in the shell.`);
}

/** A disk's error in the seam's terms. */
export function explain(error: unknown, action: string, path: string): TenonError {
  if (error instanceof TenonError) return error;
  const because = (code: string, why: string) =>
    new TenonError(code, `Cannot ${action} ${path}: ${why}.`, { cause: error });
  if (codeOf(error) === "ENOENT") return because("FS_NOT_FOUND", "no such file or directory");
  if (codeOf(error) === "ENOTDIR") return because("FS_NOT_FOUND", "a part of the path is not a directory");
  if (codeOf(error) === "EACCES") return because("FS_PERMISSION_DENIED", "permission denied");
  const code = (error as Error).name === "NotCapable" ? "FS_PERMISSION_DENIED" : "FS_IO";
  return because(code, messageOf(error).replace(/ \(os error.*/s, ""));
}

export function unlessMissing(error: unknown): undefined {
  if (codeOf(error) !== "FS_NOT_FOUND") throw error;
}
