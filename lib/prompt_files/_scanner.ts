/** Turns the files of some places into skills, commands or agents. A scan parses only the files that have changed. */
import { isRecord, messageOf } from "tenon";
import { resolvePath } from "../../kernel/boot/mod.ts";
import { exists, type Place } from "../places/mod.ts";
import { locate, readSettings } from "../settings/mod.ts";
import { type Denial, type File, filesIn, permitted, textAt } from "./_files.ts";
import { Header, split } from "./_header.ts";
import { type Note, noteUnread } from "./_notes.ts";

/** A Markdown file, Codex's TOML file, or an entry of OpenCode's settings. */
export interface Entry {
  place: Place;
  path: string;
  /** The folders on the way to it from its place, then its own name. */
  names: readonly string[];
  header: Header;
  body: string;
  /** Says what is not honoured of it, besides the header's keys that go unread. */
  note(problem: string): void;
}

export type Found<T> = T & {
  place: Place;
  real: string;
  /** As it is now. Throws if it may no longer be read. */
  body(): string;
};

export interface Scan<T> {
  /** Of several with one name, the first. */
  found: Found<T>[];
  notes: (Note & { place: Place })[];
}

type Source = Pick<Entry, "names" | "header" | "body">;
type Parsed<T> = { item?: T; body: string; notes: Note[] };

export class Scanner<T extends { name: string }> {
  #build: (entry: Entry) => Promise<T | undefined>;
  #warn: (message: string) => void;
  #known = new Map<string, { version: string; parsed: Parsed<T>[] }>();
  #warned = new Set<string>();

  /**
   * For an entry that is broken, `build` throws, saying why, and `warn` is told once. For one that is merely of no use
   * here, it notes why and returns nothing.
   */
  constructor(build: (entry: Entry) => Promise<T | undefined>, warn: (message: string) => void) {
    this.#build = build;
    this.#warn = warn;
  }

  async scan(places: readonly Place[], denial: Denial): Promise<Scan<T>> {
    const found: Found<T>[] = [];
    const notes: Scan<T>["notes"] = [];
    const bodies = new Map<string, string>();
    // One file may be reached by several paths, even under several names.
    const seen = new Set<string>();
    for (const place of places) {
      const note = (note: Note): void => void notes.push({ ...note, place });
      for (const file of filesIn(place, denial, (path, problem) => note(leftOut(path, problem)))) {
        const { real, parsed } = await this.#read(place, file, denial);
        if (seen.has(real)) continue;
        seen.add(real);
        for (const { item, body, notes } of parsed) {
          if (item && bodies.has(item.name)) {
            // People keep copies of one file for each of their agents.
            if (bodies.get(item.name) !== body) {
              note(leftOut(entryIn(file.path, item.name), "an earlier one has its name"));
            }
            continue;
          }
          notes.forEach(note);
          if (!item) continue;
          bodies.set(item.name, body);
          found.push({ ...item, place, real, body: () => bodyOf(place, file.path, body, denial) });
        }
      }
    }
    return { found, notes };
  }

  async #read(place: Place, file: File, denial: Denial): Promise<{ real: string; parsed: Parsed<T>[] }> {
    const { path, info } = file;
    try {
      const real = permitted(place, path, denial);
      if (isMarkdown(path) && !isMarkdown(real)) throw new Error("it leads to a file that is not Markdown");
      const key = JSON.stringify([place, path]);
      const version = `${info.ino} ${info.size} ${info.mtime?.getTime()} ${info.ctime?.getTime()}`;
      if (this.#known.get(key)?.version !== version) {
        this.#known.set(key, { version, parsed: await this.#parse(place, file, textAt(real), denial) });
      }
      return { real, parsed: this.#known.get(key)!.parsed };
    } catch (error) {
      return { real: `refused ${path}`, parsed: [this.#refuse(path, error)] };
    }
  }

  async #parse(place: Place, { path, names }: File, text: string, denial: Denial): Promise<Parsed<T>[]> {
    const parsed: Parsed<T>[] = [];
    for (const source of isMarkdown(path) ? [{ names, ...split(text) }] : await entriesOf(place, path, names, text)) {
      const where = entryIn(path, String(source.names));
      const problems: string[] = [];
      try {
        const body = isMarkdown(path) ? source.body : bodyOf(place, path, source.body, denial);
        const item = await this.#build({ ...source, body, place, path, note: (problem) => problems.push(problem) });
        const notes = item
          ? [...problems, ...noteUnread(source.header)].map((problem) => ({ problem, subject: item.name }))
          : problems.map((problem) => leftOut(where, problem));
        parsed.push({ item, body: source.body, notes });
      } catch (error) {
        parsed.push(this.#refuse(where, error));
      }
    }
    return parsed;
  }

  #refuse(path: string, error: unknown): Parsed<T> {
    const problem = messageOf(error).replace(/\.$/, "");
    const warning = `Left out ${path}: ${problem}.`;
    if (!this.#warned.has(warning)) this.#warn(warning);
    this.#warned.add(warning);
    return { body: "", notes: [leftOut(path, problem)] };
  }
}

/** What people can type after a slash, and a model can copy. Throws if there is no such name in `parts`. */
export function nameOf({ namespace }: Place, parts: readonly string[]): string {
  const words = [...namespace ? [namespace] : [], ...parts].map((part) =>
    part.normalize().toLowerCase().replaceAll("/", ":").replace(/[^\p{L}\p{M}\p{N}_.:-]+/gu, "-")
      .replace(/^[^\p{L}\p{N}]+|-+$/gu, "")
  );
  if (words.every((word) => word && word.length <= 64)) return words.join(":");
  throw new Error("its name must be up to 64 letters, digits and hyphens");
}

/** A settings file holds many. */
function entryIn(path: string, name: string): string {
  return /\.jsonc?$/.test(path) ? `${path} (${name})` : path;
}

function leftOut(path: string, problem: string): Note {
  return { problem: `Left out, as ${problem}`, subject: path };
}

async function entriesOf({ kind, dialect }: Place, path: string, names: string[], text: string): Promise<Source[]> {
  const settings = await readSettings(path, text);
  const sourceOf = (names: string[], record: unknown, bodyKey: string): Source => {
    const { [bodyKey]: body, ...rest } = isRecord(record) ? record : {};
    return { names, header: Header.of(rest), body: typeof body === "string" ? body : "" };
  };
  if (dialect === "codex") return [sourceOf(names, settings, "developer_instructions")];
  const [entries, bodyKey] = kind === "agents" ? [settings.agent, "prompt"] : [settings.command, "template"];
  return Object.entries(isRecord(entries) ? entries : {}).map(([name, record]) => sourceOf([name], record, bodyKey));
}

function isMarkdown(path: string): boolean {
  return /\.mdc?$/i.test(path);
}

/** A Markdown file is read again. The `text` of an entry in OpenCode's settings may stand for files. */
function bodyOf(place: Place, path: string, text: string, denial: Denial): string {
  if (isMarkdown(path)) return split(textAt(permitted(place, path, denial))).body;
  if (place.dialect !== "opencode") return text;
  return text.replace(/\{file:([^}]+)\}/g, (reference, named) => {
    const file = locate(resolvePath(path, ".."), named);
    try {
      if (!exists({ path: file })) throw new Error("there is no such file");
      return textAt(permitted(place, file, denial)).trim();
    } catch (cause) {
      throw new Error(`${reference} cannot be read: ${messageOf(cause)}`, { cause });
    }
  });
}
