/** YAML as values, and back. */
import { messageOf, TenonError } from "tenon";
import {
  type CollectionTag,
  isNode,
  LineCounter,
  parseDocument,
  type ScalarTag,
  stringify as write,
  YAMLSeq,
} from "yaml";
import { EnvTag } from "./env_tag.ts";

export interface Parsed {
  value: unknown;
  /** The line of the node at `path`, or of its nearest ancestor. */
  lineOf(path: readonly PropertyKey[]): number;
}

const envName: ScalarTag = {
  tag: "!env",
  identify: (value) => value instanceof EnvTag,
  resolve: (name) => new EnvTag(name),
  stringify({ value }) {
    const { name, fallback } = value as EnvTag;
    return fallback === undefined ? name : `[${name}, ${JSON.stringify(fallback)}]`;
  },
};

const envWithDefault: CollectionTag = {
  tag: "!env",
  collection: "seq",
  resolve(list, onError) {
    const [name, fallback, ...rest] = (list as YAMLSeq).toJSON();
    if (typeof name !== "string" || typeof fallback === "object" || rest.length) onError("Write !env [NAME, default]");
    return new EnvTag(String(name), fallback as string);
  },
};

/** What is hard to see in a line, or easy to paste with it. */
const SLIPS: [RegExp, string][] = [
  [/^ *\t/, "is indented with a tab, where YAML takes only spaces"],
  [/^```/, "is a Markdown fence; delete it"],
  [/[\u00a0\u3000]/, "holds a no-break or full-width space"],
  [/：/, 'holds a full-width "："'],
  [/，/, 'holds a full-width "，"'],
];

/** Errors give a position and never quote the text, which may hold secrets. */
export function parse(text: string, file: string): Parsed {
  const lineCounter = new LineCounter();
  const options = { lineCounter, prettyErrors: false, resolveKnownTags: false, customTags: [envName, envWithDefault] };
  const document = parseDocument(text.replace(/\r(?!\n)/g, "\n"), options);
  const [problem] = [...document.errors, ...document.warnings];
  if (document.errors.some(({ code }) => code === "RESOURCE_EXHAUSTION")) throw tooDeep(file);
  if (problem) {
    const { line } = lineCounter.linePos(problem.pos[0]);
    const start = lineCounter.lineStarts[line - 1];
    const cause = SLIPS.find(([pattern]) => pattern.test(text.slice(start).split(/[\r\n]/, 1)[0]))?.[1];
    const hint = problem.code === "TAG_RESOLVE_FAILED" ? "; the only tag is !env" : cause ? `; the line ${cause}` : "";
    throw new TenonError("INVALID_CONFIG", `${file}:${line}: invalid YAML: ${problem.message}${hint}.`);
  }
  const lineOf = (path: readonly PropertyKey[]): number => {
    const node = document.getIn(path, true);
    if (isNode(node) && node.range) return lineCounter.linePos(node.range[0]).line;
    return path.length ? lineOf(path.slice(0, -1)) : 1;
  };
  try {
    const value = document.toJS();
    JSON.stringify(value); // Throws on a cycle.
    return { value, lineOf };
  } catch (cause) {
    if (cause instanceof RangeError || cause instanceof TypeError) throw tooDeep(file);
    throw new TenonError("INVALID_CONFIG", `${file}: invalid YAML: ${messageOf(cause)}.`, { cause });
  }
}

function tooDeep(file: string): TenonError {
  return new TenonError("INVALID_CONFIG", `${file}: it is nested too deeply, or an alias holds itself.`);
}

export function stringify(value: unknown): string {
  return write(value, { customTags: [envName], lineWidth: 0, aliasDuplicateObjects: false });
}
