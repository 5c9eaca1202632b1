/** A tool call as lines: what it is, and under that as much of its outcome as is worth a glance. */
import type { JsonObject } from "tenon";
import { clip, counted, oneLine } from "../../../lib/text/mod.ts";
import { textIn, type Traits } from "../../core/tools/mod.ts";
import {
  answersOf,
  type Call,
  diffLines,
  editOf,
  endingOf,
  listIn,
  outputOf,
  statusInWords,
  subjectOf,
  viewOf,
} from "../../history/transcript/mod.ts";
import type { Todo } from "../../work/todo/mod.ts";
import { coloured } from "./_code.ts";
import { diffView, fileLines, folded, FOLDED_LINES, tallyOf } from "./_diffs.ts";
import { fit, hang, widthOf, wrap, wrapExactly } from "./_layout.ts";
import { todoLines } from "./_status.ts";
import { accent, bold, dim, dotted, ownColours, plain, red, type Style } from "./_style.ts";

/** How lines are drawn. With `details`, nothing is folded. */
export interface Look {
  width: number;
  details: boolean;
}

const FOLDED = { output: 4, program: 8 };
/** How many rows a long line gets where it must be read: in a failure, or in what the person ran. */
export const WRAPPED_ROWS = 4;
/** Their output is for the model. A person needs to know only how much there was. */
const QUIET: unknown[] = ["read", "search", "fetch"];

/** For what is still running: its mark, and the end of its output so far. */
export interface Live {
  mark: string;
  output?: string;
}

export function card(call: Call, look: Look, live?: Live): string[] {
  const inside = { ...look, width: look.width - 4 };
  const { name, traits, arguments: args, result } = call;
  const { diff, failure } = viewOf(call);
  // What the model is told of work that goes on, with its ids, is nothing to a person.
  const goesOn = args.run_in_background === true && result?.isError === false && !look.details;
  const told = result && !goesOn ? withLabels(outputOf(call).trimEnd(), call) : "";
  const ending = endingOf(call);
  // What the person chose is no failure.
  const isChosen = ending?.isError === false;
  const output = isChosen ? told.replace(/^Error: /, "") : told;
  const isQuiet = QUIET.includes(traits.kind) && !result?.isError && !look.details;
  const note = isChosen
    ? dim(ending.label)
    : goesOn
    ? dim("in the background")
    : diff
    ? tallyOf(diffLines(diff))
    : isQuiet && output
    ? dim(counted(output.split("\n").length, "line"))
    : "";
  const subject = subjectOf(sourceOf(call) ? { traits: {}, arguments: { title: args.description ?? "" } } : call);
  const title = fit(
    `${bold(plain(name))} ${plain(subject)}`.trimEnd(),
    look.width - 2 - (note ? widthOf(note) + 2 : 0),
  );
  const mark = live?.mark ?? (isChosen || !result ? dim("○") : result.isError || failure ? red("✗") : accent("●"));
  const [todos, answers] = [listIn<Todo>("checklist", call), answersOf(call)];

  const limit = look.details ? Infinity : FOLDED_LINES;
  const edits = fileLines(result && call.edits?.map(editOf) || [], inside.width, limit);
  const unlisted = result && call.edits ? (call.editCount ?? 0) - call.edits.length : 0;
  if (unlisted > 0) edits.unshift(dim(`… ${counted(unlisted, "earlier edit")}`));
  const body = [...inputOf(call, inside), ...goesOn ? [] : progressOf(call, inside), ...edits];
  if (diff) body.push(...folded(diffView(diff, textIn("path", traits, args), inside.width, limit)));
  else if (todos) body.push(...todoLines(todos, inside.width));
  else if (answers.length) {
    body.push(
      ...answers.flatMap(({ question, answer }) => wrap(`${dim(plain(question))} ${plain(answer)}`, inside.width)),
    );
  } else if (output && !isQuiet) {
    const rows = result?.isError || failure ? WRAPPED_ROWS : 1;
    body.push(...excerpt(output, FOLDED.output, inside, ending?.isError ? red : dim, rows));
  } else body.push(...latest(live?.output, FOLDED.output, inside));
  // A tool's own text need not say what failed.
  if (failure && !output.replaceAll(":", "").includes(failure)) body.push(fit(red(plain(failure)), inside.width));
  return [`${mark} ${title}${note && `  ${note}`}`, ...body.map((line) => `  ${dim("│")} ${line}`)];
}

