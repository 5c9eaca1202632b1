/** A session as people read it. Pure and free of the host, so that the terminal and the browser share it. */
import { isRecord, type JsonObject } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import type { SessionEvents } from "../../core/sessions/mod.ts";
import type { Answer, Question } from "../../work/questions/mod.ts";
import type { InnerCall } from "./_entries.ts";

export { type Call, type Entry, type InnerCall, type Transcript, transcriptOf } from "./_entries.ts";
export { highlight, isProgramming } from "./_syntax.ts";

/** The argument that says most about a call comes first. */
const SUBJECTS = [
  ...["command", "file_path", "pattern", "url", "queries", "query", "description", "prompt", "objective"],
  ...["name", "path", "job_id", "code"],
];

/** What a call is about, on one line, to stand after the tool's name. */
export function subjectOf(args: JsonObject, length = 200): string {
  const values = [...SUBJECTS.map((key) => args[key]), ...Object.values(args)];
  const texts = values.map((value) => [value].flat().filter((each) => typeof each === "string").join(", "));
  return oneLine(texts.find(Boolean) ?? "", length);
}

/** A logged call's arguments, under the names that it ran with. */
export function argumentsOf({ arguments: text, renamed = {} }: SessionEvents["tool/call"]): JsonObject {
  const entries = Object.entries(parseObject(text));
  return Object.fromEntries(entries.map(([key, value]) => [Object.hasOwn(renamed, key) ? renamed[key] : key, value]));
}

/** What is no JSON object comes back as `{raw}`. */
function parseObject(text: string): JsonObject {
  try {
    const args = JSON.parse(text || "{}");
    return isRecord(args) ? args as JsonObject : { raw: text };
  } catch {
    return { raw: text };
  }
}

export interface DiffLine {
  kind: "hunk" | "added" | "removed" | "same" | "note";
  /** Without its mark. */
  text: string;
  /** In the old file for a removed line, else in the new. */
  number?: number;
}

/** The lines of a unified diff of one file, less its heading. The diff may have been cut short. */
export function diffLines(diff: string): DiffLine[] {
  let [before, after] = [0, 0];
  return diff.slice(diff.indexOf("\n@@") + 1 || diff.length).split("\n").filter(Boolean).map((line) => {
    const text = line.slice(1).replace(/\r$/, "");
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      return { kind: "hunk", text: line };
    }
    if (line[0] === "+") return { kind: "added", text, number: after++ };
    if (line[0] === "-") return { kind: "removed", text, number: before++ };
    if (line[0] !== " ") return { kind: "note", text: text.trim() };
    before++;
    return { kind: "same", text, number: after++ };
  });
}

/** A program's `write` or `edit`. The log has only its arguments, so there is no context and no line has a number. */
export function editOf(call: InnerCall): { path: string; lines: DiffLine[] } {
  const { file_path, old_string, new_string, content } = Object(call.arguments);
  const lines = (kind: DiffLine["kind"], text: unknown): DiffLine[] =>
    text ? String(text).replace(/\r?\n$/, "").split(/\r?\n/).map((text) => ({ kind, text })) : [];
  return {
    path: String(file_path),
    lines: [...lines("removed", old_string), ...lines("added", new_string ?? content)],
  };
}

/** What `ask_user_question` asked, and what it was told. */
export function answersOf({ questions }: JsonObject, output: string): { question: string; answer: string }[] {
  const { answers = [] } = parseObject(output) as { answers?: Answer[] };
  return answers.map(({ selected, custom }, index) => ({
    question: (questions as unknown as Question[] | undefined)?.[index]?.question ?? "",
    answer: [selected, custom].flat().filter(Boolean).join(", ") || "(skipped)",
  }));
}

/** 950, 12.3k, 1.2M. */
export function compactNumber(value: number): string {
  if (value < 1000) return String(Math.round(value));
  const [scaled, unit] = value < 999_500 ? [value / 1e3, "k"] : [value / 1e6, "M"];
  return `${Number(scaled.toFixed(scaled < 100 ? 1 : 0))}${unit}`;
}
