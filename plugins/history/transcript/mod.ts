/** A session as people read it. Pure and free of the host, so that the terminal and the browser share it. */
import { isRecord, type Json, type JsonObject } from "tenon";
import { oneLine, withoutColours } from "../../../lib/text/mod.ts";
import { textOf } from "../../core/llm/mod.ts";
import type { LoggedCall } from "../../core/sessions/mod.ts";
import { type ResultView, type Roles, textIn, type Traits, traitsOf } from "../../core/tools/mod.ts";
import type { Question } from "../../work/questions/mod.ts";
import type { Call } from "./_entries.ts";
import { answersIn, failureIn, TRAITS } from "./_version_0_1.ts";

export { type Call, ended, type Entry, type InnerCall, type Transcript, transcriptOf } from "./_entries.ts";
export { type DiffLine, diffLines, editOf, type FileDiff, filesIn, splitPatch, tally } from "./_diffs.ts";
export { contextLabel, type Ending, endingOf, statusInWords } from "./_words.ts";

const TELLING_ROLES = ["title", "command", "path", "url"] as const;
/** For a tool that gives none of those roles: the argument that is likely to say most comes first. */
const SUBJECTS = [
  ...["command", "file_path", "pattern", "url", "queries", "query", "description", "prompt", "objective"],
  ...["name", "path", "job_id", "code"],
];

/** What a call is about, on one line, to stand after the tool's name. */
export function subjectOf(call: { traits: Traits; arguments: Json }, length = 200): string {
  const args = Object(call.arguments);
  const told = TELLING_ROLES.map((role) => textIn(role, call.traits, args));
  const heading = textIn("markdown", call.traits, args)?.trim().split("\n", 1)[0].replace(/^#+/, "");
  const values = [...told, heading, ...SUBJECTS.map((key) => args[key]), ...Object.values(args)];
  const texts = values.map((value) => [value].flat().filter((each) => typeof each === "string").join(", "));
  return oneLine(texts.find(Boolean) ?? "", length);
}

/** A logged call, with its arguments under the names that it ran with. */
export function callOf(logged: LoggedCall): Call {
  const { callId, name, arguments: text, renamed = {} } = logged;
  const entries = Object.entries(parseObject(text));
  const args = entries.map(([key, value]) => [Object.hasOwn(renamed, key) ? renamed[key] : key, value]);
  return { callId, name, arguments: Object.fromEntries(args), traits: traitsIn(logged) };
}

export function traitsIn(logged: Traits & { name: string }): Traits {
  return logged.kind || logged.roles ? traitsOf(logged) : TRAITS.get(logged.name) ?? {};
}

/** What front ends draw of a result. A plugin may have put anything in `meta`. */
export function viewOf({ traits, result }: Pick<Call, "traits" | "result">): ResultView {
  const { diff, failure } = result?.isError === false && result.meta || {};
  const isOldCommand = result && traits === TRAITS.get("bash");
  return {
    diff: typeof diff === "string" && diff.includes("\n@@") ? diff : undefined,
    failure: typeof failure === "string" ? failure : isOldCommand ? failureIn(result.content) : undefined,
  };
}

/** The text of a result. A command's loses its colours, which would show as symbols. */
export function outputOf({ traits, result }: Call): string {
  const text = textOf(result?.content ?? []);
  return traits.kind === "run" ? withoutColours(text) : text;
}

/** The list in the argument that plays `role`, of a call that worked. */
export function listIn<Item>(role: keyof Roles, { traits, arguments: args, result }: Call): Item[] | undefined {
  const list = result?.isError === false && args[traits.roles?.[role] ?? ""];
  return Array.isArray(list) && list.every(isRecord) ? list as Item[] : undefined;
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

/** What a call asked the person, and what it was told. */
export function answersOf(call: Call): { question: string; answer: string }[] {
  const questions = listIn<Question>("questions", call);
  if (!questions) return [];
  const { meta, content } = call.result!;
  const answers = Array.isArray(meta?.answers) ? meta.answers : answersIn(parseObject(textOf(content)));
  return answers.map((answer, index) => ({
    question: questions[index]?.question ?? "",
    answer: [answer].flat().join(", ") || "(skipped)",
  }));
}

/** 950, 12.3k, 1.2M. */
export function compactNumber(value: number): string {
  if (value < 1000) return String(Math.round(value));
  const [scaled, unit] = value < 999_500 ? [value / 1e3, "k"] : [value / 1e6, "M"];
  return `${Number(scaled.toFixed(scaled < 100 ? 1 : 0))}${unit}`;
}
