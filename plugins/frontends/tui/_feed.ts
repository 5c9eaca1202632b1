/** One session on the screen: what is finished goes to the scrollback once, and what is under way stays live. */
import { SHELL, WITHDRAWN } from "../../core/conversation/mod.ts";
import { type Chunk, textOf } from "../../core/llm/mod.ts";
import type { SessionEvent, SessionView } from "../../core/sessions/mod.ts";
import { type Entry, transcriptOf } from "../../history/transcript/mod.ts";
import { card, type Look } from "./_cards.ts";
import { commandResult, entryLines, notice, shellLines, thought } from "./_entries.ts";
import { hang, wrap } from "./_layout.ts";
import type { Screen } from "./_screen.ts";
import { MarkdownStream } from "./_stream.ts";
import { dim, italic, plain } from "./_style.ts";

export { commandResult, notice };

/** About how much of a conversation is printed on opening it. */
const REPLAY_LINES = 500;
const THINKING_ROWS = 2;
const THINKING_CHARS = 600;

export class Feed {
  details = false;
  #session: SessionView;
  #screen: Screen;
  /** How many entries have been dealt with, and which of those still wait for a result. */
  #seen: number;
  #waiting: number[] = [];
  /** The reply that is arriving. `said` is all its text so far. */
  #reply?: { reasoning: string; said: string; stream: MarkdownStream; hasPrinted: boolean };
  #calling?: string;
  /** What running calls have reported, by their ids. */
  #outputs = new Map<string, string>();

