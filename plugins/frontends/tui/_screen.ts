/**
 * The normal screen, in two parts. What is finished is printed once, and is the terminal's own scrollback from then on.
 * Below it lies the live region, of which only the lines that changed are written again.
 */
import { widthOf } from "./_layout.ts";

/** Marks the place of the cursor in a live line. No text can hold it: `plain` leaves no control character. */
export const CURSOR = "\0";

const CSI = "\x1b[";
/** All of the row, since tmux goes on folding a row that was erased in part at its old length. */
const ERASE_ROW = `${CSI}2K`;
/** From the second column, since tmux saves a screen that is erased from its corner into the scrollback. */
const ERASE_DOWN = `${ERASE_ROW}${CSI}C${CSI}J\r`;

export interface Size {
  columns: number;
  rows: number;
}

export class Screen {
  /** While the window is being dragged, nothing that is drawn would fit for long. `resize` ends it. */
  isResizing = false;
  /** Another program has the terminal. */
  isLent = false;
  #write: (text: string) => void;
  #size: Size;
  #keepsLow: boolean;
  #finished: string[] = [];
  #live: string[] = [];
  /** Where the cursor is in the live region, and the text to its left. */
  #cursor: { row: number; lead?: string } = { row: 0 };

  /**
   * tmux makes room for the lines that it folds by pushing the top of the screen into the scrollback, where a live line
   * could never be erased. `keepsLow` starts the chat on the last row, away from there.
   */
  constructor(write: (text: string) => void, size: Size, keepsLow = false) {
    this.#write = write;
    this.#size = size;
    this.#keepsLow = keepsLow;
    if (keepsLow) write(`${CSI}${this.height}B`);
  }

  /** The last column stays empty, since terminals disagree about what follows a full line. */
  get width(): number {
    return Math.max(8, (this.#size.columns || 80) - 1);
  }

  /** The most lines that can be live: the cursor cannot reach what has scrolled off. */
  get height(): number {
    return Math.max(1, (this.#size.rows || 24) - 1);
  }

  /** Adds to the scrollback at the next paint. */
  print(lines: readonly string[]): void {
    for (const line of lines) this.#finished.push(line);
  }

  /** One write, which terminals that can are asked to show at once. */
  paint(lines: readonly string[]): void {
    if (this.isResizing || this.isLent) return;
    const marked = lines.findIndex((line) => line.includes(CURSOR));
    const first = Math.max(0, Math.min(lines.length - this.height, marked < 0 ? Infinity : marked));
    const live = lines.slice(first, first + this.height).map((line) => line.replace(CURSOR, ""));
    const cursor = marked < 0
      ? { row: Math.max(0, live.length - 1) }
      : { row: marked - first, lead: lines[marked].split(CURSOR)[0] };
    const [finished, old] = [this.#finished.splice(0), this.#live];
    const isSame = !finished.length && live.length === old.length && live.every((line, row) => line === old[row]);
    if (isSame && cursor.row === this.#cursor.row && cursor.lead === this.#cursor.lead) return;

    let out = `${CSI}?2026h${CSI}?25l${up(this.#cursor.row)}`;
    for (const line of finished) out += `${ERASE_ROW}${line}\r\n`;
    // Without wrapping, a line takes one row even where the terminal gives an emoji another width.
    out += `${CSI}?7l`;
    out += live.map((line, row) => !finished.length && line === old[row] ? "" : ERASE_ROW + line).join("\r\n");
    if (!live.length) out += ERASE_DOWN;
    else if (finished.length + live.length < old.length) out += `\r\n${CSI}J${up(1)}`;
    // For the same reason the cursor is placed by writing up to it, and not by counting columns.
    out += up(live.length - 1 - cursor.row);
    if (cursor.lead !== undefined) out += `${cursor.lead}${CSI}m${CSI}?25h`;
    this.#write(`${out}${CSI}?7h${CSI}?2026l`);
    [this.#live, this.#cursor] = [live, cursor];
  }

  /**
   * The terminal has folded the live lines that no longer fit, so their top is further up than it was. Terminals
   * disagree about lines that fold below the cursor, which is why the chat keeps no wide line there.
   */
  resize(size: Size): void {
    [this.#size, this.isResizing] = [size, false];
    const rowsOf = (line: string) => Math.ceil(widthOf(line) / (this.width + 1)) || 1;
    this.#erase(up(this.#live.slice(0, this.#cursor.row).reduce((rows, line) => rows + rowsOf(line), 0)));
  }

  /** Starts from an empty screen. What was on it goes into the scrollback. */
  clear(): void {
    this.paint([]);
    this.#erase("\n".repeat(this.height) + (this.#keepsLow ? "" : `${CSI}H`));
  }

  #erase(move: string): void {
    this.#write(move + ERASE_DOWN);
    [this.#live, this.#cursor] = [[], { row: 0 }];
  }
}

function up(rows: number): string {
  return rows > 0 ? `\r${CSI}${rows}A` : "\r";
}
