/** The terminal's own palette, so that light and dark themes both work: one accent, and red and green for meaning. */
import { inert } from "tenon";

export type Style = (text: string) => string;

const style = (on: number, off: number): Style => (text) => text && `\x1b[${on}m${text}\x1b[${off}m`;
const colour = (code: number): Style => Deno.noColor ? (text) => text : style(code, 39);

export const bold = style(1, 22);
export const dim = style(2, 22);
export const italic = style(3, 23);
export const underline = style(4, 24);
export const struck = style(9, 29);
export const accent = colour(36);
export const red = colour(31);
export const green = colour(32);
export const magenta = colour(95);

/** Every text from a person, a model, a tool or a file passes through here before it is styled. */
export function plain(text: string): string {
  return inert(text).replaceAll("\t", "    ");
}

/** A line of a command's output: dim, except where it chose one of the palette's colours. No other code gets through. */
export function ownColours(line: string): string {
  let current = dim;
  // deno-lint-ignore no-control-regex
  return line.split(/\x1b\[([\d;]*)m/).map((part, index) => {
    if (index % 2 === 0) return current(plain(part));
    // The numbers after 38 or 48 give one colour from outside the palette.
    for (const code of part.replace(/\b([34]8);(5;\d+|2;\d+;\d+;\d+)/g, "$1").split(";")) {
      if (/^[39][1-6]$/.test(code)) current = colour(Number(code));
      else if (/^(0*|[39]\d)$/.test(code)) current = dim;
    }
    return "";
  }).join("");
}

/** The parts that are there, with a dot between them. */
export function dotted(...parts: unknown[]): string {
  return parts.filter(Boolean).join(" · ");
}
