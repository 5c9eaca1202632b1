/** Markdown that is still arriving. What can no longer change is handed over once, and never parsed again. */
import { lex, type MarkdownToken } from "../../../lib/markdown/mod.ts";
import { blocks, type Code } from "./_markdown.ts";

/** A block that grows past this is cut, so that the work for one frame has a bound. */
const OPEN_CHARS = 3000;
/** A table's columns depend on all its rows. */
const OPEN_TABLE_CHARS = 12_000;

/** About how much of a block of code that was handed over is read again, to colour the rest. */
const LEAD_CHARS = 4000;

/** How much is added to the open block at a time. Parsing can take time by the square of a paragraph's length. */
const SLICE_CHARS = 1000;

/** All of `text` at once. */
export function markdown(text: string, width: number): string[] {
  const stream = new MarkdownStream();
  stream.add(text);
  return [...stream.take(width), ...stream.peek(width)];
}

export class MarkdownStream {
  #unread = "";
  #open = "";
  /** What goes between the lines that were handed over and the next. */
  #gap: string[] = [];
  /** If the open block is code: its lines that were handed over. */
  #lead = "";

  add(text: string): void {
    this.#unread += text;
  }

  /** The lines that have become final. */
  take(width: number): string[] {
    const parts: string[][] = [];
    for (let at = 0; at < this.#unread.length; at += SLICE_CHARS) {
      this.#open = (this.#open + this.#unread.slice(at, at + SLICE_CHARS)).replaceAll("\r\n", "\n");
      parts.push(this.#settle(width));
    }
    this.#unread = "";
    return parts.flat();
  }

  /** The rest of what was taken, as it looks for now. */
  peek(width: number): string[] {
    const lines = blocks(this.#led(lex(this.#open)), width);
    return lines.length ? [...this.#gap, ...lines] : [];
  }

  #settle(width: number): string[] {
    // Half a line may yet turn out to be anything, so only whole ones decide.
    const whole = this.#open.slice(0, this.#open.lastIndexOf("\n") + 1);
    const tokens = lex(whole);
    const last = tokens.findLastIndex(({ type }) => type !== "space");
    if (last < 0) return this.#cut(width);
    const lines = this.#emit(tokens.slice(0, last), width, [""]);
    const [token, ...spaces] = tokens.slice(last);
    const { done, raw } = split(token);
    this.#open = raw + spaces.map(({ raw }) => raw).join("") + this.#open.slice(whole.length);
    return [...lines, ...this.#emit(done, width, []), ...this.#cut(width, token)];
  }

  #emit(tokens: readonly MarkdownToken[], width: number, gap: string[]): string[] {
    const lines = blocks(this.#led(tokens), width);
    if (!lines.length) return [];
    const last = tokens.at(-1)!;
    this.#lead = last.type === "code" && !gap.length ? shortened(`${this.#lead}${last.text}\n`) : "";
    lines.unshift(...this.#gap);
    this.#gap = gap;
    return lines;
  }

  #led(tokens: readonly MarkdownToken[]): readonly MarkdownToken[] {
    const [first] = tokens;
    return first?.type === "code" ? tokens.with(0, { ...first, lead: this.#lead } as Code) : tokens;
  }

  #cut(width: number, token?: MarkdownToken): string[] {
    const open = this.#open;
    if (open.length <= (token?.type === "table" ? OPEN_TABLE_CHARS : OPEN_CHARS)) return [];
    const head = headOf(token, open);
    const breaks = [open.lastIndexOf("\n") + 1, open.lastIndexOf(" ") + 1, open.search(/[^]$/u)];
    const at = breaks.find((at) => at > head.length && open.length - at < OPEN_CHARS / 2)!;
    this.#open = head + open.slice(at);
    return this.#emit(lex(open.slice(0, at)), width, []);
  }
}

/** After a blank line, at the margin, a comment or a string is least likely to be open. */
function shortened(code: string): string {
  if (code.length <= LEAD_CHARS) return code;
  const end = code.slice(-LEAD_CHARS / 2);
  const start = end.search(/(?<=\n\n)\S/);
  return start < 0 ? "" : end.slice(start);
}

/** The part of the last block that is final although the block is not, and the source of the rest. */
function split(token: MarkdownToken): { done: MarkdownToken[]; raw: string } {
  if (token.type === "list" && token.items.length > 1) {
    const raw = token.raw.slice(token.raw.lastIndexOf(token.items.at(-1)!.raw.split("\n")[0].trimEnd()));
    return { done: [{ ...token, items: token.items.slice(0, -1) }], raw };
  }
  const lines = token.raw.split("\n");
  // The last line with text may be the closing fence, so it is held back with the one before it.
  const held = lines.findLastIndex((line) => line.trim()) - 1;
  if (token.type !== "code" || token.codeBlockStyle || held < 2) return { done: [], raw: token.raw };
  const text = token.text.split("\n").slice(0, held - 1).join("\n");
  return { done: [{ ...token, text }], raw: [lines[0], ...lines.slice(held)].join("\n") };
}

/** The lines that the rest of a block needs in order to be read as more of the same. */
function headOf(token: MarkdownToken | undefined, source: string): string {
  const count = token?.type === "table" ? 2 : token?.type === "code" && !token.codeBlockStyle ? 1 : 0;
  const head = source.split("\n", count).map((line) => `${line}\n`).join("");
  return head.length < OPEN_CHARS / 2 ? head : "";
}
