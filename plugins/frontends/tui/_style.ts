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

/** The parts that are there, with a dot between them. */
export function dotted(...parts: unknown[]): string {
  return parts.filter(Boolean).join(" · ");
}
