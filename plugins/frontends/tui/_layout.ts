/** Styled text in columns. */
import type stringWidth from "string-width";
import type wrapAnsi from "wrap-ansi";

// deno-lint-ignore no-control-regex
const STYLES = /\x1b\[\d*m/g;
/** Latin text and the chat's own marks, which take one column each. */
const NARROW = /^[ -~·…›•←-↓─-╿●○✓✗⠀-⣿]*$/;

let measure: typeof stringWidth = (text) => text.length;
let fold: typeof wrapAnsi = (text) => text;

/** The prompt is drawn before this, since the tables of Unicode are slow to set up. Nothing else is. */
export async function loadLayout(): Promise<void> {
  [{ default: measure }, { default: fold }] = await Promise.all([import("string-width"), import("wrap-ansi")]);
}

export function widthOf(text: string): number {
  const bare = text.replace(STYLES, "");
  return NARROW.test(bare) ? bare.length : measure(bare);
}

/** Prose, broken between words. A style that spans a break is closed and opened again. */
export function wrap(text: string, width: number): string[] {
  if (!text.includes("\n") && widthOf(text) <= width) return [text];
  return fold(text, Math.max(2, width), { hard: true }).split("\n");
}

/** Code and output, with every space kept. */
export function wrapExactly(text: string, width: number): string[] {
  return text.split("\n").flatMap((line) =>
    widthOf(line) <= width ? line : fold(line, Math.max(2, width), { hard: true, trim: false }).split("\n")
  );
}

/** Text that may be laid out in columns. A line that is too long goes on under its last column, or its indent. */
export function wrapAligned(text: string, width: number): string[] {
  return text.split("\n").flatMap((line) => {
    if (widthOf(line) <= width) return line;
    const [lead] = /^.* {2}(?=\S)|^/.exec(line.slice(0, width >> 1))!;
    return hang(lead, wrap(line.slice(lead.length), width - widthOf(lead)));
  });
}

/** One line, cut to fit. */
export function fit(text: string, width: number): string {
  const line = text.replaceAll("\n", " ");
  if (widthOf(line) <= width) return line;
  const options = { hard: true, trim: false, wordWrap: false };
  return `${fold(line.slice(0, width * 8), Math.max(2, width - 1), options).split("\n")[0]}…`;
}

export function pad(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - widthOf(text)));
}

/** `lines` after `mark`, and aligned under the first. */
export function hang(mark: string, lines: readonly string[]): string[] {
  const indent = " ".repeat(widthOf(mark));
  return lines.map((line, index) => index === 0 ? line ? mark + line : mark.trimEnd() : line && indent + line);
}

/** At most `count` of `items`, around the one at `index`, and where they start. */
export function around<T>(items: readonly T[], index: number, count: number): [T[], number] {
  const start = Math.max(0, Math.min(index - (count >> 1), items.length - count));
  return [items.slice(start, start + count), start];
}
