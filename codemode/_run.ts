/** One program on a worker thread: its limits, its timers, and the check of all that comes out of it. */
import { Script } from "node:vm";
import type { Delivery, Message } from "./_guest.ts";
import type { Instance } from "./_instance.ts";
import { type Answers, CANCELLED, type End, type Limits, type Progress, type Start } from "./_protocol.ts";
import { loadStripper, NeedsStripper, toFunction } from "./_source.ts";
import type { ProgramFailure } from "./mod.ts";

const MB = 2 ** 20;
/** A longer string goes in as it is, since QuickJS reads JSON slowly. */
const RAW_LENGTH = 256;
/** The host attends to other things between two messages. */
const CALLS_PER_MESSAGE = 256;
const SPIN_MS = navigator.hardwareConcurrency > 1 ? 0.5 : 0;
const STALLED: ProgramFailure = {
  kind: "stalled",
  message: "The program awaits a promise that can never settle: no tool call or timer is pending.",
};

const guarded = new Script("guardedWork()");

export class Run {
  #start: Start;
  #limits: Limits;
  #report: (progress: Progress) => void;
  #instance?: Instance;
  #progress: Progress = { calls: [], logs: [], warnings: [] };
  #end?: End;
  #reported = false;
  #timers = new Map<number, ReturnType<typeof setTimeout>>();
  #used = { computeMs: 0, calls: 0, answers: 0, output: 0, arguments: 0 };

  constructor(start: Start, limits: Limits, report: (progress: Progress) => void) {
    this.#start = start;
    this.#limits = limits;
    this.#report = report;
  }

  async start(coming: Promise<Instance>): Promise<void> {
    const { code, prelude = "", names, cwd = "/" } = this.#start;
    const instance = this.#instance = await coming;
    instance.owner = { send: (text, argument) => this.#receive(text, argument), shouldStop: () => this.#shouldStop() };
    let script: string | undefined;
    const prepare = () => this.#guard(() => void (script = toFunction(code)));
    if (prepare() instanceof NeedsStripper) await loadStripper().then(prepare);
    this.#step(() =>
      instance.enter("start", JSON.stringify(names), cwd, prelude, { script: script!, file: "program" })
    );
  }

  resume(answers: Answers): void {
    this.#used.answers += answers.length;
    if (answers.length) this.#deliver(answers);
    else if (this.#shouldStop()) this.#step(() => {});
  }

  #deliver(answers: Answers): void {
    const raw: string[] = [];
    const deliveries = answers.map(([id, answer]): Delivery => {
      if (answer.error) return { id, value: null, rawKeys: [], error: answer.error };
      const value = answer.value as Record<string, unknown>;
      const keys = value && typeof value === "object" && !Array.isArray(value) ? Object.keys(value) : [];
      // The engine takes C strings, which end at a NUL.
      const rawKeys = keys.filter((key) => {
        const text = value[key];
        return typeof text === "string" && text.length > RAW_LENGTH && !text.includes("\0") && raw.push(text);
      });
      for (const key of rawKeys) value[key] = "";
      return { id, value: value ?? null, rawKeys, error: null };
    });
    this.#step(() => this.#instance!.enter("deliver", JSON.stringify(deliveries), ...raw));
  }

