/** What the host and a worker thread say to each other. `id` names the run, since a thread may hold several. */
import type { Answer, ProgramFailure } from "./mod.ts";

export interface Limits {
  computeMs: number;
  memoryMb: number;
  maxCalls: number;
  outputMb: number;
}

export interface Start {
  code: string;
  prelude?: string;
  names: readonly string[];
  cwd?: string;
  session?: string;
  /** Shared memory, set to 1 to cancel: a busy thread reads no messages. */
  cancelled: Int32Array;
  /** Shared memory, counting the messages of answers that the host has sent. */
  answered: Int32Array;
}

export type Answers = [call: number, answer: Answer][];

/** A thread's first message is its `Limits`. Empty `answers` only wake a run, to see that it was cancelled. */
export type ToWorker = { limits: Limits } | { id: number; start: Start } | { id: number; answers: Answers };

/** `value` is JSON text. */
export interface End {
  value?: string;
  failure?: ProgramFailure;
}

export interface Progress {
  calls: [call: number, name: string, argument: string][];
  /** What `console.error` and its kin were given is marked. */
  logs: (string | { error: string })[];
  warnings: string[];
  end?: End;
}

export type FromWorker = Progress & { id: number };

export const CANCELLED: ProgramFailure = { kind: "abort", message: "The program was cancelled." };
