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
 * Lines that come in one read were pasted, in a terminal that does not say so: nobody types that fast. A slash command
 * or the one key of an answer, with more after it, was typed ahead.
 */
const LINES = /^(?!\/[a-z][\w-]*[ \r])(?:[yn\d]?\r)*(?![yn\d]?\r)[^\r]+\r[\r\n]*[^\r\n]/;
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
  #burst = "";

  /** Whether only time can tell what it holds: Esc or the start of a sequence, a whole paste or a part. */
  get isUndecided(): boolean {
    return !this.#pasted && this.#rest + this.#burst !== "";
  }

  decode(chunk: string): Key[] {
    if (this.#burst ? TEXT.test(chunk) : !this.#pasted && !this.#rest && TEXT.test(chunk) && LINES.test(chunk)) {
      this.#burst += chunk;
      return [];
    }
    const keys = this.#burst ? this.decide() : [];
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

  /** Nothing more came. */
  decide(): Key[] {
    const [rest, burst] = [this.#rest, this.#burst];
    this.#rest = this.#burst = "";
    if (burst) return [pasteOf(burst)];
    return rest.endsWith(ESC) ? Array.from(rest, () => ({ name: "escape", text: "" })) : [];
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