  /** Runs the guest until it waits, and tells the host what came of it. */
  #step(work: () => void): void {
    if (this.#reported) return;
    this.#guard(() => {
      work();
      if (!this.#shouldStop() && this.#used.calls === this.#used.answers) this.#instance!.enter("idle");
    });
    if (!this.#shouldStop() && this.#used.calls === this.#used.answers && !this.#timers.size) this.#fail(STALLED);

    const { calls, logs, warnings } = this.#progress;
    const end = this.#end;
    this.#reported = end !== undefined;
    if (end) this.#timers.forEach((timer) => clearTimeout(timer));
    if (end) return this.#report({ calls: [], logs, warnings, end });
    const [isLoneCall, answered] = [calls.length === 1, Atomics.load(this.#start.answered, 0)];
    while (calls.length || logs.length) {
      this.#report({ calls: calls.splice(0, CALLS_PER_MESSAGE), logs: logs.splice(0), warnings: [] });
    }
    if (isLoneCall) this.#stayAwake(answered);
  }

  /** A small read is answered in about the time that it takes to wake a sleeping thread. */
  #stayAwake(answered: number): void {
    const until = performance.now() + SPIN_MS;
    while (Atomics.load(this.#start.answered, 0) === answered && performance.now() < until);
  }

  /**
   * QuickJS's interrupt cannot stop a long native call, but V8's timeout stops anything, host code included. So what
   * the guest calls only notes things down. Returns what `work` threw.
   */
  #guard(work: () => void): unknown {
    if (this.#shouldStop()) return;
    const { computeMs } = this.#limits;
    const began = performance.now();
    try {
      Object.assign(globalThis, { guardedWork: work });
      guarded.runInThisContext({ timeout: Math.max(1, Math.ceil(computeMs - this.#used.computeMs)) });
    } catch (error) {
      if (!(error instanceof NeedsStripper) && !this.#shouldStop()) this.#end = { failure: this.#explain(error) };
      return error;
    } finally {
      Object.assign(globalThis, { guardedWork: undefined });
      this.#used.computeMs += performance.now() - began;
      if (this.#used.computeMs >= computeMs && !this.#shouldStop()) this.#fail(this.#timeout());
    }
  }

  #shouldStop(): boolean {
    if (this.#start.cancelled[0]) this.#fail(CANCELLED);
    if (this.#instance?.exhausted) this.#fail(this.#outOfMemory());
    return this.#end !== undefined;
  }

  /** The program can tamper with the guest's half of this, so nothing about `text` is taken on trust. */
  #receive(text: string, argument = ""): void {
    if (this.#shouldStop()) return;
    const [kind, first, second, third]: Message = JSON.parse(text);
    const { maxCalls, memoryMb, outputMb } = this.#limits;
    const used = this.#used;
    const tooMuch = (message: string) => this.#fail({ kind: "output-limit", message });
    if (kind === "call") {
      if (++used.calls > maxCalls) return tooMuch(`The program made over ${maxCalls} tool calls (maxCalls).`);
      if ((used.arguments += text.length + argument.length) > memoryMb * MB) {
        return tooMuch(`The program passed over ${memoryMb} MiB to tools (memoryMb). Split the work.`);
      }
      this.#progress.calls.push([Number(first), String(second), argument]);
    } else if (kind === "timer") {
      this.#setTimer(Number(first), second === null ? undefined : Number(second) || 0);
    } else if (kind === "throw") {
      this.#fail(this.#explain({ name: String(first), message: String(second), stack: String(third) }));
    } else if ((used.output += new TextEncoder().encode(String(first)).length + 1) > outputMb * MB) {
      tooMuch(`The program's output is over ${outputMb} MiB. Return a summary, or write it to a file.`);
    } else if (kind === "return") {
      this.#end = { value: first === null ? undefined : JSON.stringify(JSON.parse(first)) };
    } else if (kind === "log-error") {
      this.#progress.logs.push({ error: String(first) });
    } else this.#progress[kind === "warn" ? "warnings" : "logs"].push(String(first));
  }

  /** Without `ms`, clears it. */
  #setTimer(id: number, ms?: number): void {
    clearTimeout(this.#timers.get(id));
    this.#timers.delete(id);
    if (ms === undefined) return;
    const fire = () => {
      this.#timers.delete(id);
      this.#deliver([[id, { value: null }]]);
    };
    this.#timers.set(id, setTimeout(fire, Math.max(0, Math.min(ms, 2 ** 31 - 1))));
  }

  #fail(failure: ProgramFailure): void {
    this.#end ??= { failure };
  }

  #explain(thrown: unknown): ProgramFailure {
    const error = thrown as Error & { code?: string; line?: number };
    if (error.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return this.#timeout();
    // The library hands on an error of the guest as the cause of its own.
    const { name, message, stack } = (error.cause ?? error) as Error;
    if (name === "InternalError" && /out of memory|string too long/.test(message)) return this.#outOfMemory();
    const line = error.line ?? (Number(stack?.match(/\bprogram:(\d+)/)?.[1]) || undefined);
    if (/^(stack overflow|Maximum call stack size exceeded)$/.test(message)) {
      return { kind: "exception", line, message: "Stack overflow: the recursion is endless or too deep. Use a loop." };
    }
    const kind = error instanceof Error && name === "SyntaxError" ? "syntax" : "exception";
    return { kind, line, message: name ? `${name}: ${message}` : message };
  }

  #timeout(): ProgramFailure {
    const message = `The program timed out after computing for ${this.#limits.computeMs} ms (computeMs). ` +
      "Look for an endless loop, or split the work.";
    return { kind: "timeout", message };
  }

  #outOfMemory(): ProgramFailure {
    const message = `The program ran out of memory at ${this.#limits.memoryMb} MiB (memoryMb). Hold less at once.`;
    return { kind: "memory", message };
  }
}
