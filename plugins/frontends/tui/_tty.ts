/** The terminal device: raw mode for as long as the chat runs, and the modes that it found however that ends. */
import { divertErrors, print } from "../../../kernel/boot/mod.ts";
import { callFor, type Notify, variable } from "./_attention.ts";
import { type Key, KeyDecoder } from "./_keys.ts";
import { Screen } from "./_screen.ts";

/** Bracketed paste, reports of focus, and kitty's key codes, without which Shift-Enter is Enter. */
const MODES_ON = "\x1b[?2004h\x1b[?1004h\x1b[>1u";
const MODES_OFF = "\x1b[<u\x1b[?1004l\x1b[?2004l\x1b[?25h";
/** How long a new size must last. */
const RESIZE_MS = 80;
const CONSOLE = ["log", "info", "debug", "warn", "error"] as const;

/** A read cannot be cancelled, so one that a chat leaves behind on a reload is the next chat's. */
let reading: Promise<string | undefined> | undefined;
const decoder = new TextDecoder();

export interface TtyEvents {
  /** The live region must be drawn anew. */
  redraw(): void;
  /** Something would have been written to stderr. */
  warning(message: string): void;
}

export class Tty implements Disposable {
  readonly screen = new Screen(write, Deno.consoleSize(), /^(tmux|screen)/.test(variable("TERM") ?? ""));
  #undo = new DisposableStack();
  #isTaken = false;
  /** Not every terminal says, so it is false until one does. */
  #hasFocus = false;

  constructor({ redraw, warning }: TtyEvents) {
    this.#take();
    this.#undo.defer(() => this.#release());
    // Deno.exit runs no `finally`.
    const onExit = () => this[Symbol.dispose]();
    addEventListener("unload", onExit);
    this.#undo.defer(() => removeEventListener("unload", onExit));

    this.#undo.defer(divertErrors((message) => warning(message.replace(/^tenon: /, ""))));
    for (const method of CONSOLE) {
      this.#undo.adopt(console[method], (original) => console[method] = original);
      console[method] = (...values) =>
        warning(values.map((v) => typeof v === "string" ? v : Deno.inspect(v)).join(" "));
    }

    let timer: ReturnType<typeof setTimeout> | undefined;
    this.#undo.defer(() => clearTimeout(timer));
    const resize = () => {
      this.screen.isResizing = true;
      clearTimeout(timer);
      timer = setTimeout(() => (this.#measure(), redraw()), RESIZE_MS);
    };
    this.#onSignal("SIGWINCH", resize);
    if (Deno.build.os === "windows") return;
    this.#onSignal("SIGCONT", () => {
      if (this.screen.isLent) return;
      // After a stop from outside, the shell has put its own modes back.
      write(MODES_OFF);
      unlessGone(() => this.#take());
      resize();
    });
    this.#onSignal("SIGQUIT", () => Deno.exit(131));
  }

  /** Ends when the terminal is gone, or `signal` aborts. */
  async *keys(signal: AbortSignal): AsyncGenerator<Key> {
    const keys = new KeyDecoder();
    while (!signal.aborted) {
      const { promise, resolve } = Promise.withResolvers<string | undefined>();
      const giveUp = () => resolve("");
      const timer = keys.waitMs && setTimeout(giveUp, keys.waitMs);
      signal.addEventListener("abort", giveUp);
      (reading ??= read()).then(resolve);
      const chunk = await promise;
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
      if (chunk === undefined) return;
      if (chunk) reading = undefined;
      for (const key of chunk ? keys.decode(chunk) : keys.decide()) {
        if (key.name === "focus" || key.name === "blur") this.#hasFocus = key.name === "focus";
        else yield key;
      }
    }
  }

  /** What Ctrl-Z does outside raw mode. Returns once the job is in the foreground again. */
  suspend(): void {
    this.#release();
    try {
      Deno.kill(0, "SIGTSTP");
    } finally {
      this.#take();
    }
  }

  /** Leaves the terminal to another program. Call it while a key is handled, when no read is waiting to take its input. */
  async lend<T>(use: () => Promise<T>): Promise<T> {
    this.#release();
    this.screen.isLent = true;
    try {
      return await use();
    } finally {
      this.screen.isLent = false;
      unlessGone(() => this.#take());
      this.#measure();
    }
  }

  /** Rings or notifies, unless the person is known to be looking. */
  alert(notify: Notify, text: string): void {
    if (!this.#hasFocus) write(callFor(notify, text));
  }

  setClipboard(text: string): void {
    write(`\x1b]52;c;${new TextEncoder().encode(text).toBase64()}\x07`);
  }

  [Symbol.dispose](): void {
    this.#undo.dispose();
  }

  #take(): void {
    Deno.stdin.setRaw(this.#isTaken = true);
    write(MODES_ON);
  }

  #release(): void {
    if (!this.#isTaken) return;
    if (this.screen.isResizing) this.#measure();
    this.screen.paint([]);
    write(MODES_OFF);
    unlessGone(() => Deno.stdin.setRaw(this.#isTaken = false));
  }

  #measure(): void {
    if (!this.screen.isLent) unlessGone(() => this.screen.resize(Deno.consoleSize()));
  }

  #onSignal(signal: Deno.Signal, listener: () => void): void {
    Deno.addSignalListener(signal, listener);
    this.#undo.defer(() => Deno.removeSignalListener(signal, listener));
  }
}

async function read(): Promise<string | undefined> {
  const buffer = new Uint8Array(2 ** 16);
  const count = await Deno.stdin.read(buffer).catch(() => null);
  return count === null ? undefined : decoder.decode(buffer.subarray(0, count), { stream: true }) || read();
}

function write(text: string): void {
  unlessGone(() => print(text));
}

function unlessGone(use: () => void): void {
  try {
    use();
  } catch {
    // The window was closed. SIGHUP follows, and the turn must still be closed in the log.
  }
}
