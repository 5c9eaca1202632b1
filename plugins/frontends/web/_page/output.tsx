/** What a command printed, in its colours. */
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { inert } from "tenon";

/** Black and white would be invisible in one theme or the other, so they are left as the text's own colour. */
const COLOURS = ["", "red", "green", "yellow", "blue", "magenta", "cyan", ""];
// deno-lint-ignore no-control-regex
const STYLE_CODE = /\x1b\[([\d;]*)m/;

/** With `follows`, the end stays in view as the text grows, unless the reader has scrolled up. */
export function Printed({ text, follows }: { text: string; follows?: boolean }): VNode | null {
  const box = useRef<HTMLPreElement>(null);
  const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = follows && box.current || {};
  const isAtEnd = follows && scrollHeight - scrollTop - clientHeight < 24;
  useLayoutEffect(() => void (isAtEnd && box.current?.scrollTo(0, box.current.scrollHeight)));
  return text ? <pre class={`code output ${follows ? "live" : ""}`} tabIndex={0} ref={box}>{styled(text)}</pre> : null;
}

function styled(text: string): (VNode | string)[] {
  const style = { colour: "", weight: "" };
  // deno-lint-ignore no-control-regex
  return text.replace(/\x1b\[\d*K/g, "").split(STYLE_CODE).flatMap((part, index) => {
    if (index % 2) return restyle(style, part), [];
    const names = `${style.colour} ${style.weight}`.trim();
    return names && part ? <span class={names}>{inert(part)}</span> : inert(part);
  });
}

function restyle(style: { colour: string; weight: string }, codes: string): void {
  // Of the larger palettes, the numbers are dropped, so that none is read as a code.
  for (const code of codes.replace(/\b([34])8;(5;\d+|2;\d+;\d+;\d+)/g, "$19").split(";").map(Number)) {
    if (code === 0 || code === 22) style.weight = "";
    if (code === 0 || code === 39) style.colour = "";
    if (code === 1 || code === 2) style.weight = code === 1 ? "bold" : "dim";
    if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) style.colour = COLOURS[code % 10];
  }
}