export function latest(output: string | undefined, count: number, { width }: Look): string[] {
  return output ? output.split("\n").slice(-count).map((line) => fit(ownColours(line), width)) : [];
}

/** The model knows a subagent by its id, and the person by its label. */
function withLabels(output: string, { children = [] }: Call): string {
  return children.reduce((text, { id, label }) => text.replaceAll(id, () => `"${label}"`), output);
}

/** A program, or a command of several lines, which a title cannot hold. */
function sourceOf({ traits, arguments: args }: Call): string | undefined {
  const command = textIn("command", traits, args)?.trim();
  return textIn("program", traits, args)?.trim() ?? (command?.includes("\n") ? command : undefined);
}

function inputOf(call: Call, look: Look): string[] {
  const source = sourceOf(call);
  const language = call.traits.roles?.program ? "typescript" : "bash";
  if (source) {
    const lines = coloured(source.replaceAll("\r\n", "\n"), language);
    return ends(lines.length > 1 ? lines : wrapExactly(lines[0], look.width), FOLDED.program, look);
  }
  return look.details && !viewOf(call).diff ? argumentLines(call.arguments, call.traits, look.width) : [];
}

/** A program's calls so far, and the subagents that a call has set to work. */
function progressOf({ inner, children = [] }: Call, { width, details }: Look): string[] {
  const running = children.filter(({ status }) => status === "running").length;
  const lines = children.length > 3
    ? [dotted(counted(children.length, "subagent"), running && `${running} running`)]
    : children.map(({ label, status }) => dim(plain(dotted(label, statusInWords(status)))));
  if (inner) {
    const counts = Object.entries(inner.counts);
    const total = counts.reduce((sum, [, count]) => sum + count, 0);
    const each = counts.map(([name, count]) => `${plain(name)} ${count}`).join(", ");
    lines.push(dotted(bold(counted(total, "call")), dim(each), inner.failed && red(`${inner.failed} failed`)));
    for (const call of details ? inner.recent : []) {
      const { name, error } = call;
      lines.push(
        (error ? red : dim)(plain(dotted(`${name} ${subjectOf(call)}`, error && oneLine(error, 200)))),
      );
    }
  }
  return lines.map((line) => fit(line, width));
}

/** Every argument, whole. */
export function argumentLines(args: JsonObject, { roles }: Traits, width: number): string[] {
  return Object.entries(args).flatMap(([key, value]) => {
    const text = plain(typeof value === "string" ? value : JSON.stringify(value, null, 2));
    if (key === roles?.command) return hang(dim("$ "), wrapExactly(text, width - 2));
    const label = dim(`${plain(key)}:`);
    return text.includes("\n")
      ? [...wrapExactly(label, width), ...hang("  ", wrapExactly(text, width - 2))]
      : wrapExactly(`${label} ${text}`, width);
  });
}

/** About `limit` lines from the start and the end of `text`, each cut to `rows`, or all of it in the detailed view. */
export function excerpt(text: string, limit: number, look: Look, style: Style, rows = 1): string[] {
  const all = text.split(/\r?\n/);
  // A lone line, as an error mostly is, gets the room of all.
  if (all.length === 1 && !look.details) return wrap(plain(clip(text, limit * look.width)), look.width).map(style);
  return ends(all, limit, look, (line) => style(plain(line)), rows);
}

function ends(all: string[], limit: number, { width, details }: Look, style: Style = String, rows = 1): string[] {
  if (details) return all.flatMap((line) => wrapExactly(style(line), width));
  const shown = (lines: string[]) =>
    lines.flatMap((line) => {
      const cut = fit(style(line), width * rows);
      return rows > 1 ? wrapExactly(cut, width) : cut;
    });
  if (all.length <= limit + 1) return shown(all);
  return [
    ...folded({ lines: shown(all.slice(0, limit / 2)), hidden: all.length - limit }),
    ...shown(all.slice(-limit / 2)),
  ];
}
