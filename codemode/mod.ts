/** Code mode: the model writes a program, and `tools` is that program's only way out. */
import type { Json } from "tenon";
import type { Execution, Traits } from "../plugins/core/tools/mod.ts";

export { Answers } from "./_answers.ts";
export { type CallTool, type ProgramOptions, runProgram } from "./_bridge.ts";
export { promptFor } from "./_declarations.ts";
export { type ProgramOutput, renderOutput } from "./_report.ts";
export { misfitOf, performProgram, readyForPrograms } from "./_session.ts";

export interface Program {
  /** TypeScript as a model writes it, with top-level `await` and `return`. */
  code: string;
  /**
   * JavaScript that runs first, with `tools` in reach, to add globals. Errors never point into it. If its value is a
   * function, that is called whenever no call or timer is pending, and returns `true` if it has made a call.
   */
  prelude?: string;
  /** The keys of `tools`. Calls to other names reach `call` too, so that it can say what to use instead. */
  names: readonly string[];
  /** Answers `tools[name](argument)`, given as JSON text that is not to be trusted. Never rejects. */
  call(name: string, argument: string): Promise<Answer>;
  /** The folder that `node:path` resolves from. */
  cwd?: string;
  /** Hears each entry of `logs` while the program runs. */
  onLog?(text: string): void;
  /** Takes the lines of `console.error` and `console.warn`, which are otherwise logs like any other. */
  stderr?(line: string): void;
  /** Whose it is. A runtime may reuse memory within one session, and never across two. */
  session?: string;
  signal: AbortSignal;
}

export type Answer = { value: unknown; error?: undefined } | { error: { code: string; message: string } };

export interface ProgramFailure {
  /** `stalled` is waiting for something that can never happen. */
  kind: "syntax" | "exception" | "timeout" | "memory" | "abort" | "output-limit" | "stalled";
  message: string;
  /** In `code`, from 1. */
  line?: number;
}

export interface ProgramResult {
  /** One entry for each `console` call, kept however the program ends. */
  logs: string[];
  /** Likely mistakes that did not stop it, such as a call that nothing awaited. */
  warnings: string[];
  value?: Json;
  failure?: ProgramFailure;
}

/** Runs programs that nobody trusts. They share no state, and none waits for another to end. */
export interface CodeRuntime {
  /** Rejects only if the runtime itself is broken. Once it has settled, `call` is not called again. */
  run(program: Program): Promise<ProgramResult>;
  /** Says that a program is on its way. */
  warm(): void;
}

declare module "tenon" {
  interface Services {
    codeRuntime: CodeRuntime;
  }
  interface Waterfalls {
    /** What the program of this call gets as `args` and `stdin`. By default it has neither. */
    "code/input": (exec: Execution) => ProgramInput | undefined;
  }
}

export interface ProgramInput {
  args: readonly string[];
  /** `signal` aborts when the program ends. */
  stdin(signal: AbortSignal): Promise<string>;
  stderr: Program["stderr"];
}

export interface Dispatch {
  parentCallId: string;
  /** `<parentCallId>:code:<n>`, from 1 in the order that the program made its calls. */
  subCallId: string;
  name: string;
  arguments: Json;
}

declare module "../plugins/core/sessions/mod.ts" {
  interface SessionEvents {
    /** A program is about to make a call that may have side effects. */
    "tool/code-dispatch-start": Dispatch;
    /**
     * A program's call has ended. `size` is about the length of the value as JSON; the value is never logged. With
     * `argumentsSeq`, long arguments are left out here, and the start event with that seq has them all.
     */
    "tool/code-dispatch": Dispatch & Traits & {
      /** For a change that its arguments do not spell out. */
      diff?: string;
      /** As in a result's `meta`: the call worked, but what it ran did not. */
      failure?: string;
      isError: boolean;
      error?: { code: string; message: string };
      size?: number;
      argumentsSeq?: number;
    };
    /** `tenon code` is about to run a program. */
    "code/start": { callId: string; code: string; args?: readonly string[] };
    /** What a program that succeeded changed in its `store`. */
    "code/stored": { set: readonly (readonly [key: string, value: Json])[]; deleted: readonly string[] };
    /** The value of a call that a model answered, or with `effect` of a task's. `key` hashes its tool and arguments. */
    "code/answered": { subCallId: string; key: string; value: Json; effect?: "none" | "change" };
    /** What `tenon code` printed. */
    "code/end": { callId: string; text: string; error?: { code: string; message: string } };
  }
}
