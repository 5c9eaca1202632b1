/** A package and what it asks for, in words for the person who decides. */
import { inert } from "tenon";
import type { Ask, Installed } from "./_store.ts";

/** By kind: with a value, and for the whole kind. */
const WORDS: Record<string, { some?: string; all?: string }> = {
  "code": { all: "run its code confined: add tools, commands and prompts, and see and steer your conversations" },
  "texts": { all: "instruct the model, and run commands in the sandbox, through its skills, commands and agents" },
  "read": { some: "read", all: "read every file of yours" },
  "write": { some: "write", all: "write every file of yours" },
  "net": { some: "connect to", all: "connect to any host" },
  "env": { some: "see the variable", all: "see every environment variable, your keys included" },
  "required": { some: "keep Tenon from starting unless you set the variable" },
  "run": { some: "start the program", all: "start any program" },
  "services": { some: "use, with Tenon's own rights, the service" },
  "memoryMb": { some: "use this many MiB of memory:" },
  "busyMs": { some: "compute for this many ms without a pause:" },
  "inherit": { all: "run its code unconfined, with all your rights" },
  "!env": { some: "be handed, past its permissions, the variable" },
  "outside": { some: "load code that is not in the package, and so not pinned:" },
  "change": { some: "change a row that is not its own," },
  "id": { some: "take an id that means something to Tenon:" },
  "isolate": { some: "put other services in the place of Tenon's, for its row" },
  "built-in": { some: "mount the built-in" },
  "hook": { some: "run a hook outside the sandbox, on" },
  "server": { some: "start an MCP server outside the sandbox," },
  "server file": { some: "hand an MCP server the file" },
  "remote server": { some: "send tool calls to the MCP server" },
};

/** The asks under two headings, the ordinary ones first. `verb` begins each, as in "It asks to". */
export function describeAsks(asks: readonly Ask[], verb: string): string {
  const listed = (needsInherit: boolean) => asks.filter((ask) => ask.needsInherit === needsInherit).map(sentenceOf);
  return section(`${verb}:`, listed(false)) + section(`${verb}, which takes --inherit:`, listed(true));
}

/** One line that says which package this is. */
export function titleOf({ name, version, source, plugin, revision }: Installed): string {
  const commit = revision && !revision.includes(" ") ? ` at ${revision.slice(0, 12)}` : "";
  const from = withoutSecrets(`${plugin ? `the marketplace ${source}` : source}${commit}`);
  return oneInertLine(`${name}${version ? ` ${version.slice(0, 40)}` : ""}, from ${from}`);
}

export function section(heading: string, items: readonly string[]): string {
  return items.length ? `${heading}\n${items.map((item) => `  - ${oneInertLine(item)}\n`).join("")}` : "";
}

/** Nothing is cut, and nothing that a package wrote can pass for a line of Tenon's or push one off the screen. */
export function oneInertLine(text: string): string {
  return inert(text).replace(/[\n\u2028\u2029]/g, "␊").replace(/\s{2,}/g, " ");
}

export function sentenceOf({ kind, value }: Ask): string {
  const { some = kind, all = kind } = WORDS[kind] ?? {};
  if (value === undefined || (kind === "env" && value === "*")) return all;
  if (kind === "env" && value.endsWith("*")) return `see every variable that starts with ${value.slice(0, -1)}`;
  if (kind !== "read" && kind !== "write") return `${some} ${value}`;
  if (value === "$CWD") return `${some} all of the folder that you start Tenon in`;
  return `${some} ${value.replace(/^\$CWD\/(.*)/s, "$1, in the folder that you start Tenon in")}`;
}

/** Text that may name a source, less the password or token in any URL. */
export function withoutSecrets(text: string): string {
  return text.replace(/(?<=\bhttps?:\/\/)[^/\s]+@/gi, "");
}
