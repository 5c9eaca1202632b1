/**
 * A file's front matter. It is meant as YAML, but real headers hold `description: Use when: x`, `globs: *.ts` and
 * `argument-hint: [a] [b]`, which a YAML parser refuses. So each key's text is kept, and read as what is asked for.
 */
import { isRecord } from "tenon";
import { parseYaml } from "../../kernel/boot/mod.ts";
import { oneLine } from "../text/mod.ts";

/** A text with no header is all body. */
export function split(text: string): { header: Header; body: string } {
  const lines = text.trimStart().split(/\r\n?|\n/);
  const end = lines.findIndex((line, index) => index > 0 && line.trimEnd() === "---");
  if (lines[0].trimEnd() !== "---" || end < 0) return { header: new Header([]), body: lines.join("\n").trim() };
  const source = lines.slice(1, end).filter((line) => !line.startsWith("#")).join("\n");
  const [, ...parts] = `\n${source}`.split(/\n["']?(\w[\w-]*)["']?[ \t]*:/);
  const entries = parts.flatMap((key, index): [string, string][] => index % 2 ? [] : [[key, parts[index + 1]]]);
  return { header: new Header(entries), body: lines.slice(end + 1).join("\n").trim() };
}

/** A key is the same in any case, with or without `-` and `_`. Each reader throws, naming the key, on a bad value. */
export class Header {
  #entries: Map<string, { key: string; source: string; isRead?: boolean }>;

  constructor(entries: readonly [key: string, source: string][]) {
    this.#entries = new Map(entries.map(([key, source]) => [plain(key), { key, source }]));
  }

  /** For an entry of a settings file. JSON is YAML. */
  static of(record: Record<string, unknown>): Header {
    return new Header(Object.entries(record).map(([key, value]) => [key, JSON.stringify(value)]));
  }

  get isEmpty(): boolean {
    return this.#entries.size === 0;
  }

  /** Whether the key is there with a value. */
  has(key: string): boolean {
    return this.#source(key) !== "";
  }

  /** On one line. */
  async text(key: string, length = 500): Promise<string> {
    return oneLine(await scalar(this.#source(key)), length);
  }

  async flag(key: string): Promise<boolean | undefined> {
    const value = await this.text(key);
    if (/^(true|yes|on|1|false|no|off|0)$/i.test(value)) return /^(true|yes|on|1)$/i.test(value);
    if (value) throw new Error(`${key} must be true or false`);
  }

  /** A YAML list in either style, or a text with commas. */
  async list(key: string): Promise<string[]> {
    const source = this.#source(key).replace(/(^|\s)#\s.*/g, "").trim();
    const items = /^-\s/.test(source)
      ? source.split(/^[ \t]*-\s/m)
      : commaSeparated(source.replace(/^\[(.*)\]$/s, "$1"));
    const texts = await Promise.all(items.map((item) => scalar(item.trim())));
    return texts.flatMap(commaSeparated).map((text) => text.trim()).filter(Boolean);
  }

  /** `undefined` if the value is anything else. */
  async map(key: string): Promise<Record<string, unknown> | undefined> {
    const source = this.#entries.get(plain(key))?.source ?? "";
    if (!/^(\s*\{|([ \t]*(#.*)?\n)+[ \t]+[^\s-].*:(\s|$))/.test(source)) return undefined;
    this.#source(key);
    const value = await parseYaml(source, key).catch(() => undefined);
    if (isRecord(value)) return value;
    throw new Error(`${key} is not valid YAML`);
  }

  /** The keys with a value that nothing has asked for, as they are written. */
  unread(): string[] {
    return [...this.#entries.values()].filter(({ key, isRead }) => !isRead && this.has(key)).map(({ key }) => key);
  }

  #source(key: string): string {
    const entry = this.#entries.get(plain(key));
    if (entry) entry.isRead = true;
    return entry?.source.trim().replace(/^(null|~)$/, "") ?? "";
  }
}

function plain(key: string): string {
  return key.toLowerCase().replace(/[-_]/g, "");
}

/** Commas within quotes, braces or brackets do not separate. */
function commaSeparated(text: string): string[] {
  return text.match(/(?:"[^"]*"|'[^']*'|\{(?:[^{}]|\{[^{}]*\})*\}|\([^()]*\)|[^,])+/g) ?? [];
}

/** Line breaks need no care: every value ends up on one line. */
async function scalar(value: string): Promise<string> {
  const block = /^[|>][-+\d]{0,2}[ \t]*(#[^\n]*)?(\n|$)/.exec(value);
  if (block) return value.slice(block[0].length);
  const [, single, double] = /^(?:'((?:[^']|'')*)'|"((?:[^"\\]|\\.)*)")(?:\s+#.*)?$/s.exec(value) ?? [];
  if (single !== undefined) return single.replaceAll("''", "'");
  // In "fixes issue #12" the author means no comment.
  if (double === undefined) return value.replace(/[ \t]#[ \t][^\n]*/g, "");
  return double.includes("\\") ? String(await parseYaml(`"${double}"`, "").catch(() => double)) : double;
}
