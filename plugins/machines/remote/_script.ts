/** Scripts travel on stdin, on one line: the account's own shell, whichever it is, never reads them. */
import { TenonError } from "tenon";
import { type Channel, connectionLost, type Machine } from "./mod.ts";

const READ_AND_RUN = `exec sh -c 'IFS= read -r script && eval "$script"'`;
const encoder = new TextEncoder();

/** One word of `sh` on one line, in a script that begins with `PRELUDE`. */
export function quote(text: string): string {
  if (text.includes("\0")) throw new TenonError("SPAWN_FAILED", "An argument cannot hold a NUL character.");
  return `'${text.replaceAll("'", `'\\''`).replaceAll("\n", () => `'"$newline"'`)}'`;
}

export const PRELUDE = "newline=$(printf '\\n.'); newline=${newline%.};";

/** Starts a script, in which `$mark` is a string that nothing else prints. It gets the rest of stdin. */
export async function startScript(machine: Machine, script: string, args: readonly string[]): Promise<Started> {
  const mark = newMark();
  const line = `${PRELUDE} mark=${quote(mark)}; set -- ${args.map(quote).join(" ")}; eval ${quote(script)}\n`;
  const channel = await machine.open(READ_AND_RUN);
  const writer = channel.stdin.getWriter();
  writer.write(encoder.encode(line)).catch(() => {}); // A failure shows as a missing mark.
  writer.releaseLock();
  return { channel, stdout: new Sections(channel.stdout, mark), stderr: new Sections(channel.stderr, mark) };
}

interface Started {
  channel: Channel;
  stdout: Sections;
  stderr: Sections;
}

/** Runs a script to its end. What it prints on either stream is its `output`. */
export async function runScript(
  machine: Machine,
  script: string,
  args: readonly string[] = [],
  { input, signal }: { input?: Uint8Array; signal?: AbortSignal } = {},
): Promise<{ code: number; output: string }> {
  signal?.throwIfAborted();
  const framed = `printf %s "$mark"; (${script}\n) 2>&1; printf %s "$mark$?$mark"`;
  const { channel, stdout, stderr } = await startScript(machine, framed, args);
  const close = () => channel.close();
  signal?.addEventListener("abort", close);
  try {
    ReadableStream.from(input ? [input] : []).pipeTo(channel.stdin).catch(() => {});
    const complaint = stderr.text();
    const [, output, code] = [await stdout.text(), await stdout.text(), await stdout.text()];
    signal?.throwIfAborted();
    if (stdout.hasEnded) throw connectionLost(machine.name, (await complaint).trim());
    return { code: Number(code), output };
  } finally {
    signal?.removeEventListener("abort", close);
    stdout.drain();
  }
}

export function newMark(): string {
  return `\x1e${crypto.randomUUID()}`;
}

/** A stream cut at each mark. It sets a process's output apart from a login's chatter and from its exit status. */
export class Sections {
  /** The stream ended before the last section's mark came. */
  hasEnded = false;
  #reader: ReadableStreamDefaultReader<Uint8Array>;
  #mark: Uint8Array;
  #held: Uint8Array = new Uint8Array();

  constructor(stream: ReadableStream<Uint8Array>, mark: string) {
    this.#reader = stream.getReader();
    this.#mark = encoder.encode(mark);
  }

  /** The next section as it arrives. Only what could be the start of a mark is held back. */
  async *next(): AsyncGenerator<Uint8Array> {
    while (!this.hasEnded) {
      const held = this.#held;
      const isMark = (at: number) => held.subarray(at, at + this.#mark.length).every((b, i) => b === this.#mark[i]);
      let at = held.indexOf(this.#mark[0]);
      while (at >= 0 && !isMark(at)) at = held.indexOf(this.#mark[0], at + 1);
      if (at < 0) at = held.length;
      const isWhole = at + this.#mark.length <= held.length;
      this.#held = held.subarray(isWhole ? at + this.#mark.length : at);
      if (at > 0) yield held.subarray(0, at);
      if (isWhole) return;
      const { value } = await this.#reader.read().catch(() => ({ value: undefined }));
      if (!value) this.hasEnded = true;
      else this.#held = this.#held.length ? await new Blob([this.#held, value] as BlobPart[]).bytes() : value;
    }
    if (this.#held.length) yield this.#held;
    this.#held = new Uint8Array();
  }

  text(): Promise<string> {
    return new Response(ReadableStream.from(this.next())).text();
  }

  /** Reads and drops the rest: a background child that finds its pipe closed would die. */
  async drain(): Promise<void> {
    while (!(await this.#reader.read().catch(() => ({ done: true }))).done);
  }
}
