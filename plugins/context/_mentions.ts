import { type Message, textOf } from "../llm/mod.ts";

/** Marks a mention as one of a session rather than a file. */
export const SESSION_PREFIX = "session:";

export interface Mention {
  target: string;
  /** Without the punctuation that a sentence may have put after it. */
  trimmed: string;
}

/** The distinct `@path` and `@"a b"` in a person's message. Text from anyone else mentions nothing. */
export function mentionsIn({ source, content }: Message): Mention[] {
  if (source.kind !== "user") return [];
  const found = new Map<string, Mention>();
  for (const [, quoted, bare] of textOf(content).matchAll(/(?<!\S)@(?:"([^"\n]{1,1024})"|([^\s"]{1,1024}))/g)) {
    const target = quoted ?? bare;
    found.set(target, { target, trimmed: quoted ?? bare.replace(/[，。；：！？、）].*|[.,;:!?)\]'`]+$/, "") });
  }
  return [...found.values()];
}

export function mentionOf(path: string): string {
  return /\s/.test(path) ? `@"${path}"` : `@${path}`;
}
