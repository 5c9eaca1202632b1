/**
 * Globs as git reads them. Patterns and names come from cloned repositories, and a library's regular expression takes
 * minutes over a few stars, so these have no choice to go back on.
 */

/** No system has longer paths, and a much longer pattern cannot be compiled. */
export const MAX_GLOB_CHARS = 4096;
/** Of all its choices together, each of which is compiled. */
const MAX_EXPANDED_CHARS = 65_536;

const TOKEN = /(?<=^|\/)\*{2,}(?:\/|$)|\*+|\[[!^]?\]?(?:\\.|\[:\w+:\]|[^\]\\])*\]|\\?./gs;
const [STAR, ANY_FOLDERS, NEVER] = ["*", "**/", "(?!)"];
const CLASSES: Record<string, string> = {
  alnum: "a-zA-Z0-9",
  alpha: "a-zA-Z",
  blank: " \\t",
  digit: "0-9",
  lower: "a-z",
  punct: "!-/:-@[-`{-~",
  upper: "A-Z",
  space: "\\s",
  xdigit: "0-9a-fA-F",
};

/** A line of an ignore file. A malformed one matches nothing. */
export function ignoreRegex(glob: string): RegExp {
  return compile(glob, classOf);
}

/**
 * A glob as people write it elsewhere: it may have braces, and brackets also stand for themselves, as in
 * `app/[...slug]`. It throws for what it could only get wrong.
 */
export function globMatcher(glob: string): (path: string) => boolean {
  const choices = withoutBraces(glob);
  if (choices.some(({ length }) => length > MAX_GLOB_CHARS)) throw new Error("it is longer than any path");
  if (hasGroup(glob)) throw new Error("a pattern cannot have a group such as @(a|b); write {a,b}");
  const regexes = choices.map((each) => compile(each, classOrItself));
  return (path) => regexes.some((regex) => regex.test(path));
}

/** Whether it has one of bash's extended patterns. Brackets alone are none, since folders such as `(auth)` are common. */
function hasGroup(glob: string): boolean {
  return /(?<!\\)(?:!\(|\([^()|]*\|)/.test(glob);
}

/** One glob for each way to choose in the braces. */
export function withoutBraces(glob: string): string[] {
  if (glob.length > MAX_EXPANDED_CHARS) throw new Error("it is too long; split it");
  const ranged = glob.replace(/(?<!\\)\{(\w)\.\.(\w)\}/g, "[$1-$2]");
  if (/(?<!\\)\{\d+\.\.\d+\}/.test(ranged)) throw new Error("a range in braces has single digits; list the numbers");
  let globs = [ranged];
  while (true) {
    const expanded = new Set(globs.flatMap(choicesOf));
    const length = expanded.values().reduce((sum, each) => sum + each.length, 0);
    if (length > MAX_EXPANDED_CHARS) throw new Error("its braces hold too many choices; split it");
    if (globs.every((each) => expanded.has(each))) return globs;
    globs = [...expanded];
  }
}

/** Opens the first of the innermost braces. */
function choicesOf(glob: string): string[] {
  const braces = /(?<!\\)\{([^{},]*,[^{}]*)\}/.exec(glob);
  if (!braces) return [glob];
  const [before, after] = [glob.slice(0, braces.index), glob.slice(braces.index + braces[0].length)];
  return braces[1].split(",").map((choice) => before + choice + after);
}

function compile(glob: string, sourceOfBrackets: (token: string) => string): RegExp {
  const parts = Array.from(glob.matchAll(TOKEN), ({ 0: token, index: at }) => {
    if (token.endsWith("*/")) return ANY_FOLDERS;
    if (token[0] === "*") return token.length > 1 && /^\/?\*+$/.test(glob.slice(Math.max(at - 1, 0))) ? ".+" : STAR;
    if (token === "?") return "[^/]";
    if (token === "\\") return NEVER;
    return token[0] === "[" ? sourceOfBrackets(token) : RegExp.escape(token.at(-1)!);
  });
  const runs = splitAt(ANY_FOLDERS, parts).map((run) => {
    const pieces = splitAt(STAR, run).map((piece) => piece.join(""));
    return joinAtFirstFit(pieces, "[^/]");
  });
  return new RegExp(`^${joinAtFirstFit(runs, "[^/]*/")}$`, "s");
}

/**
 * Lets any number of `step` come between the pieces. Each but the last is taken where it first fits: to try every
 * place would multiply the work at each star.
 */
function joinAtFirstFit([first, ...rest]: string[], step: string): string {
  const skips = rest.map((piece, at) => at === rest.length - 1 ? `(?:${step})*` : `(?:(?!${piece})${step})*`);
  return first + rest.map((piece, at) => skips[at] + piece).join("");
}

function splitAt(separator: string, parts: readonly string[]): string[][] {
  const groups: string[][] = [[]];
  for (const part of parts) {
    if (part === separator) groups.push([]);
    else groups.at(-1)!.push(part);
  }
  return groups;
}

function classOf(token: string): string {
  const members = token.replace(/^\[!/, "[^").replace(/(?<=^\[\^?)\]/, "\\]");
  try {
    return `(?!/)${new RegExp(members.replace(/\[:(\w+):\]/g, (_, name) => CLASSES[name] ?? "")).source}`;
  } catch {
    return NEVER;
  }
}

function classOrItself(token: string): string {
  const itself = RegExp.escape(token);
  return `(?:${itself}|(?!${itself})${classOf(token)})`;
}
