/** Diffs as lines: of one file, and of many. */
import { clip, counted } from "../../../lib/text/mod.ts";
import { type DiffLine, diffLines, type FileDiff, tally } from "../../history/transcript/mod.ts";
import { colouredDiff } from "./_code.ts";
import { fit, hang, wrapExactly } from "./_layout.ts";
import { bold, dim, green, plain, red } from "./_style.ts";

/** How many lines of a diff are shown folded. */
export const FOLDED_LINES = 40;

/** Files share the room of `limit` lines. */
export function fileLines(files: readonly FileDiff[], width: number, limit: number): string[] {
  const shown = { lines: [] as string[], hidden: 0 };
  for (const { path, status, lines } of files) {
    const room = Math.max(0, limit - shown.lines.length);
    const title = [bold(plain(path)), status && dim(status), tallyOf(lines)].filter(Boolean).join("  ");
    for (const line of room ? [fit(title, width), ...changeLines(lines, path, width, room)] : []) {
      shown.lines.push(line);
    }
    shown.hidden += Math.max(0, lines.length - room) + Number(!room);
  }
  return folded(shown);
}

export function tallyOf(lines: readonly DiffLine[]): string {
  const { added, removed } = tally(lines);
  return [added && green(`+${added}`), removed && red(`-${removed}`)].filter(Boolean).join(" ");
}

export function diffView(
  diff: string,
  path: string | undefined,
  width: number,
  limit = Infinity,
): { lines: string[]; hidden: number } {
  const all = diffLines(diff).slice(1);
  return { lines: changeLines(all, path ?? "", width, limit), hidden: all.length - limit };
}

function changeLines(all: readonly DiffLine[], path: string, width: number, limit: number): string[] {
  const digits = String(all.findLast(({ number }) => number)?.number ?? "").length;
  const shown = limit < Infinity
    ? all.slice(0, limit).map((line) => ({ ...line, text: clip(line.text, 3 * width) }))
    : all;
  const texts = colouredDiff(shown, path);
  return shown.flatMap(({ kind, text, number }, index) => {
    if (kind === "hunk" || kind === "note") {
      return dim(kind === "hunk" ? "⋮".padStart(digits) : fit(plain(text), width));
    }
    const [sign, style] = kind === "added" ? ["+", green] : kind === "removed" ? ["-", red] : [" ", dim];
    const gutter = `${number === undefined ? "" : `${dim(String(number).padStart(digits))} `}${style(sign)} `;
    return hang(gutter, wrapExactly(texts[index], width - digits - 3));
  });
}

export function folded({ lines, hidden }: { lines: string[]; hidden: number }): string[] {
  return hidden > 0 ? [...lines, dim(`… ${counted(hidden, "more line")} (ctrl+o)`)] : lines;
}
