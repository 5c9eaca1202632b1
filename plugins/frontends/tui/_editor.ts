/** Text being typed, with the keys of readline. */
import type { Key } from "./_keys.ts";
import { around, widthOf } from "./_layout.ts";
import { CURSOR } from "./_screen.ts";
import { plain } from "./_style.ts";

type Motion = (editor: Editor) => number;

let segmenter: Intl.Segmenter | undefined;
const graphemes = (text: string) => (segmenter ??= new Intl.Segmenter()).segment(text);

const left: Motion = ({ text, cursor }) => graphemes(text).containing(cursor - 1)?.index ?? 0;
const right: Motion = ({ text, cursor }) => cursor + (graphemes(text).containing(cursor)?.segment.length ?? 0);
const lineStart: Motion = ({ before }) => before.lastIndexOf("\n") + 1;
const lineEnd: Motion = ({ cursor, after }) => cursor + after.search(/\n|$/);
const wordRight: Motion = ({ cursor, after }) => cursor + /^[^\p{L}\p{N}]*[\p{L}\p{N}\p{M}]*/u.exec(after)![0].length;
const wordLeft = back(/$(?<=([\p{L}\p{N}\p{M}]*[^\p{L}\p{N}]*))/u);

const MOVES = bindings([
  [left, "left", "ctrl+b"],
  [right, "right", "ctrl+f"],
  [wordLeft, "ctrl+left", "alt+left", "alt+b"],
  [wordRight, "ctrl+right", "alt+right", "alt+f"],
  [lineStart, "home", "ctrl+a"],
  [lineEnd, "end", "ctrl+e"],
]);
const DELETES = bindings([[left, "backspace", "shift+backspace"], [right, "delete", "ctrl+d"]]);
const KILLS = bindings([
  [back(/$(?<=(\S*\s*))/), "ctrl+w"],
  [wordLeft, "alt+backspace", "ctrl+backspace"],
  [wordRight, "alt+d", "ctrl+delete"],
  [(editor) => Math.min(lineStart(editor), left(editor)), "ctrl+u"],
  [(editor) => Math.max(lineEnd(editor), right(editor)), "ctrl+k"],
]);
const NEW_LINE = ["shift+enter", "alt+enter", "ctrl+enter", "ctrl+j"];

export class Editor {
  text = "";
  cursor = 0;
  #killed = "";
  #width = 80;

  get before(): string {
    return this.text.slice(0, this.cursor);
  }

  get after(): string {
    return this.text.slice(this.cursor);
  }

  set(text: string): void {
    [this.text, this.cursor] = [text, text.length];
  }

  /** Empties it. Ctrl-Y brings the text back. */
  kill(): void {
    this.#killed = this.text;
    this.set("");
  }

  /** Puts `text` in place of what lies between the cursor and `to`, and returns that. */
  replace(to: number, text: string): string {
    const [start, end] = [Math.min(to, this.cursor), Math.max(to, this.cursor)];
    const removed = this.text.slice(start, end);
    this.text = this.text.slice(0, start) + text + this.text.slice(end);
    this.cursor = start + text.length;
    return removed;
  }

  /** Whether the key was one of its own. Up and Down are not, where there is no row to go to. */
  press({ name, text }: Key): boolean {
    if (text) this.replace(this.cursor, text);
    else if (NEW_LINE.includes(name)) this.replace(this.cursor, "\n");
    else if (name === "ctrl+y") this.replace(this.cursor, this.#killed);
    else if (MOVES.has(name)) this.cursor = MOVES.get(name)!(this);
    else if (DELETES.has(name)) this.replace(DELETES.get(name)!(this), "");
    else if (KILLS.has(name)) this.#killed = this.replace(KILLS.get(name)!(this), "") || this.#killed;
    else return (name === "up" || name === "down") && this.#climb(name === "up" ? -1 : 1);
    return true;
  }

  /** At most `height` rows, among them the cursor's. */
  view(width: number, height: number): string[] {
    this.#width = width;
    const { starts, row } = this.#rows();
    const [shown, first] = around(starts, row, height);
    return shown.map((start, index) => {
      const text = this.text.slice(start, starts[first + index + 1]).replace(/\n$/, "");
      const at = this.cursor - start;
      return first + index === row ? plain(text.slice(0, at)) + CURSOR + plain(text.slice(at)) : plain(text);
    });
  }

  #climb(by: number): boolean {
    const { starts, row } = this.#rows();
    if (starts[row + by] === undefined) return false;
    const column = widthOf(plain(this.text.slice(starts[row], this.cursor)));
    const last = (starts[row + by + 1] ?? this.text.length + 1) - 1;
    this.cursor = starts[row + by];
    while (this.cursor < last && right(this) <= last) {
      if (widthOf(plain(this.text.slice(starts[row + by], right(this)))) > column) break;
      this.cursor = right(this);
    }
    return true;
  }

  /** Where each row starts in the text, and which holds the cursor. Rows break after a space where there is one. */
  #rows(): { starts: number[]; row: number } {
    const starts = [0];
    let [used, word, wordWidth] = [0, 0, 0];
    for (const { segment, index } of this.text ? graphemes(this.text) : []) {
      const width = segment === "\n" ? 0 : widthOf(plain(segment));
      if (used + width > this.#width) {
        const hasSpace = word > starts.at(-1)! && wordWidth + width <= this.#width;
        starts.push(hasSpace ? word : index);
        used = hasSpace ? wordWidth : 0;
      }
      [used, wordWidth] = [used + width, wordWidth + width];
      if (segment === " ") [word, wordWidth] = [index + 1, 0];
      if (segment === "\n") [starts[starts.length], used] = [index + 1, 0];
    }
    return { starts, row: starts.findLastIndex((start) => start <= this.cursor) };
  }
}

/** `pattern` looks behind from the end, which unlike a search for the start takes no longer than the match. */
function back(pattern: RegExp): Motion {
  return ({ before, cursor }) => cursor - pattern.exec(before)![1].length;
}

function bindings(rows: [Motion, ...string[]][]): Map<string, Motion> {
  return new Map(rows.flatMap(([motion, ...keys]) => keys.map((key) => [key, motion] as const)));
}
