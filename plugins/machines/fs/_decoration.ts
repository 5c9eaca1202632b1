/** What `read` adds to a file's text for the model, which a model may copy back as if it were the file's. */

export const CLIPPED = " [line clipped]";

/** As `read` writes them, and as other harnesses do. */
const LINE_NUMBER = /^ *\d+(\t|→|: |\| ?)/gm;

export function withoutLineNumbers(text: string): string {
  return text.replace(LINE_NUMBER, "");
}

/** The mark at the end of a short line is only being talked about. */
export function hasClippedLine(text: string): boolean {
  return text.includes(CLIPPED) &&
    text.split(/\r?\n/).some((line) => line.length > 200 && line.endsWith(`…${CLIPPED}`));
}

/** Whether `content` is numbered from 1 as `read` shows a file, and most of it is lines that `old` has unnumbered. */
export function isNumberedCopy(content: string, old: () => string): boolean {
  if (!content.startsWith("1\t")) return false;
  const known = new Set(old().split(/\r?\n/));
  const lines = content.trimEnd().split(/\r?\n/);
  const copied = lines.filter((line) => !known.has(line) && known.has(withoutLineNumbers(line)));
  return copied.length * 2 > lines.length;
}
