/** `store`: JSON that lasts between a session's programs. It is the fold of the log's `code/stored` events. */
import { type Json, TenonError } from "tenon";
import { byteLength } from "../lib/text/mod.ts";
import { projection, type Session } from "../plugins/core/sessions/mod.ts";

/** The member of `tools` that the program's half calls. */
export const SAVE = "$store";

/** Of all keys and values together, as JSON. Each program that uses the store is handed all of it. */
const MAX_BYTES = 2 ** 20;
const FULL = "The store would hold over 1 MiB. Delete some keys, or keep large data in files.";

/** Each value as JSON text. Among changes, `null` is a key that was deleted. */
type Texts = Map<string, string>;
type Changes = [key: string, text: string | null][];

const storeOf = projection((): Texts => new Map(), (texts, { type, data }) => {
  if (type !== "code/stored") return texts;
  for (const key of data.deleted) texts.delete(key);
  for (const [key, value] of data.set) texts.set(key, JSON.stringify(value));
  return texts;
});

/** The host's half. It holds a program's changes back until the program has succeeded. */
export class Store {
  #session: Session;
  #changes = new Map<string, string | null>();

  constructor(session: Session) {
    this.#session = session;
  }

  get prelude(): string {
    return `(${store})(tools.${SAVE}, ...${JSON.stringify([[...storeOf(this.#session)], MAX_BYTES, FULL])})`;
  }

  note(changes: Changes): void {
    for (const [key, text] of changes) this.#changes.set(String(key), text);
  }

  /** Returns a warning if the log did not take a value as it was given. */
  commit(): string | undefined {
    const before = storeOf(this.#session);
    const changes = [...this.#changes].filter(([key, text]) => text !== (before.get(key) ?? null));
    if (changes.length === 0) return undefined;
    // The program's half counts too, but it can be tampered with, and other programs may have run meanwhile.
    const after = [...new Map<string, string | null>([...before, ...changes])];
    const bytes = after.reduce((sum, [key, text]) => text === null ? sum : sum + byteLength(key + text), 0);
    if (bytes > MAX_BYTES) throw new TenonError("PROGRAM_OUTPUT_LIMIT", `${FULL} None of its changes were kept.`);

    const set = changes.flatMap(([key, text]): [string, Json][] => text === null ? [] : [[key, JSON.parse(text)]]);
    const deleted = changes.flatMap(([key, text]) => text === null ? [key] : []);
    const logged = this.#session.append("code/stored", { set, deleted }).data.set;
    const masked = logged.filter((entry, index) => JSON.stringify(entry) !== JSON.stringify(set[index]));
    if (masked.length === 0) return undefined;
    return `The store keeps no secrets, so they are masked in ${masked.map(([key]) => `"${key}"`).join(", ")}.`;
  }
}

/**
 * The program's half. It is sent in as its own text, so it must stand alone. It works on a copy, and so needs no
 * `await`; the function that it returns hands the changes over once the program has nothing else to wait for.
 */
function store(
  save: (request: { changes: Changes }) => Promise<unknown>,
  entries: [string, string][],
  maxBytes: number,
  full: string,
): () => boolean {
  const texts: Texts = new Map(entries);
  const changed = new Set<string>();
  const sizeOf = (key: string, text = texts.get(key)) =>
    text === undefined ? 0 : unescape(encodeURIComponent(key + text)).length;
  let bytes: number | undefined;

  function checked(key: unknown): string {
    if (typeof key === "string") return key;
    throw new TypeError(`A key of the store is a string, not ${key === null ? null : typeof key}.`);
  }

  function plainOnly(this: Record<string, unknown>, key: string, value: unknown): unknown {
    // `value` is what `toJSON` has made of it.
    const given = this[key];
    const isLeftOut = given === undefined && key !== "" && !Array.isArray(this);
    const isPlain = ![Map, Set, RegExp, Error, Date].some((kind) => given instanceof kind) &&
      (["object", "string", "boolean"].includes(typeof value) || Number.isFinite(value) || isLeftOut);
    if (isPlain) return typeof value === "string" ? value.toWellFormed() : value;
    throw new TypeError(`The store takes plain JSON, but ${key ? `"${key}"` : "the value"} is ${String(given)}.`);
  }

  function put(key: string, text?: string): void {
    bytes ??= entries.reduce((sum, [key]) => sum + sizeOf(key), 0);
    const after = bytes - sizeOf(key) + (text === undefined ? 0 : sizeOf(key, text));
    if (after > maxBytes) throw new RangeError(full);
    bytes = after;
    changed.add(key);
    if (text === undefined) texts.delete(key);
    else texts.set(key, text);
  }

  Object.assign(globalThis, {
    store: {
      get: (key: string) => texts.has(checked(key)) ? JSON.parse(texts.get(key)!) : undefined,
      set: (key: string, value: unknown) => put(checked(key), JSON.stringify(value, plainOnly)),
      delete(key: string): boolean {
        const had = texts.has(checked(key));
        put(key);
        return had;
      },
      keys: () => [...texts.keys()],
    },
  });

  return () => {
    if (changed.size === 0) return false;
    save({ changes: [...changed].map((key) => [key, texts.get(key) ?? null]) }).then(() => {});
    changed.clear();
    return true;
  };
}
