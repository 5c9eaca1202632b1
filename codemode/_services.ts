/** All that a program can ask of its thread without going through `tools`: functions from text to text, with no effects. */
import { scriptText } from "../lib/bundle/mod.ts";
import { clone } from "./_guest_clone.ts";
import { format } from "./_guest_format.ts";
import { fromAsync, library } from "./_guest_library.ts";
import { locale } from "./_guest_locale.ts";
import { modules } from "./_guest_modules.ts";
import { promises } from "./_guest_promises.ts";
import { repairs } from "./_guest_repairs.ts";
import { web } from "./_guest_web.ts";
import { intl, toLocale, untagging } from "./_locale.ts";
import { moduleNamed, PACKAGES } from "./_modules.ts";
import { encode, hash, hashes, path } from "./_node.ts";

type Service = (...args: string[]) => string | undefined;

const GUEST_PARTS = new Map(
  Object.entries({ clone, format, fromAsync, library, locale, modules, promises, repairs, web }),
);
const URL_PARTS = "href origin protocol username password host hostname port pathname search hash".split(" ");
const SEPARATOR = "\x01";
/** The thread's heap has no cap of its own, so what it takes from a program has. */
const MAX_CUT_LENGTH = 2 ** 22;
const MAX_JSON_LENGTH = 2 ** 26;

const packageTexts = new Map<string, string>();

export const SERVICES = new Map<string, Service>(Object.entries({
  "source": (name: string) => `"use strict"; (${GUEST_PARTS.get(name)})`,
  "Symbol.split": cutting((text, pattern) => hasGroups(pattern) ? undefined : text.split(pattern)),
  "Symbol.match": cutting((text, pattern) => {
    const found: string[] = text.match(pattern) ?? [];
    // Against the standard, V8 also finds empty matches inside a surrogate pair.
    return /[uv]/.test(pattern.flags) && found.includes("") ? undefined : found;
  }),
  moduleNamed,
  "package": (name: string) => packageTexts.getOrInsertComputed(name, () => scriptText(PACKAGES.get(name)!)),
  "path": json(path),
  "hash": json(hash),
  "encode": json(encode),
  "hashes": json(hashes),
  "uuid": () => crypto.randomUUID(),
  "seed": () => {
    const [a, b, c, d] = crypto.getRandomValues(new Int32Array(4));
    return JSON.stringify({ a, b, c, d });
  },
  "parseDate": (text: string) => String(Date.parse(text)),
  "showDate": (method: string, time: string) => new Date(Number(time))[method as "toString"](),
  "localDate": (parts: string) => String(new Date(...numbersIn(parts)).getTime()),
  "setDate": (part: string, time: string, parts: string) =>
    String(new Date(Number(time))[`set${part as "Hours"}`](...numbersIn(parts))),
  "intl": json(untagging(intl)),
  "toLocale": json(untagging(toLocale)),
  "encoding": json((label: string) => new TextDecoder(label).encoding),
  "atob": json(atob),
  "btoa": json(btoa),
  "decode": json((bytes: number[], encoding: string, options: TextDecoderOptions) =>
    new TextDecoder(encoding, options).decode(Uint8Array.from(bytes))
  ),
  "url": json((href: string, base: string | null, changes: Record<string, string>) => {
    const url = new URL(href, base ?? undefined);
    for (const part of URL_PARTS) if (Object.hasOwn(changes, part)) Reflect.set(url, part, changes[part]);
    return Object.fromEntries(URL_PARTS.map((part) => [part, Reflect.get(url, part)]));
  }),
  "query": json((init: string, method: string, ...args: string[]) => {
    const query = new URLSearchParams(init);
    if (!Object.hasOwn(URLSearchParams.prototype, method)) throw new TypeError("No such method.");
    const result = Reflect.get(query, method).apply(query, args);
    return { query: String(query), changed: result === undefined, result: result?.next ? [...result] : result };
  }),
}));

function numbersIn(list: string): [number, number] {
  return list.split(",").map(Number) as [number, number];
}

/** Arguments and result travel as JSON, which carries any string unharmed. */
function json(service: (...args: never[]) => unknown): Service {
  return (args) => {
    if (args.length > MAX_JSON_LENGTH) throw new RangeError("The input is too long. Work on it in pieces.");
    return JSON.stringify(service(...JSON.parse(args) as never[]));
  };
}

/**
 * Gives each piece with a separator before it. Wherever the result could differ from QuickJS's own, as for a text that
 * did not cross whole, it gives nothing, and QuickJS does the work.
 */
function cutting(cut: (text: string, pattern: RegExp) => string[] | undefined): Service {
  return (details, text) => {
    const [source, flags, length] = JSON.parse(details);
    // A NUL ends a string on its way here, and a lone surrogate arrives as U+FFFD.
    if (text.length !== length || length > MAX_CUT_LENGTH || text.includes("\ufffd") || text.includes(SEPARATOR)) {
      return;
    }
    const pieces = cut(text, new RegExp(source, flags));
    const joined = pieces && (pieces.length ? SEPARATOR + pieces.join(SEPARATOR) : "");
    return joined?.isWellFormed() ? joined : undefined;
  };
}

/** `split` adds what groups capture, which may be `undefined`, or longer than the text. */
function hasGroups({ source, flags }: RegExp): boolean {
  return source.includes("(") && new RegExp(`|${source}`, flags).exec("")!.length > 1;
}
