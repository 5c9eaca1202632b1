/** The hunks of a unified diff. */
import { diffArrays } from "diff";

const CONTEXT = 3;
/** Past this many lines that have only moved, aligning them is not worth the wait. */
const MAX_MOVES = 2000;

export interface Hunks {
  text: string;
  added: number;
  removed: number;
}

/** The lines `[from, to)` of the old text give way to the lines `[newFrom, newTo)` of the new. */
interface Edit {
  from: number;
  to: number;
  newFrom: number;
  newTo: number;
}

/** `skipped` is how many lines the files have before these texts. */
export function hunks(before: string, after: string, skipped = 0): Hunks {
  const { start, cut } = commonEnds(before, after);
  const [old, now] = [before, after].map((text) => linesOf(text.slice(start, text.length - cut)));
  for (let at = 0; at < start; at = before.indexOf("\n", at) + 1) skipped++;
  const edits = editsBetween(old, now);
  const groups: Edit[][] = [];
  for (const [index, edit] of edits.entries()) {
    if (index > 0 && edit.from - edits[index - 1].to <= 2 * CONTEXT) groups.at(-1)!.push(edit);
    else groups.push([edit]);
  }
  return {
    text: groups.map((group) => hunk(group, old, now, skipped)).join(""),
    added: edits.reduce((sum, { newFrom, newTo }) => sum + newTo - newFrom, 0),
    removed: edits.reduce((sum, { from, to }) => sum + to - from, 0),
  };
}

/** How much of either end no hunk will show, in whole lines. A large file's lines would take ten times its size. */
function commonEnds(before: string, after: string): { start: number; cut: number } {
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before[head] === after[head]) head++;
  while (tail < shortest - head && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  let [start, end] = [head, before.length - tail];
  // The line that differs, and its context.
  for (let line = 0; line <= CONTEXT; line++) {
    start = start < 2 ? 0 : before.lastIndexOf("\n", start - (line === 0 ? 1 : 2)) + 1;
    end = before.indexOf("\n", end) + 1 || before.length;
  }
  return { start, cut: before.length - end };
}

/** Each with its line break. */
function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function editsBetween(old: string[], now: string[]): Edit[] {
  const shortest = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === now[head]) head++;
  while (tail < shortest - head && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const [left, right] = [old, now].map((lines) => lines.slice(head, lines.length - tail));

  const edits: Edit[] = [];
  let [from, newFrom] = [head, head];
  for (const [line, newLine] of [...matches(left, right), [left.length, right.length]]) {
    const [to, newTo] = [head + line, head + newLine];
    if (to > from || newTo > newFrom) edits.push({ from, to, newFrom, newTo });
    [from, newFrom] = [to + 1, newTo + 1];
  }
  return edits;
}

/**
 * The places of the lines that stay. A line that only one side has cannot, and is left out of the search, so that a
 * rename all through a long file costs no more than a small edit.
 */
function matches(left: string[], right: string[]): [number, number][] {
  const alsoIn = (lines: string[], others: Set<string>) => lines.flatMap((line, at) => others.has(line) ? at : []);
  const [lefts, rights] = [alsoIn(left, new Set(right)), alsoIn(right, new Set(left))];
  const parts = diffArrays(lefts.map((at) => left[at]), rights.map((at) => right[at]), { maxEditLength: MAX_MOVES });
  const pairs: [number, number][] = [];
  let [at, newAt] = [0, 0];
  for (const { count, added, removed } of parts ?? []) {
    if (added) newAt += count;
    else if (removed) at += count;
    else for (let left = count; left > 0; left--) pairs.push([lefts[at++], rights[newAt++]]);
  }
  return pairs;
}

function hunk(edits: Edit[], old: string[], now: string[], skipped: number): string {
  const [first, last] = [edits[0], edits.at(-1)!];
  const [lead, trail] = [Math.min(CONTEXT, first.from), Math.min(CONTEXT, old.length - last.to)];
  const range = (from: number, to: number) => `${skipped + from + Number(to > from)},${to - from}`;
  let text = `@@ -${range(first.from - lead, last.to + trail)} +${
    range(first.newFrom - lead, last.newTo + trail)
  } @@\n`;
  let shown = first.from - lead;
  for (const { from, to, newFrom, newTo } of edits) {
    text += marked(" ", old.slice(shown, from)) + marked("-", old.slice(from, to));
    text += marked("+", now.slice(newFrom, newTo));
    shown = to;
  }
  return text + marked(" ", old.slice(shown, shown + trail));
}

function marked(mark: string, lines: string[]): string {
  return lines.map((line) => line.endsWith("\n") ? mark + line : `${mark}${line}\n\\ No newline at end of file\n`)
    .join("");
}
