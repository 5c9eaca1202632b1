/** The file of tasks. It is checked whole, and copied, so that nothing that happens to it later changes the batch. */
import { isRecord, messageOf, TenonError } from "tenon";
import { schemaProblem } from "../../../lib/schema/mod.ts";
import { canonicalJson, chunksOf, counted, oneLine, readLines, sha256 } from "../../../lib/text/mod.ts";
import type { LineFile, Span } from "./_lines.ts";
import { parseTask, type Task } from "./_task.ts";

const MAX_LINE_LENGTH = 32 * 2 ** 20;
const MAX_PROBLEMS = 20;

export interface Entry extends Span {
  id: Task["id"];
  line: number;
  digest: string;
}

export interface Tasks {
  /** By id as text, in the file's order. */
  entries: Map<string, Entry>;
  /** What they name as `model`, with `undefined` for the run's own. */
  models: Set<string | undefined>;
  read(entry: Entry): Task;
}

export interface Source {
  /** `-` is stdin. */
  path: string;
  name: string;
  /** Whether every task gets a checkout. */
  worktree?: boolean;
}

export async function readTasks({ path, name, worktree }: Source, copy: LineFile, signal: AbortSignal): Promise<Tasks> {
  const entries = new Map<string, Entry>();
  const models = new Set<string | undefined>();
  const read = (entry: Entry): Task => JSON.parse(copy.read(entry));
  const problems: [line: number, problem: string][] = [];
  let line = 0;

  function refuse(at: number, problem: string): void {
    problems.push([at, problem]);
    if (problems.length === MAX_PROBLEMS) throw badFile(name, problems);
  }

  function add(text: string): void {
    line++;
    if (!text.trim()) return;
    let task: Task;
    try {
      task = taskIn(text, line);
      canonicalJson(task); // Throws now what its digest would.
    } catch (error) {
      return refuse(line, error instanceof RangeError ? "It is nested too deeply." : messageOf(error));
    }
    if (task.ref && !task.repo && !worktree) return refuse(line, '"ref" needs "repo" or --worktree.');
    const id = String(task.id);
    const first = entries.get(id);
    if (first) return refuse(line, `The id "${oneLine(id, 60)}" is that of line ${first.line} too.`);
    entries.set(id, { ...copy.append(JSON.stringify(task)), id: task.id, line, digest: "" });
    models.add(task.model);
  }

  const tooLong = () => {
    throw badFile(name, [...problems, [line + 1, "It is over 32 MiB; put the text in a file, and name that."]]);
  };
  try {
    const { readable } = path === "-" ? Deno.stdin : await Deno.open(path);
    await readLines(chunksOf(readable, signal), add, { max: MAX_LINE_LENGTH, tooLong });
  } catch (error) {
    if (error instanceof TenonError) throw error;
    throw new TenonError("USAGE", `Cannot read ${name}: ${messageOf(error).split(":")[0]}.`);
  }
  signal.throwIfAborted();

  for (const entry of entries.values()) {
    const task = read(entry);
    const problem = task.schema && await schemaProblem(task.schema);
    if (problem) refuse(entry.line, `"schema" is no usable JSON Schema: ${problem}`);
    entry.digest = (await sha256(canonicalJson(task))).slice(0, 16);
  }
  if (problems.length) throw badFile(name, problems);
  if (!entries.size) throw new TenonError("USAGE", `${name} has no task. Write one a line: {"prompt": "..."}`);
  return { entries, models, read };
}

function taskIn(text: string, line: number): Task {
  if (/[\0\ufffd]/.test(text)) {
    throw new Error("It is not UTF-8; save the file as that. For U+FFFD itself, write \\ufffd.");
  }
  if (text.trim() === "[") throw new Error("Each line must be one task. To turn an array into lines: jq -c '.[]'");
  let value: unknown;
  try {
    // Where files were joined, each one's BOM is at the start of a line.
    value = JSON.parse(text.trim());
  } catch (error) {
    throw new Error(`It is not JSON: ${oneLine(messageOf(error).replace(/ \(line \d.*/, ""), 120)}.`);
  }
  if (!isRecord(value)) throw new Error('A task is one object on one line, such as {"prompt": "..."}.');
  // Tools that export tables write null for an empty cell.
  return parseTask({ id: line, ...Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null)) });
}

function badFile(name: string, problems: [line: number, problem: string][]): TenonError {
  const lines = problems.sort(([a], [b]) => a - b).map(([line, problem]) => `\n  line ${line}: ${problem}`);
  const count = `${problems.length === MAX_PROBLEMS ? "at least " : ""}${counted(problems.length, "bad line")}`;
  return new TenonError("USAGE", `${name} has ${count}, so nothing was run.${lines.join("")}`);
}
