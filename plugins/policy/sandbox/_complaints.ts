/** Errors about files, as programs print them. */

export interface Complaint {
  /** The system's own words. */
  words: string;
  line: string;
  /** The names around them, the likeliest first. */
  names: string[];
}

const MAX_COMPLAINTS = 40;
const WORDS =
  /read-only file system|resource busy|permission denied|operation not permitted|n[o']t writable|no such file|can only add regular files|unsupported file type/gi;
/** Something quoted; what comes before the last colon, which may hold spaces; or a word with a slash in it. */
const NAME = /['‘"`]([^'’"`\n]+)['’"`]|(\.{0,2}\/[^'"`:]*|[^\s'’"`:]+)(?=: *$)|([^\s'‘"`:=(]*\/[^\s'’"`:,)]*)/g;
const ERROR_NAME = /^(E[A-Z]+|.*Error)$/;

export function complaintsIn(text: string): Complaint[] {
  return [...text.matchAll(WORDS)].slice(-MAX_COMPLAINTS).map(({ 0: words, index }) => {
    const above = text.slice(Math.max(0, index - 600), index);
    const before = above.slice(above.lastIndexOf("\n") + 1);
    const after = text.slice(index + words.length, index + 600).split("\n")[0];
    const near = [...namesIn(after), ...namesIn(before).reverse()].filter((name) => !ERROR_NAME.test(name));
    // Some tools give the name a few lines above.
    const names = near.length ? near : namesIn(above).filter((name) => name.startsWith("/")).slice(-1);
    return { words, line: before + words + after, names };
  });
}

function namesIn(text: string): string[] {
  return Array.from(text.matchAll(NAME), (match) => match[1] ?? match[2] ?? match[3]);
}
