/** Markdown as nodes. No text ever becomes HTML, and nothing is loaded from where a text points. */
import type { Token, Tokens } from "marked";
import { type ComponentChildren, h, type VNode } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { type Context, inert } from "tenon";
import { lex, type MarkdownToken } from "../../../../lib/markdown/mod.ts";
import { Highlighted, useScript } from "./highlight.tsx";
import css from "./markdown.css" with { type: "text" };
import type * as Maths from "./maths.tsx";
import { CopyButton } from "./parts.tsx";

export const name = "markdown";
export const inject = ["slots"] as const;

export function apply({ slots }: Context<typeof inject>): void {
  slots.style(css);
}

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

function node(any: Token): ComponentChildren {
  const token = any as MarkdownToken;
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
      return h(token.ordered ? "ol" : "ul", { start: token.ordered ? token.start : undefined }, token.items.map(node));
    case "list_item":
      return <li>{inner}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return (
        <div class="listing">
          <pre class="code" tabIndex={0}><Highlighted text={token.text} language={token.lang} /></pre>
          <CopyButton text={token.text} />
        </div>
      );
    case "table":
      return <Table {...token} />;
    case "link":
    case "image": {
      const label = token.type === "link" ? inner : `Image: ${token.text || token.href}`;
      if (!/^(https?|mailto):/i.test(token.href)) {
        const isSaid = !token.href || token.href === token.text.replaceAll("`", "");
        return isSaid ? label : (
          <>
            {label} (<code>{token.href}</code>)
          </>
        );
      }
      return <a href={token.href} title={token.href} target="_blank" rel="noopener noreferrer">{label}</a>;
    }
    case "maths":
      return token.isBlock
        ? (
          <p>
            <Formula {...token} />
          </p>
        )
        : <Formula {...token} />;
    case "footnote":
      return inner
        ? (
          <p class="footnote">
            <sup>{token.label}</sup> {inner}
          </p>
        )
        : <sup>{token.label}</sup>;
    case "def":
      return <p class="footnote verbatim">{token.raw.trim()}</p>;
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

/** Its source stands until the renderer has arrived, and wherever it is no TeX. */
function Formula({ raw, tex, isDisplay }: { raw: string; tex: string; isDisplay: boolean }): VNode {
  const maths = useScript<typeof Maths>("/maths.js");
  const drawn = useMemo(() => maths?.formula(tex, isDisplay), [maths, tex, isDisplay]);
  if (!drawn) return <span key="source" class="verbatim">{raw.trim()}</span>;
  const kind = isDisplay ? "maths display" : "maths";
  return <span key="drawn" class={kind} title={tex.trim()} ref={(span) => span?.replaceChildren(drawn)} />;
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
