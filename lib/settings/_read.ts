import { parse, type ParseError, printParseErrorCode } from "jsonc-parser";
import { isRecord, messageOf, TenonError } from "tenon";
import { readUpTo } from "../../kernel/boot/mod.ts";

const MAX_BYTES = 32 * 2 ** 20;

/** Errors give a position and never quote the text, which may hold secrets. */
export async function read(file: string, text = textOf(file)): Promise<Record<string, unknown>> {
  let value: unknown;
  try {
    value = file.endsWith(".toml") ? await parseToml(text, file) : parseJson(text, file);
  } catch (error) {
    throw error instanceof RangeError ? new TenonError("INVALID_CONFIG", `${file}: it is nested too deeply.`) : error;
  }
  if (isRecord(value)) return value;
  throw new TenonError("INVALID_CONFIG", `${file}: expected one object, in braces.`);
}

function textOf(file: string): string {
  try {
    const bytes = readUpTo(file, MAX_BYTES);
    if (bytes) return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    const reason = cause instanceof TypeError ? "it is not UTF-8; save it as that" : messageOf(cause).split(":")[0];
    throw new TenonError("INVALID_CONFIG", `Cannot read ${file}: ${reason}.`, { cause });
  }
  throw new TenonError("INVALID_CONFIG", `${file} is over 32 MiB. Copy the entries that you need to a smaller file.`);
}

function parseJson(text: string, file: string): unknown {
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true });
  if (errors.length === 0) return value;
  const [{ offset, error }] = errors;
  const problem = printParseErrorCode(error).replace(/\B[A-Z]/g, " $&").toLowerCase();
  const line = text.slice(0, offset).split(/\r\n?|\n/).length;
  throw new TenonError("INVALID_CONFIG", `${file}:${line}: invalid JSON: ${problem}.`);
}

async function parseToml(text: string, file: string): Promise<unknown> {
  const { parse, TomlError } = await import("smol-toml");
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new TenonError("INVALID_CONFIG", `${file}:${error.line}: ${error.message.split("\n")[0]}.`);
  }
}
