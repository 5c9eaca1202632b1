/** Code in the terminal's own colours. */
import type * as Highlighter from "../../../lib/highlight/mod.ts";
import type { DiffLine } from "../../history/transcript/mod.ts";
import { accent, dim, green, magenta, plain, red, type Style } from "./_style.ts";

const STYLES: Record<Highlighter.Kind, Style> = {
  comment: dim,
  string: green,
  keyword: magenta,
  number: accent,
  name: accent,
  inserted: green,
  deleted: red,
};

let highlighter: typeof Highlighter | undefined;

/** What is printed stays as it is, so this is awaited before there is any code. An empty chat starts without it. */
export async function loadGrammars(): Promise<void> {
  if (!Deno.noColor) highlighter ??= await import("../../../lib/highlight/mod.ts");
}

/** The lines of `code`. `language` is a name, the label of a fence, or a path. */
export function coloured(code: string, language?: string): string[] {
  return highlighter?.highlight(plain(code), language).map((spans) => styled(spans, String)) ?? plain(code).split("\n");
}

/** The text of each line. What is gone is all red, what is new is green between its tokens, and the rest is dim. */
export function colouredDiff(lines: readonly DiffLine[], path: string): string[] {
  const shown = lines.map(({ kind, text }) => ({ kind, text: plain(text) }));
  const spans = highlighter?.highlightDiff(shown, path);
  return shown.map(({ kind, text }, index) =>
    kind === "removed"
      ? red(text)
      : styled(spans?.[index] ?? [{ text }], kind === "added" ? green : dim, kind === "same")
  );
}

function styled(spans: readonly Highlighter.Span[], rest: Style, isFaint = false): string {
  return spans.map(({ text, kind }) => kind ? (isFaint ? dim : String)(STYLES[kind](text)) : rest(text)).join("");
}
