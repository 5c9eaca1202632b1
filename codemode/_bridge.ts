/** Joins a program to the tools: each call takes the whole policy chain and is logged off the surface. */
import { codeOf, type Context, isRecord, type Json, type JsonObject, messageOf, snapshot, TenonError } from "tenon";
import {
  type Execution,
  type QueueOptions,
  type ToolQueue,
  type ToolResult,
  traitsOf,
} from "../plugins/core/tools/mod.ts";
import { inputPrelude, STDIN } from "./_input.ts";
import { Queueing } from "./_queueing.ts";
import { failureOf, type ProgramOutput, type Trace } from "./_report.ts";
import { SAVE, Store } from "./_store.ts";
import { STEP, transactionPrelude, Transactions } from "./_transactions.ts";
import { announceCallsIn } from "./_upcoming.ts";
import type { Answer, Dispatch, Program } from "./mod.ts";

/** More than a model can write in one reply. Parsing much more would exhaust the thread's memory. */
export const MAX_PROGRAM_LENGTH = 2 ** 20;
export const TOO_LONG = "The program is over 1 MiB; keep data in files and read them with tools.read.";

/** Makes a call in the program's name that keeps no order with others. No policy has seen it when this returns. */
export type CallTool = (name: string, args: Json) => { callId: string; value: Promise<unknown> };

/** Runs in the host. `signal` aborts when the program ends. */
type Helper = (argument: Json, call: CallTool, signal: AbortSignal) => unknown;

export interface ProgramOptions {
  code: string;
  /** An expression. */
  prelude?: string;
  /** Members of `tools` that are no tools, and so meet no policy. A tool of the same name wins. */
  helpers?: Readonly<Record<string, Helper>>;
  /** Ends the program early, with its reason as the error. */
  signal?: AbortSignal;
}

/** Runs a program as the body of the call `exec`. However it ends, its calls have ended first. */
export async function runProgram(
  ctx: Context<readonly ["tools", "codeRuntime"]>,
  exec: Execution,
  { code, prelude, helpers = {}, signal: early }: ProgramOptions,
): Promise<ProgramOutput> {
  if (code.length > MAX_PROGRAM_LENGTH) throw new TenonError("PROGRAM_SYNTAX", TOO_LONG);
  const { agent } = exec;
  const ended = new AbortController();
  const signal = AbortSignal.any([exec.signal, ended.signal, ...early ? [early] : []]);
  const open = new Map<string, Dispatch>();
  const startSeqs = new Map<string, number | undefined>();
  const pending = new Set<Promise<unknown>>();
  const names = ctx.tools.names(agent).filter((name) => !isWithin(exec, name));
  const trace: Trace = { names, shapes: new Map(), effects: [] };
  const transactions = new Transactions(ctx, exec, trace.effects);
  // Compiling a prelude takes longer than a small program does, so only one that names a feature gets it.
  const store = agent && /\bstore\b/.test(code) ? new Store(agent.session) : undefined;
  const input = await (agent?.ctx ?? ctx).waterfall("code/input", exec, () => undefined);
  const queueing = new Queueing();
  let count = 0;

  const options: QueueOptions = {
    parent: exec,
    signal,
    onStart({ callId }, tool, parsed) {
      queueing.started(callId, tool, parsed);
      if (parsed) open.get(callId)!.arguments = parsed.arguments;
      if (tool && !tool.readOnly && !signal.aborted) {
        startSeqs.set(callId, agent?.session.append("tool/code-dispatch-start", open.get(callId)!).seq);
      }
    },
    onResult({ callId, name }, result) {
      const dispatch = withoutRepeats(open.get(callId)!, startSeqs.get(callId));
      const { isError, error, value, meta } = result;
      const tool = ctx.tools.get(name, agent);
      open.delete(callId);
      startSeqs.delete(callId);
      queueing.ended(callId);
      if (!NOT_RUN.includes(error?.code) && !tool?.readOnly) {
        trace.effects.push({ ...dispatch, error });
      }
      if (!trace.shapes.has(name) && isRecord(value)) trace.shapes.set(name, Object.keys(value));
      agent?.session.append("tool/code-dispatch", {
        ...dispatch,
        ...traitsOf(tool),
        diff: tool?.roles?.newText ? undefined : meta?.diff as string | undefined,
        failure: meta?.failure as string | undefined,
        isError,
        ...error ? { error: { code: error.code, message: error.message } } : { size: sizeOf(value) },
      });
      passOn(result, exec);
    },
  };
  const shared = ctx.tools.queue(options);
  const callAlone: CallTool = (name, args) => callTool(ctx.tools.queue(options), name, args);

  function callTool(queue: ToolQueue, name: string, args: Json): ReturnType<CallTool> {
    if (isWithin(exec, name)) {
      throw new TenonError("TOOL_DENIED", `${name} cannot be called from its own program; put the code here instead.`);
    }
    const callId = `${exec.callId}:code:${++count}`;
    open.set(callId, { parentCallId: exec.callId, subCallId: callId, name, arguments: args });
    if (queue === shared && ctx.tools.get(name, agent)?.kind === "run") queueing.submitted(callId);
    // The queue reads a string as JSON text.
    const submitted = queue.submit({ callId, name, arguments: isRecord(args) ? args : JSON.stringify(args) });
    const value = submitted.then(({ error, value }) => {
      if (error) throw new TenonError(error.code, error.message);
      return value;
    }, (error) => {
      // The log cannot be written, and a program may not go on unlogged.
      ended.abort(error);
      throw error;
    });
    return { callId, value };
  }

  async function transactionStep({ action, id = null }: JsonObject): Promise<number> {
    await Promise.all([...pending]);
    if (action === "begin") await transactions.begin(id);
    else if (action === "commit") transactions.commit(id);
    else if (action === "roll back") await transactions.rollBack(id);
    return count;
  }

  async function answer(name: string, text: string): Promise<Answer> {
    try {
      const argument = snapshot(JSON.parse(text));
      if (name === STEP) return { value: await transactionStep(argument) };
      if (name === SAVE && store) return { value: store.note(argument.changes) };
      if (name === STDIN && input) return { value: { text: await input.stdin(signal) } };
      const helps = Object.hasOwn(helpers, name) && !ctx.tools.get(name, agent);
      return {
        value: await (helps ? helpers[name](argument, callAlone, signal) : callTool(shared, name, argument).value),
      };
    } catch (error) {
      return { error: { code: codeOf(error), message: messageOf(error) } };
    }
  }

  function call(name: string, text: string): Promise<Answer> {
    const answered = answer(name, text).finally(() => pending.delete(answered));
    pending.add(answered);
    return answered;
  }

  const program: Program = {
    code,
    prelude: joined([
      prelude,
      input && inputPrelude(input),
      code.includes("transaction") ? transactionPrelude() : undefined,
      store?.prelude,
    ]),
    names,
    cwd: agent?.cwd,
    session: agent?.id,
    call,
    onLog: (text) => exec.report(`${text}\n`),
    stderr: input?.stderr,
    signal,
  };
  const running = ctx.codeRuntime.run(program);
  if (agent) announceCallsIn(agent, code);
  const { logs, warnings, value, failure } = await running.finally(() => {
    if (!pending.size) return;
    ended.abort();
    return Promise.all(pending);
  });
  await transactions.abandon();
  warnings.push(...transactions.shortfalls, ...queueing.advice());
  if (failure) {
    const reason = failure.kind === "abort" && signal.reason instanceof Error && signal.reason.name !== "AbortError";
    const message = reason ? signal.reason.message : failure.message;
    trace.changed = await ctx.get("checkpoints")?.changedBy(exec).catch(() => undefined);
    throw failureOf(exec, code, { ...failure, message }, { logs, warnings }, trace);
  }
  // A dry run changes nothing.
  const masked = !ctx.get("fs")?.isStaged && store?.commit();
  if (masked) warnings.push(masked);
  return { logs, value, warnings: warnings.length ? warnings : undefined };
}

