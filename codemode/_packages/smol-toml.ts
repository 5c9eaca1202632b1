import { parse as nativeParse } from "smol-toml";

export { stringify, TomlDate, TomlError } from "smol-toml";

/** The package keeps the CRs in a string of several lines, so a file would read differently on Windows. */
export const parse = (text: string, options?: Parameters<typeof nativeParse>[1]) =>
  nativeParse(text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n"), options);
