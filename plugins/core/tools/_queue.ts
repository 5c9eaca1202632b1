import { sleep } from "../../../lib/abort/mod.ts";
import { parseArguments } from "./_arguments.ts";
import { Call, type Environment, failure, notDispatched } from "./_call.ts";
import type { ParsedArguments, QueueOptions, Tool, ToolCall, ToolQueue, ToolResult } from "./mod.ts";

/** How many changes to different files overlap. They wait for the disk together, so more is quicker. */
const MAX_CHANGES = 128;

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
  /** The files of the latest run of changes that overlap. It is empty if the last call was of another sort. */
  #files: string[] = [];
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
    else if (!isSafe || this.#files.length) await this.#drain(earlier);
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
    this.#files = [];
  }

  /** Waits until a change may start, and says whether others may then start beside it. */
  async #joinChanges({ exec }: Call, tool: Tool, earlier: Promise<unknown>): Promise<boolean> {
    // A call of another sort may be making a link, so where a name leads is asked only afterwards.
    if (this.#files.length === 0) await earlier;
    const hasCompany = this.#waiting > 0 || this.#files.length > 0;
    const file = hasCompany ? await tool.onlyFile!(exec.arguments, exec).catch(() => undefined) : undefined;
    const folder = `${file}/`;
    const collides = (other: string) => other.startsWith(folder) || folder.startsWith(other);
    if (!file || this.#files.length >= MAX_CHANGES || this.#files.some(collides)) await this.#drain(earlier);
    if (file) this.#files.push(folder);
    return file !== undefined;
  }

  /** Calls with effects that start together share one sync of the log, and one checkpoint. */
  #gather(): Promise<void> | undefined {
    if (this.#waiting) this.#gathering ??= sleep(0).then(() => this.#gathering = undefined);
    return this.#gathering;
  }
}
