import { within } from "../../../kernel/boot/mod.ts";
import { parseArguments } from "./_arguments.ts";
import { Call, type Environment, failure, notDispatched } from "./_call.ts";
import type { ParsedArguments, QueueOptions, Tool, ToolCall, ToolQueue, ToolResult } from "./mod.ts";

/** Changes to different files start this many at a time, and two such groups overlap: one works while one waits. */
const GROUP = 32;

/**
 * Two chains keep the order: one admits calls and one commits results. Only bodies overlap, and only those of one
 * sort: calls that are safe beside each other, or changes to different files.
 */
export class Queue implements ToolQueue {
  #environment: Environment;
  #options: QueueOptions;
  /** Resolves when the next call may be looked at. */
  #admission: Promise<unknown> = Promise.resolve();
  /** Resolves when every call so far has its result. */
  #commits: Promise<unknown> = Promise.resolve();
  /** How many calls have not been looked at. */
  #waiting = 0;
  #running = 0;
  #onFree?: () => void;
  /** The latest changes, which may still be running. It is empty if the last call was of another sort. */
  #changes: { path: string; earlier: Promise<unknown> }[] = [];
  /** Resolves when no more changes are joining those that are about to start. */
  #gathering?: Promise<void>;

  constructor(environment: Environment, options: QueueOptions) {
    this.#environment = environment;
    this.#options = options;
  }

  submit(request: ToolCall): Promise<ToolResult> {
    const earlier = this.#commits;
    const admitted = Promise.withResolvers<void>();
    const result = this.#admission.then(() => this.#run(request, earlier, admitted.resolve));
    this.#waiting++;
    this.#admission = admitted.promise;
    this.#commits = result.then(() => admitted.resolve(), () => earlier.then(() => admitted.resolve()));
    return result;
  }

  async #run(request: ToolCall, earlier: Promise<unknown>, admitNext: () => void): Promise<ToolResult> {
    const { limit, resolve } = this.#environment;
    const { signal, onStart, onResult } = this.#options;
    let tool: Tool | undefined;
    let parsed: ParsedArguments | undefined;
    let call: Call | undefined;
    let refusal: unknown;
    let isSafe = false;
    this.#waiting--;
    try {
      tool = resolve(request.name);
      parsed = await parseArguments(tool, request.arguments);
      isSafe = (tool.isConcurrencySafe?.(parsed.arguments) ?? tool.readOnly) === true;
      call = new Call(this.#environment, tool, request.callId, parsed.arguments, this.#options);
    } catch (error) {
      refusal = error;
    }

    let isChange = false;
    if (call && !isSafe && tool?.onlyFile) isChange = await this.#joinChanges(call, tool, earlier);
    else if (!isSafe || this.#changes.length) await this.#drain(earlier);
    else if (this.#running >= limit) await new Promise<void>((free) => this.#onFree = free);
    onStart?.(request, tool, parsed);
    if (signal?.aborted) [call, refusal] = [undefined, notDispatched()];
    if (call) {
      await call.admit();
      this.#running++;
      if (isSafe || isChange) admitNext();
      if (isChange || (isSafe && !tool?.readOnly)) await this.#gather();
      await call.execute();
      this.#running--;
      this.#onFree?.();
    }

    await earlier;
    const result = call ? await call.finish() : failure(refusal);
    onResult?.(request, result);
    return result;
  }

  async #drain(earlier: Promise<unknown>): Promise<void> {
    await earlier;
    this.#changes = [];
  }

  /** Waits until a change may start, and says whether others may then start beside it. */
  async #joinChanges({ exec }: Call, tool: Tool, earlier: Promise<unknown>): Promise<boolean> {
    // A call of another sort may be making a link, so where a name leads is asked only afterwards.
    if (this.#changes.length === 0) await earlier;
    const hasCompany = this.#waiting > 0 || this.#changes.length > 0;
    const file = hasCompany ? await tool.onlyFile!(exec.arguments, exec).catch(() => undefined) : undefined;
    // A file also collides with what would lie inside it.
    const collides = file && this.#changes.some(({ path }) => within(path, file) || within(file, path));
    if (!file || collides) await this.#drain(earlier);
    else if (this.#changes.length === GROUP) await this.#gathering;
    else if (this.#changes.length === 2 * GROUP) {
      await this.#changes[GROUP].earlier;
      this.#changes.splice(0, GROUP);
    }
    if (file) this.#changes.push({ path: file, earlier });
    return file !== undefined;
  }

  /** Calls with effects that start together share one sync of the log, and one checkpoint. */
  #gather(): Promise<void> | undefined {
    if (!this.#waiting) return this.#gathering;
    this.#gathering ??= new Promise((resolve) => setImmediate(resolve)).then(() => this.#gathering = undefined);
    return this.#gathering;
  }
}