  constructor(session: SessionView, screen: Screen) {
    [this.#session, this.#screen] = [session, screen];
    this.#seen = this.#entries.length;
  }

  /** What the model is doing, in a word or two. */
  get activity(): string {
    if (this.#calling) return `Calling ${plain(this.#calling)}`;
    return this.#reply?.reasoning ? "Thinking" : this.#reply?.said ? "Writing" : "Working";
  }

  /** Prints the end of the conversation so far. Only that part is laid out, however long the rest is. */
  replay(): void {
    const parts: string[][] = [];
    let index = this.#seen;
    for (let count = 0; index > 0 && count < REPLAY_LINES * (this.details ? 10 : 1);) {
      const entry = this.#entries[--index];
      parts.push([...this.#opening(index), ...this.#outcome(entry) ?? []]);
      count += parts.at(-1)!.length;
    }
    const more = `For what came before: tenon sessions show ${this.#session.id}`;
    if (index > 0) parts.push(notice(more, false, this.#screen.width));
    this.#screen.print(parts.reverse().flat());
    const reply = this.#reply;
    if (!reply) return;
    Object.assign(reply, { stream: new MarkdownStream(), hasPrinted: false }).stream.add(reply.said);
  }

  /** Only collects: the work is done once a frame, however many chunks it had. */
  onChunk(chunk: Chunk): void {
    if (chunk.type === "tool-call-delta") this.#calling = chunk.name ?? this.#calling;
    if (chunk.type !== "text-delta" && chunk.type !== "reasoning-delta") return;
    if (!this.#reply) this.#printEntries();
    const reply = this.#reply ??= { reasoning: "", said: "", stream: new MarkdownStream(), hasPrinted: false };
    if (chunk.type === "reasoning-delta") return void (reply.reasoning += chunk.text);
    reply.said += chunk.text;
    reply.stream.add(chunk.text);
  }

  onProgress(callId: string, output: string): void {
    this.#outputs.set(callId, output);
  }

  onEvent({ type, seq, data }: SessionEvent): void {
    if (type !== "assistant/message" && type !== "assistant/attempt" && type !== "turn/end") return;
    const reply = this.#reply;
    this.#calling = undefined;
    if (!reply) return;
    this.#printReply(true);
    this.#reply = undefined;
    if (type === "assistant/attempt" && reply.said.trim()) {
      this.#screen.print(notice(WITHDRAWN, false, this.#look.width));
    }
    // The log is the truth. If it holds other words than those that were streamed, they are printed too.
    const logged = type === "assistant/message" && data.message.content.map((b) => b.type === "text" ? b.text : "");
    this.#printEntries(logged && logged.join("").trim() === reply.said.trim() ? seq : undefined);
  }

  /** Prints what has been finished since the last frame, and returns the live lines. */
  frame(spinner: string): string[] {
    this.#printEntries();
    const running = this.#waiting.map((index) => this.#entries[index]).filter(isCard);
    const look = { ...this.#look, details: false };
    const cards = running.flatMap((entry) => {
      const live = { mark: spinner, output: this.#outputs.get(idOf(entry)) };
      if (entry.kind === "command") return shellLines(entry, look, live);
      return entry.approval === "pending" ? [] : ["", ...card(entry, look, live)];
    });
    return [...this.#printReply(false), ...cards];
  }

  get #entries(): readonly Entry[] {
    return transcriptOf(this.#session).entries;
  }

  get #look(): Look {
    return { width: this.#screen.width, details: this.details };
  }

  #printEntries(except?: number): void {
    const isPrinted = (index: number) => {
      const lines = this.#outcome(this.#entries[index]);
      this.#screen.print(lines ?? []);
      return lines !== undefined;
    };
    this.#waiting = this.#waiting.filter((index) => !isPrinted(index));
    for (const entries = this.#entries; this.#seen < entries.length; this.#seen++) {
      if (entries[this.#seen].seq !== except) this.#screen.print(this.#opening(this.#seen));
      if (!isPrinted(this.#seen)) this.#waiting.push(this.#seen);
    }
  }

  /** The part of an entry that is printed at once. */
  #opening(index: number): string[] {
    const entry = this.#entries[index];
    return isCard(entry) || repeatsCommand(this.#entries, index) ? [] : entryLines(entry, this.#look);
  }

  /** The part of an entry that has to wait for its result, once that is there. */
  #outcome(entry: Entry): string[] | undefined {
    if (!isCard(entry)) {
      return entry.kind === "command" ? entry.result && commandResult(entry.result, this.#screen.width) : [];
    }
    if (entry.result) this.#outputs.delete(idOf(entry));
    return entry.result && entryLines(entry, this.#look);
  }

  #printReply(isOver: boolean): string[] {
    const reply = this.#reply;
    if (!reply) return [];
    const width = this.#screen.width - 2;
    if (!reply.said && !isOver) {
      // The start moves in long steps, so that the rows do not break anew with every word.
      const start = Math.max(0, Math.floor(reply.reasoning.length / THINKING_CHARS) - 1) * THINKING_CHARS;
      const latest = wrap(plain(reply.reasoning.slice(start).trim()), width).filter(Boolean).slice(-THINKING_ROWS);
      return ["", ...hang(dim("○ "), latest.map((line) => dim(italic(line))))];
    }
    this.#screen.print(thought(reply.reasoning, this.#look));
    reply.reasoning = "";
    const placed = (
      lines: string[],
    ) => [...lines.length && !reply.hasPrinted ? [""] : [], ...lines.map((l) => l && `  ${l}`)];
    const final = [...reply.stream.take(width), ...isOver ? reply.stream.peek(width) : []];
    this.#screen.print(placed(final));
    reply.hasPrinted ||= final.length > 0;
    return isOver ? [] : placed(reply.stream.peek(width));
  }
}

type Card = Extract<Entry, { kind: "call" }> | (Extract<Entry, { kind: "command" }> & { name: typeof SHELL });

/** It is live until it has its result, and only then printed. */
function isCard(entry: Entry): entry is Card {
  return entry.kind === "call" || (entry.kind === "command" && entry.name === SHELL);
}

/** A skill's command is logged, and then sent as a message in the same words. */
function repeatsCommand(entries: readonly Entry[], index: number): boolean {
  const entry = entries[index];
  if (entry.kind !== "user") return false;
  while (entries[--index]?.kind === "context");
  const before = entries[index];
  return before?.kind === "command" && `/${before.name} ${before.input}`.trimEnd() === textOf(entry.message.content);
}

function idOf(entry: Card): string {
  return entry.kind === "call" ? entry.callId : SHELL;
}
