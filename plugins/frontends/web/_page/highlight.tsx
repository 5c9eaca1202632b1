/** Coloured code. It is plain until the grammars have arrived, and stays so if they cannot be fetched. */
import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { inert } from "tenon";
import type * as Highlighter from "../../../../lib/highlight/mod.ts";
import type { DiffLine } from "../../../history/transcript/mod.ts";

const scripts = new Map<string, unknown>();

/** One of the page's other scripts, once it is there. Nothing is fetched for an empty `url`. */
export function useScript<Module>(url: string): Module | undefined {
  const [, arrived] = useState<unknown>();
  const script = scripts.get(url) as Module | undefined;
  useEffect(() => {
    if (!url || script) return;
    import(url).then((module) => (scripts.set(url, module), arrived(module)), console.warn);
  }, [url]);
  return script;
}

/** For inside a `pre.code`. `language` is a name, the label of a fence, or a path. */
export function Highlighted({ text, language }: { text: string; language?: string }): ComponentChildren {
  const highlighter = useScript<typeof Highlighter>(language ? "/highlight.js" : "");
  return useMemo(
    () => highlighter?.highlight(inert(text), language).map((line, at) => [at > 0 && "\n", nodes(line)]) ?? inert(text),
    [highlighter, text, language],
  );
}

/** What to show, inside a `pre.code`, for the text of each line of a diff of the file at `path`. */
export function useHighlightedDiff(lines: readonly DiffLine[], path = ""): ComponentChildren[] {
  const highlighter = useScript<typeof Highlighter>(path && "/highlight.js");
  return useMemo(() => {
    const shown = lines.map(({ kind, text }) => ({ kind, text: inert(text) }));
    return highlighter?.highlightDiff(shown, path).map(nodes) ?? shown.map(({ text }) => text);
  }, [highlighter, lines, path]);
}

function nodes(spans: readonly Highlighter.Span[]): ComponentChildren {
  return spans.map(({ text, kind }, index) => kind ? <span key={index} class={`is-${kind}`}>{text}</span> : text);
}
