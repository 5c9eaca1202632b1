import { codeOf, type Context, type JsonObject, messageOf, snapshot, TenonError } from "tenon";
import { setDeadline, unlessAborted } from "../../../lib/abort/mod.ts";
import { latestFrame, withoutColours } from "../../../lib/text/mod.ts";
import type { Content, Message } from "../llm/mod.ts";
import { denialOf } from "./_policy.ts";
import { check } from "./_schemas.ts";
import type { Arguments, CallOptions, Execution, Guard, PostDecision, Tool, ToolResult } from "./mod.ts";

const ACCEPT: PostDecision = { kind: "accept" };
const NEVER_ABORTED = new AbortController().signal;
const PROGRESS_MS = 100;
const PROGRESS_LENGTH = 4000;
/** Kept before what is shown, so that a secret which the edge cuts is still known. */
const PROGRESS_MARGIN = 16_384;

/** What the calls of one queue share. */
export interface Environment {
  /** Where events are dispatched from. */
  ctx: Context<[]>;
  /** How many bodies may overlap. */
  limit: number;
  /** How long each stage of a cancelled call is waited for. */
  graceMs: number;
  /** Throws `UNKNOWN_TOOL`. */
  resolve(name: string): Tool;
  guards(): readonly Guard[];
}

/** One call of a known tool with valid arguments, in the three stages that a queue schedules. None of them throws. */
export class Call {
  readonly exec: Execution;
  #environment: Environment;
  #tool: Tool;
  #signal: AbortSignal;
  #result?: ToolResult;
  /** A listener or guard threw, so the outcome is final and post-execute is skipped. */
  #broken = false;
  #body: "unstarted" | "running" | "ended" = "unstarted";
  #contexts: Message[] = [];
  #images: Content[] = [];
  #meta?: JsonObject;
  #concludes = false;
  #output = "";
  #progress?: ReturnType<typeof setTimeout>;

