/** Ignore files as git reads them. The `ignore` package tries every rule on every path, too slow for a large tree. */

/** Whether a path is ignored. `name` is its last part. */
export type Ignores = (path: string, name: string, isFolder: boolean) => boolean;

export const NOTHING: Ignores = () => false;

const TOKEN = /(?<=^|\/)\*{2,}(?:\/|$)|\*+|\[[!^]?\]?(?:\\.|\[:\w+:\]|[^\]\\])*\]|\\?./gs;
const [STAR, ANY_FOLDERS] = ["[^/]*", "(?:.*/)?"];
/** No system has longer paths, and a much longer pattern cannot be compiled. */
const MAX_LINE_CHARS = 4096;
const CLASSES: Record<string, string> = {
  alnum: "a-zA-Z0-9",
  alpha: "a-zA-Z",
  digit: "0-9",
  lower: "a-z",
  upper: "A-Z",
  space: "\\s",
  xdigit: "0-9a-fA-F",
};

/** Lays the rules of an ignore file in `folder`, which ends in a slash, over those of the folders above. */
export function withRules(outer: Ignores, folder: string, text: string): Ignores {
  const rules = text.split(/\r?\n/).filter((line) => line.length <= MAX_LINE_CHARS).flatMap((line) => {
    const [, negated, body, slash] = line.match(/^(!?)(.*?)(\/?)(?<!\\) *$/s) ?? [];
    const glob = body?.replace(/^\*\*\/(?=[^/]+$)/, "");
    if (!glob || glob === "/" || line.startsWith("#")) return [];
    const anchored = glob.includes("/");
    return [{
      regex: toRegex(anchored ? glob.replace(/^\/?/, "/") : glob),
      ignores: !negated,
      foldersOnly: !!slash,
      anchored,
    }];
  }).reverse();
  // Most paths meet no rule, which two tests can tell however many rules there are.
  const [byName, byPath] = [false, true].map((anchored) => {
    const sources = rules.filter((rule) => rule.anchored === anchored).map(({ regex }) => regex.source);
    return sources.length ? new RegExp(sources.join("|"), "s") : undefined;
  });
  return (path, name, isFolder) => {
    const rule = (byName?.test(name) || byPath?.test(path.slice(folder.length - 1))) &&
      rules.find(({ regex, anchored, foldersOnly }) =>
        (isFolder || !foldersOnly) && regex.test(anchored ? path.slice(folder.length - 1) : name)
      );
    return rule ? rule.ignores : outer(path, name, isFolder);
  };
}

/** A malformed pattern matches nothing. */
function toRegex(glob: string): RegExp {
  const parts = Array.from(glob.matchAll(TOKEN), ({ 0: token, index: at }) => {
    if (token.endsWith("*/")) return ANY_FOLDERS;
    if (token[0] === "*") {
      return token.length > 1 && glob[at - 1] === "/" && at + token.length === glob.length ? ".+" : STAR;
    }
    if (token === "?") return "[^/]";
    if (token === "[" || token === "\\") return "(?!)";
    if (token[0] !== "[") return RegExp.escape(token.at(-1)!);
    const members = token.replace(/^\[!/, "[^").replace(/(?<=^\[\^?)\]/, "\\]");
    return `(?!/)${members.replace(/\[:(\w+):\]/g, (_, name) => CLASSES[name] ?? "")}`;
  });
  try {
    return new RegExp(`^${parts.map(withoutChoice).join("")}$`, "s");
  } catch {
    return /(?!)/;
  }
}

/** What lies between two stars is taken where it first fits. To try each place would multiply the work at each star. */
function withoutChoice(part: string, at: number, parts: readonly string[]): string {
  const next = part === STAR ? parts.indexOf(STAR, at + 1) : -1;
  if (next < 0) return part;
  const between = parts.slice(at + 1, next);
  return between.includes(ANY_FOLDERS) ? part : `(?:(?!${between.join("")})[^/])*`;
}
