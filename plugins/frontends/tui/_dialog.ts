/** A dialog takes the composer's place until it is answered. */
import type { Key } from "./_keys.ts";
import { around, fit, hang, wrap, wrapExactly } from "./_layout.ts";
import type { Screen } from "./_screen.ts";
import { accent, bold, dim, plain } from "./_style.ts";

export interface Dialog {
  /** What is being decided. It is shown whole: in the scrollback, if the screen is too small for it. */
  subject?(width: number): string[];
  view(width: number, height: number): string[];
  /** The keys that answer it. */
  hint: string;
  /** What it shows changes with no event to say so. */
  isLive?: boolean;
  press(key: Key): void;
  /** Whether the key shows that the person is writing a message. It goes to the composer, and the focus with it. */
  isStray?(key: Key): boolean;
  /** A stray key is about to go to the composer. */
  onStray?(): void;
}

export interface DialogOptions {
  /** Withdraws it. */
  signal?: AbortSignal;
  /** The person did not open it, so keys that are on their way were not meant for it. */
  unbidden?: boolean;
}

interface Shown {
  dialog: Dialog;
  hasFocus: boolean;
  unbidden?: boolean;
  isQuiet?: boolean;
  /** The person pressed Tab, to answer before finishing a message. */
  isWanted?: boolean;
  isPrinted?: boolean;
}

export const STOP_KEYS = ["escape", "ctrl+c"];

/** How long an unbidden dialog must have been in view, with no key pressed, before it takes keys. */
const QUIET_MS = 700;

export class Dialogs {
  #queue: Shown[] = [];
  #timer?: ReturnType<typeof setTimeout>;
  #screen: Screen;
  #redraw: () => void;
  #alert: () => void;

  /** `alert` is called when the person becomes needed. */
  constructor(screen: Screen, redraw: () => void, alert: () => void) {
    this.#screen = screen;
    this.#redraw = redraw;
    this.#alert = alert;
  }

  get isLive(): boolean {
    return this.#queue[0]?.dialog.isLive ?? false;
  }

  get isOpen(): boolean {
    return this.#queue.length > 0;
  }

  get hasFocus(): boolean {
    return this.#queue[0]?.hasFocus ?? false;
  }

  /** Resolves to the answer, or to `undefined` if it is withdrawn. Dialogs are shown one at a time. */
  show<T>(open: (answer: (value?: T) => void) => Dialog, options: DialogOptions = {}): Promise<T | undefined> {
    const { signal, unbidden } = options;
    if (signal?.aborted) return Promise.resolve(undefined);
    const { promise, resolve } = Promise.withResolvers<T | undefined>();
    const close = (value?: T) => {
      if (this.#queue[0] === item) this.#restart();
      this.#queue = this.#queue.filter((other) => other !== item);
      signal?.removeEventListener("abort", withdraw);
      resolve(value);
      this.#redraw();
    };
    const withdraw = () => close();
    const item: Shown = { dialog: open(close), hasFocus: !unbidden, unbidden };
    signal?.addEventListener("abort", withdraw);
    if (unbidden && !this.#queue.some((other) => other.unbidden)) this.#alert();
    this.#queue.push(item);
    this.#redraw();
    return promise;
  }

  /** Whether the key was used up. Until a dialog has the focus, keys go on to the composer. */
  press(key: Key): boolean {
    const [item] = this.#queue;
    if (!item) return false;
    if (item.hasFocus && !item.dialog.isStray?.(key)) return (item.dialog.press(key), true);
    if (item.hasFocus) item.dialog.onStray?.();
    Object.assign(item, { hasFocus: false, isQuiet: false, isWanted: key.name === "tab" });
    this.#restart();
    return key.name === "tab";
  }

  /** `isTyping` says that a message is half written. It keeps the focus. */
  view(isTyping: boolean, height: number): string[] {
    const [item] = this.#queue;
    const { width } = this.#screen;
    this.#timer ??= setTimeout(() => (item.isQuiet = true, this.#redraw()), QUIET_MS);
    item.hasFocus ||= Boolean(item.isQuiet && (item.isWanted || !isTyping));
    const advice = isTyping && !item.isWanted ? "Send your message first, or press tab to answer" : "";
    const hint = item.hasFocus ? item.dialog.hint : advice;
    const more = this.#queue.length > 1
      ? accent(fit(`  ${this.#queue.length - 1} more to answer after this`, width))
      : "";
    const lines = [...item.dialog.view(width, height - 4), more, dim(fit(`  ${hint}`, width))];
    const above = dim(fit("  This began above: scroll up to read all of it.", width));
    if (item.isPrinted) return [above, "", ...lines];
    const subject = item.dialog.subject?.(width) ?? [];
    if (!subject.length) return lines;
    if (subject.length + 1 + lines.length <= height) return [...subject, "", ...lines];
    this.#screen.print(["", ...subject]);
    item.isPrinted = true;
    return this.view(isTyping, height);
  }

  #restart(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}

export function titleLines(text: string, width: number): string[] {
  return hang("  ", (text.includes("\n") ? wrapExactly : wrap)(plain(text), width - 2).map(bold));
}

/** Rows of which one is chosen, or none while `index` is -1. */
export class Choice {
  index = 0;

  /** Whether the key moved the choice. */
  press({ name }: Key, count: number): boolean {
    const by = ["up", "ctrl+p"].includes(name) ? -1 : ["down", "ctrl+n", "ctrl+r"].includes(name) ? 1 : 0;
    if (by && count) this.index = (Math.max(this.index + by, -1) + count) % count;
    return by !== 0;
  }

  /** Each row is its lines, 2 columns narrower than the screen. `first` is the index of the first that is given. */
  view(rows: readonly string[][], height: number, first = 0): string[] {
    const chosen = this.index - first;
    const marked = rows.map((lines, index) =>
      index === chosen ? hang(accent("› "), [accent(lines[0]), ...lines.slice(1)]) : hang("  ", lines)
    );
    return around(marked.flat(), marked.slice(0, Math.max(0, chosen)).flat().length, Math.max(1, height))[0];
  }
}
