import { type Message, textOf } from "../../core/llm/mod.ts";

/** Marks a mention as one of a session rather than a file. */
export const SESSION_PREFIX = "session:";

export interface Mention {
  /** What it may name, likeliest first: as a shell would read it, as it stands, and without what follows a word. */
  readings: string[];
  /** Up to the first space, and without the punctuation that a sentence may have put after it. */
  trimmed: string;
}

const QUOTED = /["“]([^"”\n]{1,1024})["”]/.source;
/** One word of a shell, as a terminal types a file that is dragged into it. A name may hold any space but ASCII's. */
const SHELL_WORD = /('(?:'\\''|[^'\n]){1,1024}'|(?:\\.|(?!\s@)[^ \t\r\n"]){1,1024})/.source;
const MENTION = new RegExp(`(?<!\\S)@(?:${QUOTED}|${SHELL_WORD})`, "g");

/** Those of a person's message. A message from anyone else mentions nothing. */
export function mentionsIn({ source, content }: Message): Mention[] {
  return source.kind === "user" ? mentionsInText(textOf(content)) : [];
}

/** The distinct `@path`, `@"a b"` and `@a\ b`. */
export function mentionsInText(text: string): Mention[] {
  const found = new Map<string, Mention>();
  for (const [whole, quoted, typed] of text.matchAll(MENTION)) {
    if (quoted) found.set(whole, { readings: [quoted], trimmed: quoted });
    if (!typed) continue;
    const unescaped = typed.replace(/^'(.*)'/, (_, inner) => inner.replaceAll("'\\''", "'")).replace(/\\(.)/g, "$1");
    const [word] = typed.split(/\s/);
    const readings = [unescaped, typed, word].flatMap((text) => [text, withoutPunctuation(text)]);
    found.set(whole, { readings: [...new Set(readings)], trimmed: withoutPunctuation(word) });
  }
  return [...found.values()];
}

function withoutPunctuation(text: string): string {
  return text.replace(/[，。；：！？、）].*|[.,;:!?)\]'`]+$/, "");
}

export function mentionOf(path: string): string {
  return /\s/.test(path) ? `@"${path}"` : `@${path}`;
}
