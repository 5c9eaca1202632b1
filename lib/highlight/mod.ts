/** Code as spans, by the grammars of highlight.js. They are large, so both chats import this only when they need it. */
import hljs from "highlight.js/lib/common";
import dart from "highlight.js/lib/languages/dart";
import dockerfile from "highlight.js/lib/languages/dockerfile";
import elixir from "highlight.js/lib/languages/elixir";
import haskell from "highlight.js/lib/languages/haskell";
import powershell from "highlight.js/lib/languages/powershell";
import protobuf from "highlight.js/lib/languages/protobuf";
import scala from "highlight.js/lib/languages/scala";

for (const pair of Object.entries({ dart, dockerfile, elixir, haskell, powershell, protobuf, scala })) {
  hljs.registerLanguage(...pair);
}
hljs.registerAliases(["vue", "svelte", "htm"], { languageName: "xml" });

export type Kind = "comment" | "string" | "keyword" | "number" | "name" | "inserted" | "deleted";

export interface Span {
  text: string;
  kind?: Kind;
}

/** Some grammars take time by the square of a line's length, so longer code stays plain. */
const MAX = { chars: 50_000, line: 1000 };

/** By the first part of a scope of highlight.js. Any other scope has the kind of the one around it. */
const KINDS = new Map<string, Kind | undefined>([
  ...scopes("comment", "comment quote meta"),
  ...scopes("string", "string regexp code link"),
  ...scopes("keyword", "keyword doctag name selector-tag section bullet"),
  ...scopes("number", "number literal symbol variable template-variable"),
  ...scopes("name", "title type built_in attr attribute selector-class selector-id"),
  ...scopes("inserted", "addition"),
  ...scopes("deleted", "deletion"),
  ["subst", undefined],
]);
const ESCAPES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

/** The spans of each line. `language` is a name, the label of a Markdown fence, or the path of a file. */
export function highlight(code: string, language = ""): Span[][] {
  const lines = code.split("\n");
  const grammar = grammarOf(language);
  const isPlain = !grammar || code.length > MAX.chars || lines.some(({ length }) => length > MAX.line);
  if (isPlain) return lines.map((text) => [{ text }]);
  return spansOf(hljs.highlight(code, { language: grammar, ignoreIllegals: true }).value);
}

/** The spans of each line of a diff. The two sides of a hunk are read apart, since together they are no program. */
export function highlightDiff(lines: readonly { kind: string; text: string }[], path: string): Span[][] {
  const spans: Span[][] = lines.map(({ text }) => [{ text }]);
  const hunks: number[][] = [[]];
  lines.forEach(({ kind }, index) => kind === "hunk" ? hunks.push([]) : hunks.at(-1)!.push(index));
  let room = 4 * MAX.chars;
  for (const hunk of hunks) {
    for (const side of ["removed", "added"]) {
      const places = hunk.filter((index) => lines[index].kind === side || lines[index].kind === "same");
      const code = places.map((index) => lines[index].text).join("\n");
      room -= code.length;
      if (code && room > 0) highlight(code, path).forEach((line, at) => spans[places[at]] = line);
    }
  }
  return spans;
}

function grammarOf(language: string): string | undefined {
  const file = language.split(/[\\/]/).at(-1)!;
  const names = [file.split(".").at(-1)!, file.split(/[\s,:{]/)[0], language.split(/[\s,:{]/)[0]];
  const found = names.find((name) => hljs.getLanguage(name));
  // To highlight.js that is a session with prompts, and to a model a script.
  return found === "shell" ? "bash" : found;
}

/** highlight.js gives only HTML, of spans and five escapes. It is read back here, and never put in a page. */
function spansOf(html: string): Span[][] {
  const lines: Span[][] = [[]];
  const open: (Kind | undefined)[] = [];
  for (const [part, scope] of html.matchAll(/<span class="(?:hljs-)?([^" ]*)[^>]*>|<\/span>|\n|[^<\n]+/g)) {
    if (scope !== undefined) open.push(KINDS.has(scope) ? KINDS.get(scope) : open.at(-1));
    else if (part === "</span>") open.pop();
    else if (part === "\n") lines.push([]);
    else lines.at(-1)!.push({ text: part.replace(/&[#\w]+;/g, (escape) => ESCAPES[escape]), kind: open.at(-1) });
  }
  return lines;
}

function scopes(kind: Kind, names: string): [string, Kind][] {
  return names.split(" ").map((name) => [name, kind]);
}
