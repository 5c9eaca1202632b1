import { messageOf, TenonError } from "tenon";

const TOKEN = /\\(?:[pPu]\{[\w=]*\}|k<\w*>|[xu][\da-fA-F]+|c[a-zA-Z]|\d+|.)|\[(?:\\.|[^\]\\])*\]|\{\d+(?:,\d*)?\}|./gsu;

/** A JavaScript regular expression for one line. It takes the leading `(?i)` of other dialects too. */
export function compile(pattern: string, ignoreCase: boolean): RegExp {
  const source = pattern.replace(/^\(\?i\)/, "");
  const flags = ignoreCase || source !== pattern ? "is" : "s";
  const invalid = (why: string) => new TenonError("FS_INVALID_PATTERN", `${why}. Use JavaScript's syntax.`);
  if (/\[:[a-z]+:\]/.test(source)) throw invalid("POSIX classes such as [:alpha:] are not supported");
  if (source.match(TOKEN)?.some((token) => token === "\n" || token === "\\n")) {
    throw new TenonError(
      "FS_INVALID_PATTERN",
      "A pattern is matched one line at a time, so it cannot hold a line break.",
    );
  }
  try {
    return new RegExp(source.replace(/\\./gs, withoutNeedlessEscape), `${flags}u`);
  } catch {
    // The laxer syntax allows a bare `{`, but it would read `\A` or `\p` as a plain letter.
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

/** Other dialects allow any punctuation to be escaped. */
function withoutNeedlessEscape(escape: string): string {
  return escape === "\\-" ? "\\x2d" : /[\w^$\\.*+?()[\]{}|/]/.test(escape[1]) ? escape : escape[1];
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