  constructor(environment: Environment, tool: Tool, callId: string, args: Arguments, options: CallOptions) {
    this.#environment = environment;
    this.#tool = tool;
    this.#signal = options.signal ?? NEVER_ABORTED;
    this.exec = {
      callId,
      name: tool.name,
      arguments: args,
      agent: options.agent,
      parent: options.parent,
      direct: options.direct ?? false,
      signal: this.#signal,
      deferContext: (message) => void this.#contexts.push(message),
      attachImage: (attachment) => void this.#images.push({ type: "image", attachment }),
      annotate: (meta) => void (this.#meta = snapshot({ ...this.#meta, ...meta })),
      report: options.parent?.report ?? ((text) => this.#report(text)),
      concludeTurn: () => void (this.#concludes = true),
    };
    for (const key of ["name", "arguments"]) Object.defineProperty(this.exec, key, { writable: false });
  }

  async admit(): Promise<void> {
    const { ctx, guards } = this.#environment;
    try {
      const denial = await this.#wait(denialOf(ctx, this.exec, guards));
      if (this.#signal.aborted) this.#result = failure(notDispatched());
      else if (denial !== undefined) this.#result = failure(new TenonError("TOOL_DENIED", denial));
    } catch (error) {
      this.#result = failure(this.#explain(error));
      this.#broken = true;
    }
  }

  async execute(): Promise<void> {
    if (this.#result) return;
    try {
      if (!this.#tool.readOnly) this.exec.agent?.session.sync();
      const { value } = await this.#wait(
        this.#environment.ctx.waterfall("tools/execute", this.exec, () => this.#run()),
      );
      if (this.#signal.aborted) throw this.#signal.reason;
      this.#result = this.#success(value);
    } catch (error) {
      this.#result = { ...failure(this.#explain(error)), meta: this.#meta, additionalContexts: this.#contexts };
    }
    if (this.#progress) clearTimeout(this.#progress);
  }

  async finish(): Promise<ToolResult> {
    const given = Object.freeze(this.#masked(this.#result!));
    let result = given;
    try {
      if (!this.#broken) result = await this.#wait(this.#review(result));
    } catch (error) {
      result = failure(this.#explain(error));
    }
    if (result !== given) result = this.#masked(result);
    this.#environment.ctx.emit("tools/result", { exec: this.exec, result: Object.freeze(result) });
    return result;
  }

  /**
   * The log masks a result too, but by then a listener may have cut it, and not every reader takes it from the log.
   * The value and the error are for programs, and stay true.
   */
  #masked(result: ToolResult): ToolResult {
    if (!this.exec.direct) return result;
    const { content, additionalContexts } = result;
    return { ...result, ...this.#environment.ctx.get("secrets")?.mask({ content, additionalContexts }) };
  }

  #report(text: string): void {
    if (this.#result) return;
    this.#output = (this.#output + text).slice(-PROGRESS_LENGTH - PROGRESS_MARGIN);
    this.#progress ??= setTimeout(() => {
      this.#progress = undefined;
      const { ctx } = this.#environment;
      const start = Math.max(0, this.#output.length - PROGRESS_LENGTH);
      const shown = ctx.get("secrets")?.masker().mask(this.#output, start) ?? this.#output.slice(start);
      const coloured = latestFrame(shown);
      ctx.emit("tools/progress", { exec: this.exec, output: withoutColours(coloured).trimEnd(), coloured });
    }, PROGRESS_MS);
  }

  #wait<T>(work: Promise<T>, signal = this.#signal): Promise<T> {
    return unlessAborted(work, signal, this.#environment.graceMs);
  }

  /** Says how far a call got that was cancelled or given up on. Any other error stands. */
  #explain(error: unknown): unknown {
    const cancelled = this.#signal.aborted &&
      (error === this.#signal.reason || (error as Error)?.name === "AbortError");
    if (!cancelled) return error;
    if (this.#body === "unstarted") return notDispatched();
    return new TenonError("ABORTED", `The call was cancelled; it may have had effects.${this.#caveat()}`);
  }

  #caveat(): string {
    return this.#body === "running" ? " It did not stop when told to, and may still be running." : "";
  }

  async #run(): Promise<{ value: unknown }> {
    const { exec } = this;
    const { timeoutMs } = this.#tool;
    this.#signal.throwIfAborted();
    if (exec.signal !== this.#signal) exec.signal = AbortSignal.any([exec.signal, this.#signal]);
    if (timeoutMs === undefined) return this.#callTool();
    const deadline = new AbortController();
    const message = `${exec.name} timed out after ${timeoutMs} ms.`;
    const clearDeadline = setDeadline(() => deadline.abort(new TenonError("TOOL_TIMEOUT", message)), timeoutMs);
    exec.signal = AbortSignal.any([exec.signal, deadline.signal]);
    return await this.#wait(this.#callTool(), deadline.signal).finally(() => {
      clearDeadline();
      if (deadline.signal.aborted) throw new TenonError("TOOL_TIMEOUT", message + this.#caveat());
    });
  }

  async #callTool(): Promise<{ value: unknown }> {
    this.#body = "running";
    try {
      return { value: await this.#tool.execute(this.exec.arguments, this.exec) };
    } finally {
      this.#body = "ended";
    }
  }

  #success(returned: unknown): ToolResult {
    const value = snapshot(returned ?? null);
    const { direct, arguments: args } = this.exec;
    const render = this.#tool.output?.render ?? (() => typeof value === "string" ? value : JSON.stringify(value));
    return {
      isError: false,
      value,
      content: [...direct ? blocksOf(render(args, value)) : [], ...this.#images],
      meta: this.#meta,
      additionalContexts: this.#contexts,
      concludesTurn: this.#concludes,
    };
  }

  async #review(result: ToolResult): Promise<ToolResult> {
    const decision = await this.#environment.ctx.waterfall("tools/post-execute", this.exec, result, () => ACCEPT);
    if (decision === ACCEPT) return result;
    if (decision.kind === "block") result = failure(new TenonError("TOOL_BLOCKED", decision.feedback));
    else if (decision.kind !== "accept") throw badDecision('its kind must be "accept" or "block"');
    else if (decision.value !== undefined) {
      if (decision.content !== undefined || result.isError) {
        throw badDecision("a value goes alone, and only on a success");
      }
      const { problems } = await check(this.#tool.output?.schema, decision.value);
      if (problems) throw badDecision(`the value does not fit the tool's output (${problems})`);
      result = this.#success(decision.value);
    } else if (decision.content !== undefined) result = { ...result, content: blocksOf(decision.content) };
    return { ...result, additionalContexts: [...result.additionalContexts, ...decision.additionalContexts ?? []] };
  }
}

export function failure(cause: unknown): ToolResult {
  const error = { name: cause instanceof Error ? cause.name : "Error", code: codeOf(cause), message: messageOf(cause) };
  return {
    isError: true,
    content: blocksOf(`Error: ${error.message}`),
    error,
    additionalContexts: [],
    concludesTurn: false,
  };
}

export function notDispatched(): TenonError {
  return new TenonError("ABORTED_BEFORE_DISPATCH", "The call was cancelled before it started. It did not run.");
}

function blocksOf(content: string | readonly Content[]): readonly Content[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  const isContent = (block: Content) =>
    block?.type === "image" ? block.attachment?.id : typeof block?.text === "string";
  if (Array.isArray(content) && content.every(isContent)) return snapshot(content);
  throw new TenonError("INVALID_CONTENT", "A tool's content must be a string, or a list of text and image blocks.");
}

function badDecision(problem: string): TenonError {
  return new TenonError("INVALID_DECISION", `A tools/post-execute listener gave an invalid decision: ${problem}.`);
}
