/** Where a message is written: an editor with history, folded pastes, and completion of `/commands` and `@files`. */
import type { Context } from "tenon";
import { counted } from "../../../lib/text/mod.ts";
import { openMention } from "../../context/context/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import { commandIn } from "../../core/conversation/mod.ts";
import type { Message } from "../../core/llm/mod.ts";
import { Editor } from "./_editor.ts";
import { History } from "./_history.ts";
import { Images } from "./_images.ts";
import type { Key } from "./_keys.ts";
import { around, fit, hang, pad, widthOf } from "./_layout.ts";
import { accent, bold, dim, magenta, plain } from "./_style.ts";

/** A paste with more lines or characters stands in the editor as a label. */
const PASTE = { lines: 10, chars: 2000 };
const LABEL = /\[paste \d+: [^[\]]+\]/g;
const MENU_ROWS = 7;

interface Completion {
  label: string;
  detail?: string;
  /** Takes the place of the text from `start` to the cursor. */
  text: string;
  start: number;
}

export class Composer {
  readonly history: History;
  readonly images: Images;
  #ctx: Context<[]>;
  #agent: Agent;
  #redraw: () => void;
  #editor = new Editor();
  #pastes = new Map<string, string>();
  #menu: Completion[] = [];
  #chosen = 0;
  #search?: AbortController;

  /** It takes over what is written in `earlier`. */
  constructor(ctx: Context<[]>, agent: Agent, redraw: () => void, earlier?: Composer) {
    [this.#ctx, this.#agent, this.#redraw] = [ctx, agent, redraw];
    this.history = new History(ctx, agent);
    this.images = earlier?.images ?? new Images(ctx);
    this.text = earlier?.text ?? "";
  }

  /** With its pastes in full. */
  get text(): string {
    return this.#editor.text.replace(LABEL, (label) => this.#pastes.get(label) ?? label);
  }

  set text(text: string) {
    this.#editor.set(text.length > PASTE.chars ? this.#fold(text) : text);
    this.#close();
  }

  get isCommand(): boolean {
    return commandIn(this.#editor.text) !== undefined;
  }

  /** Puts messages back in front of what is being written. */
  restore(messages: readonly Message[]): void {
    this.text = [...messages.map((message) => this.images.restore(message)), this.text].filter(Boolean).join("\n");
  }

  insert(text: string): void {
    this.#editor.replace(this.#editor.cursor, text);
  }

  /** Empties it. Up brings the text back. */
  take(): string {
    const { text } = this;
    if (text.trim()) this.history.add(text.trimEnd());
    this.text = "";
    return text;
  }

  /** Whether the key was used up. */
  async press(key: Key): Promise<boolean> {
    const editor = this.#editor;
    const name = key.name === "ctrl+p" ? "up" : key.name === "ctrl+n" ? "down" : key.name;
    if (this.#menu.length && ["up", "down", "tab", "enter", "escape"].includes(name)) return this.#choose(name);
    const labels = name === "backspace" ? [...this.#pastes.keys(), ...this.images.labels] : [];
    const label = labels.find((label) => editor.before.endsWith(label));
    // After `!` or a slash command, a path is an argument.
    const images = name === "paste" && !/^[!/]/.test(editor.text) && await this.images.inPaste(key.text);
    if (label) editor.replace(editor.cursor - label.length, "");
    else if (images) this.insert(`${images} `);
    else if (name === "enter" && editor.before.endsWith("\\")) editor.replace(editor.cursor - 1, "\n");
    else if (!editor.press({ name, text: name === "paste" ? this.#fold(key.text) : key.text })) {
      if (name !== "up" && name !== "down") return false;
      this.text = await this.history.step(name === "up" ? 1 : -1, this.text) ?? this.text;
      return true;
    }
    this.#complete();
    return true;
  }

  view(width: number, height: number, placeholder: string): string[] {
    const rows = this.#editor.view(width - 2, height);
    return hang(
      this.isCommand ? magenta("› ") : accent("› "),
      this.#editor.text ? rows : [rows[0] + dim(fit(placeholder, width - 2))],
    );
  }

  menu(width: number): string[] {
    const [shown, first] = around(this.#menu, this.#chosen, MENU_ROWS);
    const column = Math.max(...this.#menu.map(({ label }) => widthOf(plain(label)))) + 2;
    return shown.map(({ label, detail = "" }, index) => {
      const name = pad(plain(label), detail ? column : 0);
      return fit(`  ${first + index === this.#chosen ? accent(bold(name)) : name}` + dim(plain(detail)), width);
    });
  }

  #fold(text: string): string {
    const lines = text.trimEnd().split("\n").length;
    if (lines <= PASTE.lines && text.length <= PASTE.chars) return text;
    const label = `[paste ${this.#pastes.size + 1}: ${
      lines > 1 ? counted(lines, "line") : `${text.length} characters`
    }]`;
    this.#pastes.set(label, text);
    return label;
  }

  #choose(name: string): boolean {
    const { length, [this.#chosen]: { start, text } } = this.#menu;
    if (name === "escape") this.#close();
    else if (name === "up" || name === "down") {
      this.#chosen = (this.#chosen + (name === "up" ? length - 1 : 1)) % length;
    } else {
      const typed = this.#editor.replace(start, text);
      this.#complete();
      // Enter also sends a command, and a message whose last mention was whole already.
      return name === "tab" || typed === "/" || !(text.startsWith("/") || text.trimEnd() === typed);
    }
    return true;
  }

  #close(): void {
    this.#search?.abort();
    [this.#menu, this.#chosen] = [[], 0];
  }

  #complete(): void {
    const { before, text } = this.#editor;
    this.#close();
    if (text === before && /^\/[^\s/]*$/.test(text)) return void (this.#menu = this.#commands(text.slice(1)));
    const mention = !this.isCommand && openMention(before);
    if (!mention) return;
    const { signal } = this.#search = new AbortController();
    this.#mentions(mention, signal).then((found) => {
      if (signal.aborted) return;
      this.#menu = found;
      this.#redraw();
    }, () => {}); // With nothing to offer, the mention can still be typed out.
  }

  #commands(query: string): Completion[] {
    const all = this.#ctx.get("commands")?.list(this.#agent) ?? [];
    const starting = all.filter(({ name }) => name.startsWith(query));
    const commands = [...new Set([...starting, ...all.filter(({ name }) => name.includes(`:${query}`))])];
    return commands.map(({ name, description, hint }) => ({
      label: `/${name}`,
      detail: commands.length === 1 && hint ? `${hint}  ${description}` : description,
      text: `/${name} `,
      start: 0,
    }));
  }

  async #mentions({ start, query }: { start: number; query: string }, signal: AbortSignal): Promise<Completion[]> {
    if (query.startsWith("session:")) {
      const found = await this.#ctx.get("sessionReferenceResolver")?.listCandidates(this.#agent, query.slice(8)) ?? [];
      return found.map(({ title, id, mention }) => ({ label: title || id, text: `${mention} `, start }));
    }
    const found = await this.#ctx.get("fileReferences")?.list(this.#agent, query, signal) ?? [];
    return found.map(({ path, mention }) => ({
      label: path,
      text: path.endsWith("/") ? mention : `${mention} `,
      start,
    }));
  }
}