/** Several preludes as one, whose function asks each of theirs in turn. */
function joined(preludes: (string | undefined)[]): string | undefined {
  const given = preludes.filter(Boolean);
  return given.length < 2 ? given[0] : `((all) => () => all.some((each) => each?.()))([${given.join(",")}])`;
}

/** An argument that is longer is logged only once. */
const REPEATED_LENGTH = 1000;

function withoutRepeats(dispatch: Dispatch, startSeq?: number): Dispatch & { argumentsSeq?: number } {
  if (startSeq === undefined || !isRecord(dispatch.arguments)) return dispatch;
  const all = Object.entries(dispatch.arguments);
  const short = all.filter(([, value]) => sizeOf(value) <= REPEATED_LENGTH);
  if (short.length === all.length) return dispatch;
  return { ...dispatch, arguments: Object.fromEntries(short), argumentsSeq: startSeq };
}

/** The errors of a call whose body never ran. */
const NOT_RUN: readonly (string | undefined)[] = [
  "UNKNOWN_TOOL",
  "INVALID_ARGS",
  "TOOL_DENIED",
  "ABORTED_BEFORE_DISPATCH",
];

/** A program that could start itself again would have no limits. */
function isWithin(exec: Execution | undefined, name: string): boolean {
  return exec !== undefined && (exec.name === name || isWithin(exec.parent, name));
}

/** What an inner call has for the model goes out with the outer result. */
function passOn({ additionalContexts, content, concludesTurn }: ToolResult, outer: Execution): void {
  for (const message of additionalContexts) outer.deferContext(message);
  for (const block of content) if (block.type === "image") outer.attachImage(block.attachment);
  if (concludesTurn) outer.concludeTurn();
}

/** The length of a value as JSON, escapes aside, without the cost of writing it. */
function sizeOf(value: unknown): number {
  if (typeof value === "string") return value.length + 2;
  if (Array.isArray(value)) return value.reduce((sum, item) => sum + sizeOf(item) + 1, value.length ? 1 : 2);
  if (!isRecord(value)) return String(value).length;
  return Object.keys(value).reduce((sum, key) => sum + key.length + sizeOf(value[key]) + 4, 0) + 1;
}
