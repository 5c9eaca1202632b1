import { messageOf, TenonError } from "tenon";

const TOKEN = /\\(?:[pPu]\{[\w=]*\}|k<\w*>|[xu][\da-fA-F]+|c[a-zA-Z]|\d+|.)|\[(?:\\.|[^\]\\])*\]|\{\d+(?:,\d*)?\}|./gsu;
/** The members of `\w` in ripgrep. */
const WORD = String.raw`\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}`;
const IN_EVERY_SCRIPT: Record<string, string> = {
  "\\w": `[${WORD}]`,
  "\\W": `[^${WORD}]`,
  "\\d": "\\p{Nd}",
  "\\D": "\\P{Nd}",
  "\\b": `(?:(?<=[${WORD}])(?![${WORD}])|(?<![${WORD}])(?=[${WORD}]))`,
  "\\B": `(?:(?<=[${WORD}])(?=[${WORD}])|(?<![${WORD}])(?![${WORD}]))`,
  // The edges of a word in ripgrep and git, and a needlessly escaped bracket elsewhere.
  "\\<": `(?:<|(?<![${WORD}])(?=[${WORD}]))`,
  "\\>": `(?:>|(?<=[${WORD}])(?![${WORD}]))`,
};

/**
 * A JavaScript regular expression for one line. It takes the leading `(?i)` of other dialects too, and as in ripgrep,
 * words and digits are those of every script.
 */
export function compile(pattern: string, ignoreCase: boolean): RegExp {
  const source = pattern.replace(/^\(\?i\)/, "").replace(/\\(?:[pPx]\{\w+\}|[pP][A-Z]|.)/gs, inJavaScript);
  const flags = ignoreCase || pattern.startsWith("(?i)") ? "is" : "s";
  const invalid = (why: string) => new TenonError("FS_INVALID_PATTERN", `${why}. Use JavaScript's syntax.`);
  if (/\[:[a-z]+:\]/.test(source)) throw invalid("POSIX classes such as [:alpha:] are not supported");
  const tokens = source.match(TOKEN) ?? [];
  if (tokens.some((token) => /^\[.+(&&|--|~~)\[/.test(token))) throw invalid("A class cannot hold another class");
  if (tokens.some((token) => token === "\n" || token === "\\n")) {
    throw new TenonError(
      "FS_INVALID_PATTERN",
      "A pattern is matched one line at a time, so it cannot hold a line break.",
    );
  }
  try {
    return new RegExp(source.replace(/\\./gs, withoutNeedlessEscape).replace(TOKEN, inUnicode), `${flags}u`);
  } catch {
    // The laxer syntax allows more, but it would read `\A` or `\p` as a plain letter.
    const foreign = source.match(/\\./gs)?.find((escape) =>
      /[a-z]/i.test(escape) && !/[bBcdDfknrsStuvwWx]/.test(escape)
    );
    if (foreign) throw invalid(`${foreign} is not supported in this pattern`);
    try {
      return new RegExp(source, flags);
    } catch (error) {
      throw invalid(messageOf(error));
    }
  }
}

/** ripgrep's `\x{e9}`, `\pL` and `\p{Greek}`. */
function inJavaScript(escape: string): string {
  const [, letter, name] = escape.match(/^\\([pPx])\{?(\w+)/) ?? [];
  if (!name) return escape;
  if (letter === "x") return `\\u{${name}}`;
  try {
    return new RegExp(`\\${letter}{Script=${name}}`, "u").source;
  } catch {
    return `\\${letter}{${name}}`;
  }
}

/** One token, in the strict syntax that knows Unicode. */
function inUnicode(token: string): string {
  if ("{}]".includes(token)) return `\\${token}`;
  if (token[0] !== "[" || token.length === 1) return IN_EVERY_SCRIPT[token] ?? token;

  const negation = token[1] === "^" ? "^" : "";
  const parts: string[] = token.slice(1 + negation.length, -1).match(/\\.|./gsu) ?? [];
  const isShorthand = (part?: string) => /^\\[wds]$/i.test(part ?? "");
  const members = parts.map((part, at) => {
    if (part === "^" || (part === "-" && (isShorthand(parts[at - 1]) || isShorthand(parts[at + 1])))) {
      return `\\${part}`;
    }
    if (part === "\\<" || part === "\\>") return part[1];
    if (part === "\\w" || part === "\\W") return part === "\\w" ? WORD : "";
    return isShorthand(part) ? IN_EVERY_SCRIPT[part] ?? part : part;
  }).join("");
  if (!parts.includes("\\W")) return `[${negation}${members}]`;
  // A class cannot hold another that is negated.
  return negation ? `(?:(?![${members}])[${WORD}])` : `(?:[^${WORD}]|[${members}])`;
}

/** Other dialects allow any punctuation to be escaped. */
function withoutNeedlessEscape(escape: string): string {
  return escape === "\\-" ? "\\x2d" : /[\w^$\\.*+?()[\]{}|/<>]/.test(escape[1]) ? escape : escape[1];
}

/** ASCII strings, one of which is in every line that matches: the longest of each alternative. None if unknown. */
export function literalsOf({ source }: RegExp): string[] {
  const alternatives = [[""]];
  let depth = 0;
  for (const [token] of source.matchAll(TOKEN)) {
    const runs = alternatives.at(-1)!;
    if (token === "(") depth++;
    else if (token === ")") depth--;
    if (depth === 0 && token === "|") alternatives.push([""]);
    else if (depth === 0 && /^(\\[^\w]|[^\\^$.*+?(){}[\]])$/.test(token) && /[ -~]$/.test(token)) {
      runs.push(runs.pop() + token.at(-1)!);
    } else runs.push(/^[*?{]/.test(token) ? runs.pop()!.slice(0, -1) : runs.pop()!, "");
  }
  const literals = alternatives.map((runs) => runs.reduce((a, b) => b.length > a.length ? b : a));
  return literals.includes("") ? [] : literals;
}
