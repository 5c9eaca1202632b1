/** Markdown as nodes. No text ever becomes HTML, and nothing is loaded from where a text points. */
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h, type VNode } from "preact";
import { useRef } from "preact/hooks";
import { inert } from "tenon";
import { isProgramming } from "../../../history/transcript/mod.ts";
import { Code, CopyButton } from "./parts.tsx";

/** Inline marks cost more than linear time, so a longer paragraph is shown as it is. */
const INLINE_CHARS = 10_000;

/** While `text` only grows, all but its last blocks are kept from the render before. */
export function Markdown({ text, isGrowing }: { text: string; isGrowing?: boolean }): VNode {
  const kept = useRef({ source: "", nodes: [] as ComponentChildren[] });
  const source = inert(text);
  if (!isGrowing || !source.startsWith(kept.current.source)) kept.current = { source: "", nodes: [] };
  const rest = source.slice(kept.current.source.length);
  const tokens = lex(rest);
  const done = isGrowing ? tokens.slice(0, -3) : [];
  const doneSource = done.map(({ raw }) => raw).join("");
  if (rest.startsWith(doneSource)) {
    kept.current.source += doneSource;
    kept.current.nodes.push(...tokens.splice(0, done.length).map(node));
  }
  return <div class="markdown">{[...kept.current.nodes, ...tokens.map(node)]}</div>;
}

function lex(source: string): Token[] {
  const lexer = new Lexer();
  const inline = lexer.inline.bind(lexer);
  lexer.inline = (text, tokens) =>
    text.length > INLINE_CHARS ? [{ type: "escape", raw: text, text }] : inline(text, tokens);
  try {
    return lexer.lex(source);
  } catch {
    return [{ type: "html", raw: source, text: source, block: true }]; // Nested deeper than the stack.
  }
}

function node(any: Token): ComponentChildren {
  const token = any as MarkedToken;
  const inner = "tokens" in token && token.tokens?.map(node);
  switch (token.type) {
    case "paragraph":
      return <p>{inner}</p>;
    case "heading":
      return h(`h${Math.min(6, token.depth + 1)}`, null, inner);
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, inner);
    case "br":
    case "hr":
      return h(token.type, null);
    case "list":
      return h(token.ordered ? "ol" : "ul", { start: token.start || undefined }, token.items.map(node));
    case "list_item":
      return <li>{inner}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return (
        <div class="listing">
          <Code text={token.text} colour={isProgramming(token.lang)} />
          <CopyButton text={token.text} />
        </div>
      );
    case "table":
      return <Table {...token} />;
    case "link":
    case "image": {
      const label = token.type === "link" ? inner : `Image: ${token.text || token.href}`;
      if (!/^(https?|mailto):/i.test(token.href)) return label;
      return <a href={token.href} title={token.href} target="_blank" rel="noopener noreferrer">{label}</a>;
    }
    case "text":
      return inner || token.text.replace(/&#?\w{1,32};/g, decode);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="verbatim">{token.text}</p> : token.text;
    default:
      return null;
  }
}

function Table({ header, rows, align }: Tokens.Table): VNode {
  const row = (cells: Tokens.TableCell[], tag: string) => (
    <tr>{cells.map((cell, at) => h(tag, { style: { textAlign: align[at] } }, cell.tokens.map(node)))}</tr>
  );
  return (
    <div class="scroll-x" tabIndex={0}>
      <table>
        <thead>{row(header, "th")}</thead>
        <tbody>{rows.map((cells) => row(cells, "td"))}</tbody>
      </table>
    </div>
  );
}

function decode(entity: string): string {
  return inert(new DOMParser().parseFromString(entity, "text/html").body.textContent || entity);
}
