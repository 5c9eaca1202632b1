/** Markdown as models write it: GitHub's, with TeX, footnotes, and emphasis in scripts that have no spaces. */
import { Lexer, Marked, type MarkedToken, type Token, type TokenizerExtension } from "marked";

export type MarkdownToken =
  | MarkedToken
  | { type: "maths"; raw: string; tex: string; isDisplay: boolean; isBlock: boolean }
  /** Without `tokens`, it is the mark in the text. */
  | { type: "footnote"; raw: string; label: string; tokens?: Token[] };

/** Inline marks cost more than linear time, so a longer paragraph is shown as it is. */
const INLINE_CHARS = 10_000;

/** One `$` must hug its formula and end a word, so that `$5 or $6` and `$HOME/$USER` are none. */
const MATHS = /\$\$([^$`]+)\$\$|\\\[([^`]+?)\\\]|\\\(([^`]+?)\\\)|\$(?!\s)((?:\\.|[^\\$`\n])+)(?<!\s)\$(?![\w({])/;
/** It opens on a line of its own, and may be still arriving. No blank line is inside. */
const MATHS_BLOCK = /^ {0,3}(?:\$\$ *\n((?:.+\n)*?.*?)(?:\$\$|$)|\\\[ *\n((?:.+\n)*?.*?)(?:\\\]|$)) *(?:\n|$)/;
const NOTE = /^ {0,3}\[\^([^\]\s]+)\]: *(.*(?:\n {2,}\S.*)*)(?:\n|$)/;
/** The lines of a paragraph up to a formula or a note. A blank line, a heading, a fence or a rule ends the search. */
const BEFORE_BLOCK =
  /^.*\n(?:(?! {0,3}(?:#{1,6} |```[^`\n]*\n|~~~|\*{3,}\n)).+\n)*?(?= {0,3}(?:(?:\$\$|\\\[) *\n|\[\^[^\]\s]+\]:))/;
const EMPHASIS = /^(\*\*?)(?!\s)((?:[^*`\n]|`[^`\n]*`)+)(?<!\s)\1(?!\*)(?=(.?))/u;
const CJK = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/u;
const [MATHS_HERE, ALL_MATHS] = [new RegExp(`^(?:${MATHS.source})`), new RegExp(MATHS, "g")];

const extensions: TokenizerExtension[] = [{
  name: "mathsBlock",
  level: "block",
  // Only the paragraph at hand is searched, or each would cost as much as the rest of the text.
  start: (source) => BEFORE_BLOCK.exec(source)?.[0].length,
  tokenizer(source) {
    const [raw, dollars, brackets] = MATHS_BLOCK.exec(source) ?? [];
    return raw ? { type: "maths", raw, tex: dollars ?? brackets, isDisplay: true, isBlock: true } : undefined;
  },
}, {
  name: "maths",
  level: "inline",
  start: (source) => /\$|\\[[(]/.exec(source)?.index,
  tokenizer(source) {
    const [raw, ...forms] = MATHS_HERE.exec(source) ?? [];
    const form = forms.findIndex(Boolean);
    return raw ? { type: "maths", raw, tex: forms[form], isDisplay: form < 2, isBlock: false } : undefined;
  },
}, {
  name: "footnote",
  level: "block",
  tokenizer(source) {
    const [raw, label, text] = NOTE.exec(source) ?? [];
    return raw ? { type: "footnote", raw, label, tokens: this.lexer.inline(text!.replace(/\n +/g, " ")) } : undefined;
  },
}, {
  name: "footnoteMark",
  level: "inline",
  tokenizer(source) {
    // With letters, it is as likely to be a class of a regular expression, and stays as it is.
    const [raw, label] = /^\[\^(\d+)\]/.exec(source) ?? [];
    return raw ? { type: "footnote", raw, label } : undefined;
  },
}, {
  // CommonMark wants a space after `**加粗：**`, which these scripts do not write.
  name: "cjkEmphasis",
  level: "inline",
  tokenizer(source) {
    const [raw, marks, text, next] = EMPHASIS.exec(source) ?? [];
    if (!raw || !CJK.test(text! + next)) return undefined;
    return { type: marks === "*" ? "em" : "strong", raw, text, tokens: this.lexer.inlineTokens(text!) };
  },
}];

const { defaults } = new Marked({
  extensions,
  hooks: { emStrongMask: (source) => source.replace(ALL_MATHS, ({ length }) => "a".repeat(length)) },
});

export function lex(source: string): MarkdownToken[] {
  const lexer = new Lexer({ ...defaults });
  const inline = lexer.inline.bind(lexer);
  lexer.inline = (text, tokens) =>
    text.length > INLINE_CHARS ? [{ type: "escape", raw: text, text }] : inline(text, tokens);
  try {
    return lexer.lex(source) as MarkdownToken[];
  } catch {
    return [{ type: "html", raw: source, text: source, block: true, pre: false }]; // Nested deeper than the stack.
  }
}
