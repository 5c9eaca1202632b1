/** How a program's end reads, to the model and to a person. */
import { type Json, TenonError } from "tenon";
import { clip, oneLine } from "../lib/text/mod.ts";
import type { Execution } from "../plugins/core/tools/mod.ts";
import type { Dispatch, ProgramFailure } from "./mod.ts";

/** The value of `run_code`. */
export interface ProgramOutput {
  logs: readonly string[];
  value?: Json;
  warnings?: readonly string[];
}

/** What the bridge saw of a program. */
export interface Trace {
  /** The tools that it could call. */
  names: readonly string[];
  /** The keys of each called tool's value. */
  shapes: Map<string, string[]>;
  /** The calls that reached the body of a tool with side effects. */
  effects: (Dispatch & { error?: { code: string; message: string }; rolledBack?: boolean })[];
  /** The files that are not as it found them, in words. Absent where that is not known. */
  changed?: string;
}

const LISTED_EFFECTS = 20;
/** The errors of a call that was stopped, or whose result was refused, after it had begun. */
const UNCERTAIN = /^(ABORTED|TOOL_TIMEOUT|TOOL_BLOCKED|OUTPUT_TOO_LARGE|INVALID_DECISION|NOT_JSON|CONNECTION_LOST)$/;
const LOGS_HEADING = "\nLogs:\n";
const FILES = "Use tools.read, tools.write, tools.glob or tools.bash.";
const INSTEAD = new Map([
  ["require", "Use import."],
  ...["args", "stdin"].map((name) => [name, "Only a program that tenon code runs has it."] as const),
  ["path", 'Write: import path from "node:path".'],
  ["Papa", 'Write: import Papa from "papaparse".'],
  ...["YAML", "yaml"].map((name) => [name, `Write: import ${name} from "yaml".`] as const),
  ["fetch", "Programs have no network of their own. Use tools.web_fetch({ url })."],
  ["Buffer", "Use TextEncoder, TextDecoder, atob or btoa."],
  ["setInterval", "Use a loop that awaits a setTimeout."],
  ["print", "Use console.log."],
  ["module", "Write the statements at the top level, and return the result."],
  ["process", `Under tenon code, use args and await stdin(), and throw to fail. Otherwise: ${FILES}`],
  ...["Deno", "Bun", "fs", "__dirname"].map((name) => [name, FILES] as const),
]);

/** The logs, then the value: a string as it is, anything else as JSON. */
export function renderOutput({ logs, value, warnings = [] }: ProgramOutput): string {
  const shown = value === undefined ? [] : [typeof value === "string" ? value : JSON.stringify(value)];
  return [...logs, ...shown, ...warnings.map((warning) => `Warning: ${warning}`)].join("\n");
}

/** The error of a failed program: what went wrong and where, what had already been done, and what it logged. */
export function failureOf(
  exec: Execution,
  code: string,
  { kind, message, line }: ProgramFailure,
  { logs, warnings = [] }: ProgramOutput,
  { names, shapes, effects, changed }: Trace,
): TenonError {
  const missing = message.match(/^ReferenceError: '(\w+)' is not defined/)?.[1] ?? "";
  const instead = names.includes(missing) ? `Use tools.${missing}.` : INSTEAD.get(missing);
  const values = [...shapes].map(([name, keys]) => `${name} {${keys.join(", ")}}`).join("; ");
  const problem = [
    `${line ? `Line ${line}: ` : ""}${clip(message, 10_000)}${instead ? `. ${instead}` : ""}`,
    // A parser often notices on the next line what is missing from this one.
    ...line ? quote(code, kind === "syntax" ? [line - 1, line] : [line]) : [],
    // The commonest slip of all is to take a tool's value for a string or a list.
    ...values && message.startsWith("TypeError") ? [`Tools resolved to: ${oneLine(values, 1000)}`] : [],
    ...warnings.map((warning) => `Warning: ${warning}`),
    ...describeEffects(effects),
    ...changed ? [`It left these changed: ${changed}.`] : [],
  ].join("\n");
  exec.annotate({ kind, line, problemLength: problem.length });
  return new TenonError(
    `PROGRAM_${kind.toUpperCase().replace("-", "_")}`,
    logs.length ? problem + LOGS_HEADING + logs.join("\n") : problem,
  );
}

/** Takes the message of `failureOf` apart again, given the length that it annotated. */
export function splitFailure(message: string, problemLength = message.length): { problem: string; logs: string } {
  return { problem: message.slice(0, problemLength), logs: message.slice(problemLength + LOGS_HEADING.length) };
}

function quote(code: string, numbers: number[]): string[] {
  const lines = code.split(/\r\n?|\n/);
  return numbers.filter((n) => lines[n - 1]?.trim()).map((n) => `  ${n} | ${clip(lines[n - 1].trimEnd(), 300)}`);
}

function describeEffects(calls: Trace["effects"]): string[] {
  const { done = [], undone = [], uncertain = [], failed = [] } = Object.groupBy(calls, ({ error, rolledBack }) => {
    if (error) return UNCERTAIN.test(error.code) ? "uncertain" : "failed";
    return rolledBack ? "undone" : "done";
  });
  return [
    ...list("These calls with side effects already ran, and are not undone:", done),
    ...list("These calls ran, but a transaction has taken back what they did to the workspace:", undone),
    ...list("These calls ended in an error after they began, and may have had effects:", uncertain),
    ...list("These calls failed:", failed),
  ];
}

function list(heading: string, calls: Trace["effects"]): string[] {
  if (!calls.length) return [];
  const earlier = calls.length - LISTED_EFFECTS;
  const lines = calls.slice(-LISTED_EFFECTS).map(({ name, arguments: args, error }) =>
    `  ${name}(${oneLine(JSON.stringify(args), 160)})${error ? `: ${oneLine(error.message, 120)}` : ""}`
  );
  return [heading, ...earlier > 0 ? [`  ${earlier} earlier ones, then`] : [], ...lines];
}
