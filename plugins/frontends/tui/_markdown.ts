/** Markdown as lines for a terminal. */
import type { Token, Tokens } from "marked";
import type { MarkdownToken } from "../../../lib/markdown/mod.ts";
import { coloured } from "./_code.ts";
import { hang, pad, widthOf, wrap, wrapExactly } from "./_layout.ts";
import { accent, bold, dim, italic, plain, struck, underline } from "./_style.ts";

/** `lead` is the part of the same block that came before, by which a comment or a string may be open. */
export type Code = Tokens.Code & { lead?: string };

export function blocks(tokens: readonly Token[], width: number, gap = [""]): string[] {
  return tokens.map((token) => block(token as MarkdownToken, width)).filter((lines) => lines.length)
    .flatMap((lines, index) => index ? [...gap, ...lines] : lines);
}

function block(token: MarkdownToken, width: number): string[] {
  if (width < 6) return wrap(plain(token.raw.trim()), width);
  switch (token.type) {
    case "space":
    case "checkbox":
      return [];
    case "heading":
      return wrap((token.depth === 1 ? underline : String)(bold(inline(token.tokens))), width);
    case "code":
      return hang("  ", codeLines(token, width - 2));
    case "blockquote":
      return blocks(token.tokens, width - 2).map((line) => `${dim("│")} ${line}`);
    case "list":
      return token.items.flatMap((item) => listItem(item, width));
    case "table":
      return table(token, width);
    case "hr":
      return [dim("─".repeat(Math.min(width, 40)))];
    case "footnote":
      return wrap(`${dim(`[${plain(token.label)}]`)} ${inline(token.tokens!)}`, width);
    case "paragraph":
    case "text":
      return wrap(inline([token]), width);
    default:
      return wrapExactly(plain(token.raw.trimEnd()), width);
  }
}

function codeLines({ text, lang, lead = "" }: Code, width: number): string[] {
  const lines = lang
    ? coloured(lead + text, lang).slice(lead.split("\n").length - 1)
    : plain(text).split("\n").map(accent);
  return lines.flatMap((line) => wrapExactly(line, width));
}

function listItem({ raw, tokens, task, checked }: Tokens.ListItem, width: number): string[] {
  const mark = `${dim(/^\s*(\d+[.)])/.exec(raw)?.[1] ?? "•")} ${task ? checked ? "[x] " : "[ ] " : ""}`;
  const lines = blocks(tokens, width - widthOf(mark), []);
  return hang(mark, lines.length ? lines : [""]);
}

/** The widest columns give way until it fits. Where none can, each row becomes a list of its cells. */
function table({ header, rows, align }: Tokens.Table, width: number): string[] {
  const cells = [header, ...rows].map((row, index) => row.map(({ tokens }) => (index ? String : bold)(inline(tokens))));
  const room = width - 2 * (header.length - 1);
  if (room < 6 * header.length) {
    return cells.slice(1).flatMap((row) =>
      hang("• ", row.flatMap((cell, n) => wrap(`${cells[0][n]}: ${cell}`, width - 2)))
    );
  }
  const widths = header.map((_, n) => cells.reduce((most, row) => Math.min(room, Math.max(most, widthOf(row[n]))), 1));
  while (widths.reduce((sum, each) => sum + each) > room) widths[widths.indexOf(Math.max(...widths))]--;
  const [heading, ...body] = cells.map((row) => {
    const wrapped = row.map((cell, n) => wrap(cell, widths[n]));
    const place = (text: string, n: number) =>
      align[n] === "right" ? pad("", widths[n] - widthOf(text)) + text : pad(text, widths[n]);
    return Array.from(
      { length: Math.max(...wrapped.map(({ length }) => length)) },
      (_, line) => wrapped.map((lines, n) => place(lines[line] ?? "", n)).join("  ").trimEnd(),
    );
  });
  return [...heading, dim(widths.map((each) => "─".repeat(each)).join("  ")), ...body.flat()];
}

function inline(tokens: readonly Token[]): string {
  return (tokens as MarkdownToken[]).map((token) => {
    const inner = "tokens" in token && token.tokens ? inline(token.tokens) : plain("text" in token ? token.text : "");
    switch (token.type) {
      case "strong":
        return bold(inner);
      case "em":
        return italic(inner);
      case "del":
        // One tilde is more often "about" or a home folder.
        return token.raw.startsWith("~~") ? struck(inner) : `~${inner}~`;
      case "codespan":
        return Deno.noColor ? `\`${inner}\`` : accent(inner);
      case "maths":
        return plain(token.raw);
      case "footnote":
        return dim(`[${token.label}]`);
      case "br":
        return "\n";
      case "link":
      case "image":
        // The address is always shown, so a link cannot pass for another.
        return token.href.endsWith(token.text) && token.raw[0] !== "[" && token.raw[0] !== "!"
          ? underline(inner)
          : `${inner} ${dim(`(${plain(token.href)})`)}`;
      default:
        return inner;
    }
  }).join("");
}
