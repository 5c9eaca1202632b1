/** What a terminal sends, as keys. */

/** `name` is `text`, `paste`, or a key with its modifiers, such as `enter` or `ctrl+left`. Only the first two have text. */
export interface Key {
  name: string;
  text: string;
}

const ESC = "\x1b";
const [PASTE_START, PASTE_END] = [`${ESC}[200~`, `${ESC}[201~`];
// deno-lint-ignore no-control-regex
const KEY = /\x1b(?<alt>\x1b)?[[O](?<numbers>[0-?]*)(?<final>[@-~])|\x1b(?<meta>[^\x1b])|[^]/uy;
// deno-lint-ignore no-control-regex
const UNFINISHED = /\x1b\x1b?(?:[[O][0-?]*)?$/y;

/**
 * Lines that come at once were pasted, in a terminal that does not say so: nobody types that fast. A slash command or
 * the one key of an answer, with more after it, was typed ahead.
 */
const LINE = /^(?!\/[a-z][\w-]*[ \r])(?:[yn\d]?\r)*(?![yn\d]?\r)[^\r]+\r/;
const LINES = new RegExp(`${LINE.source}[\\r\\n]*[^\\r\\n]`);
/** How long the rest of a sequence may take to follow its Esc, and the next line of a paste to follow the last. */
const [ESCAPE_MS, LINE_MS] = [30, 100];
const TEXT = /^[\P{Cc}\t\r\n]+$/u;

/** By the last letter of a sequence, or by its number if that is `~`. */
const SEQUENCES: Record<string, string> = {
  ...{ A: "up", B: "down", C: "right", D: "left", H: "home", F: "end", M: "enter", Z: "shift+tab" },
  ...{ I: "focus", O: "blur" },
  ...{ 1: "home", 3: "delete", 4: "end", 7: "home", 8: "end" },
};
const CODES: Record<number, string> = {
  8: "backspace",
  9: "tab",
  13: "enter",
  27: "escape",
  127: "backspace",
  57414: "enter",
};

/** Input may be cut anywhere, even inside a sequence or a paste. */
export class KeyDecoder {
  #rest = "";
  #pasted?: string[];
  /** Text that came faster than anyone types, with a line break in it. It is a paste if a second line comes. */
  #burst = "";
  /** The last read, if it was several characters of a line, whose break may come in a read of its own. */
  #run = "";

  /**
   * If only time can tell what it holds, how long to wait before `decide`: Esc or the start of a sequence, a message or
   * the first line of a paste.
   */
  get waitMs(): number | undefined {
    return this.#burst ? LINE_MS : this.#rest && !this.#pasted ? ESCAPE_MS : undefined;
  }

  decode(chunk: string): Key[] {
    const isText = !this.#pasted && !this.#rest && TEXT.test(chunk);
    if (isText && (this.#burst || LINE.test(this.#run + chunk))) {
      this.#burst += chunk;
      return [];
    }
    const held = this.#burst ? this.decide() : [];
    this.#run = isText && chunk.length > 1 && !chunk.includes("\r") ? chunk : "";
    return [...held, ...this.#keysIn(chunk)];
  }

  /** Nothing more came. */
  decide(): Key[] {
    const [rest, burst, run] = [this.#rest, this.#burst, this.#run];
    this.#rest = this.#burst = this.#run = "";
    if (burst) return LINES.test(run + burst) ? [pasteOf(burst)] : this.#keysIn(burst);
    return rest.endsWith(ESC) ? Array.from(rest, () => ({ name: "escape", text: "" })) : [];
  }

  #keysIn(chunk: string): Key[] {
    const keys: Key[] = [];
    const input = this.#rest + chunk;
    let at = 0;
    while (at < input.length) {
      if (this.#pasted) {
        const end = input.indexOf(PASTE_END, at);
        const through = end < 0 ? Math.max(at, input.length - PASTE_END.length) : end;
        this.#pasted.push(input.slice(at, through));
        at = through;
        if (end < 0) break;
        keys.push(pasteOf(this.#pasted.join("")));
        [this.#pasted, at] = [undefined, end + PASTE_END.length];
        continue;
      }
      KEY.lastIndex = UNFINISHED.lastIndex = at;
      if (UNFINISHED.test(input)) break;
      const match = KEY.exec(input)!;
      at = KEY.lastIndex;
      if (match[0] === PASTE_START) this.#pasted = [];
      else keys.push(keyOf(match));
    }
    this.#rest = input.slice(at);
    return keys;
  }
}

function pasteOf(text: string): Key {
  return { name: "paste", text: text.replace(/\r\n?/g, "\n") };
}

function keyOf({ 0: whole, groups }: RegExpExecArray): Key {
  const { alt, numbers, final, meta } = groups!;
  if (meta) return { name: `alt+${nameOf(meta.codePointAt(0)!)}`, text: "" };
  if (!final) {
    const name = nameOf(whole.codePointAt(0)!);
    return name === whole ? { name: "text", text: whole } : { name, text: "" };
  }
  // Modified keys come as CODE;MODIFIERS u from kitty's protocol, and as 27;MODIFIERS;CODE ~ from xterm's.
  const [first, modifiers, third] = numbers.split(";").map((number) => parseInt(number));
  const code = final === "u" ? first : third;
  const name = code <= 0x10ffff ? nameOf(code) : SEQUENCES[final === "~" ? first : final] ?? "unknown";
  const held = ((modifiers || 1) - 1) | (alt ? 2 : 0);
  return { name: `${held & 4 ? "ctrl+" : ""}${held & 2 ? "alt+" : ""}${held & 1 ? "shift+" : ""}${name}`, text: "" };
}

function nameOf(code: number): string {
  return CODES[code] ??
    (code < 32 ? `ctrl+${String.fromCharCode(code + 64).toLowerCase()}` : String.fromCodePoint(code));
}
