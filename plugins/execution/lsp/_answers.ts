/** The protocol's several shapes for each answer, made one, with paths for URIs and positions that count from 1. */

export interface Place {
  /** Relative inside the workspace, else absolute. What is no file stays a URI. */
  path: string;
  line: number;
  character: number;
}

export type Answer =
  | { kind: "locations"; locations: Place[]; resolvedWorkspaceUri: string }
  | { kind: "hover"; hover: string | null }
  | { kind: "diagnostics"; diagnostics: (Place & { severity: string; message: string })[] };

export interface Range {
  start: { line: number; character: number };
}
export type Location = { uri: string; range: Range } | { targetUri: string; targetSelectionRange: Range };
export type Hover = { contents: Markup | Markup[] } | null;
type Markup = string | { value: string };
export interface Diagnostic {
  range: Range;
  severity?: number;
  message: string;
}

const SEVERITIES = ["error", "warning", "information", "hint"];

export function locations(found: Location | Location[] | null, root: string): Answer {
  const places = [found ?? []].flat().map((each) =>
    "uri" in each ? place(each.uri, each.range, root) : place(each.targetUri, each.targetSelectionRange, root)
  );
  return { kind: "locations", locations: places.sort(byPosition), resolvedWorkspaceUri: uriOf(root) };
}

export function hover(found: Hover): Answer {
  const parts = [found?.contents ?? []].flat().map((part) => typeof part === "string" ? part : part.value);
  return { kind: "hover", hover: parts.join("\n\n").trim() || null };
}

export function diagnostics(found: Diagnostic[], uri: string, root: string): Answer {
  const items = found.map(({ range, severity = 1, message }) => ({
    ...place(uri, range, root),
    severity: SEVERITIES[severity - 1],
    message,
  }));
  return { kind: "diagnostics", diagnostics: items.sort(byPosition) };
}

export function uriOf(path: string): string {
  return `file://${path.replace(/^\/?/, "/").split("/").map(encodeURIComponent).join("/")}`;
}

export function pathOf(uri: string): string {
  return uri.startsWith("file:") ? decodeURIComponent(new URL(uri).pathname).replace(/^\/(?=[a-z]:)/i, "") : uri;
}

function place(uri: string, { start }: Range, root: string): Place {
  const path = pathOf(uri);
  const relative = path.startsWith(`${root}/`) ? path.slice(root.length + 1) : path;
  return { path: relative, line: start.line + 1, character: start.character + 1 };
}

function byPosition(a: Place, b: Place): number {
  return a.path === b.path ? a.line - b.line || a.character - b.character : a.path < b.path ? -1 : 1;
}
