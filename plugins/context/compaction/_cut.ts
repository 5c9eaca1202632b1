/** The first `head` and last `tail` code points of `text`, with a note of how many went from between them. */
export function cutMiddle(text: string, head: number, tail: number): string {
  if (text.length <= head + tail) return text;
  const start = Array.from(text.slice(0, 2 * head)).slice(0, head).join("");
  const end = Array.from(text.slice(Math.max(start.length, text.length - 2 * tail))).slice(-tail).join("");
  const removed = codePoints(text.slice(start.length, text.length - end.length));
  const note = `\n[… ${removed} characters cut here to fit the context window …]\n`;
  return removed > note.length ? start + note + end : text;
}

/** `cutMiddle` to about `length` code points, most of them from the start. */
export function cutTo(text: string, length: number): string {
  return cutMiddle(text, Math.ceil(length * 0.8), Math.ceil(length * 0.2));
}

export function codePoints(text: string): number {
  return text.replace(/[\udc00-\udfff]/g, "").length;
}
