/** The host's side of the runtime: a pool of worker threads, and the traffic of each run. */
import { TenonError } from "tenon";
import { entryUrl, startWorker } from "../kernel/boot/mod.ts";
import { after } from "../lib/abort/mod.ts";
import { type Answers, CANCELLED, type End, type FromWorker, type Limits, type ToWorker } from "./_protocol.ts";
import type { Program, ProgramResult } from "./mod.ts";

const IDLE_THREADS = 2;
/** Answers go out in batches this big, so that the program works on one while the host makes the next. */
const BATCH = 64;
/** Past this many, a call stays the text that it came as until an earlier one has its answer, which takes less memory. */
const MAX_OPEN_CALLS = 2048;
/**
 * How long a cancelled program has to hand over its logs. Inside a native call it cannot, and not even
 * `terminate` stops a busy worker.
 */
const GRACE_MS = 500;

interface Thread {
  worker: Worker;
  /** A run stays here until the thread says that it has stopped, even if its caller has long had a result. */
  runs: Map<number, { receive(message: FromWorker): void; fail(error: Error): void }>;
}

/**
 * QuickJS cannot be made to yield, so a program gets a thread to itself, and a busy one starves nobody. Past the cap,
 * programs share threads rather than queue: one that waits for a subagent's program must not hold it up.
 */
export class Threads {
  #threads = new Set<Thread>();
  #closing = new AbortController();
  #results = new Set<Promise<unknown>>();
  #lastId = 0;

  constructor(readonly limits: Limits, readonly maxThreads: number) {}

  warm(): void {
    this.#pick();
  }

  async run(program: Program): Promise<ProgramResult> {
    const signal = AbortSignal.any([program.signal, this.#closing.signal]);
    if (signal.aborted) return { logs: [], warnings: [], failure: CANCELLED };
    const result = converse(this.#pick(), ++this.#lastId, { ...program, signal });
    this.#results.add(result);
    return await result.finally(() => this.#results.delete(result));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#results);
    for (const thread of this.#threads) this.#retire(thread);
  }

  #pick(): Thread {
    const [calmest] = [...this.#threads].sort((a, b) => a.runs.size - b.runs.size);
    return calmest && (!calmest.runs.size || this.#threads.size >= this.maxThreads) ? calmest : this.#start();
  }

  #start(): Thread {
    const worker = startWorker(entryUrl("codemode/_worker.ts"));
    const thread: Thread = { worker, runs: new Map() };
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
      thread.runs.get(data.id)?.receive(data);
      if (!data.end) return;
      thread.runs.delete(data.id);
      [...this.#threads].filter(({ runs }) => !runs.size).slice(IDLE_THREADS).forEach((idle) => this.#retire(idle));
    };
    worker.onerror = (event) => {
      event.preventDefault();
      this.#retire(thread);
      const error = new TenonError("CODE_RUNTIME_FAILED", `The thread that runs programs failed: ${event.message}`);
      for (const run of thread.runs.values()) run.fail(error);
    };
    worker.postMessage({ limits: this.limits } satisfies ToWorker);
    this.#threads.add(thread);
    return thread;
  }

  #retire(thread: Thread): void {
    this.#threads.delete(thread);
    thread.worker.terminate();
  }
}

/** Starts a program on `thread` and answers its calls until it ends. */
async function converse({ worker, runs }: Thread, id: number, program: Program): Promise<ProgramResult> {
  const { code, prelude, names, cwd, session, signal } = program;
  const post = (message: ToWorker) => worker.postMessage(message);
  const [cancelled, answered] = [0, 1].map(() => new Int32Array(new SharedArrayBuffer(4)));
  const ending = Promise.withResolvers<End>();
  const output = { logs: [] as string[], warnings: [] as string[] };
  const answers: Answers = [];
  /** A message's worth each, oldest first. */
  const held: FromWorker["calls"][] = [];
  let unanswered = 0;
  let over = false;
  let cancelFlush: (() => void) | undefined;
  let cancelGrace: typeof cancelFlush;

  function flush(): void {
    cancelFlush?.();
    cancelFlush = undefined;
    post({ id, answers: answers.splice(0) });
    Atomics.add(answered, 0, 1);
  }

  async function answer([call, name, argument]: FromWorker["calls"][number]): Promise<void> {
    unanswered++;
    const outcome = await program.call(name, argument);
    if (over) return;
    answers.push([call, outcome]);
    if (--unanswered === 0 || answers.length >= BATCH) flush();
    else cancelFlush ??= after(0, flush);
    handOn();
  }

  function handOn(): void {
    while (held.length && unanswered < MAX_OPEN_CALLS && !signal.aborted) held.shift()!.forEach(answer);
  }

  function note(line: FromWorker["logs"][number]): void {
    if (typeof line !== "string" && program.stderr) return program.stderr(line.error);
    const text = typeof line === "string" ? line : line.error;
    output.logs.push(text);
    program.onLog?.(text);
  }

  function cancel(): void {
    Atomics.store(cancelled, 0, 1);
    flush();
    cancelGrace = after(GRACE_MS, () => ending.resolve({ failure: CANCELLED }));
  }

  runs.set(id, {
    receive({ calls, logs, warnings, end }) {
      if (over) return;
      logs.forEach(note);
      for (const warning of warnings) output.warnings.push(warning);
      if (end) return ending.resolve(end);
      if (calls.length) held.push(calls);
      handOn();
    },
    fail: ending.reject,
  });
  signal.addEventListener("abort", cancel);
  post({ id, start: { code, prelude, names, cwd, session, cancelled, answered } });
  try {
    const { value, failure } = await ending.promise;
    return { ...output, value: value && JSON.parse(value), failure };
  } finally {
    over = true;
    signal.removeEventListener("abort", cancel);
    cancelFlush?.();
    cancelGrace?.();
  }
}
