/** The secrets whose values Tenon has seen. None is forgotten, since a process or a backup may still hold an old one. */
import { parseEnvFile } from "./_env_file.ts";
import type { Span } from "./_masker.ts";
import { findPrivateKeys } from "./_private_keys.ts";
import { isCommon, looksRandom, type Part, secretParts } from "./_variables.ts";

/** A value is looked for by this much of either end, so its length costs nothing and half of it is found too. */
const ANCHOR = 8;
/** A match costs the square of its pattern's groups, and a pattern cannot have more than some thousands. */
const SETTINGS_IN_PATTERN = 50;
/** A password that repeats one of these, or the project's folder, is a word of the project. */
const PROJECT_WORD = /(USER|USERNAME|NAME|DB|DATABASE|HOST)$/;

interface Options {
  /** Names that are secret whatever they hold, and names that never are. */
  isHidden(name: string): boolean;
  isRevealed(name: string): boolean;
}

/** What finds the secrets, made anew once one has been added. */
interface Search {
  anchors?: RegExp;
  /** Each pattern has one group for each of its names. */
  settings: { pattern: RegExp; names: string[] }[];
}

export class Known {
  /** Every name that a placeholder may have. */
  readonly names = new Set<string>();
  /** Whether an env file has held a secret. */
  hasFiles = false;
  #options: Options;
  /** Each way of writing a value to its name, by anchor. */
  #forms = new Map<string, Map<string, string>>();
  /** For common words, which are secret only where they are set: the pattern of that place, to the name. */
  #settings = new Map<string, string>();
  #search?: Search;

  constructor(options: Options) {
    this.#options = options;
  }

  addVariable(name: string, value: string): void {
    for (const part of this.#partsOf(name, value, false)) this.add(name, part);
  }

  addEnvFile(path: string, content: Uint8Array): void {
    const { variables, isUtf16 } = parseEnvFile(content);
    const projectWords = variables.filter(([name]) => PROJECT_WORD.test(name)).map(([, value]) => value);
    const words = new Set([...projectWords, ...path.split("/")]);
    for (const [name, value] of variables) {
      for (const part of this.#partsOf(name, value, true)) {
        this.hasFiles = true;
        this.add(name, part, isCommon(part.value) || (words.has(part.value) && !looksRandom(part.value)));
        // As `cat` prints it.
        if (isUtf16 && part.value.length > 4) this.#addForm(name, part.value.split("").join("\0"));
      }
    }
  }

  /** Once its lines are known, they are found without the line that says what they are. */
  addKeyFile(content: Uint8Array): void {
    const text = new TextDecoder().decode(content);
    for (const { start, end, name } of findPrivateKeys(text)) {
      this.add(name, { value: text.slice(start, end), before: "" });
    }
  }

  add(name: string, { value, before }: Part, isWord = isCommon(value)): void {
    if (!value || this.#options.isRevealed(name)) return;
    this.names.add(name);
    if (!isWord) {
      for (const form of formsOf(value.toWellFormed())) this.#addForm(name, form);
      return;
    }
    const setting = `${before}(${RegExp.escape(value)})(?![\\w#-])`;
    if (this.#settings.has(setting)) return;
    this.#settings.set(setting, name);
    this.#search = undefined;
  }

  find(text: string): Span[] {
    const { anchors, settings } = this.#search ??= this.#compile();
    const spans: Span[] = [];
    for (let match; (match = anchors?.exec(text));) {
      const span = this.#longestAt(text, match.index);
      if (span) spans.push(span);
      // Another secret may start inside this one.
      anchors!.lastIndex = match.index + 1;
    }
    for (const { pattern, names } of settings) {
      for (let match; (match = pattern.exec(text));) {
        const group = match.findIndex((value, index) => index > 0 && value !== undefined);
        const end = match.index + match[0].length;
        spans.push({ start: end - match[group].length, end, name: names[group - 1] });
      }
    }
    return spans;
  }

  #partsOf(name: string, value: string, inFile: boolean): Part[] {
    if (this.#options.isRevealed(name)) return [];
    return secretParts(name, value, { inFile, isHidden: this.#options.isHidden(name) });
  }

  #addForm(name: string, form: string): void {
    for (const anchor of [form.slice(0, ANCHOR), form.slice(-ANCHOR)]) {
      const forms = this.#forms.getOrInsertComputed(anchor, () => new Map());
      if (forms.has(form)) continue;
      forms.set(form, name);
      this.#search = undefined;
    }
  }

  #longestAt(text: string, at: number): Span | undefined {
    const anchor = text.slice(at, at + ANCHOR);
    let longest: Span | undefined;
    for (const [form, name] of this.#forms.get(anchor)!) {
      const isHead = form.startsWith(anchor);
      let [start, end] = [at, at + ANCHOR];
      while (isHead && end - start < form.length && text[end] === form[end - start]) end++;
      while (!isHead && end - start < form.length && text[start - 1] === form.at(start - end - 1)) start--;
      const isFound = end - start === form.length || isCutOff(text.slice(start, end), text[isHead ? end : start - 1]);
      if (isFound && (!longest || end - start > longest.end - longest.start)) longest = { start, end, name };
    }
    return longest;
  }

  #compile(): Search {
    const anyOf = (patterns: string[]) => new RegExp(patterns.join("|"), "g");
    const all = [...this.#settings];
    const settings: Search["settings"] = [];
    for (let at = 0; at < all.length; at += SETTINGS_IN_PATTERN) {
      const some = all.slice(at, at + SETTINGS_IN_PATTERN);
      settings.push({ pattern: anyOf(some.map(([pattern]) => pattern)), names: some.map(([, name]) => name) });
    }
    return { anchors: this.#forms.size ? anyOf([...this.#forms.keys()].map(RegExp.escape)) : undefined, settings };
  }
}

/**
 * Whether the head or the tail of a secret is what a cut has left of it, given the character at the cut. Otherwise it
 * is another text that starts or ends alike, as all JWTs do.
 */
function isCutOff(piece: string, next = ""): boolean {
  return next === "…" || (!/[\w-]/.test(next) && looksRandom(piece));
}

/** A value as programs print it without meaning to hide it. */
function formsOf(value: string): string[] {
  const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
  // One line of a key, one key of a list, or the token without its `Bearer`.
  const pieces = value.split(/[\s,;"]+/).filter(looksRandom);
  const forms = [
    value,
    value.replaceAll("\n", "\r\n"),
    inJson(value),
    inJson(inJson(value)),
    inJson(value).replaceAll("/", "\\/"),
    inJson(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
    encodeURIComponent(value),
    encodeURI(value),
    new URLSearchParams({ "": value }).toString().slice(1),
    value.replace(/%([2-7][\dA-F])/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16))),
    value.replace(/["$`\\]/g, "\\$&"),
    ...pieces,
    ...value.split("\n").filter((line) => !line.startsWith("-----") && !isCommon(line)),
  ];
  return forms.filter((form) => form.length >= ANCHOR);
}
