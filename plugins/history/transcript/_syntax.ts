/** Highlighting with no grammar: it marks what most programming languages share. */

const TOKENS =
  /((?<!:)\/\/.*|(?<!\S)# .*)|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`)|\b(as|async|await|break|case|catch|class|const|continue|def|else|export|false|fn|for|from|func|function|if|import|in|interface|let|new|null|of|pub|return|throw|true|try|type|var|while)\b|\b(\d[\d_.]*)/g;
/** What each part of a split by `TOKENS` is. */
const KINDS = [undefined, "comment", "string", "keyword", "number"] as const;
const MAX_CHARS = 20_000;

export interface Span {
  text: string;
  kind?: typeof KINDS[number];
}

export function highlight(code: string): Span[] {
  if (code.length > MAX_CHARS) return [{ text: code }];
  return code.split(TOKENS).flatMap((text, index) => text ? { text, kind: KINDS[index % KINDS.length] } : []);
}

/** Whether a Markdown fence with this label holds a program. */
export function isProgramming(language = ""): boolean {
  return !/^(|text|txt|plain|console|log|md|markdown|diff)$/.test(language);
}
