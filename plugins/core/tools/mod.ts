/** Tools, and the one way to run them: pre-execute, approval, guards, execute, post-execute. */
import { type Disposer, type JsonObject, type JsonSchema, type Schema, TenonError } from "tenon";
import type { Agent } from "../agents/mod.ts";
import type { Concern } from "../approval/mod.ts";
import type { Attachment, Content, Message, ToolSchema } from "../llm/mod.ts";
import type { ResultView, Traits } from "./_traits.ts";

export { type ResultView, type Roles, textIn, type ToolKind, type Traits, traitsOf } from "./_traits.ts";

/** The reserved name of the tool that runs programs. */
export const RUN_CODE = "run_code";
export const PROGRAM_TRAITS: Traits = { kind: "delegate", roles: { program: "code" } };

/** How tools are offered to the model: as schemas, through `run_code` alone, or both. */
export type ToolMode = "native" | "code" | "both";

// deno-lint-ignore no-explicit-any
export type Arguments = Readonly<Record<string, any>>;

export interface Tool<Args = Arguments, Value = unknown> extends Traits {
  name: string;
  description: string;
  /** A Standard Schema such as zod's, or a plain JSON Schema. Keys that it does not list or allow are refused. */
  parameters?: Schema<Args> | JsonSchema;
  /**
   * Other names for its arguments, such as `{ cwd: "workdir" }`. Other spellings, such as `filePath`, need none. Where
   * a name is used with two units, `above` is the number past which only the unit of `key` makes sense.
   */
  aliases?: Readonly<Record<string, string | { key: string; above: number }>>;
  output?: {
    /** Types the value for programs. */
    schema?: Schema | JsonSchema;
    /** What the model reads; by default a string as it is, anything else as JSON. Pure, and for direct calls only. */
    render?(args: Args, value: Value): string | readonly Content[];
    /** If `render` left some of the value out: all of it as text, for a spill file. */
    unabridged?(args: Args, value: Value): string | undefined;
  };
  /** Returns one JSON value, complete: only its rendering may be cut. A thrown error's `code` is kept. */
  execute(args: Args, exec: Execution): Value | Promise<Value>;
  /** What the file at `roles.path` would hold after the call, for the person who is asked. It must change nothing. */
  preview?(args: Args, call: { agent: Agent; direct: boolean }): string | Uint8Array | Promise<string | Uint8Array>;
  /** Exactly `true` lets the call overlap with its neighbours. By default, whether the tool is `readOnly`. */
  isConcurrencySafe?(args: Args): boolean;
  /**
   * The one file that the call touches, under a name that every path to that file gives. Calls that name different files
   * overlap. `undefined` keeps the call in its turn.
   */
  onlyFile?(args: Args, exec: Execution): Promise<string | undefined>;
  /** It has no side effects, so the log need not reach the disk before it runs. */
  readOnly?: boolean;
  /** All that it does is bound by the sandbox's mode, so it may run in plan mode. */
  sandboxed?: boolean;
  /** Aborts `exec.signal` after this long. A body that then does not stop is given up on, as after a cancellation. */
  timeoutMs?: number;
  /** A rarer tool. Where programs can look it up, requests only name it. */
  deferred?: boolean;
  /** Set by the one tool that may be named `run_code`. */
  runsPrograms?: boolean;
}

/** One call on its way through the chain. Its arguments are validated and frozen: what policy saw is what runs. */
export interface Execution {
  readonly callId: string;
  readonly name: string;
  readonly arguments: Arguments;
  readonly agent?: Agent;
  /** The call that this one was made from, such as a program's. */
  readonly parent?: Execution;
  /** The caller reads the rendered content and not the value, as the model does. */
  readonly direct: boolean;
  /** A `tools/execute` listener may swap it. The caller's abort still applies. */
  signal: AbortSignal;
  /** Gives the model a message after this step's results. */
  deferContext(message: Message): void;
  /** Shows the model an image with the result, from inside a program too. */
  attachImage(attachment: Attachment): void;
  /** Logs details for front ends, such as a diff. The model does not see them. */
  annotate(meta: ResultView & JsonObject): void;
  /** Adds to the output that people see while the call runs. Neither the log nor the model gets it. */
  report(text: string): void;
  /** Ends the turn after this step. */
  concludeTurn(): void;
}

export interface ToolResult {
  readonly isError: boolean;
  /** Absent on an error. */
  readonly value?: unknown;
  /** `Error: <message>` on an error. After a success it has text only if the call was direct. */
  readonly content: readonly Content[];
  readonly error?: { name: string; code: string; message: string };
  readonly meta?: JsonObject;
  readonly additionalContexts: readonly Message[];
  readonly concludesTurn: boolean;
}

