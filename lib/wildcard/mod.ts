/** Patterns in which `*` stands for any text. No backtracking: the text is often the model's. */

export function matchesWildcard(pattern: string, text: string): boolean {
  return fits(pattern.split("*"), text);
}

/** Whether `text` is these parts with anything between them. */
export function fits([first, ...middle]: readonly string[], text: string): boolean {
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const part of middle) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}
