/** Turns what models write into the text of one async function. Every line keeps its number. */
import { type Literal, type Node, parse, type Program, type Token } from "acorn";
import { bindingsOf } from "./_imports.ts";
import { moduleNamed } from "./_modules.ts";
import { nodesIn, watchedCalls } from "./_watched_calls.ts";

/** The program has types, and `loadStripper` has not been awaited. Most have none, and the stripper is slow to load. */
export class NeedsStripper extends Error {}

type Statement = Program["body"][number];
type Edit = [start: number, end: number, text: string];

const FENCED = /^(\s*)(`{3,}|~{3,})[\w ]*(\r?\n[^]*)\2\s*$/;
/** `f<T>(x)` is also JavaScript, where it means two comparisons. */
const TYPE_ARGUMENTS = /[^=]>\s*[(`]/;
const FUNCTIONS = ["FunctionDeclaration", "FunctionExpression", "ArrowFunctionExpression"];

let stripper: typeof import("sucrase") | undefined;

export async function loadStripper(): Promise<void> {
  stripper ??= await import("sucrase");
}

/** The function takes `$watch` and `$watchEach`, which are shown what may be a new promise, and `$import`. */
export function toFunction(written: string): string {
  const { code, body, tokens } = read(written.replace(FENCED, "$1$3").replace(/^\ufeff?#!/, "//"));
  const edits: Edit[] = [];
  const closings: Edit[] = [];
  const replace = (start: number, end: number, text = "") =>
    edits.push([start, end, text + code.slice(start, end).replace(/[^\n]/g, "")]);
  const wrap = ({ start, end }: Node, before: string, after: string) =>
    edits.push([start, start, before], [end, end, after]);

  const textOf = ({ start, end }: Token) => code.slice(start, end);
  const lineOf = ({ start }: Node) => code.slice(0, start).split("\n").length;

  // Only a program that calls `require` gets one, since others take it as a sign that they run in Node.
  const callsRequire = tokens.some((token, at) => tokens[at + 1]?.type.label === "(" && textOf(token) === "require");
  let prologue = callsRequire ? "globalThis.require = (name) => $import(name);" : "";

  const functions = new Map<string, Node>();
  let exported: { name: string; node: Node } | undefined;
  for (const node of body) {
    if (node.type === "ImportDeclaration") {
      checkImport(node.source, lineOf(node));
      const isUsed = (name: string) => tokens.some((token) => textOf(token) === name && !holds(node, token));
      const bindings = bindingsOf(node, isUsed);
      // Imports are hoisted. Those at the top stay where they are, so that an error names their line.
      const isAtTop = body.every((other) => other.start > node.start || other.type === "ImportDeclaration");
      replace(node.start, node.end, isAtTop ? bindings : ";");
      if (!isAtTop) prologue += bindings;
    } else if ("source" in node && node.source) {
      throw syntaxError("A program has nobody to export to. Import the module instead.", lineOf(node));
    } else if (node.type === "ExportNamedDeclaration") {
      replace(node.start, node.declaration?.start ?? node.end, ";");
    } else if (node.type === "ExportDefaultDeclaration") {
      const { declaration } = node;
      const own = declaration.type === "FunctionDeclaration" && declaration.id?.name;
      const keywords = code.slice(node.start, declaration.start).replace(/(?<![\s(])[\s(]*$/, "");
      replace(node.start, node.start + keywords.length, own ? ";" : ";const $default =");
      replace(node.end, node.end, ";");
      exported = { name: own || (declaration.type === "Identifier" ? declaration.name : "$default"), node };
    }
    for (const name of functionsIn(node)) functions.set(name, node);
  }

  const isUnused = (name: string) =>
    tokens.every((token, index) =>
      textOf(token) !== name || tokens[index - 1]?.type.label === "." ||
      [functions.get(name), exported?.node].some((node) => node && holds(node, token))
    );
  const roots = body.every((node) => node.type === "ImportDeclaration" || functionsIn(node).length)
    ? [...functions.keys()].filter(isUnused)
    : [];
  const name = exported?.name ?? (functions.has("main") ? "main" : roots.length === 1 && roots[0]);
  const entry = name && (!functions.has(name) || isUnused(name)) && name;

  // Function declarations are hoisted, so the result may come before them.
  const last = entry ? undefined : body.findLast((node) => node.type !== "EmptyStatement" && !isHoisted(node));
  const value = last?.type === "ExpressionStatement" ? last.expression : undefined;
  if (value) replace(last!.start, last!.start, ";return ");
  if (value && FUNCTIONS.includes(value.type)) wrap(value, "(", ")(tools)");
  const nodes = nodesIn(body);
  for (const { node, isList, isDropped } of watchedCalls(body, nodes)) {
    if (node === value && !isList) continue;
    // These go inside any other edit at the same place.
    edits.push([node.start, node.start, isList ? " $watchEach(" : " $watch("]);
    closings.push([node.end, node.end, isDropped && node !== value ? ", true)" : ")"]);
  }

  const dynamicImports = nodes.filter(({ type }) => type === "ImportExpression");
  for (const { start } of dynamicImports) replace(start, start + "import".length, "$import.later");

  let result = "";
  let done = 0;
  for (const [start, end, text] of [...closings, ...edits].sort((a, b) => a[0] - b[0])) {
    result += code.slice(done, start) + text;
    done = end;
  }
  const call = entry ? `;return typeof ${entry} === "function" ? ${entry}(tools) : ${entry}` : "";
  return `(async function ($watch, $watchEach, $import) {${prologue}${result}${code.slice(done)}\n${call}})`;
}

/** Parses `text` as JavaScript, or else as TypeScript. */
function read(text: string): { code: string; body: Statement[]; tokens: Token[] } {
  const parsed = (code: string) => {
    const tokens: Token[] = [];
    const { body } = parse(code, {
      ecmaVersion: "latest",
      allowAwaitOutsideFunction: true,
      allowReturnOutsideFunction: true,
      allowImportExportEverywhere: true,
      onToken: tokens,
    });
    return { code, body, tokens };
  };
  try {
    if (!TYPE_ARGUMENTS.test(text)) return parsed(text);
  } catch {
    // The stripper's verdict is the one to report: to this parser, the first type is an error.
  }
  if (!stripper) throw new NeedsStripper();
  try {
    const options = { disableESTransforms: true, keepUnusedImports: true };
    return parsed(stripper.transform(text, { transforms: ["typescript"], ...options }).code);
  } catch (error) {
    const { message, loc } = error as Error & { loc?: { line: number } };
    throw syntaxError(message.replace(/ \(\d+:\d+\)$/, ""), loc?.line);
  }
}

function functionsIn(node: Statement): string[] {
  const inner = "declaration" in node ? node.declaration : node;
  if (inner?.type === "FunctionDeclaration") return inner.id ? [inner.id.name] : [];
  if (inner?.type !== "VariableDeclaration") return [];
  return inner.declarations.flatMap(({ id, init }) =>
    id.type === "Identifier" && init && FUNCTIONS.includes(init.type) ? [id.name] : []
  );
}

function isHoisted(node: Statement): boolean {
  const inner = "declaration" in node ? node.declaration : node;
  return !inner || inner.type === "FunctionDeclaration" || inner.type === "ImportDeclaration";
}

function holds(node: Node, token: Token): boolean {
  return node.start <= token.start && token.end <= node.end;
}

/** Before anything has run. */
function checkImport(source: Literal, line: number): void {
  try {
    moduleNamed(String(source.value));
  } catch (error) {
    throw syntaxError((error as Error).message, line);
  }
}

function syntaxError(message: string, line?: number): SyntaxError {
  return Object.assign(new SyntaxError(message), { line });
}