/** The strictest decision of all listeners stands. If several ask, one question holds all their concerns. */
export type PreDecision = { kind: "allow" } | { kind: "deny"; reason: string } | { kind: "ask" } & Concern;

/** New `content` changes only what the model reads. To keep data from programs too, replace `value` or block. */
export type PostDecision =
  & ({ kind: "accept"; content?: string | readonly Content[]; value?: unknown } | { kind: "block"; feedback: string })
  & { additionalContexts?: readonly Message[] };

/** A string is a final denial. */
export type Guard = (exec: Execution) => string | undefined | Promise<string | undefined>;

export interface ToolCall {
  callId: string;
  name: string;
  /** JSON text, or the data itself. */
  arguments: unknown;
}

export interface ParsedArguments {
  /** Under the tool's own names, converted, validated and frozen. */
  arguments: Arguments;
  /** The keys that were taken for another, and for which. */
  renamed?: Readonly<Record<string, string>>;
}

export interface CallOptions {
  /** By default the parent's. Its scope decides which tools, listeners and guards apply; else the caller's does. */
  agent?: Agent;
  parent?: Execution;
  /** By default the parent's. */
  signal?: AbortSignal;
  direct?: boolean;
  /** A person asked for the call, as with `@file`, so it runs however tools are offered to the model. */
  byUser?: boolean;
}

export interface QueueOptions extends CallOptions {
  /** Called in order, before any policy. If it throws, the call does not run and `submit` rejects. */
  onStart?(call: ToolCall, tool: Tool | undefined, parsed?: ParsedArguments): void;
  /** Called in order. If it throws, `submit` rejects. */
  onResult?(call: ToolCall, result: ToolResult): void;
}

/** Runs calls side by side where they allow it. Policy and results keep the order of submission. */
export interface ToolQueue {
  /** A failure of the call is a result with `isError`. */
  submit(call: ToolCall): Promise<ToolResult>;
}

export interface Tools {
  register<Args, Value>(tool: Tool<Args, Value>): Disposer;
  guard(guard: Guard): Disposer;
  /** Masks tools in the caller's scope, for listing and running alike. Masks intersect. */
  restrict(mask: { allow?: readonly string[]; deny?: readonly string[] }): Disposer;
  /** Sets the mode for the caller's scope. */
  setMode(mode: ToolMode): Disposer;
  /** `native` where there is no `run_code`. */
  mode(agent?: Agent): ToolMode;
  /** The visible tools, by name. The same array comes back until something changes. */
  list(agent?: Agent): readonly Tool[];
  names(agent?: Agent): string[];
  get(name: string, agent?: Agent): Tool | undefined;
  /** A tool's schemas as JSON Schema. */
  describe(tool: Tool): ToolSchema & { output?: JsonSchema };
  /** What a request offers. The same array comes back until something changes. */
  schemas(agent?: Agent): readonly ToolSchema[];
  queue(options?: QueueOptions): ToolQueue;
  /** Runs one call. */
  execute(name: string, args: unknown, options?: CallOptions): Promise<ToolResult>;
  /** Runs one call and returns its value, or throws its error. */
  call(name: string, args?: unknown, options?: CallOptions): Promise<unknown>;
}

declare module "tenon" {
  interface Services {
    tools: Tools;
  }
  interface Events {
    /**
     * The model is writing a call to these tools, or a program names them. What they need can be made ready meanwhile.
     * It repeats, and no call need follow.
     */
    "tools/upcoming": { agent: Agent; names: readonly string[] };
    /** The end of what a running call has reported, ten times a second at most. A program's calls report as it. */
    "tools/progress": { exec: Execution; output: string; coloured: string };
    /** The final outcome of every call that named a tool and had valid arguments. */
    "tools/result": { exec: Execution; result: ToolResult };
  }
  interface Waterfalls {
    /** No listener can skip the others. One that neither decides nor calls `next` denies the call. */
    "tools/pre-execute": (exec: Execution) => PreDecision;
    /** Wraps the body. */
    "tools/execute": (exec: Execution) => { value: unknown };
    /** Denials and failed bodies pass through here too. */
    "tools/post-execute": (exec: Execution, result: ToolResult) => PostDecision;
  }
}

declare module "../sessions/mod.ts" {
  interface LoggedCall {
    kind?: Traits["kind"];
    roles?: Traits["roles"];
  }
}

/** The agent of a call to a tool that makes sense only in a session. */
export function agentOf({ agent, name }: Execution): Agent {
  if (agent) return agent;
  throw new TenonError("NO_AGENT", `${name} works only in a session.`);
}

/** Types a tool's arguments and value from its own parts, as `register` does. */
export function defineTool<Args, Value>(tool: Tool<Args, Value>): Tool<Args, Value> {
  return tool;
}
